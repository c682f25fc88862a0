/* QUANTIZE and DEQUANTIZE, as plugin.h defines them: four vectors of floats to one of bytes, and back. */
#include "elementwise/rows.h"
#include "simd/widening.h"

/* The bytes of vector `i` of the four, when `count` floats are left. */
INLINE size_t float_bytes(size_t count, size_t i) {
  return min_size(count - i * LANES, LANES) * sizeof(float);
}

INLINE void quantize_some(const float *from, uint8_t *to, size_t count, vf32 scale, const q_bounds *bounds) {
  vi32 y[4] = {{0}};
  UNROLLED_UP_TO (i, divide_up(count, LANES), 4) {
    const vf32 steps = load_first(from + i * LANES, float_bytes(count, i)) / scale;
    const vf32 known = f_select(f_is_nan(steps), f_splat(0), steps);
    y[i] = q_round_away(f_clamp(known, f_splat(-512), f_splat(512)));
  }
  store_first(to, count, (vf32)q_in_order(q_narrow(y[0], y[1], y[2], y[3], bounds)));
}

INLINE void dequantize_some(const uint8_t *from, float *to, size_t count, vf32 scale,
                            const q_decoder *decode) {
  vf32 x[4];
  q_decode_floats(decode, q_for_decoding((vu8)load_first(from, count)), x);
  UNROLLED_UP_TO (i, divide_up(count, LANES), 4)
    store_first(to + i * LANES, float_bytes(count, i), f_mul(x[i], scale));
}

#define CONVERSION(name, id, from_type, to_type, coder)                                                      \
  static void name##_run(const kern_elementwise_args *args) {                                                \
    const kern_shape *shape = args->shape;                                                                   \
    const vf32 scale = f_splat(((const kern_constants *)args->constants)->scales->scale);                    \
    const __typeof__(coder) code = (coder);                                                                  \
    for (size_t row = 0; row < args->rows; row++) {                                                          \
      const from_type *from = (const from_type *)args->a + row * args->a_stride;                             \
      __typeof__(to_type) *to = (__typeof__(to))args->output + row * args->output_stride;                    \
      size_t left = args->length;                                                                            \
      for (; left >= SIMD_BYTES; left -= SIMD_BYTES, from += SIMD_BYTES, to += SIMD_BYTES)                   \
        name##_some(from, to, SIMD_BYTES, scale, &code);                                                     \
      if (left) name##_some(from, to, left, scale, &code);                                                   \
    }                                                                                                        \
  }                                                                                                          \
  ELEMENTWISE_KERNEL(name, id, Q_TYPES, .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS)

CONVERSION(quantize, QUANTIZE, float, uint8_t, q_bounds_of(shape));
CONVERSION(dequantize, DEQUANTIZE, uint8_t, float, q_decoder_of(shape->type, shape->input_zero_point));
