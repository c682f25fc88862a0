/* Quantized 5x5 in seven dot products, for AVX-512 VNNI. Five quads are the upper four rows of a column, and
 * two are four neighbours in the bottom row. A sweep makes one output in each step. vnni_bands.h has the
 * outer loops, and vnni_bundle.h the packed layout. */
#include "dwconv/q8/vnni_sweep.h"

enum { BOTTOM_LAST = 5, BOTTOM_FIRST, VECTORS_5X5 };

static size_t size_5x5(const kern_shape *shape, size_t channels) {
  return bundles_size(shape, VECTORS_5X5, channels);
}

static void pack_5x5(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end,
                     void *to) {
  int16_t taps[4 * VECTORS_5X5];
  for (size_t i = 0; i < 4; i++) {
    for (size_t kx = 0; kx < 5; kx++) taps[4 * kx + i] = (int16_t)(5 * i + kx);
    taps[(size_t)4 * BOTTOM_LAST + i] = (int16_t)(21 + i);
    taps[(size_t)4 * BOTTOM_FIRST + i] = i + 1 == view_stride(shape) ? 20 : NO_TAP;
  }
  pack_bundles(shape, constants, first, end, taps, VECTORS_5X5, true, to);
}

typedef struct {
  vi32 quads[5][PLANES];
  vu8 bottom;          /* of the last column */
  pairs neighbours[3]; /* in the bottom row, ending at each of the last columns */
  vi32 bottoms[PLANES];
  size_t column; /* the next; it wraps around left of the image */
} window;

/* Loads the next column of inputs as the window's column `kx`. */
INLINE void interleave_column(sweep *s, window *w, const axis *across, size_t kx, size_t stride) {
  vu8 column[5];
  if (__builtin_expect(w->column++ < across->inputs, 1))
    take_column(s, true, 5, column);
  else
    take_column(s, false, 5, column);
  const pairs upper = pair_up(column[0], column[1]), lower = pair_up(column[2], column[3]);
  UNROLLED (plane, PLANES) w->quads[kx][plane] = quad_of(upper, lower, plane);
  if (kx % stride == 0) {
    w->neighbours[0] = w->neighbours[1];
    w->neighbours[1] = w->neighbours[2];
    w->neighbours[2] = pair_up(w->bottom, column[4]);
  }
  w->bottom = column[4];
}

INLINE void interleave_bottoms(window *w, size_t stride) {
  UNROLLED (plane, PLANES) w->bottoms[plane] = quad_of(w->neighbours[stride - 1], w->neighbours[2], plane);
}

INLINE void add_quads(const sweep *s, vi32 sums[PLANES], const vi32 quads[PLANES], size_t vector) {
  UNROLLED (plane, PLANES) {
    sums[plane] = q_madd_quad(sums[plane], quads[plane], plane_of(s, plane)[1 + vector]);
    IN_ORDER(sums[plane]);
  }
}

INLINE void sweep_row(sweep *s, const axis *given, variant kind) {
  const axis across = *given; /* a copy, which stores cannot alias */
  const size_t stride = kind.stride, kept = 5 - stride;
  window w;
  w.column = 0 - across.pad;
  w.bottom = s->decode.padding;
  UNROLLED (i, 3) w.neighbours[i] = pair_up(w.bottom, w.bottom);
  UNROLLED_UP_TO (kx, kept, 4) interleave_column(s, &w, &across, kx, stride);
  interleave_bottoms(&w, stride);
  for (size_t left = across.outputs; left > 0; left--) {
    if (s->ahead) {
      fetch_pixels(&s->ahead[0], stride, stride);
      fetch_pixels(&s->ahead[1], 1, 1);
    }
    OPAQUE(s->bundle); /* load the weights again rather than spill them */
    vi32 sums[PLANES];
    UNROLLED (plane, PLANES) sums[plane] = *plane_of(s, plane);
    add_quads(s, sums, w.bottoms, BOTTOM_FIRST);
    UNROLLED (kx, 5) {
      if (kx >= kept) interleave_column(s, &w, &across, kx, stride);
      add_quads(s, sums, w.quads[kx], kx);
    }
    interleave_bottoms(&w, stride);
    add_quads(s, sums, w.bottoms, BOTTOM_LAST);
    UNROLLED_UP_TO (kx, kept, 4)
      UNROLLED (plane, PLANES) w.quads[kx][plane] = w.quads[kx + stride][plane];
    narrowing pixel;
    UNROLLED (plane, PLANES) narrow_plane(&pixel, rescale(s, sums[plane], plane, kind), plane);
    vu8 bytes;
    to_bytes(s->encode, &pixel, 1, &bytes);
    store_bytes(s->output[0] + s->output_at, s->channels, bytes);
    s->output_at += s->output_step;
  }
}

SWEEP_FUNCTIONS(dense_5x5, 5, 1, VECTORS_5X5)
SWEEP_FUNCTIONS(strided_5x5, 5, 2, VECTORS_5X5)

static band_loop *loop_5x5(const kern_shape *shape) {
  return view_stride(shape) == 1 ? dense_5x5(shape) : strided_5x5(shape);
}

/* Large scales are rare, and would double the code. */
FULL_WIDTH_ONLY bool accepts(const kern_shape *s) {
  return has_short_stride(s) && s->kernel_height == 5 && s->kernel_width == 5 &&
         s->max_pad_width <= 2 * s->dilation_width && !s->large_scales;
}

QUAD_KERNELS(dwconv_q8_quads_5x5, accepts, true, size_5x5, pack_5x5, loop_5x5, {1, 1});
