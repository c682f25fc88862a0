/* What a product costs in 16 bits. The unit is the time of one vector's multiply-add of floats. Measured on
 * Zen 3, but for the gain with 512 bits, which is that of Zen 5's dot product. */
#pragma once

#include "simd/simd.h"

#define GAIN_OF_16_BITS (SIMD_BYTES == 64 || HAS_DOT_PRODUCT ? 2.0 : 1.6)

/* For one row: the multiplies, copying it together from `runs` places, rounding it, and scaling its sums. */
INLINE double cost_in_16_bits(double depth, double vectors, size_t runs) {
  enum { PER_RUN = 60, PER_COPIED_VECTOR = 2, PER_INPUT_VECTOR = 6, PER_ROW = 40, PER_OUTPUT_VECTOR = 8 };
  return depth * vectors / GAIN_OF_16_BITS + (double)runs * PER_RUN +
         depth * sizeof(float) / SIMD_BYTES * (PER_INPUT_VECTOR + (runs ? PER_COPIED_VECTOR : 0)) + PER_ROW +
         vectors * PER_OUTPUT_VECTOR;
}
