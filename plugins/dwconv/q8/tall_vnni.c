/* Quantized kernels of up to 11x11, for AVX-512 VNNI. A quad is four rows of one column. vnni_bands.h has the
 * outer loops, and vnni_bundle.h the packed layout. Within a band of two rows:
 *
 *   for each bundle, for each part of up to 14 columns
 *     interleave the inputs under it into quads, in a buffer on the stack
 *     for each tile of 7 columns, each plane, each quad of the kernel: one load serves both rows of outputs
 *     requantize and store */
#include "dwconv/q8/vnni_bundle.h"

enum { MAX_QUADS = 3, MAX_COLUMNS = 11 }; /* down the kernel, and across it */
enum { TILE = 7, PART = 2 * TILE, PART_COLUMNS = 2 * (PART - 1) + MAX_COLUMNS };

/* How many quads cover the input rows under two rows of outputs. */
INLINE size_t quads_of_shape(const kern_shape *shape) {
  return divide_up(shape->kernel_height + view_stride(shape), 4);
}

/* For each quad and column, a vector for each row of outputs. */
INLINE size_t vectors_tall(const kern_shape *shape) {
  return quads_of_shape(shape) * shape->kernel_width * 2;
}

static size_t size_tall(const kern_shape *shape, size_t channels) {
  return bundles_size(shape, vectors_tall(shape), channels);
}

static void pack_tall(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end,
                      void *to) {
  const size_t width = shape->kernel_width, vectors = vectors_tall(shape);
  int16_t taps[MAX_QUADS * MAX_COLUMNS * 2 * 4] = {0};
  for (size_t i = 0; i < 4 * vectors; i++) {
    const size_t row = i / 8 / width * 4 + i % 4 - i / 4 % 2 * view_stride(shape);
    taps[i] = (int16_t)(row < shape->kernel_height ? (int)(row * width + i / 8 % width) : NO_TAP);
  }
  pack_bundles(shape, constants, first, end, taps, vectors, false, to);
}

typedef struct {
  vi32 plane[PLANES];
} entry;

/* `count` columns from padded column `x`, of the four rows from padded row `y`. */
INLINE void interleave_rows(const view *v, size_t y, size_t x, size_t count, size_t channel,
                            byte_mask channels, entry *to) {
  const decoder decode = decoder_of(v->shape);
  const uint8_t *rows[4];
  byte_mask masks[4];
  UNROLLED (r, 4) {
    const input_row row = row_of(v, y + r);
    rows[r] = row.start;
    masks[r] = row.is_inside ? channels : 0;
  }
  const size_t step = v->x.input_step, inputs = v->x.inputs;
  size_t column = x - v->x.pad, at = column * step + channel;
  for (const entry *end = to + count; to != end; to++, column++, at += step) {
    if (__builtin_expect(column >= inputs, 0)) {
      UNROLLED (plane, PLANES) to->plane[plane] = (vi32)decode.padding;
      continue;
    }
    vu8 bundles[4];
    UNROLLED (r, 4) bundles[r] = load_bundle(&decode, rows[r] + at, masks[r]);
    const pairs upper = pair_up(bundles[0], bundles[1]), lower = pair_up(bundles[2], bundles[3]);
    UNROLLED (plane, PLANES) to->plane[plane] = quad_of(upper, lower, plane);
  }
}

/* One bundle of a part of a band. */
typedef struct {
  const entry *stashed;
  size_t quads, columns, taps, stride;
  size_t first_quad, end_quad, first_column, end_column; /* those that touch the image */
  uint8_t padding;
  const char *bundle;
  size_t plane_size;
} part;

/* Taps that lie on the padding under a whole tile add the same to all its outputs, and nothing if that is
 * zero. */
INLINE void add_padding(const part *p, const vi32 *weights, size_t first_tap, size_t end_tap, vi32 sums[2]) {
  const vi32 padding = (vi32)((vu8){0} + p->padding);
  for (size_t quad = 0; quad < p->quads; quad++)
    for (size_t tap = 0; tap < p->taps; tap++, weights += 2)
      if (quad < p->first_quad || quad >= p->end_quad || tap < first_tap || tap >= end_tap)
        UNROLLED (y, 2) sums[y] = q_madd_quad(sums[y], padding, weights[y]);
}

INLINE void multiply_tile(const part *p, size_t x, size_t width, entry sums[][2]) {
  const size_t left = x * p->stride, right = left + (width - 1) * p->stride;
  const size_t end_tap = min_size(p->end_column - min_size(p->end_column, left), p->taps),
               first_tap = min_size(p->first_column - min_size(p->first_column, right), end_tap);
  const bool adds_padding =
      p->padding != 0 && (p->end_quad - p->first_quad) * (end_tap - first_tap) < p->quads * p->taps;
  for (size_t plane = 0; plane < PLANES; plane++) {
    const vi32 *packed = (const vi32 *)(p->bundle + plane * p->plane_size);
    vi32 bias[2] = {packed[0], packed[0]}, tile[2][TILE];
    if (adds_padding) add_padding(p, packed + 1, first_tap, end_tap, bias);
    UNROLLED (y, 2)
      UNROLLED (j, width) tile[y][j] = bias[y];
    const size_t step = p->stride * sizeof(entry);
    for (size_t i = p->first_quad; i < p->end_quad; i++) {
      const entry *row = p->stashed + i * p->columns + left;
      const vi32 *weights = packed + 1 + 2 * (i * p->taps + first_tap);
      for (const entry *tap = row + first_tap; tap != row + end_tap; tap++, weights += 2) {
        const vi32 w[2] = {load_once(weights), load_once(weights + 1)};
        pixel_cursor inputs = {(uintptr_t)&tap->plane[plane], step};
        UNROLLED (j, width) {
          const vi32 quad = load_once(pixel_at(&inputs, j));
          UNROLLED (y, 2) tile[y][j] = q_madd_quad(tile[y][j], quad, w[y]);
        }
      }
    }
    UNROLLED (j, width)
      UNROLLED (y, 2) sums[x + j][y].plane[plane] = tile[y][j];
  }
}

NOINLINE void multiply_part(const part *p, size_t count, entry sums[][2]) {
  for (size_t x = 0; x < count;) {
    const size_t next = next_size(count - x, TILE);
    WITH_CONSTANT(width, next, TILE, multiply_tile(p, x, width, sums));
    x += next;
  }
}

INLINE void write_rounded(const band *b, const part *p, entry sums[][2], size_t count, size_t at,
                          byte_mask channels, upcoming *next, kern_rounding rounding, bool large) {
  const view *v = b->v;
  const encoder encode = encoder_of(v->shape);
  uint8_t *first = output_row(v, b->y), *second = output_row(v, b->y + 1);
  const char *scales = p->bundle + p->plane_size - q_scale_size(v->shape);
  const size_t step = v->x.output_step, plane_size = p->plane_size;
  for (size_t x = 0; x < count; x++, at += step) {
    narrowing pixels[2];
    UNROLLED (plane, PLANES)
      UNROLLED (y, 2)
        narrow_plane(
            &pixels[y],
            q_rescale(sums[x][y].plane[plane], q_scale_at(scales, plane, plane_size), rounding, large),
            plane);
    vu8 bytes[2];
    to_bytes(&encode, pixels, 2, bytes);
    store_bytes(second + at, channels, bytes[1]);
    store_bytes(first + at, channels, bytes[0]);
    if (!next) continue;
    WITH_CONSTANT(stride, p->stride, 2, fetch_pixels(&next[0], 2 * stride, stride));
    fetch_pixels(&next[1], 2, 1);
  }
}

static void convolve_tall(const band *b) {
  const view *v = b->v;
  entry stashed[MAX_QUADS * PART_COLUMNS], sums[PART][2];
  part p = {.stashed = stashed,
            .quads = quads_of_shape(v->shape),
            .taps = v->x.taps,
            .stride = v->x.stride,
            .padding = (uint8_t)quad_input_zero(v->shape),
            .bundle = b->packed,
            .plane_size = plane_size(v->shape, vectors_tall(v->shape))};
  clip(&v->y, b->y * p.stride, 4 * p.quads, &p.first_quad, &p.end_quad);
  p.first_quad /= 4;
  p.end_quad = divide_up(p.end_quad, 4);
  for (size_t channel = b->first; channel < b->end;
       channel += SIMD_BYTES, p.bundle += PLANES * p.plane_size) {
    const byte_mask channels = first_bytes(b->end - channel);
    upcoming next[2] = {upcoming_inputs(b, 2, channel), upcoming_outputs(b, 2, channel)};
    for (size_t x = 0; x < v->x.outputs;) {
      const size_t count = next_size(v->x.outputs - x, PART);
      p.columns = (count - 1) * p.stride + p.taps;
      clip(&v->x, x * p.stride, p.columns, &p.first_column, &p.end_column);
      for (size_t i = p.first_quad; i < p.end_quad; i++)
        interleave_rows(v, b->y * p.stride + 4 * i, x * p.stride, p.columns, channel, channels,
                        stashed + i * p.columns);
      multiply_part(&p, count, sums);
      WITH_ROUNDING(v->shape, write_rounded, b, &p, sums, count, x * v->x.output_step + channel, channels,
                    b->prefetches ? next : NULL);
      x += count;
    }
  }
}

static band_loop *loop_tall(const kern_shape *shape) {
  (void)shape;
  return convolve_tall;
}

FULL_WIDTH_ONLY bool accepts(const kern_shape *s) {
  return has_short_stride(s) && s->kernel_height > 1 && s->kernel_width > 1 &&
         s->kernel_width <= MAX_COLUMNS && quads_of_shape(s) <= MAX_QUADS;
}

QUAD_KERNELS(dwconv_q8_quads_tall, accepts, false, size_tall, pack_tall, loop_tall, {2, 2});
