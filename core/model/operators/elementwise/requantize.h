/* The step that turns 32-bit sums into 8-bit values. */
#pragma once

#include "model/operators/formula.h"

typedef struct {
  double scale;           /* of a sum, in real values */
  kern_rounding rounding; /* in an exact model */
  float_range clamp;
} requantization;

/* The result has the type and the scale of `like`. */
tensor *requantized(formula *f, tensor *sums, requantization r, const tensor *like);
