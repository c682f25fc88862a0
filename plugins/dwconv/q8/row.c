/* Quantized kernels that use each input too few times to repay stashing it: one short row, as in Mamba, and
 * five columns at stride 2. The input is read in place, and neighbouring taps of a row are paired.
 *
 *   for each row of outputs, each tile of four along it, each bundle, each kernel row
 *
 * A bundle is packed as its header, then two planes for each pair of taps in each row. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

enum { TILE = 4, SHORT_TAPS = 4, STRIDED_TAPS = 5 };

/* Its eight accumulators need 16 registers, and it widens on every load. */
#define TAKES_STRIDED (SIMD_REGISTERS > 8 && HAS_WIDENING)

/* What the compiler is to specialise on. */
typedef struct {
  size_t taps, stride;
  bool is_signed;
} variant;

INLINE size_t columns_of_tile(variant kind) { return (TILE - 1) * kind.stride + kind.taps; }
INLINE size_t pairs_of(const kern_shape *shape) { return shape->kernel_width > SHORT_TAPS ? 3 : 2; }

INLINE size_t bundle_size(const kern_shape *shape) {
  return header_size(shape) + shape->kernel_height * pairs_of(shape) * 2 * sizeof(vi32);
}
static size_t packed_size(const kern_shape *shape) {
  return divide_up(shape->output_channels, Q_BUNDLE) * bundle_size(shape);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  for (size_t bundle = 0; bundle * Q_BUNDLE < shape->output_channels; bundle++) {
    const size_t first = bundle_start(bundle, Q_BUNDLE, shape->output_channels);
    vi32 *to = pack_header(shape, constants, first, shape->input_zero_point,
                           (char *)packed + bundle * bundle_size(shape));
    const int width = (int)shape->kernel_width;
    for (int row = 0; row < (int)shape->kernel_height; row++)
      for (int x = 0; x < 2 * (int)pairs_of(shape); x += 2)
        to = pack_pair(shape, constants, first, x < width ? row * width + x : NO_TAP,
                       x + 1 < width ? row * width + x + 1 : NO_TAP, to);
  }
}

typedef struct {
  uintptr_t input; /* may lie in the padding */
  size_t top;      /* its row, which wraps around above the image */
  uint8_t *output;
  size_t count;    /* of outputs that are wanted */
  uint32_t inside; /* a bit for each input column that is in the image */
} tile;

INLINE void add_row(vi32 sums[TILE][2], pixel_cursor pixels, const vi32 *weights, const uint8_t *padding,
                    uint32_t inside, variant kind) {
  const size_t columns = columns_of_tile(kind);
  vi16 previous = {0};
  UNROLLED (q, columns + kind.taps % 2) {
    vi16 pixel = previous; /* past the last column, its weight is zero */
    if (q < columns) {
      const uint8_t *from = pixel_at(&pixels, q);
      pixel = q_widen(SIMD_LOAD(q_bundle, inside >> q & 1 ? from : padding), kind.is_signed);
    }
    UNROLLED (plane, 2) {
      const vi32 pair = q_pair(previous, pixel, plane);
      UNROLLED (j, TILE) {
        const size_t tap = q - 1 - j * kind.stride;
        if (tap >= kind.taps || tap % 2) continue;
        if (SIMD_REGISTERS < 32) OPAQUE(weights); /* no register is free to keep a weight in */
        sums[j][plane] = q_madd_pair(sums[j][plane], pair, weights[tap + plane]);
        IN_ORDER(sums[j][plane]);
      }
    }
    previous = pixel;
  }
}

INLINE void convolve_tile(const view *v, const tile *s, uint32_t inside, size_t count, variant kind,
                          kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(v->shape);
  uint8_t padding[Q_BUNDLE];
  memset(padding, v->shape->input_zero_point, sizeof padding);
  const size_t last = v->shape->output_channels - Q_BUNDLE, scale_size = q_scale_size(v->shape);
  const size_t rows = kind.taps == SHORT_TAPS ? 1 : v->y.taps, input_step = v->x.input_step,
               output_step = v->x.output_step;
  const vi32 *weights = v->packed;
  for (size_t c = 0;; c = min_size(c + Q_BUNDLE, last)) {
    const vi32 *header = weights;
    weights += 2 + 2 * scale_size / sizeof *weights;
    vi32 sums[TILE][2];
    UNROLLED (plane, 2)
      UNROLLED (j, TILE) sums[j][plane] = header[plane];
    uintptr_t input = s->input + c;
    for (size_t row = s->top, end = row + rows; row != end; row++, input += v->y.input_step) {
      add_row(sums,
              row < v->y.inputs ? (pixel_cursor){input, input_step} : (pixel_cursor){(uintptr_t)padding, 0},
              weights, padding, inside, kind);
      weights += kind.taps + kind.taps % 2;
    }
    uint8_t spare[Q_BUNDLE], *to[TILE];
    UNROLLED (j, TILE) to[j] = j < count ? s->output + c + j * output_step : spare;
    UNROLLED (j, TILE / 2)
      q_store_bundles(
          to[2 * j], to[2 * j + 1],
          requantize_two(sums[2 * j], sums[2 * j + 1], header, scale_size, &bounds, rounding, large));
    if (c == last) return;
  }
}

INLINE void convolve_image(const view *given, variant kind) {
  const view v = *given; /* a copy, which stores cannot alias */
  const uint32_t all = (UINT32_C(1) << columns_of_tile(kind)) - 1;
  const uint32_t middle = all >> 4 << 2; /* all but the two columns at each end */
  for (size_t y = 0; y < v.y.outputs; y++)
    for (size_t i = 0; i * TILE < v.x.outputs; i++) {
      const size_t x = bundle_start(i, TILE, v.x.outputs), top = y * v.y.stride - v.y.pad;
      const tile s = {(uintptr_t)v.input + top * v.y.input_step +
                          (x * kind.stride - v.x.pad) * v.x.input_step,
                      top, v.output + y * v.y.output_step + x * v.x.output_step, v.x.outputs - x,
                      inside_mask(&v.x, x * kind.stride, columns_of_tile(kind))};
      const bool is_full = s.count >= TILE, is_short = kind.taps == SHORT_TAPS;
      if (is_short && is_full && s.inside == all) /* here requantizing is most of the work */
        WITH_ROUNDING(v.shape, convolve_tile, &v, &s, all, TILE, kind);
      else if (is_full && s.inside == all)
        convolve_tile(&v, &s, all, TILE, kind, v.shape->rounding, v.shape->large_scales);
      else if (!is_short && is_full && (s.inside & middle) == middle)
        convolve_tile(&v, &s, s.inside | middle, TILE, kind, v.shape->rounding, v.shape->large_scales);
      else
        convolve_tile(&v, &s, s.inside, s.count, kind, v.shape->rounding, v.shape->large_scales);
    }
}

/* A function for each, so that each has the registers to itself. */
NOINLINE void short_signed(const view *v) { convolve_image(v, (variant){SHORT_TAPS, 1, true}); }
NOINLINE void short_unsigned(const view *v) { convolve_image(v, (variant){SHORT_TAPS, 1, false}); }
NOINLINE void strided_signed(const view *v) { convolve_image(v, (variant){STRIDED_TAPS, 2, true}); }
NOINLINE void strided_unsigned(const view *v) { convolve_image(v, (variant){STRIDED_TAPS, 2, false}); }

static bool accepts(const kern_shape *s) {
  const bool is_short = s->kernel_height == 1 && s->kernel_width <= SHORT_TAPS && s->stride_width == 1;
  const bool is_strided =
      TAKES_STRIDED && s->kernel_width == STRIDED_TAPS && view_stride(s) == 2 && s->stride_height > 1;
  return (is_short || is_strided) && s->multiplier == 1 && s->output_channels >= Q_BUNDLE;
}

static void run(const kern_dwconv_args *args) {
  const bool is_signed = args->shape->type == KERN_TYPE_S8;
  if (TAKES_STRIDED && args->shape->kernel_width == STRIDED_TAPS)
    for_each_view(args, is_signed ? strided_signed : strided_unsigned);
  else
    for_each_view(args, is_signed ? short_signed : short_unsigned);
}

const kern_kernel dwconv_q8_row = {KERNEL("dwconv_q8_row", DWCONV, RANK_ALTERNATIVE),
                                   .types = Q_TYPES,
                                   .accepts = accepts,
                                   .packed_size = packed_size,
                                   .pack = pack,
                                   .dwconv = run,
                                   .declines = declines_strided_row};
