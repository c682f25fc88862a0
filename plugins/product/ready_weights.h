/* For loops.h: weights that are packed just as the tiles read them, after a header of HEADER_VECTORS for each
 * vector. */
#pragma once

#include "product/call.h"

enum { FORMS = 1, DECODES_WEIGHTS = false, DECODES_SLOWLY = false };
INLINE size_t form_of(const product_call *p) { return (void)p, 1; }
INLINE size_t step_units(size_t form) { return (void)form, STEP_UNITS; }
INLINE size_t step_bytes(size_t form) { return (void)form, (size_t)STEP_UNITS * WEIGHT_BYTES; }

typedef struct {
  const char *at;
} reader;

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  (void)form;
  return (reader){header_of(p, from.column) +
                  from.vectors * ((size_t)HEADER_VECTORS * SIMD_BYTES + from.first * WEIGHT_BYTES)};
}

INLINE void add_step(tile_sums *sums, const tile_inputs *in, reader *r, size_t streams, size_t rows,
                     size_t form) {
  UNROLLED (g, streams) {
    add_units(sums[g], in, r[g].at, STEP_UNITS, rows, USUAL_VECTORS);
    r[g].at += USUAL_VECTORS * step_bytes(form);
  }
}

/* Any channel terms end the header. */
INLINE void point_to_weights(product_call *p, panel from) {
  p->job.weights = reader_at(p, from, 1).at;
  p->job.channel_terms = (const lanes *)p->job.header + (HEADER_VECTORS - 1) * from.vectors;
}
