/* PRODUCT of floats whose weights vary. A few rows read them where they lie, and transpose them in registers
 * if each column's are side by side. */
#include "product/float_rows.h"

enum {
  COLUMNS_LAST = 1,
  DEPTH_LAST,
  FORMS = DEPTH_LAST,
  DECODES_SLOWLY = false,
  SIDE = PIECE / sizeof(float)
};

INLINE const kern_product_weights *weights_of(const product_call *p) {
  return kern_weights_of(p->args->call.constants);
}
INLINE size_t form_of(const product_call *p) {
  return weights_of(p)->column_stride == 1 ? COLUMNS_LAST : DEPTH_LAST;
}
INLINE size_t step_units(size_t form) { return form == DEPTH_LAST ? SIDE : 1; }
INLINE size_t step_bytes(size_t form) { return (void)form, 0; }
INLINE size_t vector_bytes(const kern_shape *s) { return (void)s, 0; }

typedef struct {
  const char *at;
  size_t stride; /* the one that is not 1, in bytes */
} reader;

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  const kern_product_weights *w = weights_of(p);
  return (reader){(const char *)((const float *)w->base.weights + from.column * w->column_stride +
                                 from.first * w->depth_stride),
                  (form == DEPTH_LAST ? w->column_stride : w->depth_stride) * sizeof(float)};
}

/* The compiler transposes each square only once for its four units. */
INLINE vf32 weights_at(const reader *r, size_t unit, size_t v, size_t vectors, size_t form) {
  (void)vectors;
  if (form == COLUMNS_LAST) return f_load((const float *)r->at + v * LANES);
  vf32 square[MOST_ZIPPED];
  UNROLLED (i, SIDE) square[i] = load_pieces(r->at + (v * LANES + i) * r->stride, SIDE * r->stride);
  zip_all(square, SIDE, doublings_in(SIDE), sizeof(float), false);
  return square[unit];
}

INLINE void next_step(reader *r, size_t vectors, size_t form) {
  if (form == COLUMNS_LAST)
    UNROLLED (line, divide_up(vectors * SIMD_BYTES, CACHE_LINE))
      prefetch(r->at, bytes_ahead(r->stride) + line * CACHE_LINE);
  r->at += form == DEPTH_LAST ? PIECE : r->stride;
}

#define DECODES_OWN_PANELS
INLINE void decode_panel(const product_call *p, panel from, vf32 *to) { copy_panel(weights_of(p), from, to); }

#include "product/decoded_weights.h"

/* This builds on the weights. */
#include "product/loops.h"

static bool accepts(const kern_shape *s) { return has_types(s, F32_TYPE, KERN_TYPE_F32, true); }

const kern_kernel product_f32_varying = {PRODUCT_KERNEL("product_f32_varying", RANK_GENERAL, F32_TYPE),
                                         .flags = SIMD_ARITHMETIC, .accepts = accepts};
