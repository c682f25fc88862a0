/* A row of a bilinear resize, as plugin.h defines it: for each pixel, a vector of channels at a time. */
#include "kernel.h"
#include "simd/widening.h"

INLINE vf32 blend(vf32 first, vf32 second, vf32 fraction) {
  return f_add(first, f_mul(f_sub(second, first), fraction));
}

/* The corners are the two pixels of the first row, and then those of the second. */
INLINE vf32 blend_corners(const vf32 corners[4], vf32 across, vf32 down) {
  return blend(blend(corners[0], corners[1], across), blend(corners[2], corners[3], across), down);
}

typedef struct {
  q_decoder decode;
  q_bounds bounds;
} byte_coder;

/* Without a coder, the elements are floats. */
INLINE vf32 blend_vector(const char *const from[4], size_t at, size_t bytes, vf32 across, vf32 down,
                         const byte_coder *coder) {
  vf32 corners[4];
  UNROLLED (i, 4) corners[i] = load_first(from[i] + at, bytes);
  if (coder == NULL) return blend_corners(corners, across, down);
  vi32 values[4][4], y[4];
  UNROLLED (i, 4) q_decode(&coder->decode, (vu8)corners[i], values[i]);
  UNROLLED (part, 4) {
    UNROLLED (i, 4) corners[i] = q_to_floats(values[i][part]);
    y[part] = q_round(blend_corners(corners, across, down));
  }
  return (vf32)q_narrow(y[0], y[1], y[2], y[3], &coder->bounds);
}

INLINE void resize_row(const kern_resize_args *args, size_t element, const byte_coder *coder) {
  const kern_resize_args a = *args; /* a copy, which stores cannot alias */
  const size_t bytes = a.shape->input_channels * element, rest = bytes % SIMD_BYTES;
  const char *upper = a.first_row, *lower = a.second_row;
  const vf32 down = f_splat(a.fraction);
  char *to = a.output;
  for (size_t x = 0; x < a.pixels; x++, to += bytes) {
    const size_t first = a.columns[x].first * bytes, second = a.columns[x].second * bytes;
    const char *const from[4] = {upper + first, upper + second, lower + first, lower + second};
    const vf32 across = f_splat(a.columns[x].fraction);
    size_t at = 0;
    for (; at < bytes - rest; at += SIMD_BYTES)
      store_first(to + at, SIMD_BYTES, blend_vector(from, at, SIMD_BYTES, across, down, coder));
    if (rest) store_first(to + at, rest, blend_vector(from, at, rest, across, down, coder));
  }
}

static void run(const kern_resize_args *args) {
  const kern_type type = args->shape->type;
  const int32_t lowest = type == KERN_TYPE_S8 ? INT8_MIN : 0;
  if (type == KERN_TYPE_F32)
    resize_row(args, sizeof(float), NULL);
  else
    resize_row(args, 1,
               &(byte_coder){q_decoder_of(type, 0),
                             q_bounds_of(&(kern_shape){
                                 .type = type, .output_min = lowest, .output_max = lowest + UINT8_MAX})});
}

const kern_kernel resize = {KERNEL("resize", RESIZE, RANK_GENERAL),
                            .types = KERN_TYPE_BIT(KERN_TYPE_F32) | Q_TYPES,
                            .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS, .resize = run};
