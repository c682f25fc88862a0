/* The integer roundings of depthwise layers, on sums either side of a tie. Random sums seldom come so near.
 */
#include "support/support.h"

#include <math.h>

enum { MOST_CHANNELS = 160, MOST_TAPS = 25, PIXELS = 7 };

typedef struct {
  kern_dwconv_desc desc;
  int8_t input[PIXELS * MOST_CHANNELS];
} layer;

static void run_on(kern_context *ctx, const layer *l, int8_t *output) {
  kern_dwconv *op = NULL;
  ASSERT_OK(kern_dwconv_create(ctx, &l->desc, &op));
  ASSERT_OK(kern_dwconv_run(op, 1, 1, PIXELS, l->input, output));
  kern_dwconv_destroy(op);
}

/* Only the centre tap has a weight, of 1. So each channel's sums are its bias and the three integers on each
 * side. Most turns have scales that can be split into floats; the others mix in smaller ones. */
static void sums_near_ties(kern_context *ctx, void *scalar) {
  static const size_t channel_counts[] = {MOST_CHANNELS, 16, 100};
  static const int32_t zero_points[] = {INT8_MIN, 0, INT8_MAX, 31};
  rng r = {1};
  for (size_t turn = 0; turn < (is_quick_run() ? 48 : 1500); turn++) {
    const size_t channels = RANDOM_ITEM(&r, channel_counts), side = one_in(&r, 4) ? 5 : 3;
    const int32_t zero_point = RANDOM_ITEM(&r, zero_points);
    double scales[MOST_CHANNELS];
    int32_t bias[MOST_CHANNELS];
    int8_t weights[MOST_TAPS * MOST_CHANNELS] = {0}, expected[PIXELS * MOST_CHANNELS],
                               actual[PIXELS * MOST_CHANNELS];
    const kern_requantize_desc q = {.struct_size = sizeof q,
                                    .scheme = turn % 3 ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_PRECISE,
                                    .type = KERN_TYPE_S8,
                                    .scales = scales,
                                    .channels = channels,
                                    .zero_point = zero_point};
    layer l = {.desc = {.struct_size = sizeof l.desc,
                        .type = KERN_TYPE_S8,
                        .channels = channels,
                        .kernel_height = (uint32_t)side,
                        .kernel_width = (uint32_t)side,
                        .padding = KERN_PADDING_SAME,
                        .weights = weights,
                        .bias = bias,
                        .requantize = &q}};
    for (size_t c = 0; c < channels; c++) {
      const double fraction = one_in(&r, 8) ? 0.5 : 0.5 + random_bits(&r) * 0x0.ffp-33;
      scales[c] = ldexp(fraction, -(int)random_between(&r, 1, turn % 4 == 0 && one_in(&r, 16) ? 22 : 15));
      bias[c] = (int32_t)((random_below(&r, UINT8_MAX) + 0.5 + INT8_MIN - zero_point) / scales[c]);
      if (one_in(&r, 32)) bias[c] = (int32_t)random_bits(&r) / 2; /* fits no float */
      weights[side * side / 2 * channels + c] = 1;
      for (int pixel = 0; pixel < PIXELS; pixel++)
        l.input[(size_t)pixel * channels + c] = (int8_t)(pixel - 3);
    }
    run_on(scalar, &l, expected);
    run_on(ctx, &l, actual);
    if (memcmp(actual, expected, PIXELS * channels) != 0)
      FAIL_TEST("%s differs from scalar in turn %zu", kern_context_isa(ctx), turn);
  }
}

TEST(every_isa_rounds_as_the_plain_kernel_does) {
  kern_context *scalar = NULL;
  ASSERT_OK(kern_context_create(OPTIONS(.isa = "scalar"), &scalar));
  for_each_isa(sums_near_ties, scalar);
  kern_context_destroy(scalar);
}

RUN_TESTS(CASE(every_isa_rounds_as_the_plain_kernel_does))
