/* The part of stashed.h that multiplies rows of the ring, a tile of outputs at a time. */
#pragma once

#include "dwconv/stashed_plan.h"

typedef struct {
  entry *const *rows;
  size_t row_count, groups;
  const entry *weights;
  const entry *partial; /* the sums so far; NULL: the bias */
  uint8_t *to;
  size_t to_step;
  const kern_shape *final; /* NULL while more taps are to come */
} pass;

/* Neighbouring taps share their loads. */
INLINE void add_two_taps(lanes sums[MAX_TILE][2], const entry *inputs, const entry *weights, size_t width) {
  OPAQUE(inputs);
  UNROLLED (plane, 2) {
    const lanes first = weights[0].plane[plane], second = weights[1].plane[plane];
    UNROLLED (i, width + 1) {
      lanes x = inputs[i].plane[plane];
      IN_REGISTER(x);
      if (i > 0) sums[i - 1][plane] = multiply_add(sums[i - 1][plane], x, second);
      if (i < width) sums[i][plane] = multiply_add(sums[i][plane], x, first);
    }
  }
}

INLINE void tile(const plan *p, const pass *s, size_t x, size_t width, size_t output_step) {
  lanes sums[MAX_TILE][2];
  UNROLLED (plane, 2) {
    const lanes bias = ((const entry *)p->bundle)->plane[plane];
    UNROLLED (i, width) sums[i][plane] = bias;
  }
  if (__builtin_expect(s->partial != NULL, 0))
    UNROLLED (plane, 2)
      UNROLLED (i, width) sums[i][plane] = s->partial[x + i].plane[plane];
  const entry *weights = s->weights;
  const size_t group_step = p->group_step, groups = s->groups;
  for (entry *const *row = s->rows, *const *end = row + s->row_count; row != end; row++) {
    const entry *inputs = *row + x * output_step, *row_end = weights + groups;
    if (SIMD_REGISTERS == 32 && GROUP == 1 && output_step == 1) {
      for (; row_end - weights >= 2; weights += 2, inputs += 2) add_two_taps(sums, inputs, weights, width);
      if (weights == row_end) continue;
    }
    do {
      UNROLLED (plane, 2) {
        lanes w = weights->plane[plane];
        IN_REGISTER(w);
        UNROLLED (i, width) {
          sums[i][plane] = multiply_add(sums[i][plane], w, inputs[i * output_step].plane[plane]);
          IN_REGISTER(sums[i][plane]);
        }
      }
      inputs += group_step;
      OPAQUE(inputs);
    } while (++weights != row_end);
  }
  const size_t to_step = STORES_DIRECTLY ? s->to_step : sizeof(entry);
  uint8_t *to = s->to + x * to_step;
  const kern_shape *final = STORES_DIRECTLY ? s->final : NULL;
  if (final)
    UNROLLED (i, width)
      UNROLLED (plane, 2) sums[i][plane] = final_sum(sums[i][plane], final);
  typedef lanes unaligned __attribute__((aligned(4)));
  UNROLLED (i, width)
    UNROLLED (plane, 2) ((unaligned *)(to + i * to_step))[plane] = sums[i][plane];
}

/* A function for each width keeps each one's set-up short. */
#define TILE_FUNCTION(name, width)                                                                           \
  NOINLINE void name(const plan *p, const pass *s, size_t x) {                                               \
    if (p->output_step == 1)                                                                                 \
      tile(p, s, x, width, 1);                                                                               \
    else if (GROUP == 1 && p->output_step == 2)                                                              \
      tile(p, s, x, width, 2);                                                                               \
    else                                                                                                     \
      tile(p, s, x, width, p->output_step);                                                                  \
  }

TILE_FUNCTION(tile1, 1)
TILE_FUNCTION(tile2, 2)
TILE_FUNCTION(tile3, 3)
#if SIMD_REGISTERS > 8
TILE_FUNCTION(tile4, 4)
TILE_FUNCTION(tile5, 5)
TILE_FUNCTION(tile6, 6)
TILE_FUNCTION(tile7, 7)
static void (*const tiles[])(const plan *, const pass *, size_t) = {tile1, tile2, tile3, tile4,
                                                                    tile5, tile6, tile7};
#else
static void (*const tiles[])(const plan *, const pass *, size_t) = {tile1, tile2, tile3};
#endif

INLINE void multiply(const plan *p, const pass *s, size_t count) {
  for (size_t x = 0; x < count;) {
    const size_t width = next_size(count - x, MAX_TILE);
    tiles[width - 1](p, s, x);
    x += width;
  }
}
