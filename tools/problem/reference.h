/* The operators as docs/arithmetic.md defines them, in double precision or exact integers. Shares no code
 * with the library. */
#pragma once

#include "problem.h"

typedef struct {
  double value, tolerance;
  float in_order; /* of a convolution: the sum in f32, in the documented order */
} expectation;

typedef enum { ORDER_ANY, ORDER_UNFUSED, ORDER_FUSED } float_order;

/* One for each element of the output, densely. Release with free(). */
expectation *reference_compute(const problem *p, float_order order);

/* Compares the problem's output, and the gaps in it. Integers may be off by `slack`. On a mismatch,
 * `complaint` says where. */
bool reference_matches(const problem *p, const expectation *expected, float_order order, int slack,
                       char *complaint, size_t capacity);

int32_t reference_requantize(int32_t x, double scale, const kern_requantize_desc *desc);
