/* Bad input is refused by name and leaves outputs untouched; structs of other releases are understood. */
#include "support/support.h"

#include <math.h>

static const float weights[9 * 4] = {1, 1, 1, 1};
static float floats[256];
static const float zeros[256];

static kern_dwconv_desc f32_desc(void) {
  return (kern_dwconv_desc){.struct_size = sizeof(kern_dwconv_desc),
                            .channels = 4,
                            .kernel_height = 3,
                            .kernel_width = 3,
                            .weights = weights};
}

static kern_requantize_desc u8_desc(void) {
  return (kern_requantize_desc){
      .struct_size = sizeof(kern_requantize_desc), .type = KERN_TYPE_U8, .scale = 0.5};
}

/* Applies `change` to a good descriptor, `d`. */
#define REFUSES(type, good, create, words, change)                                                           \
  do {                                                                                                       \
    __typeof__(good) d = good;                                                                               \
    struct type *op = NULL;                                                                                  \
    change;                                                                                                  \
    ASSERT_REFUSED(create(NULL, &d, &op), words);                                                            \
    assert_null(op);                                                                                         \
  } while (0)
#define DWCONV_REFUSES(words, change) REFUSES(kern_dwconv, f32_desc(), kern_dwconv_create, words, change)
#define REQUANTIZER_REFUSES(words, change)                                                                   \
  REFUSES(kern_requantizer, u8_desc(), kern_requantizer_create, words, change)

TEST(dwconv_descriptors_are_checked) {
  kern_dwconv *none = NULL;
  ASSERT_REFUSED(kern_dwconv_create(NULL, NULL, &none), "desc is NULL");
  ASSERT_REFUSED(kern_dwconv_create(NULL, &(kern_dwconv_desc){0}, NULL), "op is NULL");
  DWCONV_REFUSES("struct_size is 0", d.struct_size = 0);
  DWCONV_REFUSES("struct_size is", d.struct_size = SIZE_MAX);
  DWCONV_REFUSES("type is 7; it must be one of KERN_TYPE_F32", d.type = (kern_type)7);
  DWCONV_REFUSES("channels is 0", d.channels = 0);
  DWCONV_REFUSES("channels is", d.channels = SIZE_MAX);
  DWCONV_REFUSES("multiplier", d.multiplier = UINT32_MAX);
  DWCONV_REFUSES("kernel_height is 0", d.kernel_height = 0);
  DWCONV_REFUSES("kernel_width", d.kernel_width = KERN_MAX_KERNEL_SIDE + 1);
  DWCONV_REFUSES("weights has", d.kernel_width = d.kernel_height = KERN_MAX_KERNEL_SIDE);
  DWCONV_REFUSES("stride_height", d.stride_height = UINT32_MAX);
  DWCONV_REFUSES("dilation_width", d.dilation_width = UINT32_MAX);
  DWCONV_REFUSES("padding is 2; it must be one of KERN_PADDING_EXPLICIT", d.padding = (kern_padding)2);
  DWCONV_REFUSES("pad_right", d.pad_right = UINT32_MAX);
  DWCONV_REFUSES("SAME padding, pad_top", (d.padding = KERN_PADDING_SAME, d.pad_top = 1));
  DWCONV_REFUSES("weight_layout is 2; it must be one of KERN_WEIGHTS_HWC",
                 d.weight_layout = (kern_weight_layout)2);
  DWCONV_REFUSES("weights is NULL", d.weights = NULL);
  DWCONV_REFUSES("input_pixel_stride is 3", d.input_pixel_stride = 3);
  DWCONV_REFUSES("output_pixel_stride is 7", (d.multiplier = 2, d.output_pixel_stride = 7));
  DWCONV_REFUSES("min is nan", (d.clamp = true, d.min = NAN));
  DWCONV_REFUSES("max is nan", (d.clamp = true, d.max = NAN));
  DWCONV_REFUSES("min is 6", (d.clamp = true, d.min = 6));
  DWCONV_REFUSES("input_zero_point", d.input_zero_point = 1);
  DWCONV_REFUSES("kernel is \"nothing\"", d.kernel = "nothing");
}

TEST(quantized_dwconv_descriptors_are_checked) {
  kern_requantize_desc q = u8_desc();
  DWCONV_REFUSES("requantize is set", d.requantize = &q);
  DWCONV_REFUSES("requantize is NULL", d.type = KERN_TYPE_U8);
  DWCONV_REFUSES("requantize.type is KERN_TYPE_U8; it must equal type, KERN_TYPE_S8",
                 (d.type = KERN_TYPE_S8, d.requantize = &q));
  DWCONV_REFUSES("input_zero_point is -1",
                 (d.type = KERN_TYPE_U8, d.requantize = &q, d.input_zero_point = -1));
  DWCONV_REFUSES("weight_zero_point is 256",
                 (d.type = KERN_TYPE_U8, d.requantize = &q, d.weight_zero_point = 256));
  DWCONV_REFUSES("clamp is set", (d.type = KERN_TYPE_U8, d.requantize = &q, d.clamp = true));
  q.zero_point = 256;
  DWCONV_REFUSES("requantize.zero_point is 256", (d.type = KERN_TYPE_U8, d.requantize = &q));
  q.scales = (const double[]){1, 1, 1};
  q.channels = 3;
  DWCONV_REFUSES("requantize.channels is 3", (d.type = KERN_TYPE_U8, d.requantize = &q));
}

TEST(a_kernel_that_does_not_fit_is_an_error_not_a_fallback) {
  kern_dwconv_desc d = f32_desc();
  kern_dwconv *op = NULL;
  d.kernel = "scalar.dwconv_q8";
  ASSERT_FAILS(kern_dwconv_create(NULL, &d, &op), KERN_ERROR_UNSUPPORTED, "kernel is \"scalar.dwconv_q8\"");
  d.kernel = "scalar.dwconv_f32_3x3_c2";
  ASSERT_OK(kern_dwconv_create(NULL, &d, &op));
  assert_string_equal(kern_dwconv_kernel(op)->name, d.kernel);
  kern_dwconv_destroy(op);
}

TEST(dwconv_calls_are_checked) {
  const kern_dwconv_desc d = f32_desc();
  kern_dwconv *op = NULL;
  size_t height = 77, width = 77;
  ASSERT_OK(kern_dwconv_create(NULL, &d, &op));
  float input[64] = {1, 2, 3, 4};
  ASSERT_REFUSED(kern_dwconv_run(NULL, 1, 4, 4, input, floats), "op is NULL");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, 4, NULL, floats), "input is NULL");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, 4, input, NULL), "output is NULL");

  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, 2, input, floats), "width is 2");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, SIZE_MAX, input, floats), "width is");
  ASSERT_REFUSED(kern_dwconv_run(op, SIZE_MAX / 2, 4, 4, input, floats), "batch is");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, KERN_MAX_IMAGE_SIDE, KERN_MAX_IMAGE_SIDE, input, floats),
                 "overflows");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, 4, floats, floats + 63), "output overlaps input");
  ASSERT_REFUSED(kern_dwconv_run(op, 1, 4, 4, floats + 15, floats), "output overlaps input");
  ASSERT_REFUSED(kern_dwconv_output_size(op, 4, 2, &height, &width), "width is 2");
  ASSERT_REFUSED(kern_dwconv_output_size(op, 4, 4, NULL, &width), "output_height is NULL");
  assert_true(height == 77 && width == 77);
  ASSERT_OK(kern_dwconv_run(op, 0, 4, 4, NULL, NULL));
  assert_memory_equal(floats, zeros, sizeof floats);
  ASSERT_OK(kern_dwconv_run(op, 1, 4, 4, floats, floats + 64)); /* touching is not overlapping */
  kern_dwconv_destroy(op);
}

TEST(an_empty_image_has_an_empty_output) {
  kern_dwconv_desc d = f32_desc();
  for (uint32_t pad = 0; pad <= 3; pad++) {
    d.padding = pad == 3 ? KERN_PADDING_SAME : KERN_PADDING_EXPLICIT;
    d.pad_top = d.pad_left = d.pad_bottom = d.pad_right = pad % 3;
    kern_dwconv *op = NULL;
    ASSERT_OK(kern_dwconv_create(NULL, &d, &op));
    for (size_t other = 0; other <= 4; other++) {
      size_t height = 77, width = 77;
      ASSERT_OK(kern_dwconv_output_size(op, 0, other, &height, &width));
      assert_int_equal(height, 0);
      ASSERT_OK(kern_dwconv_output_size(op, other, 0, &height, &width));
      assert_int_equal(width, 0);
      ASSERT_OK(kern_dwconv_run(op, 1, 0, other, NULL, NULL));
      ASSERT_OK(kern_dwconv_run(op, 2, other, 0, weights, floats));
    }
    assert_memory_equal(floats, zeros, sizeof floats);
    kern_dwconv_destroy(op);
  }
}

TEST(rmax_and_window_calls_are_checked) {
  float max = 77;
  ASSERT_REFUSED(kern_rmax_f32(NULL, 0, floats, &max), "n is 0");
  ASSERT_REFUSED(kern_rmax_f32(NULL, SIZE_MAX, floats, &max), "n is");
  ASSERT_REFUSED(kern_rmax_f32(NULL, 1, NULL, &max), "x is NULL");
  ASSERT_REFUSED(kern_rmax_f32(NULL, 1, floats, NULL), "max is NULL");
  ASSERT_REFUSED(kern_rmax_f32(NULL, 4, floats, floats + 3), "max overlaps x");
  assert_true(max == 77);

  const int16_t ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  int16_t output[16] = {0};
  ASSERT_REFUSED(kern_window_s16(NULL, 1, 4, ones, 0, ones, 32, output), "shift is 32");
  ASSERT_REFUSED(kern_window_s16(NULL, 1, 4, NULL, 0, ones, 0, output), "input is NULL");
  ASSERT_REFUSED(kern_window_s16(NULL, 1, 4, ones, 0, NULL, 0, output), "window is NULL");
  ASSERT_REFUSED(kern_window_s16(NULL, 1, 4, ones, 0, ones, 0, NULL), "output is NULL");
  ASSERT_REFUSED(kern_window_s16(NULL, SIZE_MAX / 4, 4, ones, 1, ones, 0, output), "rows is");
  ASSERT_REFUSED(kern_window_s16(NULL, 3, 4, ones, SIZE_MAX / 2, ones, 0, output), "hop is");
  ASSERT_REFUSED(kern_window_s16(NULL, 2, 4, output, 2, ones, 0, output), "output overlaps input");
  ASSERT_REFUSED(kern_window_s16(NULL, 2, 4, output + 1, 0, ones, 0, output), "output overlaps input");
  ASSERT_REFUSED(kern_window_s16(NULL, 1, 4, ones, 0, output, 0, output), "output overlaps window");
  ASSERT_OK(kern_window_s16(NULL, 0, 4, NULL, 0, NULL, 0, NULL));
  assert_memory_equal(output, zeros, sizeof output);
}

TEST(requantize_is_checked) {
  REQUANTIZER_REFUSES("scheme is 5", d.scheme = (kern_requantize_scheme)5);
  REQUANTIZER_REFUSES("type is 0 (KERN_TYPE_F32)", d.type = KERN_TYPE_F32);
  REQUANTIZER_REFUSES("scale is -1", d.scale = -1);
  REQUANTIZER_REFUSES("scale is nan", d.scale = NAN);
  REQUANTIZER_REFUSES("scale is 65536", d.scale = 65536);
  REQUANTIZER_REFUSES("zero_point is -1", d.zero_point = -1);
  REQUANTIZER_REFUSES("zero_point is 128", (d.type = KERN_TYPE_S8, d.zero_point = 128));
  REQUANTIZER_REFUSES("min is -1", (d.clamp = true, d.min = -1));
  REQUANTIZER_REFUSES("max is 256", (d.clamp = true, d.max = 256));
  REQUANTIZER_REFUSES("min is 9", (d.clamp = true, d.min = 9, d.max = 8));
  REQUANTIZER_REFUSES("scales is NULL", (d.scale = 0, d.channels = 3));
  const double scales[] = {1, 1, 1, INFINITY};
  REQUANTIZER_REFUSES("channels is 0", d.scales = scales);
  REQUANTIZER_REFUSES("scales[3] is inf", (d.scales = scales, d.channels = 4));

  kern_requantize_desc d = u8_desc();
  d.scales = scales;
  d.channels = 3;
  kern_requantizer *op = NULL;
  ASSERT_OK(kern_requantizer_create(NULL, &d, &op));
  int32_t input[6] = {1, 2, 3, 4, 5, 6};
  uint8_t output[6] = {0};
  ASSERT_REFUSED(kern_requantize(op, 4, input, output), "n is 4");
  ASSERT_REFUSED(kern_requantize(op, SIZE_MAX, input, output), "overflows");
  ASSERT_REFUSED(kern_requantize(op, 3, NULL, output), "input is NULL");
  ASSERT_REFUSED(kern_requantize(op, 3, input, NULL), "output is NULL");
  ASSERT_REFUSED(kern_requantize(op, 3, input, input), "output overlaps input");
  ASSERT_REFUSED(kern_requantize(NULL, 3, input, output), "op is NULL");
  ASSERT_OK(kern_requantize(op, 0, NULL, NULL));
  assert_memory_equal(output, zeros, sizeof output);
  kern_requantizer_destroy(op);
}

TEST(pointwise_is_checked) {
  kern_pointwise_desc good = {
      .struct_size = sizeof good, .input_channels = 4, .output_channels = 3, .weights = weights};
#define POINTWISE_REFUSES(words, change) REFUSES(kern_pointwise, good, kern_pointwise_create, words, change)
  POINTWISE_REFUSES("input_channels is 0", d.input_channels = 0);
  POINTWISE_REFUSES("output_channels is 0", d.output_channels = 0);
  POINTWISE_REFUSES("weights has", d.input_channels = d.output_channels = KERN_MAX_CHANNELS);
  POINTWISE_REFUSES("weights is NULL", d.weights = NULL);
  POINTWISE_REFUSES("residual_pixel_stride is 2", d.residual_pixel_stride = 2);
  POINTWISE_REFUSES("min is 1", (d.clamp = true, d.min = 1));
  kern_pointwise *op = NULL;
  ASSERT_OK(kern_pointwise_create(NULL, &good, &op));
  ASSERT_REFUSED(kern_pointwise_run(op, SIZE_MAX / 4, weights, NULL, floats), "pixels is");
  ASSERT_REFUSED(kern_pointwise_run(op, 2, NULL, NULL, floats), "input is NULL");
  ASSERT_REFUSED(kern_pointwise_run(op, 2, floats, NULL, floats + 7), "output overlaps input");
  ASSERT_REFUSED(kern_pointwise_run(op, 2, weights, floats + 1, floats), "output overlaps residual");
  ASSERT_OK(kern_pointwise_run(op, 0, NULL, NULL, NULL));
  assert_memory_equal(floats, zeros, sizeof floats);
  kern_pointwise_destroy(op);
}

TEST(context_options_are_checked) {
  kern_context *ctx = NULL;
  ASSERT_REFUSED(kern_context_create(NULL, NULL), "ctx is NULL");
  ASSERT_REFUSED(kern_context_create(OPTIONS(.isa = "mmx"), &ctx),
                 "isa is \"mmx\"; it must be one of: scalar");
  ASSERT_REFUSED(kern_context_create(OPTIONS(.threads = KERN_MAX_THREADS + 1), &ctx), "threads is");
  ASSERT_REFUSED(kern_context_create(OPTIONS(.flags = 2), &ctx), "flags is 2");
  ASSERT_REFUSED(kern_context_create(OPTIONS(.preferred_kernel = "nothing"), &ctx), "preferred_kernel is");
  ASSERT_REFUSED(kern_context_create(OPTIONS(.cache = "tepid"), &ctx), "cache is \"tepid\"");
  setenv("KERN_ISA", "mmx", 1);
  ASSERT_REFUSED(kern_context_create(NULL, &ctx), "$KERN_ISA");
  kern_context_destroy(make_context(OPTIONS(.isa = "scalar"))); /* the option wins */
  unsetenv("KERN_ISA");
  assert_null(ctx);
  kern_context_destroy(NULL);
  kern_dwconv_destroy(NULL);
  kern_pointwise_destroy(NULL);
  kern_requantizer_destroy(NULL);
}

/* A copy that ends at a guard page, as from a release whose struct had `size` bytes. */
static buffer resized(const void *original, size_t original_size, size_t size) {
  const buffer copy = buffer_create(size, PLACE_BEFORE_GUARD);
  memcpy(copy.data, original, size < original_size ? size : original_size);
  memcpy(copy.data, &size, sizeof size);
  return copy;
}

TEST(shorter_structs_get_defaults) {
  kern_dwconv_desc d = f32_desc();
  d.clamp = true; /* cut off, so the output is not clamped to 0 */
  kern_requantize_desc q = u8_desc();
  q.zero_point = 100;
  const kern_pointwise_desc p = {
      .input_channels = 4, .output_channels = 1, .weights = weights, .clamp = true};
  buffer old[] = {resized(&d, sizeof d, offsetof(kern_dwconv_desc, bias)),
                  resized(&q, sizeof q, offsetof(kern_requantize_desc, scales)),
                  resized(&p, sizeof p, offsetof(kern_pointwise_desc, bias)),
                  resized(OPTIONS(.isa = "scalar", .tuning_file = "absent"), sizeof(kern_context_options),
                          offsetof(kern_context_options, tuning_file))};
  kern_context *ctx = make_context(old[3].data);
  assert_string_equal(kern_context_isa(ctx), "scalar");
  kern_dwconv *dwconv = NULL;
  kern_requantizer *requantizer = NULL;
  kern_pointwise *pointwise = NULL;
  ASSERT_OK(kern_dwconv_create(ctx, old[0].data, &dwconv));
  ASSERT_OK(kern_requantizer_create(ctx, old[1].data, &requantizer));
  ASSERT_OK(kern_pointwise_create(ctx, old[2].data, &pointwise));
  kern_context_destroy(ctx); /* the operators keep it alive */

  float output[4];
  uint8_t byte = 0;
  ASSERT_OK(kern_dwconv_run(dwconv, 1, 3, 3, weights, output));
  assert_true(output[0] == 1);
  ASSERT_OK(kern_pointwise_run(pointwise, 1, weights, NULL, output));
  assert_true(output[0] == 4);
  ASSERT_OK(kern_requantize(requantizer, 1, &(int32_t){10}, &byte));
  assert_int_equal(byte, 5);
  kern_dwconv_destroy(dwconv);
  kern_pointwise_destroy(pointwise);
  kern_requantizer_destroy(requantizer);
  for (size_t i = 0; i < COUNT_OF(old); i++) buffer_destroy(&old[i]);
}

#define CHECK_LONGER(type, good, create, destroy)                                                            \
  do {                                                                                                       \
    buffer newer = resized(good, sizeof *(good), sizeof *(good) + 16);                                       \
    struct type *made = NULL;                                                                                \
    ASSERT_OK(create(newer.data, &made));                                                                    \
    destroy(made);                                                                                           \
    ((char *)newer.data)[newer.bytes - 1] = 1;                                                               \
    ASSERT_FAILS(create(newer.data, &made), KERN_ERROR_UNSUPPORTED, "struct_size");                          \
    buffer_destroy(&newer);                                                                                  \
  } while (0)
#define DWCONV_CREATE(desc, op) kern_dwconv_create(NULL, desc, op)
#define REQUANTIZER_CREATE(desc, op) kern_requantizer_create(NULL, desc, op)
#define POINTWISE_CREATE(desc, op) kern_pointwise_create(NULL, desc, op)

TEST(longer_structs_are_taken_only_with_a_zero_tail) {
  const kern_dwconv_desc d = f32_desc();
  const kern_requantize_desc q = u8_desc();
  const kern_pointwise_desc p = {.input_channels = 4, .output_channels = 1, .weights = weights};
  const kern_context_options options = {0};
  CHECK_LONGER(kern_dwconv, &d, DWCONV_CREATE, kern_dwconv_destroy);
  CHECK_LONGER(kern_requantizer, &q, REQUANTIZER_CREATE, kern_requantizer_destroy);
  CHECK_LONGER(kern_pointwise, &p, POINTWISE_CREATE, kern_pointwise_destroy);
  CHECK_LONGER(kern_context, &options, kern_context_create, kern_context_destroy);
}

TEST(the_maximum_of_rows_checks_its_arguments) {
  float x[4] = {1, 2, 3, 4}, max[2] = {0};
  ASSERT_OK(kern_rmax_rows_f32(NULL, 0, 2, NULL, 0, NULL));
  ASSERT_REFUSED(kern_rmax_rows_f32(NULL, 2, 0, x, 0, max), "n is 0");
  ASSERT_REFUSED(kern_rmax_rows_f32(NULL, 2, 2, NULL, 0, max), "x is NULL");
  ASSERT_REFUSED(kern_rmax_rows_f32(NULL, 2, 2, x, 0, NULL), "max is NULL");
  ASSERT_REFUSED(kern_rmax_rows_f32(NULL, 2, 2, x, 0, x + 2), "max overlaps x");
  ASSERT_REFUSED(kern_rmax_rows_f32(NULL, 3, 2, x, SIZE_MAX / 2, max), "overflows");
  assert_true(max[0] == 0 && x[2] == 3);
}

RUN_TESTS(CASE(the_maximum_of_rows_checks_its_arguments), CASE(dwconv_descriptors_are_checked),
          CASE(quantized_dwconv_descriptors_are_checked),
          CASE(a_kernel_that_does_not_fit_is_an_error_not_a_fallback), CASE(dwconv_calls_are_checked),
          CASE(an_empty_image_has_an_empty_output), CASE(rmax_and_window_calls_are_checked),
          CASE(requantize_is_checked), CASE(pointwise_is_checked), CASE(context_options_are_checked),
          CASE(shorter_structs_get_defaults), CASE(longer_structs_are_taken_only_with_a_zero_tail))
