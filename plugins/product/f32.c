/* PRODUCT of floats, with the weights packed as floats: for each group its bias, and then for each unit its
 * vectors. */
#include "product/float_rows.h"
#include "product/ready_weights.h"

INLINE size_t vector_bytes(const kern_shape *s) { return (HEADER_VECTORS + s->input_channels) * SIMD_BYTES; }

#include "product/loops.h"

static bool accepts(const kern_shape *s) { return has_types(s, F32_TYPE, KERN_TYPE_F32, false); }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  pack_floats(kern_weights_of(constants), s->input_channels, s->output_channels, packed);
}

const kern_kernel product_f32 = {PRODUCT_KERNEL("product_f32", RANK_GENERAL, F32_TYPE),
                                 .flags = SIMD_ARITHMETIC, .accepts = accepts, .packed_size = packed_size,
                                 .pack = pack};
