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
#elif HAS_MASKS
typedef vector_of_bytes part_bytes, part_order;
INLINE part_bytes shuffle_part(part_bytes from, part_order order) { return shuffle_close_bytes(from, order); }
#else
typedef sixteen_bytes part_bytes, part_order;
INLINE part_bytes shuffle_part(part_bytes from, part_order order) { return shuffle_16_bytes(from, order); }
#endif

typedef __typeof__((part_order){0}[0]) part_lane;

enum {
  PART_ELEMENTS = sizeof(part_bytes) / sizeof(element),
  LANES_EACH = sizeof(part_bytes) / sizeof(part_lane) / PART_ELEMENTS /* of an order, for an element */
};
enum { MOST_REPEATED_BYTES = 128, MOST_PARTS = MOST_REPEATED_BYTES / sizeof(part_bytes) };

typedef struct {
  part_order orders[MOST_PARTS];
  size_t offsets[MOST_PARTS], pixel_bytes; /* of the input */
} repetition;

/* For the part from output channel `first`, and a stretch from input channel `start`. It has no division and
 * no branch in its loop, so that compilers make vector code of it. */
INLINE part_order order_of_part(const kern_shape *s, size_t first, size_t start) {
  /* Within a part, any greater multiplier is like this one. */
  const uint32_t multiplier = min_size(s->multiplier, PART_ELEMENTS),
                 reciprocal = divide_up(1 << 16, multiplier);
  const uint32_t copies_done = multiplier - min_size(s->multiplier - first % s->multiplier, multiplier);
  const uint32_t source = first / s->multiplier - start, last = s->input_channels - 1 - start;
  part_lane numbers[PART_ELEMENTS * LANES_EACH];
  for (uint32_t i = 0; i < PART_ELEMENTS * LANES_EACH; i++) {
    const uint32_t channel = source + ((copies_done + i / LANES_EACH) * reciprocal >> 16);
    numbers[i] = (part_lane)((channel < last ? channel : last) * LANES_EACH + i % LANES_EACH);
  }
  part_order order;
  memcpy(&order, numbers, sizeof order);
  return order;
}

/* For so many bytes of outputs, from channel `first`. */
static inline void plan_repetition(const kern_shape *s, size_t first, size_t bytes, repetition *r) {
  r->pixel_bytes = s->input_channels * sizeof(element);
  for (size_t i = 0; i * sizeof(part_bytes) < bytes; i++, first += PART_ELEMENTS) {
    const size_t start =
        min_size(first / s->multiplier, s->input_channels - min_size(s->input_channels, PART_ELEMENTS));
    r->offsets[i] = start * sizeof(element);
    r->orders[i] = order_of_part(s, first, start);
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
  const part_order order =
      order_of_part(&(kern_shape){.input_channels = PART_ELEMENTS, .multiplier = (uint32_t)multiplier}, 0, 0);
  const size_t each = PART_ELEMENTS / multiplier;
  size_t i = 0;
  for (; each > 0 && i + PART_ELEMENTS <= count; i += each, to += each * multiplier) {
    part_bytes stretch;
    memcpy(&stretch, from + i, sizeof stretch);
    stretch = shuffle_part(stretch, order);
    memcpy(to, &stretch, sizeof stretch);
  }
#if HAS_MASKS
  for (; each > 0 && i < count; i += each, to += each * multiplier) {
    const part_bytes part = shuffle_part((part_bytes)load_first(from + i, (count - i) * sizeof *from), order);
    memcpy(to, &part, sizeof part);
  }
#endif
  for (; i < count; i++, to += multiplier) {
    typedef element copies __attribute__((vector_size(sizeof(part_bytes))));
    const copies value = from[i] - (copies){0}; /* adding would lose the sign of -0 */
    for (size_t done = 0; done < multiplier; done += PART_ELEMENTS) memcpy(to + done, &value, sizeof value);
  }
}
