/* PRODUCT of floats whose weights are all exact in 16 bits. They are packed so, and widened again without
 * loss.
 *
 * A group is its bias, and then for each two units its vectors. In one of bfloat16, a lane has the first unit
 * in its low half. One of float16 has the first unit's lanes and then the second's. */
#include "product/float_rows.h"
#include "simd/halves.h"

enum { BF16 = 1, F16, FORMS = HAS_HALVES ? F16 : BF16, DECODES_SLOWLY = false };
#define HIGH_HALF UINT32_C(0xFFFF0000)

INLINE size_t form_for(const kern_shape *s) {
  return has_flag(s, KERN_PRODUCT_WEIGHTS_FIT_BF16) ? BF16 : F16;
}
INLINE size_t form_of(const product_call *p) { return form_for(p->job.shape); }
INLINE size_t step_units(size_t form) { return (void)form, 2; }
INLINE size_t step_bytes(size_t form) { return (void)form, SIMD_BYTES; }
INLINE size_t vector_bytes(const kern_shape *s) {
  return (HEADER_VECTORS + divide_up(s->input_channels, 2)) * SIMD_BYTES;
}

typedef struct {
  const char *at;
} reader;

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  return (void)form,
         (reader){header_of(p, from.column) + from.vectors * (HEADER_VECTORS + from.first / 2) * SIMD_BYTES};
}

INLINE vf32 weights_at(const reader *r, size_t unit, size_t v, size_t vectors, size_t form) {
  (void)vectors;
#if HAS_HALVES
  if (form == F16) return f_load_halves(r->at + v * SIMD_BYTES + unit * SIMD_BYTES / 2);
#endif
  const float_bits both = ((const float_bits *)r->at)[v];
  return (void)form, (vf32)(unit ? both & HIGH_HALF : both << 16);
}

INLINE void next_step(reader *r, size_t vectors, size_t form) { r->at += vectors * step_bytes(form); }

#include "product/decoded_weights.h"

/* This builds on the weights. */
#include "product/loops.h"

INLINE void pack_halves(const float_packing *packing, panel p, const vf32 *values, size_t form) {
  float_bits *to = (float_bits *)pack_bias(packing, p) + p.first / 2 * p.vectors;
  for (size_t k = 0; k < p.depth; k += 2)
    for (size_t v = 0; v < p.vectors; v++, to++) {
      const vf32 first = values[k * p.vectors + v], second = values[(k + 1) * p.vectors + v];
      if (form == BF16) *to = (float_bits)first >> 16 | (float_bits)second;
#if HAS_HALVES
      if (form == F16) f_store_halves(to, first), f_store_halves((char *)to + SIMD_BYTES / 2, second);
#endif
    }
}

static void pack_bf16(void *packing, panel p, const vf32 *values) { pack_halves(packing, p, values, BF16); }
static void pack_f16(void *packing, panel p, const vf32 *values) { pack_halves(packing, p, values, F16); }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  for_each_panel(kern_weights_of(constants), s->input_channels, s->output_channels,
                 form_for(s) == BF16 ? pack_bf16 : pack_f16,
                 &(float_packing){packed, vector_bytes(s), constants->bias});
}

static bool accepts(const kern_shape *s) {
  return has_types(s, F32_TYPE, KERN_TYPE_F32, false) &&
         (has_flag(s, KERN_PRODUCT_WEIGHTS_FIT_BF16) ||
          (HAS_HALVES && has_flag(s, KERN_PRODUCT_WEIGHTS_FIT_F16)));
}

static const char *declines(const kern_shape *s, const kern_machine *m) {
  return are_small_weights(s->output_channels, s->input_channels * SIMD_BYTES, m)
             ? "So few weights stay in the cache, and widening them would only cost time."
             : NULL;
}

const kern_kernel product_f32_halves = {PRODUCT_KERNEL("product_f32_halves", RANK_ALTERNATIVE, F32_TYPE),
                                        .flags = SIMD_ARITHMETIC,
                                        .accepts = accepts,
                                        .declines = declines,
                                        .packed_size = packed_size,
                                        .pack = pack};
