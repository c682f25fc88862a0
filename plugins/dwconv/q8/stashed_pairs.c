/* Quantized depthwise convolution of any shape, on pairs of 16-bit taps: the arithmetic for stashed.h, which
 * has the loops and the layout. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

enum { GROUP = 2 };
typedef vi16 pixel;

typedef struct {
  vi16 flip, zero;
} decoder;

INLINE decoder decoder_of(const kern_shape *shape) {
  const int16_t flip = widening_flip(shape);
  return (decoder){(vi16){0} + flip, (vi16){0} + (int16_t)(shape->input_zero_point + flip)};
}

INLINE pixel load_pixel(const decoder *decode, const uint8_t *from) {
  return (q_widen(SIMD_LOAD(q_bundle, from), false) ^ decode->flip) - decode->zero;
}

INLINE pixel padding_pixel(const decoder *decode) {
  (void)decode;
  return (pixel){0};
}

INLINE void make_entry(const pixel *pixels, vi32 planes[2]) {
  const pixel a = pixels[0], b = pixels[1];
  UNROLLED (plane, 2) planes[plane] = q_pair(a, b, plane);
}

INLINE void pack_group(const vi16 *taps, vi32 planes[2]) { make_entry(taps, planes); }
INLINE vi32 multiply_add(vi32 sum, vi32 w, vi32 x) { return q_madd_pair(sum, x, w); }
INLINE bool padding_adds_nothing(const kern_shape *shape) { return shape->finite_weights; }

INLINE int32_t stashed_input_zero(const kern_shape *shape) {
  (void)shape;
  return 0;
}

#include "dwconv/q8/stashed_output.h"

const kern_kernel dwconv_q8 = {KERNEL("dwconv_q8", DWCONV, RANK_GENERAL),
                               .types = Q_TYPES,
                               .declines = declines_few_channels,
                               .packed_size = stashed_size,
                               .pack = pack_stashed,
                               .dwconv = run_stashed};
