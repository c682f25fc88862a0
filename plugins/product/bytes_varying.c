/* PRODUCT of two matrices of bytes that both vary, on 16-bit multiplies. */
#include "product/widened_rows.h"

enum { FORMS = 1, DECODES_SLOWLY = false };

INLINE size_t form_of(const product_call *p) { return (void)p, 1; }
INLINE size_t step_units(size_t form) { return (void)form, 1; }
INLINE size_t step_bytes(size_t form) { return (void)form, 0; }
INLINE size_t vector_bytes(const kern_shape *s) { return (void)s, 0; }

typedef struct {
  const char *at;
  size_t stride;
  vi16 flip, zero_point; /* of the bytes as unsigned ones */
} reader;

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  const kern_product_weights *w = kern_weights_of(p->args->call.constants);
  const int16_t flip = p->args->call.shape->weight_type == KERN_TYPE_S8 ? 0x80 : 0;
  return (void)form,
         (reader){(const char *)w->base.weights + from.first * UNIT_TAPS * w->depth_stride + from.column,
                  w->depth_stride, (vi16){0} + flip,
                  (vi16){0} + (int16_t)((int16_t)w->zero_points[0] + flip)};
}

INLINE vi32 widened_pair(const reader *r, const char *first, const char *second) {
  return (vi32)((pair_of(q_load_lanes(first, false), q_load_lanes(second, false)) ^ r->flip) - r->zero_point);
}

INLINE vi32 weights_at(const reader *r, size_t unit, size_t v, size_t vectors, size_t form) {
  (void)unit, (void)vectors, (void)form;
  return widened_pair(r, r->at + v * LANES, r->at + v * LANES + r->stride);
}

INLINE void next_step(reader *r, size_t vectors, size_t form) {
  (void)vectors, (void)form;
  UNROLLED (tap, UNIT_TAPS) prefetch(r->at, bytes_ahead(r->stride) + tap * r->stride);
  r->at += UNIT_TAPS * r->stride;
}

/* The last of an odd depth is paired with itself, which meets the zero after each row. */
#define DECODES_OWN_PANELS
static void decode_panel(const product_call *p, panel from, vi32 *to) {
  const reader r = reader_at(p, from, 1);
  const size_t taps = p->args->depth - from.first * UNIT_TAPS;
  for (size_t k = 0; k < from.depth * UNIT_TAPS; k += UNIT_TAPS)
    for (size_t v = 0; v < from.vectors; v++, to++) {
      const size_t start = vector_start(v, from.vectors, from.columns), used = from.columns - start;
      const char *first = r.at + k * r.stride + start, *second = k + 1 < taps ? first + r.stride : first;
      if (used >= LANES) {
        *to = widened_pair(&r, first, second);
        continue;
      }
      const vf32 copies[2] = {load_first(first, used), load_first(second, used)};
      *to = widened_pair(&r, (const char *)&copies[0], (const char *)&copies[1]);
    }
}

#include "product/decoded_weights.h"

/* This builds on the weights. */
#include "product/loops.h"

static bool accepts(const kern_shape *s) { return has_types(s, Q_TYPES, KERN_TYPE_I32, true); }

const kern_kernel product_bytes_varying = {PRODUCT_KERNEL("product_bytes_varying", RANK_GENERAL, Q_TYPES),
                                           .accepts = accepts};
