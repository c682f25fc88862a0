/* Quantized depthwise convolution of any shape, on quads of 8-bit taps: the arithmetic for stashed.h, which
 * has the loops and the layout. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

enum { GROUP = 4 };
typedef q_bundle pixel;

typedef struct {
  q_bundle flip, zero;
} decoder;

INLINE decoder decoder_of(const kern_shape *shape) {
  return (decoder){(q_bundle){0} + quad_flip(shape), (q_bundle){0} + (uint8_t)quad_input_zero(shape)};
}

INLINE pixel load_pixel(const decoder *decode, const uint8_t *from) {
  return SIMD_LOAD(q_bundle, from) ^ decode->flip;
}
INLINE pixel padding_pixel(const decoder *decode) { return decode->zero; }
INLINE void make_entry(const pixel *pixels, vi32 planes[2]) {
  q_quads(pixels[0], pixels[1], pixels[2], pixels[3], planes);
}
INLINE void pack_group(const vi16 *taps, vi32 planes[2]) { pack_quads(taps, planes); }
INLINE vi32 multiply_add(vi32 sum, vi32 w, vi32 x) { return q_madd_quad(sum, x, w); }
INLINE int32_t stashed_input_zero(const kern_shape *shape) { return quad_input_zero(shape); }
INLINE bool padding_adds_nothing(const kern_shape *shape) { return quad_input_zero(shape) == 0; }

#include "dwconv/q8/stashed_output.h"

static bool accepts(const kern_shape *shape) { return weights_fit_quads(shape); }

const kern_kernel dwconv_q8_dot = {KERNEL("dwconv_q8_dot", DWCONV, RANK_GENERAL + 1),
                                   .types = Q_TYPES,
                                   .accepts = accepts,
                                   .packed_size = stashed_size,
                                   .pack = pack_stashed,
                                   .dwconv = run_stashed,
                                   .declines = declines_few_channels};
