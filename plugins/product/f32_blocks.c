/* PRODUCT of floats with weights of 4 or 8 bits. They stay packed as block_layout.h has it, and become the
 * very floats that dequantizing them would give. */
#include "product/float_rows.h"

/* This builds on the tiles. */
#include "product/block_layout.h"

enum { FORMS = NIBBLES, DECODES_SLOWLY = true };
typedef block_reader reader;

INLINE size_t form_of(const product_call *p) { return form_for(p->job.shape); }
INLINE size_t step_units(size_t form) { return word_taps(form); }
INLINE size_t step_bytes(size_t form) { return (void)form, SIMD_BYTES; }

INLINE reader reader_at(const product_call *p, panel from, size_t form) {
  return read_from(block_format_of(p->args), header_of(p, from.column), from.vectors,
                   from.first / word_taps(form));
}

INLINE vf32 weights_at(const reader *r, size_t unit, size_t v, size_t vectors, size_t form) {
  (void)vectors;
  const size_t per_byte = word_taps(form) / 4, bits = 8 / per_byte,
               byte = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 3 - unit / per_byte : unit / per_byte;
  const vu32 steps =
      SIMD_LOAD(vu32, r->at + v * SIMD_BYTES) >> (8 * byte + unit % per_byte * bits) & ((1u << bits) - 1);
  return f_mul(f_sub(q_to_floats((vi32)steps), r->zero_points[v]), r->scales[v]);
}

INLINE void next_step(reader *r, size_t vectors, size_t form) { (void)form, skip_words(r, 1, vectors); }

#include "product/decoded_weights.h"

/* This builds on the weights. */
#include "product/loops.h"

INLINE vu32 as_given(vu32 words, size_t form) { return (void)form, words; }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  pack_blocks(s, constants, packed, as_given);
}

static bool accepts(const kern_shape *s) { return has_types(s, BLOCK_TYPES, KERN_TYPE_F32, false); }

const kern_kernel product_f32_blocks = {PRODUCT_KERNEL("product_f32_blocks", RANK_GENERAL, F32_TYPE),
                                        .flags = SIMD_ARITHMETIC, .accepts = accepts,
                                        .packed_size = packed_blocks_size, .pack = pack};
