/* Random shapes that users might have, large enough to time, each with its neighbours. */
#pragma once

#include "testkit/problem.h"

enum { MOST_NEIGHBOURS = 6 };

/* Descriptions only, without data. A neighbour is the same but for one step in one size, or is turned on its
 * side. */
typedef struct {
  problem itself, neighbours[MOST_NEIGHBOURS];
  size_t neighbour_count;
} swept_shape;

swept_shape draw_swept_shape(kern_operator op, rng *r);
