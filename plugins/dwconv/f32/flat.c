/* f32 depthwise convolution on few channels: the arithmetic for flat.h, which has the loops and
 * the layout. */
#include "dwconv/f32/common.h"
#include "dwconv/select/defaults.h"

#define ELEMENT_IS_FLOAT
typedef float element;
typedef vf32 lanes;
enum { GROUP = 1 };

INLINE element padding_of(const kern_shape *shape) {
  (void)shape;
  return 0;
}

INLINE lanes load_group(const element *from, size_t channels, const kern_shape *shape) {
  (void)channels;
  (void)shape;
  return f_load(from);
}

INLINE lanes multiply_add(lanes sum, lanes w, lanes x) { return f_madd(sum, w, x); }

INLINE size_t flat_header_size(const kern_shape *shape) {
  (void)shape;
  return sizeof(lanes);
}

INLINE void finish(const view *v, const lanes *sums, size_t count, size_t step, element *to) {
  const vf32 min = f_splat(v->shape->min), max = f_splat(v->shape->max);
  UNROLLED (i, count) f_store(to + i * step, f_clamp(sums[i], min, max));
}

INLINE lanes repeated_channels(const float *values, size_t channels) {
  lanes repeated;
  for (size_t lane = 0; lane < LANES; lane++) repeated[lane] = values[lane % channels];
  return repeated;
}

INLINE void pack_flat_header(const kern_shape *shape, const kern_constants *constants, lanes *to) {
  *to = repeated_channels(constants->bias, shape->output_channels);
}

INLINE lanes packed_group(const kern_shape *shape, const kern_constants *constants, size_t tap,
                          size_t count) {
  (void)count;
  return repeated_channels((const float *)constants->weights + tap * shape->output_channels,
                           shape->output_channels);
}

#include "dwconv/flat.h"

F32_KERNEL(dwconv_f32_flat, RANK_GENERAL + 1, flat, convolve_view, .flags = SIMD_ARITHMETIC,
           .declines = declines_wide_flat);
