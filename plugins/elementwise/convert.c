/* QUANTIZE, as an operator and as a function, and DEQUANTIZE, as plugin.h defines them: four vectors of
 * floats to one of bytes, and back. */
#include "elementwise/rows.h"
#include "simd/widening.h"

/* The bytes of vector `i` of the four, when `count` floats are left. */
INLINE size_t float_bytes(size_t count, size_t i) {
  return min_size(count - i * LANES, LANES) * sizeof(float);
}

INLINE void round_quotients(const float *from, uint8_t *to, size_t count, vf32 scale, const q_bounds *bounds,
                            bool ties_to_even) {
  vi32 y[4] = {{0}};
  UNROLLED_UP_TO (i, divide_up(count, LANES), 4) {
    const vf32 steps = load_first(from + i * LANES, float_bytes(count, i)) / scale;
    const vf32 known = f_clamp(f_select(f_is_nan(steps), f_splat(0), steps), f_splat(-512), f_splat(512));
    y[i] = ties_to_even ? q_round(known) : q_round_away(known);
  }
  store_first(to, count, (vf32)q_in_order(q_narrow(y[0], y[1], y[2], y[3], bounds)));
}

/* A product with the scale's inverse is twice as quick, and rounds as the quotient does unless it is near a
 * tie. With 16 bits of fraction it is within MARGIN / 2 of that, wherever the result does not saturate. x86
 * turns NaN and what is too large into 2^31, which passes for a tie too. */
INLINE void round_some(const float *from, uint8_t *to, size_t count, vf32 scale, const q_bounds *bounds,
                       bool ties_to_even) {
#if defined(SIMD_X86) && HAS_WIDENING && !defined(SIMD_EMULATED)
  enum { MARGIN = 8 };
  if (count == SIMD_BYTES) {
    const vf32 offset = f_splat((float)(bounds->offset[0] * 0x10000 + 0x8000 + MARGIN));
    vi32 y[4];
    UNROLLED (i, 4) y[i] = q_round(f_madd_onto_constant(offset, f_load(from + i * LANES), 0x1p16f / scale));
    const vi64 least_fraction =
        MM(min_epu16)(MM(min_epu16)((vi64)y[0], (vi64)y[1]), MM(min_epu16)((vi64)y[2], (vi64)y[3]));
    if (__builtin_expect(!any_lane(((vi32)least_fraction & (0x10000 - 2 * MARGIN)) == 0), 1)) {
      vi64 words[2];
      UNROLLED (i, 2) words[i] = MM(packs_epi32)((vi64)(y[2 * i] >> 16), (vi64)(y[2 * i + 1] >> 16));
      store_first(to, count, (vf32)q_in_order(q_clamp_words(words[0], words[1], bounds)));
      return;
    }
  }
#endif
  round_quotients(from, to, count, scale, bounds, ties_to_even);
}

INLINE void dequantize_some(const uint8_t *from, float *to, size_t count, vf32 scale,
                            const q_decoder *decode) {
  vf32 x[4];
  q_decode_floats(decode, q_for_decoding((vu8)load_first(from, count)), x);
  UNROLLED_UP_TO (i, divide_up(count, LANES), 4)
    store_first(to + i * LANES, float_bytes(count, i), f_mul(x[i], scale));
}

/* Calls convert_some(from, to, count, ...) along each row of `args`. */
#define CONVERT_ROWS(args, from_type, to_type, convert_some, ...)                                            \
  for (size_t row = 0; row < (args)->rows; row++) {                                                          \
    const from_type *from = (const from_type *)(args)->a + row * (args)->a_stride;                           \
    __typeof__(to_type) *to = (__typeof__(to))(args)->output + row * (args)->output_stride;                  \
    size_t left = (args)->length;                                                                            \
    for (; left >= SIMD_BYTES; left -= SIMD_BYTES, from += SIMD_BYTES, to += SIMD_BYTES)                     \
      convert_some(from, to, SIMD_BYTES, __VA_ARGS__);                                                       \
    if (left) convert_some(from, to, left, __VA_ARGS__);                                                     \
  }

INLINE vf32 scale_of(const kern_elementwise_args *args) {
  return f_splat(((const kern_constants *)args->constants)->scales->scale);
}

static void quantize_run(const kern_elementwise_args *args) {
  const vf32 scale = scale_of(args);
  const q_bounds bounds = q_bounds_of(args->shape);
  CONVERT_ROWS(args, float, uint8_t, round_some, scale, &bounds, false)
}

static void dequantize_run(const kern_elementwise_args *args) {
  const vf32 scale = scale_of(args);
  const q_decoder decoder = q_decoder_of(args->shape->type, args->shape->input_zero_point);
  CONVERT_ROWS(args, uint8_t, float, dequantize_some, scale, &decoder)
}

static void quantize_to_even(const kern_call *call) {
  kern_shape output = call->shape->base;
  output.type = call->shape->output_type;
  const vf32 scale = f_splat((float)call->shape->scale);
  const q_bounds bounds = q_bounds_of(&output);
  CONVERT_ROWS((const kern_map_args *)call, float, uint8_t, round_some, scale, &bounds, true)
}

static bool is_quantize(const kern_shape *shape) {
  return kern_extended(shape)->function == KERN_FUNCTION_QUANTIZE;
}

ELEMENTWISE_KERNEL(quantize, QUANTIZE, Q_TYPES, .flags = UNFUSED_ARITHMETIC);
ELEMENTWISE_KERNEL(dequantize, DEQUANTIZE, Q_TYPES, .flags = UNFUSED_ARITHMETIC);
const kern_kernel unary_quantize = {KERNEL("unary_quantize", UNARY, RANK_GENERAL), .types = F32_TYPE,
                                    .flags = UNFUSED_ARITHMETIC, .accepts = is_quantize,
                                    .run = quantize_to_even};
