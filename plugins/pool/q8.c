/* The quantized pools, as plugin.h defines them. MEAN packs its scale for every lane. */
#include "pool/windows.h"
#include "simd/widening.h"

typedef struct {
  q_decoder decode;
  q_bounds bounds;
  const q_scale *scale;
  kern_rounding rounding;
  bool large_scale;
} state;

INLINE vf32 narrow(const state *s, const vi32 y[4]) {
  return (vf32)q_narrow(y[0], y[1], y[2], y[3], &s->bounds);
}

/* As unsigned bytes, which the decoder's flip makes of signed ones. */
INLINE vf32 largest(const void *given, pool_window w, size_t bytes) {
  const state *s = given;
  vu8 most = s->bounds.min ^ s->decode.flip;
  FOR_EACH_PIXEL(w, bytes, most = q_larger_bytes(most, (vu8)x ^ s->decode.flip));
  const vu8 limit = (s->bounds.min + s->bounds.range) ^ s->decode.flip;
  return (vf32)(~q_larger_bytes(~most, ~limit) ^ s->decode.flip);
}

/* In 16 bits, as many whole rows at a time as those can hold, or else a stretch of one. */
INLINE void add_up(const state *s, pool_window w, size_t bytes, vi32 sums[4]) {
  const size_t area = w.rows * w.columns, columns = min_size(w.columns, Q_MOST_IN_WORDS);
  const size_t rows = area <= Q_MOST_IN_WORDS ? w.rows : Q_MOST_IN_WORDS / columns;
  UNROLLED (i, 4) sums[i] = (vi32){0} - s->decode.zero[0] * (int32_t)area;
  for (size_t top = 0; top < w.rows; top += rows)
    for (size_t left = 0; left < w.columns; left += columns) {
      const pool_window part = {w.corner + top * w.row_step + left * w.pixel_step,
                                min_size(w.rows - top, rows), min_size(w.columns - left, columns), w.row_step,
                                w.pixel_step};
      q_word_sums words = {{{0}}};
      FOR_EACH_PIXEL(part, bytes, q_add_to_words(&words, (vu8)x ^ s->decode.flip));
      UNROLLED (i, 4) sums[i] += q_part_of_words(&words, i);
    }
}

/* No ISA divides integers in vectors. A float quotient that is made a little too small is right or one
 * short. */
INLINE vi32 divide_rounded(vi32 sum, int32_t count) {
  const vi32 sign = sum < 0, dividend = (sum ^ sign) - sign + count / 2;
  vi32 quotient =
      __builtin_convertvector(f_mul(q_to_floats(dividend), f_splat(0.9999f / (float)count)), vi32);
  quotient -= dividend - quotient * count >= count;
  return (quotient ^ sign) - sign;
}

INLINE vf32 average(const void *given, pool_window w, size_t bytes) {
  vi32 y[4];
  add_up(given, w, bytes, y);
  UNROLLED (i, 4) y[i] = divide_rounded(y[i], (int32_t)(w.rows * w.columns));
  return narrow(given, y);
}

INLINE vf32 rescaled_sum(const void *given, pool_window w, size_t bytes) {
  const state *s = given;
  vi32 y[4];
  add_up(s, w, bytes, y);
  UNROLLED (i, 4) y[i] = q_rescale(y[i], s->scale, s->rounding, s->large_scale);
  return narrow(s, y);
}

/* The other two work on the bytes as they are, with no zero points. */
INLINE state state_of(const kern_pool_args *args) {
  kern_shape s = *args->image.shape;
  if (s.op != KERN_OPERATOR_MEAN) s.input_zero_point = s.output_zero_point = 0;
  return (state){q_decoder_of(s.type, s.input_zero_point), q_bounds_of(&s), args->image.constants, s.rounding,
                 s.large_scales};
}

#define Q8_POOL(name, id, function, ...)                                                                     \
  static void name##_run(const kern_pool_args *args) {                                                       \
    const state s = state_of(args);                                                                          \
    for_each_window(args, 1, KERN_OPERATOR_##id == KERN_OPERATOR_MAX_POOL ? 3 : 1, function, &s);            \
  }                                                                                                          \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = Q_TYPES, .pool = name##_run,           \
                            __VA_ARGS__}

Q8_POOL(max_pool_q8, MAX_POOL, largest, .pack = NULL);
Q8_POOL(average_pool_q8, AVERAGE_POOL, average, .pack = NULL);
Q8_POOL(mean_q8, MEAN, rescaled_sum, .packed_size = q_one_scale_size, .pack = q_pack_one_scale);
