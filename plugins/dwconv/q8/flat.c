/* Quantized depthwise convolution on few channels: the arithmetic for
 * flat.h, which has the loops and the layout. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

typedef uint8_t element;
typedef vi32 lanes;

/* AVX-512 VNNI multiplies four taps of 8 bits in a lane. The other ISAs multiply two of 16. */
#define ON_QUADS (HAS_DOT_PRODUCT && HAS_MASKS)
enum { GROUP = ON_QUADS ? 4 : 2 };

INLINE element padding_of(const kern_shape *shape) { return (uint8_t)shape->input_zero_point; }

#if ON_QUADS

INLINE lanes load_group(const element *from, size_t channels, const kern_shape *shape) {
  vu32 quads = {0};
  UNROLLED (i, GROUP)
    quads |= (vu32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(from + i * channels))) << 8 * i;
  return (lanes)((vu8)quads ^ widening_flip(shape));
}

INLINE lanes join_weights(const vi16 taps[GROUP]) {
  vu8 quads = {0};
  for (size_t i = 0; i < sizeof quads; i++) quads[i] = (uint8_t)taps[i % GROUP][i / GROUP];
  return (lanes)quads;
}

INLINE lanes multiply_add(lanes sum, lanes w, lanes x) { return q_madd_quad(sum, x, w); }

#else

/* A lane's two taps, from vectors whose first halves hold them. */
INLINE lanes pair_of(vi16 a, vi16 b) {
#  ifdef SIMD_NEON
  return (lanes)vzipq_s16(a, b).val[0];
#  elif SIMD_BYTES == 16
  return q_pair(a, b, 0);
#  else
  vi16 pairs = {0};
  for (size_t lane = 0; lane < LANES; lane++) pairs[2 * lane] = a[lane], pairs[2 * lane + 1] = b[lane];
  return (lanes)pairs;
#  endif
}

INLINE lanes load_group(const element *from, size_t channels, const kern_shape *shape) {
  const uint8_t flip = widening_flip(shape);
#  if SIMD_BYTES == 16
  return pair_of(q_widen(SIMD_LOAD(q_bundle, from) ^ flip, false),
                 q_widen(SIMD_LOAD(q_bundle, from + channels) ^ flip, false));
#  else
  const __m128i pairs = _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)from),
                                          _mm_loadl_epi64((const void *)(from + channels)));
  return (lanes)q_widen((q_bundle)pairs ^ flip, false);
#  endif
}

#  ifdef SIMD_NEON
/* NEON multiplies halves of vectors, and the weights are packed so. The inputs cannot be, since they are
 * moved and loaded a lane at a time. */
INLINE lanes multiply_add(lanes sum, lanes w, lanes x) {
  sum = vmlal_s16(sum, vmovn_s32(x), vget_low_s16((int16x8_t)w));
  return vmlal_s16(sum, vshrn_n_s32(x, 16), vget_high_s16((int16x8_t)w));
}
INLINE lanes join_weights(const vi16 taps[GROUP]) { return q_pair(taps[0], taps[1], 0); }
#  else
INLINE lanes multiply_add(lanes sum, lanes w, lanes x) { return q_madd_pair(sum, x, w); }
INLINE lanes join_weights(const vi16 taps[GROUP]) { return pair_of(taps[0], taps[1]); }
#  endif

#endif

INLINE size_t flat_header_size(const kern_shape *shape) { return sizeof(lanes) + q_scale_size(shape); }

INLINE void finish_rounded(const view *v, const lanes *sums, size_t count, size_t step, element *to,
                           kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(v->shape);
  const q_scale *scale = q_scale_at((const lanes *)v->packed + 1, 0, 0);
  UNROLLED (four, count / 4) {
    lanes y[4];
    UNROLLED (i, 4) y[i] = q_rescale(sums[4 * four + i], scale, rounding, large);
    const vu8 bytes = q_in_order(q_narrow(y[0], y[1], y[2], y[3], &bounds));
    if (step == LANES)
      memcpy(to + 4 * four * step, &bytes, sizeof bytes);
    else
      UNROLLED (i, 4) memcpy(to + (4 * four + i) * step, (const char *)&bytes + i * LANES, LANES);
  }
}

INLINE void finish(const view *v, const lanes *sums, size_t count, size_t step, element *to) {
  WITH_ROUNDING(v->shape, finish_rounded, v, sums, count, step, to);
}

INLINE void pack_flat_header(const kern_shape *shape, const kern_constants *constants, lanes *to) {
  for (size_t lane = 0; lane < LANES; lane++) {
    const size_t channel = lane % shape->output_channels;
    (*to)[lane] =
        (int32_t)folded_bias(shape, constants, channel, shape->input_zero_point + widening_flip(shape));
    q_scale_set(to + 1, lane, constants->scales[channel], shape);
  }
}

INLINE lanes packed_group(const kern_shape *shape, const kern_constants *constants, size_t tap,
                          size_t count) {
  vi16 taps[GROUP] = {{0}};
  for (size_t i = 0; i < count; i++)
    for (size_t lane = 0; lane < LANES; lane++)
      taps[i][lane] = (int16_t)centred_weight(shape, constants, tap + i, lane % shape->output_channels);
  return join_weights(taps);
}

#include "dwconv/flat.h"

static bool accepts(const kern_shape *shape) {
#if ON_QUADS
  if (!weights_fit_quads(shape)) return false;
#endif
  return flat_accepts(shape);
}

static void flat_run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

const kern_kernel dwconv_q8_flat = {KERNEL("dwconv_q8_flat", DWCONV, RANK_GENERAL + 2),
                                    .types = Q_TYPES,
                                    .accepts = accepts,
                                    .packed_size = flat_size,
                                    .pack = flat_pack,
                                    .dwconv = flat_run,
                                    .declines = declines_flat_q8};
