/* TWO_SLOPES, for ISAs with a rounding product of 16-bit lanes. It takes under half the time of a table. */
#include "kernel.h"
#include "simd/widening.h"

/* Steps times slopes over 2^15, to nearest, and then the offset. */
INLINE vi16 along_slopes(vi16 steps, vi16 slopes, vi16 offset) {
#ifdef SIMD_NEON
  return vqaddq_s16(times_fraction(steps, slopes), offset);
#else
  return (vi16)MM(adds_epi16)((vi64)times_fraction(steps, slopes), (vi64)offset);
#endif
}

/* The inverse of q_add_to_words. It saturates. */
INLINE vu8 to_bytes(const vi16 words[2]) {
#ifdef SIMD_NEON
  return vcombine_u8(vqmovun_s16(words[0]), vqmovun_s16(words[1]));
#else
  return (vu8)MM(packus_epi16)((vi64)words[0], (vi64)words[1]);
#endif
}

/* Both sides are made unsigned by a flip of the top bit. */
typedef struct {
  vu8 input_flip, output_flip;
  vi16 zero, unit, slope, bend, offset;
} two_lines;

INLINE void map_some(const two_lines *s, const uint8_t *from, uint8_t *to, size_t count) {
  q_word_sums x = {{{0}}};
  q_add_to_words(&x, (vu8)load_first(from, count) ^ s->input_flip);
  vi16 y[2];
  UNROLLED (i, 2) {
    const vi16 steps = ((vi16)x.halves[i] - s->zero) * s->unit;
    y[i] = along_slopes(steps, s->slope ^ (s->bend & steps >> 15), s->offset);
  }
  store_first(to, count, (vf32)(to_bytes(y) ^ s->output_flip));
}

static void run(const kern_call *call) {
  const kern_map_args m = *(const kern_map_args *)call;
  const kern_extended_shape *shape = call->shape;
  const uint8_t input_flip = shape->base.type == KERN_TYPE_S8 ? 0x80 : 0,
                output_flip = shape->output_type == KERN_TYPE_S8 ? 0x80 : 0;
#define WORDS(value) ((vi16){0} + (int16_t)(value))
  const two_lines s = {(vu8){0} + input_flip,
                       (vu8){0} + output_flip,
                       WORDS(shape->base.input_zero_point + input_flip),
                       WORDS(1 << (15 - shape->slope_bits)),
                       WORDS(shape->slopes[0]),
                       WORDS(shape->slopes[0] ^ shape->slopes[1]),
                       WORDS(shape->base.output_zero_point + output_flip)};
  for (size_t row = 0; row < m.rows; row++) {
    const uint8_t *from = (const uint8_t *)m.a + row * m.a_stride;
    uint8_t *to = (uint8_t *)m.output + row * m.output_stride;
    size_t at = 0;
    for (; at + SIMD_BYTES <= m.length; at += SIMD_BYTES) map_some(&s, from + at, to + at, SIMD_BYTES);
    if (at < m.length) map_some(&s, from + at, to + at, m.length - at);
  }
}

static bool accepts(const kern_shape *shape) {
  return kern_extended(shape)->function == KERN_FUNCTION_TWO_SLOPES;
}

const kern_kernel unary_slopes = {KERNEL("unary_slopes", UNARY, RANK_GENERAL), .types = Q_TYPES,
                                  .accepts = accepts, .run = run};
