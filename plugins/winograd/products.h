/* Multiplies a block's transformed inputs and weights. */
#pragma once

#include "winograd/layout.h"
#include "winograd/tiles.h"

/* For one group. The weights of each point lie before those of the next, which are fetched meanwhile. */
static void multiply_points(const products *p, const char *inputs, size_t point_step, const char *group,
                            size_t vectors, size_t tiles, char *sums) {
  const size_t units = units_of(*p), weight_bytes = units * vectors * WEIGHT_BYTES;
  const char *weights = group + vectors * p->header_bytes;
  job j = {.input_step = input_pitch(*p), .units = units, .output_step = sums_pitch(p->points, vectors)};
  for (size_t point = 0; point < p->points; point++) {
    j.input = inputs + point * point_step;
    j.weights = weights + point * weight_bytes;
    j.upcoming = (uintptr_t)j.weights + weight_bytes;
    j.upcoming_end = j.upcoming + weight_bytes;
    j.output = sums + point * vectors * SIMD_BYTES;
    compute_by_vectors[vectors - 1](&j, tiles);
  }
}
