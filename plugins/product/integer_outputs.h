/* Ends a tile of integer sums. They become floats by their row's scale and their column's, and then get the
 * epilogue of floats. Outputs of I32 pass through that untouched. A group's header starts with these, each
 * for all its vectors.
 *
 * With HAS_BYTE_OUTPUTS, a job without rows' scales gives bytes, and not I32. */
#pragma once

#include "product/float_outputs.h"
#include "simd/widening.h"
#ifdef HAS_BYTE_OUTPUTS
#  include "product/byte_outputs.h"
#endif

enum { FIRST_SUMS, COLUMN_SCALES, BIAS, SCALING_VECTORS };

INLINE void scale_sums(job *j, tile_sums sums, float_sums y, size_t pixels, size_t vectors) {
  if (__builtin_expect(j->scales == NULL, 0)) {
    UNROLLED (p, pixels)
      UNROLLED (v, vectors) y[p][v] = (vf32)sums[p][v];
    return;
  }
  const vf32 *header = (const vf32 *)j->header;
  const kern_row_scale *row = j->scales;
  UNROLLED (p, pixels) {
    const vf32 scale = f_splat(row->scale);
    UNROLLED (v, vectors) {
      y[p][v] = f_add(f_mul(q_to_floats(sums[p][v]), f_mul(scale, header[COLUMN_SCALES * vectors + v])),
                      header[BIAS * vectors + v]);
      IN_ORDER(y[p][v]);
    }
    row += j->scale_step;
  }
  j->scales = row;
}

/* For `pixels` of a tile, from its pixel `first`. */
INLINE void finish_integers(job *j, tile_sums sums, size_t first, size_t pixels, size_t vectors,
                            bool is_short) {
#ifdef HAS_BYTE_OUTPUTS
  if (j->scales == NULL) {
    finish_bytes(j, sums, (const vf32 *)j->header + COLUMN_SCALES * vectors, pixels, vectors,
                 vectors == 1 ? j->channels : LANES);
    return;
  }
#endif
  float_sums y;
  scale_sums(j, sums, y, pixels, vectors);
  finish_floats(j, y, first, pixels, vectors, last_of(j, vectors, is_short));
}

INLINE void finish_tile(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  finish_integers(j, sums, 0, pixels, vectors, HAS_MASKS);
}

/* Only a lone short vector comes here. */
NOINLINE void finish_from_memory(job *j, const lanes *from, size_t pixels, size_t vectors) {
  (void)vectors;
  for (size_t p = 0; p < pixels; p++) {
    tile_sums sums;
    sums[0][0] = from[p * MAX_VECTORS];
    finish_integers(j, sums, p, 1, 1, true);
  }
}
