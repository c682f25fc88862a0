/* Non-maximum suppression, for each image and class. The inputs are images x boxes x 4, and images x classes
 * x boxes. The first output has rows of an image, a class and a box, and zeros after them. The second is
 * their count. Both are I64. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  size_t most_of_a_class;
  float most_overlap;
  float floor;      /* a score must be above it */
  bool has_centres; /* a box is then its centre and its sides; otherwise two opposite corners */
} non_max_suppression_options;
extern const node_kind non_max_suppression_kind;
