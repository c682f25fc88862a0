/* Quantized depthwise convolution on few channels, on pairs of 16-bit taps in AVX2: the arithmetic for
 * flat.h, which has the loops and the layout. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

typedef uint8_t element;
typedef vi32 lanes;
enum { GROUP = 2 };

INLINE element padding_of(const kern_shape *shape) { return (uint8_t)shape->input_zero_point; }

INLINE lanes load_group(const element *from, size_t channels, const kern_shape *shape) {
  const __m128i pairs = _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)from),
                                          _mm_loadl_epi64((const void *)(from + channels)));
  return (lanes)q_widen((q_block)pairs ^ widening_flip(shape), false);
}

INLINE lanes multiply_add(lanes sum, lanes w, lanes x) { return q_madd_pair(sum, x, w); }
INLINE size_t flat_header_size(const kern_shape *shape) { return sizeof(lanes) + q_scale_size(shape); }

INLINE void finish_rounded(const view *v, const lanes *sums, size_t count, size_t step, element *to,
                           kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(v->shape);
  const q_scale *scale = q_scale_at((const lanes *)v->packed + 1, 0, 0);
  UNROLLED (four, count / 4) {
    lanes y[4];
    UNROLLED (i, 4) y[i] = q_rescale(sums[4 * four + i], scale, rounding, large);
    const vu64 bytes = (vu64)q_in_order(q_narrow(y[0], y[1], y[2], y[3], &bounds));
    if (step == LANES)
      memcpy(to + 4 * four * step, &bytes, sizeof bytes);
    else
      UNROLLED (i, 4) {
        const uint64_t part = bytes[i];
        memcpy(to + (4 * four + i) * step, &part, sizeof part);
      }
  }
}

INLINE void finish(const view *v, const lanes *sums, size_t count, size_t step, element *to) {
  WITH_ROUNDING(v->shape, finish_rounded, v, sums, count, step, to);
}

#include "dwconv/flat.h"

static void flat_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t width = shape->kernel_width;
  for (size_t lane = 0; lane < LANES; lane++) {
    const size_t channel = lane % shape->output_channels;
    (*(lanes *)packed)[lane] =
        (int32_t)folded_bias(shape, constants, channel, shape->input_zero_point + widening_flip(shape));
    q_scale_set((lanes *)packed + 1, lane, constants->scales[channel], shape);
    vi16 *to = (vi16 *)((char *)packed + flat_header_size(shape));
    for (size_t row = 0; row < shape->kernel_height; row++, to += divide_up(width, GROUP))
      for (size_t column = 0; column < width; column++)
        to[column / GROUP][GROUP * lane + column % GROUP] =
            (int16_t)centred_weight(shape, constants, row * width + column, channel);
  }
}

static bool flat_accepts(const kern_shape *shape) { return fits_flat(shape); }
static void flat_run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

const kern_kernel dwconv_q8_flat = {KERNEL("dwconv_q8_flat", DWCONV, RANK_GENERAL + 1),
                                    .types = Q_TYPES,
                                    .accepts = flat_accepts,
                                    .packed_size = flat_size,
                                    .pack = flat_pack,
                                    .dwconv = flat_run,
                                    .declines = declines_flat_q8};
