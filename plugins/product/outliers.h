/* The few weights that would keep a quad from being small are left out of it, and multiplied one by one. */
#pragma once

#include "product/job.h"

enum { DISTANCE_BITS = 17 };

typedef struct {
  unsigned distance : DISTANCE_BITS; /* from its input to the end of a stashed row */
  unsigned lane : 6;                 /* among all those of its group */
  signed weight : 9;
} outlier;

/* Those of one group. */
typedef struct {
  size_t offset; /* from its header */
  size_t count;
} outlier_list;

INLINE void add_outliers(const job *j, outlier_list list, tile_sums sums, size_t pixels, size_t vectors) {
  if (list.count == 0) return;
  union {
    int32_t by_lane[MAX_PIXELS][MAX_VECTORS * LANES];
    tile_sums by_vector;
  } in_memory;
  const uint8_t *row_end = (const uint8_t *)j->input + j->units * UNIT_BYTES;
  UNROLLED (p, pixels)
    UNROLLED (v, vectors) in_memory.by_vector[p][v] = sums[p][v];
  for (const outlier *o = (const outlier *)(j->header + list.offset), *end = o + list.count; o != end; o++) {
    const outlier one = *o;
    const uint8_t *x = row_end - one.distance;
    UNROLLED (p, pixels) {
      uint32_t *sum = (uint32_t *)&in_memory.by_lane[p][one.lane];
      *sum += (uint32_t)(x[p * j->input_step] * one.weight);
    }
  }
  UNROLLED (p, pixels)
    UNROLLED (v, vectors) sums[p][v] = in_memory.by_vector[p][v];
}
