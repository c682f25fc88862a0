/* Compares a problem's output with what its operator's kit expects. */
#pragma once

#include "testkit/problem.h"

typedef struct {
  expectation *outputs; /* of every `row_step`th row, densely */
  size_t row_step;
  float_order order;
  bool has_nan;
} reference;

/* With `samples`, a large problem gets only some of its rows. Release `outputs` with free(). */
reference reference_compute(const problem *p, float_order order, bool samples);

/* Compares the problem's output, and the gaps in it. Integers may be off by `slack`. On a mismatch,
 * `complaint` says where. */
bool reference_matches(const problem *p, const reference *expected, int slack, char *complaint,
                       size_t capacity);
