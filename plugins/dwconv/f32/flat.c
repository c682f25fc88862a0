/* f32 depthwise convolution on few channels: the arithmetic for flat.h, which has the loops and
 * the layout. */
#include "dwconv/f32/common.h"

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

#include "dwconv/flat.h"

static void flat_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t channels = shape->output_channels, taps = (size_t)shape->kernel_height * shape->kernel_width;
  lanes *to = packed;
  for (size_t lane = 0; lane < LANES; lane++) {
    to[0][lane] = ((const float *)constants->bias)[lane % channels];
    for (size_t tap = 0; tap < taps; tap++)
      to[1 + tap][lane] = ((const float *)constants->weights)[tap * channels + lane % channels];
  }
}

static bool flat_accepts(const kern_shape *shape) { return fits_flat(shape); }

F32_KERNEL(dwconv_f32_flat, RANK_GENERAL + 1, flat, convolve_view, .flags = SIMD_ARITHMETIC);
