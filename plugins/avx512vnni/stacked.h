/* Joins dwconv_q8_stacked.c to its loops, which are compiled for whole vectors and for half ones. */
#pragma once

#include "../kernels/dwconv_view.h"

enum { NO_TAP = -1, MAX_STACKS = 3, MAX_STACKED_COLUMNS = 11 };

/* The rows of outputs that a sweep makes together. */
INLINE size_t band_height(size_t taps, size_t stride) { return taps == 3 && stride == 1 ? 2 : 1; }

/* Of four input rows each, under two rows of outputs. */
INLINE size_t stacks_of(size_t taps, size_t stride) { return divide_up(taps + stride, 4); }

/* Some channels of the band at output row `y`. */
typedef struct {
  const view *v;
  size_t y, first, end;
  const void *packed;
  bool prefetches;
} band;

typedef void band_loop(const band *b);

/* A kernel's loops, for one width of vector. */
typedef struct {
  size_t (*packed_size)(const kern_shape *shape, size_t channels);
  void (*pack)(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end, void *to);
  band_loop *(*loop_for)(const kern_shape *shape);
} loops;

typedef enum { SWEEP_3X3, SWEEP_5X5, TALL, METHODS } method;

extern const loops whole_loops[METHODS], half_loops[METHODS];
