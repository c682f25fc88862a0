/* Quantized depthwise convolution on up to 16 output channels, for AVX-512 VNNI. A vector holds the sums of
 * as many neighbouring pixels as fit, and a quad is four taps of one kernel row. One load holds all the
 * inputs of such a vector, and shuffles pick them from it, whatever the stride and the multiplier.
 *
 *   for each band of rows, for each vector of pixels along it
 *     for each row of inputs: pick its quads, into a buffer on the stack
 *     for each four rows of outputs: add all the taps
 *
 * It packs its picker, and then what the flat kernel does: a vector of bias, its scales, and a vector for
 * each quad. Images with gaps between their pixels go to that kernel. */
#include "dwconv/q8/vnni_bundle.h"
#include "dwconv/select/defaults.h"
#include "simd/x86_byte_picker.h"

extern const kern_kernel dwconv_q8_flat;

enum { TILE = 4, MOST_STRIDE = 4, MOST_TAPS = 16, BUFFER_QUADS = 256, BAND_ROWS = 32 };

INLINE size_t pixels_per_vector(const kern_shape *s) { return LANES / s->output_channels; }
INLINE size_t quads_across(const kern_shape *s) { return divide_up(s->kernel_width, 4); }

static bool accepts(const kern_shape *s) {
  return dwconv_q8_flat.accepts(s) && s->dilation_width == 1 &&
         max_size(s->stride_height, s->stride_width) <= MOST_STRIDE &&
         max_size(s->kernel_height, s->kernel_width) <= MOST_TAPS;
}

static size_t packed_size(const kern_shape *s) { return sizeof(byte_picker) + dwconv_q8_flat.packed_size(s); }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  byte_picker *picker = packed;
  for (size_t i = 0; i < 4 * pixels_per_vector(s) * s->output_channels; i++) {
    const size_t pixel = i / 4 / s->output_channels, channel = i / 4 % s->output_channels;
    byte_picker_set(picker, i,
                    (pixel * s->stride_width + i % 4) * s->input_channels + channel / s->multiplier);
  }
  dwconv_q8_flat.pack(s, constants, picker + 1);
}

/* For `rows` padded rows from `y`, under `count` outputs from column `x`. */
INLINE void pick_quads(const view *v, size_t y, size_t rows, size_t x, size_t count, vi32 *to) {
  const decoder decode = decoder_of(v->shape);
  const byte_picker picker = *(const byte_picker *)v->packed;
  const size_t across = quads_across(v->shape), channels = v->x.input_step;
  for (size_t quad = 0; quad < across; quad++) {
    const size_t left = x * v->x.stride + 4 * quad;
    size_t first = 0, end = 0;
    clip(&v->x, left, (count - 1) * v->x.stride + 4, &first, &end);
    const byte_mask inside = first_bytes(end * channels) & ~first_bytes(first * channels);
    uintptr_t at = (uintptr_t)v->input + (y - v->y.pad) * v->y.input_step + (left - v->x.pad) * channels;
    for (size_t i = 0; i < rows; i++, at += v->y.input_step) {
      const uint8_t *from = (const uint8_t *)at; // NOLINT(performance-no-int-to-ptr)
      to[i * across + quad] =
          (vi32)(y + i - v->y.pad < v->y.inputs ? pick_bytes(&picker, load_bundle(&decode, from, inside))
                                                : decode.padding);
    }
  }
}

/* `rows` rows of outputs, of `bytes` each, from the quads of their column. */
INLINE void go_down(const view *v, const vi32 *quads, size_t rows, size_t bytes, uint8_t *output,
                    kern_rounding rounding, bool large) {
  const vi32 *bias = (const vi32 *)((const byte_picker *)v->packed + 1);
  const vi32 *weights = (const vi32 *)((const char *)(bias + 1) + q_scale_size(v->shape));
  const size_t across = quads_across(v->shape), taps = v->y.taps * across, step = v->y.stride * across;
  const q_bounds bounds = q_bounds_of(v->shape);
  for (size_t y = 0; y < rows; y += TILE, quads += TILE * step) {
    vi32 sums[TILE];
    UNROLLED (i, TILE) sums[i] = *bias;
    for (size_t tap = 0; tap < taps; tap++) {
      const vi32 w = load_once(weights + tap);
      UNROLLED (i, TILE) sums[i] = q_madd_quad(sums[i], quads[i * step + tap], w);
    }
    UNROLLED (i, TILE) sums[i] = q_rescale(sums[i], q_scale_at(bias + 1, 0, 0), rounding, large);
    const vu8 outputs = q_in_order(q_narrow(sums[0], sums[1], sums[2], sums[3], &bounds));
    UNROLLED (i, TILE)
      if (y + i < rows) store_part(output + (y + i) * v->y.output_step, bytes, outputs, LANES, i);
  }
}

static void convolve_view(const view *given) {
  const view v = *given; /* a copy, which stores cannot alias */
  const size_t width = pixels_per_vector(v.shape), buffer_rows = BUFFER_QUADS / quads_across(v.shape);
  const size_t most = min_size((buffer_rows - v.y.taps) / v.y.stride + 1, BAND_ROWS) / TILE * TILE,
               height = even_part(v.y.outputs, most, TILE);
  vi32 quads[BUFFER_QUADS];
  for (size_t y = 0; y < v.y.outputs; y += height) {
    const size_t rows = min_size(height, v.y.outputs - y),
                 input_rows = (round_up(rows, TILE) - 1) * v.y.stride + v.y.taps;
    for (size_t x = 0; x < v.x.outputs; x += width) {
      const size_t count = min_size(width, v.x.outputs - x);
      pick_quads(&v, y * v.y.stride, input_rows, x, count, quads);
      WITH_ROUNDING(v.shape, go_down, &v, quads, rows, count * v.x.output_step,
                    v.output + y * v.y.output_step + x * v.x.output_step);
    }
  }
}

static void run(const kern_dwconv_args *args) {
  const kern_shape *s = args->shape;
  if (args->input_pixel_stride == s->input_channels && args->output_pixel_stride == s->output_channels) {
    for_each_view(args, convolve_view);
    return;
  }
  kern_dwconv_args with_gaps = *args;
  with_gaps.constants = (const byte_picker *)args->constants + 1;
  dwconv_q8_flat.dwconv(&with_gaps);
}

const kern_kernel dwconv_q8_picked = {KERNEL("dwconv_q8_picked", DWCONV, RANK_TUNED + 1),
                                      .types = Q_TYPES,
                                      .accepts = accepts,
                                      .packed_size = packed_size,
                                      .pack = pack,
                                      .dwconv = run,
                                      .declines = declines_signals};
