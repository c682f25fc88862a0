/* Quantized 3x3 in three dot products, for AVX-512 VNNI. A sweep makes two columns of outputs in each step.
 * vnni_bands.h has the outer loops, and vnni_bundle.h the packed layout.
 *
 * At stride 1 a quad is four rows of a column: the upper three serve one row of outputs and the lower three
 * the next. At stride 2 the twelve new inputs of two outputs fill three quads. Each output has one of its
 * right column and its bottom centre, and they share one of the rest of their centre columns. */
#include "dwconv/q8/vnni_sweep.h"

enum { VECTORS_1 = 6, VECTORS_2 = 4 };

INLINE size_t vectors_3x3(size_t stride) { return stride == 1 ? VECTORS_1 : VECTORS_2; }

static size_t size_3x3(const kern_shape *shape, size_t channels) {
  return bundles_size(shape, vectors_3x3(view_stride(shape)), channels);
}

static void pack_3x3(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end,
                     void *to) {
  enum { NO = NO_TAP };
  static const int16_t taps[2][VECTORS_1][4] = {
      {{0, 3, 6, NO}, {1, 4, 7, NO}, {2, 5, 8, NO}, {NO, 0, 3, 6}, {NO, 1, 4, 7}, {NO, 2, 5, 8}},
      {{0, 3, 6, NO}, {1, 4, NO, NO}, {NO, NO, 1, 4}, {2, 5, 8, 7}}};
  const size_t stride = view_stride(shape);
  pack_bundles(shape, constants, first, end, (const int16_t *)&taps[stride - 1], vectors_3x3(stride), true,
               to);
}

/* The outputs of one step: 2x2 at stride 1 and 1x2 at stride 2, or fewer at the image's bottom and right. */
typedef struct {
  size_t rows, columns;
} tile;

INLINE void multiply_1(sweep *s, vi32 kept[2][PLANES], size_t inputs, tile t, narrowing *pixels,
                       variant kind) {
  pairs upper[2], lower[2];
  UNROLLED_UP_TO (x, t.columns, 2) {
    vu8 column[4];
    take_column(s, x < inputs, t.rows + 2, column);
    upper[x] = pair_up(column[0], column[1]);
    lower[x] = pair_up(column[2], column[t.rows + 1]);
  }
  UNROLLED (plane, PLANES) {
    const vi32 *packed = plane_of(s, plane), bias = load_once(packed);
    vi32 quads[4] = {kept[0][plane], kept[1][plane]}, sums[4];
    UNROLLED_UP_TO (x, t.columns, 2) quads[2 + x] = quad_of(upper[x], lower[x], plane);
    UNROLLED (kx, 3)
      UNROLLED_UP_TO (y, t.rows, 2) {
        const vi32 w = load_once(packed + 1 + 3 * y + kx);
        UNROLLED_UP_TO (x, t.columns, 2) {
          vi32 *sum = &sums[t.columns * y + x];
          *sum = q_madd_quad(kx ? *sum : bias, quads[x + kx], w);
          IN_ORDER(*sum);
        }
      }
    UNROLLED (x, 2) kept[x][plane] = quads[2 + x];
    UNROLLED_UP_TO (i, t.rows * t.columns, 4)
      narrow_plane(&pixels[i], rescale(s, sums[i], plane, kind), plane);
  }
}

INLINE void multiply_2(sweep *s, vi32 kept[PLANES], size_t inputs, size_t columns, narrowing *pixels,
                       variant kind) {
  pairs centre[2], upper[2], lower[2];
  UNROLLED_UP_TO (x, columns, 2) {
    vu8 middle[3], right[3];
    take_column(s, 2 * x < inputs, 3, middle);
    take_column(s, 2 * x + 1 < inputs, 3, right);
    centre[x] = pair_up(middle[0], middle[1]);
    upper[x] = pair_up(right[0], right[1]);
    lower[x] = pair_up(right[2], middle[2]);
  }
  UNROLLED (plane, PLANES) {
    const vi32 centres = quad_of(centre[0], centre[columns - 1], plane);
    vi32 sides[3] = {kept[plane]}, sums[2];
    UNROLLED_UP_TO (x, columns, 2) sides[1 + x] = quad_of(upper[x], lower[x], plane);
    const vi32 *packed = plane_of(s, plane), bias = load_once(packed), left = load_once(packed + 1);
    UNROLLED_UP_TO (x, columns, 2) sums[x] = q_madd_quad(bias, sides[x], left);
    UNROLLED_UP_TO (x, columns, 2) sums[x] = q_madd_quad(sums[x], centres, packed[2 + x]);
    const vi32 right = load_once(packed + 4);
    UNROLLED_UP_TO (x, columns, 2) sums[x] = q_madd_quad(sums[x], sides[x + 1], right);
    kept[plane] = sides[2];
    UNROLLED_UP_TO (x, columns, 2) narrow_plane(&pixels[x], rescale(s, sums[x], plane, kind), plane);
  }
}

/* Only a sweep's last step has new columns that are not `inputs`. */
INLINE void step(sweep *s, vi32 kept[2][PLANES], size_t inputs, tile t, variant kind) {
  if (s->ahead) {
    fetch_pixels(&s->ahead[0], 2, 2 * kind.stride);
    fetch_pixels(&s->ahead[1], t.rows, 2);
  }
  narrowing pixels[4];
  OPAQUE(s->bundle); /* load the weights again rather than spill them */
  if (kind.stride == 1)
    multiply_1(s, kept, inputs, t, pixels, kind);
  else
    multiply_2(s, kept[0], inputs, t.columns, pixels, kind);
  vu8 bytes[4];
  to_bytes(s->encode, pixels, t.rows * t.columns, bytes);
  UNROLLED_UP_TO (x, t.columns, 2) {
    UNROLLED_UP_TO (y, t.rows, 2)
      store_bytes(s->output[y] + s->output_at, s->channels, bytes[t.columns * y + x]);
    s->output_at += s->output_step;
    OPAQUE(s->output_at);
  }
}

INLINE void sweep_rows(sweep *s, const axis *across, size_t height, variant kind) {
  const size_t rows = height + 2;
  vi32 kept[2][PLANES];
  UNROLLED_UP_TO (x, 3 - kind.stride, 2) {
    vu8 column[4];
    take_column(s, x >= across->pad, rows, column);
    const pairs upper = pair_up(column[0], column[1]), lower = pair_up(column[2], column[rows - 1]);
    UNROLLED (plane, PLANES) kept[x][plane] = quad_of(upper, lower, plane);
  }
  const size_t short_by = ends_on_padding(across, across->outputs - 1);
  size_t left = across->outputs;
  for (; left > 2; left -= 2) step(s, kept, 2 * kind.stride, (tile){height, 2}, kind);
  WITH_CONSTANT(columns, left, 2,
                step(s, kept, columns * kind.stride - short_by, (tile){height, columns}, kind));
}

INLINE void sweep_row(sweep *s, const axis *across, variant kind) {
  if (kind.stride == 1 && s->height == 2)
    sweep_rows(s, across, 2, kind);
  else
    sweep_rows(s, across, 1, kind);
}

SWEEP_FUNCTIONS(dense_3x3, 3, 1, VECTORS_1)
SWEEP_FUNCTIONS(strided_3x3, 3, 2, VECTORS_2)

static band_loop *loop_3x3(const kern_shape *shape) {
  return view_stride(shape) == 1 ? dense_3x3(shape) : strided_3x3(shape);
}

/* Large scales are rare, and would double the code. */
FULL_WIDTH_ONLY bool accepts(const kern_shape *shape) { return is_direct_3x3(shape) && !shape->large_scales; }

QUAD_KERNELS(dwconv_q8_quads_3x3, accepts, true, size_3x3, pack_3x3, loop_3x3, {2, 1});
