/* Dynamic-range layers on x86's multiply of bytes. That adds two products in 16 bits and saturates, which
 * weights from -64 to 64 never make it do. Quantizers give such weights when they are told to reduce the
 * range. */
#include "simd/integer.h"

enum { STASHED_SIGNED = false, QUAD_REGISTERS = 2 };

INLINE vi32 add_quad(vi32 sum, vi32 x, vi32 w) {
  return q_madd_pair(sum, (vi32)MM(maddubs_epi16)((vi64)x, (vi64)w), (vi32)((vi16){0} + 1));
}

#include "conv/quads.h"

static bool accepts(const kern_shape *s) { return kern_extended(s)->has_7_bit_weights; }

DYNAMIC_KERNEL(dynamic_conv_7_bit, RANK_ALTERNATIVE, accepts);
