/* For loops.h: weights that are stored in another form than the tiles read. Few rows decode them in
 * registers. Many rows share a panel in the scratch. A form decodes a step of a few units at a time. The
 * including file defines:
 *
 *   FORMS, form_of(product)                  a number from 1 to FORMS, which the others get as a constant
 *   DECODES_SLOWLY                           whether decoding takes longer than reading, and many registers
 *   step_units(form), step_bytes(form)       the second is for one vector, and is 0 if the weights vary
 *   reader, reader_at(product, panel, form)  its member `at` is the address of the step
 *   weights_at(reader, unit, vector, vectors, form), next_step(reader, vectors, form)
 *
 * Weights that vary are not padded to whole vectors and steps. Their file defines DECODES_OWN_PANELS, and
 * decode_panel(product, panel, to). */
#pragma once

#include "product/call.h"

enum { DECODES_WEIGHTS = true };

INLINE void add_step(tile_sums *sums, const tile_inputs *in, reader *r, size_t streams, size_t rows,
                     size_t form) {
  UNROLLED (k, step_units(form))
    UNROLLED (g, streams) {
      lanes w[USUAL_VECTORS];
      UNROLLED (v, USUAL_VECTORS) {
        w[v] = weights_at(&r[g], k, v, USUAL_VECTORS, form);
        IN_ORDER(w[v]);
      }
      UNROLLED (row, rows) add_unit(sums[g][row], input_of(in, row, rows) + k * UNIT_BYTES, w, USUAL_VECTORS);
    }
  UNROLLED (g, streams) next_step(&r[g], USUAL_VECTORS, form);
}

#ifndef DECODES_OWN_PANELS
INLINE void decode_steps(const product_call *p, panel from, lanes *to, size_t form) {
  reader r = reader_at(p, from, form);
  for (size_t unit = 0; unit < from.depth; unit += step_units(form), to += step_units(form) * from.vectors) {
    UNROLLED_UP_TO (v, from.vectors, MAX_VECTORS) {
      lanes decoded[MOST_STEP_UNITS];
      UNROLLED (k, step_units(form)) decoded[k] = weights_at(&r, k, v, from.vectors, form);
      UNROLLED (k, step_units(form)) to[k * from.vectors + v] = decoded[k];
    }
    next_step(&r, from.vectors, form);
  }
}

NOINLINE void decode_panel(const product_call *p, panel from, lanes *to) {
  WITH_CONSTANT(form, form_of(p), FORMS, decode_steps(p, from, to, form));
}
#endif

INLINE void point_to_weights(product_call *p, panel from) {
  lanes *decoded = p->args->call.scratch;
  if (from.depth > 0) decode_panel(p, from, decoded);
  p->job.weights = (const char *)decoded;
#ifdef PAIRS_TERMS
  find_column_terms(decoded, from.depth, from.vectors, p->channel_terms);
  p->job.channel_terms = p->channel_terms;
#endif
}
