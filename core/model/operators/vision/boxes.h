/* Boxes in a picture. Each pair is vertical, then horizontal. */
#pragma once

#include <stddef.h>

typedef struct {
  float low[2], high[2];
} box;

static inline float area_of(const box *b) { return (b->high[0] - b->low[0]) * (b->high[1] - b->low[1]); }

/* The intersection over the union. */
static inline float overlap_of(const box *a, const box *b) {
  float shared = 1;
  for (size_t i = 0; i < 2; i++) {
    const float side =
        (a->high[i] < b->high[i] ? a->high[i] : b->high[i]) - (a->low[i] > b->low[i] ? a->low[i] : b->low[i]);
    if (!(side > 0)) return 0;
    shared *= side;
  }
  return shared / (area_of(a) + area_of(b) - shared);
}
