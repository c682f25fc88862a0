/* Stashes planes: copies the padded inputs under a block of outputs to the stack, for f32_planar.c.
 *
 * There is a plane for each channel and each phase of the strides. A plane's rows follow each other without a
 * gap, and sums are laid out alike. So a tap is the same distance from every sum, and vectors run on from one
 * row into the next. The sums between two rows are dropped. */
#pragma once

#include "simd/pieces.h"
#include "taps.h"

enum { MOST_DEPTH = 2048, QUAD = 4 /* channels that are copied together */ };
enum {
  STASHED_FLOATS = 7 << 10,
  MOST_SUMS = 480,
  TILE_SUMS = SIMD_REGISTERS > 8 ? 12 : 6,
  LEAST_VECTORS = 2
};
#define SPARE (LEAST_VECTORS * LANES) /* how far a last tile goes past the sums */

/* One axis of a block. A stride's phases that no tap reads get no planes. */
typedef struct {
  size_t phases, halo;
} axis_reach;

INLINE axis_reach reach_along(size_t taps, size_t dilation, size_t stride) {
  return (axis_reach){min_size(stride, (taps - 1) * dilation + 1), (taps - 1) * dilation / stride};
}

typedef struct {
  axis_reach down, across;
  size_t height, width; /* of outputs, at most. The height is 0 if nothing fits */
  size_t pitch, plane;  /* floats from one stashed row to the next, and from one plane */
} block_layout;

/* Of the blocks that fit, it takes the one with the least work for each output. Stashing a place in all
 * planes is `copying` times the work of its sums. */
static block_layout lay_out_blocks(const kern_shape *s, size_t height, size_t width) {
  const axis_reach down = reach_along(s->kernel_height, s->dilation_height, s->stride_height),
                   across = reach_along(s->kernel_width, s->dilation_width, s->stride_width);
  const uint64_t planes = (uint64_t)down.phases * across.phases * s->input_channels;
  const size_t room = (size_t)(STASHED_FLOATS / planes) / LANES * LANES;
  const float copying = 6 * (float)planes / (float)(depth_of(s) * s->output_channels);
  block_layout best = {down, across, 0, 0, 0, 0};
  float least = 0;
  for (size_t rows = 1; rows <= height && rows + down.halo <= room; rows += 1 + rows / 3) {
    const size_t most_pitch = min_size(room / (rows + down.halo), (MOST_SUMS + across.halo) / rows);
    if (most_pitch <= across.halo) break;
    const size_t columns = even_part(width, most_pitch - across.halo, height == 1 ? TILE_SUMS * LANES : 1),
                 pitch = columns + across.halo;
    const size_t plane = round_up((rows + down.halo) * pitch, LANES);
    const size_t sums = rows * pitch - across.halo + SPARE;
    const float work = ((float)sums + copying * (float)plane) / (float)(rows * columns);
    if (best.height == 0 || work < least)
      best = (block_layout){down, across, rows, columns, pitch, plane}, least = work;
  }
  return best;
}

/* Where each tap is, from its sum. */
static void place_taps(const kern_shape *s, const block_layout *b, uint16_t *places) {
  for (size_t ky = 0, y = 0; ky < s->kernel_height; ky++, y += s->dilation_height) {
    const size_t row = y % s->stride_height * b->across.phases * s->input_channels * b->plane +
                       y / s->stride_height * b->pitch;
    for (uint32_t kx = 0, x = 0; kx < s->kernel_width; kx++, x += s->dilation_width)
      for (size_t c = 0, at = row + x % s->stride_width * s->input_channels * b->plane + x / s->stride_width;
           c < s->input_channels; c++, at += b->plane)
        *places++ = (uint16_t)at;
  }
}

/* The pixels of one phase, in the order of a plane. Rows and columns wrap around above and left of the
 * image. */
typedef struct {
  size_t row, column, rows;
} phase_corner;

/* Four channels of a vector's worth of pixels. */
INLINE void transpose_quads(const float *const *pixels, size_t channel, float *to, size_t plane) {
  vf32 quads[QUAD], pairs[QUAD];
  UNROLLED (i, QUAD) {
    const char *from[PIECES];
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): whole vectors of pixels are listed
    UNROLLED (piece, PIECES) from[piece] = (const char *)(pixels[QUAD * piece + i] + channel);
    quads[i] = gather_pieces(from);
  }
  UNROLLED (i, QUAD) pairs[i] = zip(quads[i / 2], quads[i / 2 + 2], i % 2, sizeof(float));
  UNROLLED (i, QUAD)
    f_store(to + (channel + i) * plane, zip(pairs[i / 2], pairs[i / 2 + 2], i % 2, sizeof(float)));
}

NOINLINE void stash_many_channels(const kern_dwconv_args *given, const block_layout *b, phase_corner c,
                                  float *to) {
  enum { LISTED = 64 };
  static const float padding[MOST_DEPTH];
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const size_t channels = a.shape->input_channels, stride = a.shape->stride_width, pitch = b->pitch,
               plane = b->plane;
  const float *pixels[LISTED];
  for (size_t done = 0, x = 0; done < c.rows * pitch;) {
    const size_t count = min_size(LISTED, plane - done);
    for (size_t i = 0; i < count;) {
      const size_t width = c.row < a.input_height ? a.input_width : 0, run = min_size(count - i, pitch - x);
      const float *row = (const float *)a.input + (width ? c.row * a.input_row_stride : 0);
      for (size_t end = i + run, column = c.column + x * stride; i < end; i++, column += stride)
        pixels[i] = column < width ? row + column * a.input_pixel_stride : padding;
      if ((x += run) == pitch) x = 0, c.row += a.shape->stride_height;
    }
    for (size_t i = 0; i < count; i += LANES, done += LANES)
      for (size_t quad = 0; quad * QUAD < channels; quad++)
        transpose_quads(pixels + i, bundle_start(quad, QUAD, channels), to + done, plane);
  }
}

NOINLINE void stash_few_channels(const kern_dwconv_args *a, const block_layout *b, phase_corner c,
                                 float *to) {
  const size_t stride = a->shape->stride_width, step = stride * a->input_pixel_stride, pitch = b->pitch;
  const size_t before = (ptrdiff_t)c.column < 0 ? min_size(divide_up(0 - c.column, stride), pitch) : 0,
               column = c.column + before * stride;
  const size_t inside =
      column < a->input_width ? min_size(divide_up(a->input_width - column, stride), pitch - before) : 0;
  for (size_t y = 0; y < c.rows; y++, c.row += a->shape->stride_height)
    for (size_t channel = 0; channel < a->shape->input_channels; channel++) {
      float *row = to + channel * b->plane + y * pitch;
      const size_t count = c.row < a->input_height ? inside : 0;
      if (count < pitch) memset(row, 0, pitch * sizeof *row);
      if (count == 0) continue;
      const float *from =
          (const float *)a->input + c.row * a->input_row_stride + column * a->input_pixel_stride + channel;
      if (step == 1)
        memcpy(row + before, from, count * sizeof *row);
      else
        for (size_t x = 0; x < count; x++) row[before + x] = from[x * step];
    }
}

/* For `rows` rows of outputs from (y, x). */
static void stash_planes(const kern_dwconv_args *a, const block_layout *b, size_t y, size_t x, size_t rows,
                         float *to) {
  const kern_shape *s = a->shape;
  for (size_t down = 0; down < b->down.phases; down++)
    for (size_t across = 0; across < b->across.phases; across++, to += s->input_channels * b->plane) {
      const phase_corner corner = {y * s->stride_height + down - a->pad_top,
                                   x * s->stride_width + across - a->pad_left, rows + b->down.halo};
      (s->input_channels < QUAD ? stash_few_channels : stash_many_channels)(a, b, corner, to);
    }
}

/* Dropped sums also read what is never stashed. They must not find denormals there, which are slow. */
static void clear_unstashed(const kern_shape *s, const block_layout *b, float *stashed) {
  const size_t planes = b->down.phases * b->across.phases * s->input_channels;
  for (size_t i = 1; i <= planes; i++) f_store(stashed + i * b->plane - LANES, f_splat(0));
  memset(stashed + planes * b->plane, 0, SPARE * sizeof *stashed);
}
