/* PRODUCT of a dynamic-range layer, on 16-bit multiplies. x86's multiply of bytes saturates, so both sides
 * are widened, and their zero points come off on the way. */
#include "product/widened_rows.h"

enum { ZERO_POINTS = SCALING_VECTORS, WEIGHT_SUMS, HEADER_VECTORS, FORMS = 1, DECODES_SLOWLY = false };

#include "product/byte_layout.h"

INLINE size_t form_of(const product_call *p) { return (void)p, 1; }
INLINE size_t step_units(size_t form) { return (void)form, 2; }
INLINE size_t step_bytes(size_t form) { return step_units(form) * PACKED_UNIT_BYTES; }
INLINE size_t vector_bytes(const kern_shape *s) { return packed_vector_bytes(s); }

typedef struct {
  const char *at;
  vi16 zero_points[MAX_VECTORS];
} reader;

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  const vi32 *header = (const vi32 *)header_of(p, from.column),
             *zero_points = header + ZERO_POINTS * from.vectors;
  reader r = {.at = (const char *)(header + HEADER_VECTORS * from.vectors) +
                    from.first * from.vectors * PACKED_UNIT_BYTES};
  UNROLLED_UP_TO (v, from.vectors, MAX_VECTORS) r.zero_points[v] = pair_of(zero_points[v], zero_points[v]);
  return (void)form, r;
}

INLINE vi32 weights_at(const reader *r, size_t unit, size_t v, size_t vectors, size_t form) {
  const q_bundle bytes = SIMD_LOAD(q_bundle, r->at + (unit * vectors + v) * PACKED_UNIT_BYTES);
  return (void)form, (vi32)(q_widen(bytes, true) - r->zero_points[v]);
}

INLINE void next_step(reader *r, size_t vectors, size_t form) { r->at += vectors * step_bytes(form); }

#include "product/decoded_weights.h"

/* This builds on the weights. */
#include "product/loops.h"

const kern_kernel product_bytes = {PRODUCT_KERNEL("product_bytes", RANK_GENERAL, KERN_TYPE_BIT(KERN_TYPE_S8)),
                                   .flags = UNFUSED_ARITHMETIC, .accepts = is_dynamic_layer,
                                   .packed_size = packed_size, .pack = pack};
