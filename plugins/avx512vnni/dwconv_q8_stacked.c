/* Quantized depthwise convolution for VNNI, on stacks of four inputs that are mostly rows of one column. A
 * block is a cache line of channels. Masks stand for padding and for a short last block, which takes half
 * vectors if it fits them. This file divides the work; stacked_loops.h lists the loops. */
#include "../kernels/dwconv_q8.h"
#include "../kernels/kernels.h"
#include "stacked.h"

typedef struct {
  const loops *whole, *half;
  size_t split;  /* the first channel in half vectors */
  size_t height; /* of a band */
} division;

/* Large scales are rare, and would double the sweeps' code. */
static method method_of(const kern_shape *s) {
  if (s->large_scales) return TALL;
  if (is_direct_3x3(s)) return SWEEP_3X3;
  return s->kernel_height == 5 && s->kernel_width == 5 && s->max_pad_width <= 2 * s->dilation_width
             ? SWEEP_5X5
             : TALL;
}

static division division_of(const kern_shape *shape) {
  const size_t rest = shape->output_channels % SIMD_BYTES;
  const method m = method_of(shape);
  return (division){&whole_loops[m], &half_loops[m],
                    shape->output_channels - (rest <= SIMD_BYTES / 2 ? rest : 0),
                    m == TALL ? 2 : band_height(shape->kernel_width, view_stride(shape))};
}

static size_t packed_size(const kern_shape *shape) {
  const division d = division_of(shape);
  return d.whole->packed_size(shape, d.split) + d.half->packed_size(shape, shape->output_channels - d.split);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const division d = division_of(shape);
  d.whole->pack(shape, constants, 0, d.split, packed);
  d.half->pack(shape, constants, d.split, shape->output_channels,
               (char *)packed + d.whole->packed_size(shape, d.split));
}

static void convolve_panel(const view *v, bool prefetches) {
  const kern_shape *shape = v->shape;
  const division d = division_of(shape);
  band_loop *const loop[2] = {d.whole->loop_for(shape), d.half->loop_for(shape)};
  band bands[2] = {{v, 0, 0, d.split, v->packed, prefetches},
                   {v, 0, d.split, shape->output_channels,
                    (const char *)v->packed + d.whole->packed_size(shape, d.split), prefetches}};
  for (size_t y = 0; y < v->y.outputs; y += d.height)
    UNROLLED (i, 2) {
      bands[i].y = y;
      if (bands[i].first < bands[i].end) loop[i](&bands[i]);
    }
}

static void convolve_cached_panel(const view *v) { convolve_panel(v, false); }
static void convolve_streamed_panel(const view *v) { convolve_panel(v, true); }

static void convolve_view(const view *v) {
  enum { LARGE_BYTES = 4 << 20 };
  const bool is_far = input_span(v) >= LARGE_BYTES || is_out_of_cache(v);
  if (method_of(v->shape) == TALL)
    convolve_panel(v, is_far);
  else
    for_each_panel(v, is_far ? convolve_streamed_panel : convolve_cached_panel);
}

static void run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

static bool fits(const kern_shape *s) {
  return weights_fit_quads(s) && s->multiplier == 1 && s->stride_height == s->stride_width &&
         s->stride_width <= 2 && s->dilation_height == s->dilation_width && s->kernel_height > 1 &&
         s->kernel_width > 1 && s->kernel_width <= MAX_STACKED_COLUMNS &&
         stacks_of(s->kernel_height, view_stride(s)) <= MAX_STACKS;
}

/* Other kernels are faster on up to 8 channels, on 16 in 3x3, and where a stack would hold one row. */
static bool accepts(const kern_shape *s) {
  if (!fits(s) || s->output_channels <= 8) return false;
  if (method_of(s) == TALL) return (s->kernel_height + view_stride(s)) % 4 != 1;
  return method_of(s) == SWEEP_5X5 || s->output_channels != 16;
}

const kern_kernel dwconv_q8_stacked = {KERNEL("dwconv_q8_stacked", DWCONV, RANK_SPECIAL),
                                       .types = Q_TYPES,
                                       .accepts = accepts,
                                       .packed_size = packed_size,
                                       .pack = pack,
                                       .dwconv = run};
