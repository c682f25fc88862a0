/* Repeats each input channel as often as the multiplier says. The result is made of parts, each one shuffle
 * of a stretch of the input pixel. The including file defines `element`, and ELEMENT_IS_FLOAT if that is so.
 */
#pragma once

#include "kernel.h"
#include "simd/byte_shuffle.h"

#if HAS_MASKS && defined(ELEMENT_IS_FLOAT)
typedef vf32 part_bytes;
typedef lane_mask part_order;
INLINE part_bytes shuffle_part(part_bytes from, part_order order) {
  return _mm512_permutexvar_ps((__m512i)order, from);
}
#else
typedef sixteen_bytes part_bytes, part_order;
INLINE part_bytes shuffle_part(part_bytes from, part_order order) { return shuffle_16_bytes(from, order); }
#endif

enum { MOST_REPEATED_BYTES = 128, MOST_PARTS = MOST_REPEATED_BYTES / sizeof(part_bytes) };

typedef struct {
  part_order orders[MOST_PARTS];
  size_t offsets[MOST_PARTS], pixel_bytes; /* of the input */
} repetition;

/* For so many bytes of outputs, from channel `first`. */
static void plan_repetition(const kern_shape *s, size_t first, size_t bytes, repetition *r) {
  const size_t lane_bytes = sizeof r->orders[0][0], lanes_each = sizeof(element) / lane_bytes;
  *r = (repetition){.pixel_bytes = s->input_channels * sizeof(element)};
  size_t source = first / s->multiplier, copy = first % s->multiplier;
  for (size_t i = 0; i * sizeof(part_bytes) < bytes; i++) {
    r->offsets[i] =
        min_size(source * sizeof(element), r->pixel_bytes - min_size(r->pixel_bytes, sizeof(part_bytes)));
    for (size_t lane = 0; lane * lane_bytes < sizeof(part_bytes); lane += lanes_each) {
      for (size_t k = 0; k < lanes_each; k++)
        r->orders[i][lane + k] = (uint8_t)((source * sizeof(element) - r->offsets[i]) / lane_bytes + k);
      if (++copy < s->multiplier) continue;
      copy = 0;
      source += source + 1 < s->input_channels;
    }
  }
}

/* How many of a row's pixels a whole part can be read from. A short pixel needs others right after it. */
INLINE size_t pixels_to_read_past(const repetition *r, size_t width, size_t step) {
  if (r->pixel_bytes >= sizeof(part_bytes)) return width;
  return step == r->pixel_bytes ? width - min_size(width, sizeof(part_bytes) / step) : 0;
}

/* It writes whole parts. */
INLINE void repeat_pixel(const repetition *r, const char *from, bool may_read_past, size_t bytes, void *to) {
  vf32 short_pixel;
  if (!may_read_past) {
    short_pixel = load_first(from, r->pixel_bytes);
    from = (const char *)&short_pixel;
  }
  UNROLLED_UP_TO (i, divide_up(bytes, sizeof(part_bytes)), MOST_PARTS) {
    part_bytes stretch;
    memcpy(&stretch, from + r->offsets[i], sizeof stretch);
    stretch = shuffle_part(stretch, r->orders[i]);
    memcpy((char *)to + i * sizeof stretch, &stretch, sizeof stretch);
  }
}

/* In a dense row, pixels do not matter: each element is repeated, and one shuffle serves several pixels. It
 * may write a part further. */
INLINE void repeat_row(const element *from, size_t count, size_t multiplier, element *to) {
  enum { ELEMENTS = sizeof(part_bytes) / sizeof(element) };
  repetition r;
  plan_repetition(&(kern_shape){.input_channels = ELEMENTS, .multiplier = (uint32_t)multiplier}, 0,
                  sizeof(part_bytes), &r);
  const size_t each = ELEMENTS / multiplier;
  size_t i = 0;
  for (; each > 0 && i + ELEMENTS <= count; i += each, to += each * multiplier) {
    part_bytes stretch;
    memcpy(&stretch, from + i, sizeof stretch);
    stretch = shuffle_part(stretch, r.orders[0]);
    memcpy(to, &stretch, sizeof stretch);
  }
  for (; i < count; i++, to += multiplier) {
    typedef element copies __attribute__((vector_size(sizeof(part_bytes))));
    const copies value = from[i] - (copies){0}; /* adding would lose the sign of -0 */
    for (size_t done = 0; done < multiplier; done += ELEMENTS) memcpy(to + done, &value, sizeof value);
  }
}
