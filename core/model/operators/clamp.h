/* The bounds to which a node clamps its results, in real values. */
#pragma once

#include "model/graph/graph.h"

#include <math.h>

typedef struct {
  float min, max;
} float_range;

#define NO_CLAMP ((float_range){-INFINITY, INFINITY})
static inline bool is_unbounded(float_range r) { return r.min == -INFINITY && r.max == INFINITY; }

/* Of a node whose kind CLAMPS. */
static inline float_range *clamp_of(const node *n) { return n->options; }

/* The 8-bit value nearest to a bound, or for any other type the bound itself. */
static inline float bound_in(const tensor *t, float bound) {
  if (!is_quantized(t)) return bound;
  const float lowest = (float)lowest_of(t->type),
              steps = isinf(bound) ? bound : roundf(bound / (float)t->q.scale);
  return fmaxf(lowest, fminf(steps + (float)t->q.zero_point, lowest + UINT8_MAX));
}

static inline float_range clamp_in(const tensor *t, float_range r) {
  return (float_range){bound_in(t, r.min), bound_in(t, r.max)};
}
