/* Winograd's method in floats: the arithmetic for blocks.h. Tiles of side 2 use the points 0, 1, -1 and
 * infinity. Those of side 4 use 0, A, -A, B, -B and infinity, which leave a quarter of the error that whole
 * numbers would. A vector's header is its bias. */
#include "product/float_epilogue.h"
#include "winograd/f32_tiles.h"

typedef float element;
typedef vf32 values;

#define A 0.70710678f /* the square root of a half */
#define B 1.41421356f /* and of two */

INLINE size_t header_size(const kern_shape *shape) { return (void)shape, sizeof(vf32); }

#include "winograd/squares.h"

/* A deeper sum would take the larger tile's error past what plugin.h allows. */
INLINE bool can_compute(const kern_shape *s, size_t side) {
  return s->input_channels <= (side == 4 ? 1024 : 8192);
}

INLINE vf32 plus_times(vf32 sum, vf32 x, float factor) { return f_madd(sum, x, f_splat(factor)); }

/* ---- Weights ---- */

INLINE vf32 load_weights(const kern_shape *shape, const float *from, size_t count) {
  return (void)shape, load_first(from, count * sizeof *from);
}
INLINE vf32 in_weight_order(vf32 units) { return units; }

INLINE void pack_header(const kern_shape *shape, const kern_constants *constants, size_t channel,
                        size_t count, char *header) {
  (void)shape;
  memcpy(header, (const float *)constants->bias + channel, count * sizeof(float));
}

/* The taps as a polynomial at `point` and at its negative, each times `factor`. */
INLINE void evaluate_pair(const vf32 g[TAPS], float point, float square, float factor, vf32 pair[2]) {
  const vf32 even = f_mul(plus_times(g[0], g[2], square), f_splat(factor));
  pair[0] = plus_times(even, g[1], point * factor);
  pair[1] = plus_times(even, g[1], -point * factor);
}

INLINE void transform_weights(const vf32 g[TAPS], vf32 points[MOST_REACH], size_t side) {
  points[0] = g[0];
  points[side + 1] = g[2];
  if (side == 2) {
    evaluate_pair(g, 1, 1, 0.5f, points + 1);
  } else {
    evaluate_pair(g, A, 0.5f, -2.0f / 3, points + 1);
    evaluate_pair(g, B, 2, 1.0f / 6, points + 3);
  }
}

/* ---- Inputs ---- */

INLINE vf32 load_values(const float *from, const kern_shape *shape) {
  return HAS_MASKS ? load_first(from, min_size(shape->input_channels, LANES) * sizeof *from) : f_load(from);
}
INLINE vf32 padding_values(const kern_shape *shape) { return (void)shape, f_splat(0); }

INLINE void transform_inputs(const vf32 d[MOST_REACH], vf32 points[MOST_REACH], size_t side) {
  if (side == 2) {
    points[0] = f_sub(d[0], d[2]);
    points[1] = f_add(d[1], d[2]);
    points[2] = f_sub(d[2], d[1]);
    points[3] = f_sub(d[3], d[1]);
    return;
  }
  points[0] = plus_times(f_add(d[0], d[4]), d[2], -2.5f);
  points[5] = plus_times(f_add(d[1], d[5]), d[3], -2.5f);
  UNROLLED (i, 2) {
    const float other_square = i ? 0.5f : 2, point = i ? B : A;
    const vf32 even = plus_times(d[4], d[2], -other_square), odd = plus_times(d[3], d[1], -other_square);
    points[2 * i + 1] = plus_times(even, odd, point);
    points[2 * i + 2] = plus_times(even, odd, -point);
  }
}

/* ---- Outputs ---- */

INLINE void transform_sums(const vf32 m[MOST_REACH], vf32 y[MOST_SIDE], size_t side) {
  const vf32 even = f_add(m[1], m[2]), odd = f_sub(m[1], m[2]);
  if (side == 2) {
    y[0] = f_add(m[0], even);
    y[1] = f_add(odd, m[3]);
    return;
  }
  const vf32 far_even = f_add(m[3], m[4]), far_odd = f_sub(m[3], m[4]);
  y[0] = f_add(f_add(m[0], even), far_even);
  y[1] = plus_times(f_mul(odd, f_splat(A)), far_odd, B);
  y[2] = plus_times(f_add(far_even, far_even), even, 0.5f);
  y[3] = plus_times(plus_times(m[5], odd, A / 2), far_odd, 2 * B);
}

/* The inverse of transform_weights, from the points that it needs: 0, the first pair and infinity. */
INLINE void recover_taps(const vf32 points[4], vf32 g[TAPS], size_t side) {
  g[0] = points[0];
  g[1] = f_mul(f_sub(points[1], points[2]), f_splat(side == 2 ? 1 : -0.75f / A));
  g[2] = points[3];
}

/* One row of a tile as direct sums, without the bias. Rows count through all the call's images. */
NOINLINE void sum_directly(const kern_dwconv_args *a, size_t y, size_t x, size_t channel, size_t side,
                           vf32 sums[MOST_SIDE]) {
  const vector_weights w = weights_of_vector(products_of(a->shape, side), a->constants, channel);
  const size_t needed[] = {0, 1, 2, side + 1}, top = y % a->output_height - a->pad_top,
               left = x - a->pad_left;
  const float *image = (const float *)a->input + y / a->output_height * a->input_height * a->input_row_stride;
  UNROLLED (p, MOST_SIDE) sums[p] = f_splat(0);
  for (size_t c = 0; c < a->shape->input_channels; c++) {
    vf32 points[4], rows[4][TAPS], taps[TAPS];
    for (size_t i = 0; i < 4; i++) {
      const char *row = w.first + c * w.unit_step + needed[i] * reach_of(side) * w.point_step;
      UNROLLED (k, 4) points[k] = *(const vf32 *)(row + needed[k] * w.point_step);
      recover_taps(points, rows[i], side);
    }
    for (size_t kx = 0; kx < TAPS; kx++) {
      UNROLLED (i, 4) points[i] = rows[i][kx];
      recover_taps(points, taps, side);
      for (size_t ky = 0; ky < TAPS; ky++)
        UNROLLED (p, MOST_SIDE) {
          const size_t row = top + ky, column = left + kx + p; /* which wrap around on the padding */
          if (p < side && row < a->input_height && column < a->input_width)
            sums[p] = plus_times(sums[p], taps[ky],
                                 image[row * a->input_row_stride + column * a->input_pixel_stride + c]);
        }
    }
  }
}

typedef struct {
  vf32 bias;
  float_epilogue rest;
} epilogue;

INLINE epilogue epilogue_of(const kern_conv_args *args, const char *header, size_t channel, size_t count) {
  return (epilogue){*(const vf32 *)header, float_epilogue_of(args, channel, count * sizeof(float))};
}

INLINE void finish_row(const epilogue *e, vf32 sums[MOST_SIDE], size_t count, size_t side,
                       const kern_conv_args *args, size_t y, size_t x, size_t channel) {
  const kern_dwconv_args *a = &args->image;
  /* The transforms spread a NaN or an infinity over the tile. Every point reaches one of the row's ends. */
  if (__builtin_expect(any_is_nan(f_nan_unless_finite(f_add(sums[0], sums[side - 1]))), 0)) {
    vf32 direct[MOST_SIDE];
    sum_directly(a, y, x, channel, side, direct);
    UNROLLED (p, side) sums[p] = direct[p];
  }
  UNROLLED (p, side) sums[p] = f_add(sums[p], e->bias);
  apply_epilogue(&e->rest, sums, count, side,
                 e->rest.residual_bytes ? args->residual + y * args->residual_row_stride +
                                              x * args->residual_pixel_stride + channel
                                        : NULL,
                 (float *)a->output + y * a->output_row_stride + x * a->output_pixel_stride + channel);
}

#include "winograd/kernels.h"

WINOGRAD_KERNEL(winograd_f32_2x2, 2, 4, .types = F32_TYPE, .flags = SIMD_ARITHMETIC);
WINOGRAD_KERNEL(winograd_f32_4x4, 4, 2, .types = F32_TYPE, .flags = SIMD_ARITHMETIC);
