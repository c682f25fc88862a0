/* The outer loops of the AVX-512 VNNI kernels on quads. A bundle is 64 channels, under a mask if the last is
 * short. A last bundle of up to 32 channels uses 256-bit vectors, so each kernel's file is compiled for both
 * widths.
 *
 *   for each strip, for each band of one or two rows
 *     the kernel's own loop on the bundles of whole vectors, and then on the last bundle of half ones */
#pragma once

#include "dwconv/q8/common.h"

/* Channels `first` up to `end` of the band at output row `y`. */
typedef struct {
  const view *v;
  size_t y, first, end;
  const void *packed;
  bool prefetches;
} band;

typedef void band_loop(const band *b);

/* A kernel's own functions, for one width of vector. */
typedef struct {
  size_t (*packed_size)(const kern_shape *shape, size_t channels);
  void (*pack)(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end, void *to);
  band_loop *(*loop_for)(const kern_shape *shape);
  size_t band_heights[2]; /* at stride 1, and at any other */
} width_functions;

INLINE bool fits_quads(const kern_shape *s) { return weights_fit_quads(s) && s->multiplier == 1; }

/* What the kernels that share quads between outputs ask for. */
INLINE bool has_short_stride(const kern_shape *s) {
  return s->stride_height == s->stride_width && s->stride_width <= 2 &&
         s->dilation_height == s->dilation_width;
}

/* The first channel that takes half vectors, or the number of channels. */
INLINE size_t end_of_whole_vectors(const kern_shape *shape) {
  const size_t rest = shape->output_channels % CACHE_LINE;
  return shape->output_channels - (rest <= CACHE_LINE / 2 ? rest : 0);
}

static inline void convolve_bands(const view *v, const width_functions *whole, const width_functions *half,
                                  bool cuts_strips, bool prefetches) {
  const kern_shape *shape = v->shape;
  const size_t split = end_of_whole_vectors(shape), height = whole->band_heights[v->x.stride > 1];
  const size_t width = cuts_strips ? strip_width(v) : v->x.outputs;
  band_loop *const loops[2] = {whole->loop_for(shape), half->loop_for(shape)};
  view strip;
  band bands[2] = {{&strip, 0, 0, split, v->packed, prefetches},
                   {&strip, 0, split, shape->output_channels,
                    (const char *)v->packed + whole->packed_size(shape, split), prefetches}};
  for (size_t x = 0; x < v->x.outputs; x += width) {
    strip = strip_of(v, x, min_size(width, v->x.outputs - x));
    for (size_t y = 0; y < v->y.outputs; y += height)
      UNROLLED (i, 2) {
        bands[i].y = y;
        if (bands[i].first < bands[i].end) loops[i](&bands[i]);
      }
  }
}

#define FULL_WIDTH_ONLY __attribute__((unused)) static

/* QUAD_FUNCTIONS ends a kernel's file, and its remaining arguments initialise the width_functions.
 * QUAD_KERNEL then defines a kernel from them, at full width. QUAD_KERNELS does both, for the paths `name`
 * and `name_streamed`. */
#ifdef SIMD_HALF_WIDTH
#  define QUAD_FUNCTIONS(name, ...) const width_functions name##_half = {__VA_ARGS__}
#  define QUAD_KERNEL(name, half, ...) extern const kern_kernel name
#else
#  define QUAD_FUNCTIONS(name, ...)                                                                          \
    extern const width_functions name##_half;                                                                \
    static const width_functions whole;                                                                      \
    static size_t packed_size(const kern_shape *shape) {                                                     \
      const size_t split = end_of_whole_vectors(shape);                                                      \
      return whole.packed_size(shape, split) +                                                               \
             name##_half.packed_size(shape, shape->output_channels - split);                                 \
    }                                                                                                        \
    static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {               \
      const size_t split = end_of_whole_vectors(shape);                                                      \
      whole.pack(shape, constants, 0, split, packed);                                                        \
      name##_half.pack(shape, constants, split, shape->output_channels,                                      \
                       (char *)packed + whole.packed_size(shape, split));                                    \
    }                                                                                                        \
    static const width_functions whole = {__VA_ARGS__}
#  define QUAD_KERNEL(name, half, accepts_shape, cuts_strips, prefetches, rank, declines_shape)              \
    static void name##_view(const view *v) {                                                                 \
      const view turned = with_long_rows(v);                                                                 \
      convolve_bands(&turned, &whole, &(half), cuts_strips, prefetches);                                     \
    }                                                                                                        \
    static void name##_run(const kern_dwconv_args *args) { for_each_view(args, name##_view); }               \
    static bool name##_accepts(const kern_shape *shape) {                                                    \
      return fits_quads(shape) && accepts_shape(shape);                                                      \
    }                                                                                                        \
    const kern_kernel name = {KERNEL(#name, DWCONV, rank), .types = Q_TYPES, .accepts = name##_accepts,      \
                              .packed_size = packed_size,  .pack = pack,     .dwconv = name##_run,           \
                              .declines = (declines_shape)}
#endif

#define QUAD_KERNELS(name, accepts_shape, cuts_strips, ...)                                                  \
  QUAD_FUNCTIONS(name, __VA_ARGS__);                                                                         \
  QUAD_KERNEL(name, name##_half, accepts_shape, cuts_strips, false, RANK_PATH, NULL);                        \
  QUAD_KERNEL(name##_streamed, name##_half, accepts_shape, cuts_strips, true, RANK_PATH, NULL)
