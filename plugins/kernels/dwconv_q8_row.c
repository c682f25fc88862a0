/* Quantized kernels of one short row, as in Mamba. So few taps do not repay staging, so this reads the input
 * in place, a strip of outputs at a time with the channels innermost. */
#include "dwconv_q8.h"
#include "kernels.h"

enum { TAPS = 4, STRIP = 4, COLUMNS = STRIP + TAPS - 1, ALL_COLUMNS = (1 << COLUMNS) - 1 };

/* A block is its header, then two planes for each pair of taps. */
INLINE size_t block_size(const kern_shape *shape) { return header_size(shape) + TAPS * sizeof(vi32); }
static size_t packed_size(const kern_shape *shape) {
  return divide_up(shape->output_channels, Q_BLOCK) * block_size(shape);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  for (size_t block = 0; block * Q_BLOCK < shape->output_channels; block++) {
    const size_t first = block_start(block, Q_BLOCK, shape->output_channels);
    vi32 *to = pack_header(shape, constants, first, shape->input_zero_point,
                           (char *)packed + block * block_size(shape));
    vi16 taps[TAPS] = {{0}};
    for (size_t tap = 0; tap < shape->kernel_width; tap++)
      taps[tap] = centred_weights(shape, constants, tap, first);
    for (size_t i = 0; i < TAPS; i++) to[i] = q_pair(taps[i / 2 * 2], taps[i / 2 * 2 + 1], i % 2);
  }
}

/* `inside` has a bit for each input column that is in the image; `count` outputs are wanted. */
INLINE void convolve_strip(const view *v, uintptr_t input, uint8_t *output, uint32_t inside, size_t count,
                           bool is_signed, kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(v->shape);
  const vi16 padding = (vi16){0} + (int16_t)v->shape->input_zero_point;
  const size_t last = v->shape->output_channels - Q_BLOCK, size = block_size(v->shape),
               scale_size = q_scale_size(v->shape);
  const size_t input_step = v->x.input_step, output_step = v->x.output_step;
  const vi32 *header = v->packed;
  for (size_t c = 0;; c = min_size(c + Q_BLOCK, last), header += size / sizeof *header) {
    const vi32 *weights = header + size / sizeof *header - TAPS;
    vi32 sums[STRIP][2];
    vi16 previous = padding;
    walk pixels = {input + c, input_step};
    UNROLLED (q, COLUMNS) {
      const void *from = pixel_at(&pixels, q);
      const vi16 pixel = inside >> q & 1 ? q_widen(SIMD_LOAD(q_block, from), is_signed) : padding;
      UNROLLED (plane, 2) {
        const vi32 pair = q_pair(previous, pixel, plane);
        if (q - 1 < STRIP) sums[q - 1][plane] = q_madd_pair(header[plane], pair, weights[plane]);
        if (q - 3 < STRIP) sums[q - 3][plane] = q_madd_pair(sums[q - 3][plane], pair, weights[2 + plane]);
      }
      previous = pixel;
    }
    uint8_t spare[Q_BLOCK], *to[STRIP];
    UNROLLED (j, STRIP) to[j] = j < count ? output + c + j * output_step : spare;
    UNROLLED (j, STRIP / 2)
      q_store_blocks(
          to[2 * j], to[2 * j + 1],
          requantize_two(sums[2 * j], sums[2 * j + 1], header, scale_size, &bounds, rounding, large));
    if (c == last) return;
  }
}

INLINE void convolve_interior(const view *v, uintptr_t input, uint8_t *output, bool is_signed) {
  WITH_ROUNDING(v->shape, convolve_strip, v, input, output, ALL_COLUMNS, STRIP, is_signed);
}

static void convolve_view(const view *v) {
  const bool is_signed = v->shape->type == KERN_TYPE_S8;
  for (size_t y = 0; y < v->y.outputs; y++) {
    const size_t row = y * v->y.stride - v->y.pad;
    for (size_t x = 0; x < v->x.outputs; x += STRIP) {
      const uintptr_t input = (uintptr_t)v->input + row * v->y.input_step + (x - v->x.pad) * v->x.input_step;
      uint8_t *output = v->output + y * v->y.output_step + x * v->x.output_step;
      const uint32_t inside = row < v->y.inputs ? inside_mask(&v->x, x, COLUMNS) : 0;
      if (inside != ALL_COLUMNS || x + STRIP > v->x.outputs)
        convolve_strip(v, input, output, inside, v->x.outputs - x, is_signed, v->shape->rounding,
                       v->shape->large_scales);
      else if (is_signed)
        convolve_interior(v, input, output, true);
      else
        convolve_interior(v, input, output, false);
    }
  }
}

static bool accepts(const kern_shape *s) {
  return s->kernel_height == 1 && s->kernel_width <= TAPS && s->stride_width == 1 && s->multiplier == 1 &&
         s->output_channels >= Q_BLOCK;
}

static void run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

const kern_kernel dwconv_q8_row = {KERNEL("dwconv_q8_row", DWCONV, RANK_ALTERNATIVE),
                                   .types = Q_TYPES,
                                   .accepts = accepts,
                                   .packed_size = packed_size,
                                   .pack = pack,
                                   .dwconv = run};
