/* f32 dense and pointwise convolution: the arithmetic for blocks.h. */
#include "product/f32_tiles.h"
#include "product/panels.h"

typedef float element, stashed;

/* A group's header is just its bias. */
INLINE size_t header_size(const kern_shape *shape) { return (void)shape, sizeof(vf32); }
INLINE bool has_pixel_terms(const kern_shape *shape) { return (void)shape, false; }

#include "conv/layout.h"

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t depth = depth_of(shape);
  pack_floats(&(kern_product_weights){*constants, .column_stride = depth, .depth_stride = 1}, depth,
              shape->output_channels, packed);
}

INLINE size_t output_size(const kern_shape *shape) { return (void)shape, sizeof(float); }
INLINE bool reads_in_place(const kern_shape *shape) { return (void)shape, true; }
INLINE stashed stashed_padding(const kern_shape *shape) { return (void)shape, 0.0f; }
INLINE size_t chunk_taps(size_t run) { return (void)run, LANES; }
INLINE void stash_chunk(stashed *to, const element *from, size_t taps, const kern_shape *shape) {
  (void)taps, (void)shape;
  f_store(to, f_load(from));
}
INLINE void stash_few(stashed *to, const element *from, size_t count, const kern_shape *shape) {
  (void)shape;
  f_store(to, load_first(from, count * sizeof *from));
}

INLINE const int32_t *pixel_terms(const kern_shape *shape, const char *patches, depth_part part,
                                  size_t pixels, int32_t *room) {
  (void)shape, (void)patches, (void)part, (void)pixels, (void)room;
  return NULL;
}

#include "conv/paths.h"

CONV_KERNELS(conv_f32, RANK_GENERAL, NULL, .types = F32_TYPE, .flags = SIMD_ARITHMETIC);

static kern_shape as_conv(const kern_shape *pointwise) {
  kern_shape s = *pointwise;
  s.kernel_height = s.kernel_width = s.stride_height = s.stride_width = s.dilation_height = s.dilation_width =
      1;
  return s;
}

static size_t pointwise_size(const kern_shape *shape) {
  const kern_shape s = as_conv(shape);
  return packed_size(&s);
}

static void pack_pointwise(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const kern_shape s = as_conv(shape);
  pack(&s, constants, packed);
}

static void run_pointwise(const kern_pointwise_args *a) {
  const kern_shape s = as_conv(a->shape);
  const kern_conv_args args = {sizeof args,
                               {&s, a->constants, a->input, 1, a->pixels, a->pixels * a->input_pixel_stride,
                                a->input_pixel_stride, 0, 0, a->output, 1, a->pixels,
                                a->pixels * a->output_pixel_stride, a->output_pixel_stride},
                               a->channel_begin,
                               a->channel_end,
                               a->residual,
                               a->pixels * a->residual_pixel_stride,
                               a->residual_pixel_stride,
                               KERN_ACTIVATION_NONE,
                               NULL,
                               s.output_channels};
  convolve(&args, a->pixels == 1 ? ONE_BY_ONE : IN_PLACE,
           (call_extras){.residual_first = a->residual != NULL});
}

const kern_kernel pointwise = {KERNEL("pointwise", POINTWISE, RANK_GENERAL), .flags = SIMD_ARITHMETIC,
                               .packed_size = pointwise_size, .pack = pack_pointwise,
                               .pointwise = run_pointwise};
