/* The tiles of all kernels that multiply 16-bit integers and give floats or sums.  */
#pragma once

#include "simd/integer.h"

enum { WEIGHT_BYTES = SIMD_BYTES };

#include "product/pairs.h"

/* This builds on the arithmetic. */
#include "product/integer_outputs.h"

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  prepare_residual(j, sums, pixels, vectors);
}

#define SHARED_TILES int16_tiles
#include "product/tiles.h"
