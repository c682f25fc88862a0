/* The loops of Winograd's method on square tiles.
 *
 *   for each block of tiles: transform their inputs
 *     for each group of output channels
 *       for each point: multiply its inputs and its weights, on the matrix product's own tiles
 *       for each tile: transform its sums, and finish its outputs
 *
 * Beyond what squares.h and product/tiles.h ask for, the including file defines:
 *   element, values                                  the tensors' element, and a vector of `stashed`
 *   load_values(from, shape), padding_values(shape)
 *   transform_inputs(inputs, points, side)           along one axis
 *   transform_sums(points, outputs, side)            likewise
 *   epilogue, epilogue_of(args, header, channel, count)  what finishes one vector of channels
 *   finish_row(epilogue, sums, count, side, args, y, x, channel) */
#pragma once

#include "winograd/products.h"
#include "winograd/squares.h"

/* ---- Transforms ---- */

/* A tile's first output. Rows count within the image. */
typedef struct {
  size_t image, y, x;
} corner;

INLINE void next_tile(corner *c, const kern_dwconv_args *a, size_t side) {
  if ((c->x += side) < a->output_width) return;
  c->x = 0;
  if ((c->y += side) < a->output_height) return;
  c->y = 0;
  c->image++;
}

/* A bit for each of a tile's inputs along an axis that lies in the image. */
INLINE uint32_t inside_bits(size_t first, size_t inputs, size_t side) {
  uint32_t bits = 0;
  UNROLLED (i, reach_of(side)) bits |= (uint32_t)(first + i < inputs) << i;
  return bits;
}

/* Steps are in bytes. `from` lies outside the image if the tile starts on the padding. */
typedef struct {
  uintptr_t from;
  size_t row_step, pixel_step;
  uint32_t rows, columns; /* inside_bits */
} tile_source;

INLINE void transform_chunk(const tile_source *t, size_t offset, const kern_shape *shape, char *to,
                            size_t point_step, bool is_inside, size_t side) {
  values rows[MOST_REACH][MOST_REACH];
  uintptr_t row = t->from + offset;
  UNROLLED (y, reach_of(side)) {
    values inputs[MOST_REACH];
    const uint32_t columns = t->rows >> y & 1 ? t->columns : 0;
    UNROLLED (x, reach_of(side))
      inputs[x] = is_inside || columns >> x & 1
                      ? load_values((const element *)(row + x * t->pixel_step), shape) // NOLINT(*-int-to-ptr)
                      : padding_values(shape);
    /* What the next tile will be the first to read. The hardware does not foresee so many streams. */
    if (is_inside && y >= TAPS - 1)
      UNROLLED (x, side) prefetch(NULL, row + (reach_of(side) + x) * t->pixel_step);
    transform_inputs(inputs, rows[y], side);
    row += t->row_step;
    OPAQUE(row);
  }
  const size_t row_of_points = reach_of(side) * point_step;
  UNROLLED (x, reach_of(side)) {
    values column[MOST_REACH], points[MOST_REACH];
    UNROLLED (y, reach_of(side)) column[y] = rows[y][x];
    transform_inputs(column, points, side);
    UNROLLED (y, reach_of(side)) memcpy(to + y * row_of_points, &points[y], SIMD_BYTES);
    to += point_step;
    OPAQUE(to);
  }
}

INLINE void transform_block(const kern_dwconv_args *given, corner c, size_t tiles, char *to,
                            size_t point_step, size_t side) {
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const kern_shape shape = *a.shape;
  const size_t channels = shape.input_channels, pitch = input_pitch(products_of(&shape, side));
  for (; tiles > 0; tiles--, to += pitch, next_tile(&c, &a, side)) {
    const size_t top = c.y - a.pad_top, left = c.x - a.pad_left; /* which wrap around on the padding */
    const size_t first = (c.image * a.input_height + top) * a.input_row_stride + left * a.input_pixel_stride;
    const tile_source t = {(uintptr_t)a.input + first * sizeof(element), a.input_row_stride * sizeof(element),
                           a.input_pixel_stride * sizeof(element), inside_bits(top, a.input_height, side),
                           inside_bits(left, a.input_width, side)};
    const bool is_inside = (t.rows & t.columns) == (1u << reach_of(side)) - 1;
    for (size_t i = 0; i < divide_up(channels, CHUNK); i++) {
      const size_t k = bundle_start(i, CHUNK, channels);
      if (is_inside && side == MOST_SIDE) /* the smaller tile is for images that are mostly edge */
        transform_chunk(&t, k * sizeof(element), &shape, to + k * sizeof(stashed), point_step, true, side);
      else
        transform_chunk(&t, k * sizeof(element), &shape, to + k * sizeof(stashed), point_step, false, side);
    }
  }
}

/* One vector of one tile, of which `height` rows and `width` columns are in the image. */
INLINE void finish_outputs(const epilogue *e, const kern_conv_args *args, const char *sums, size_t point_step,
                           corner c, size_t channel, size_t height, size_t width, size_t side) {
  lanes columns[MOST_REACH][MOST_SIDE];
  const size_t row_of_points = reach_of(side) * point_step;
  UNROLLED (x, reach_of(side)) {
    lanes points[MOST_REACH];
    UNROLLED (y, reach_of(side)) points[y] = *(const lanes *)(sums + y * row_of_points);
    transform_sums(points, columns[x], side);
    sums += point_step;
    OPAQUE(sums);
  }
  for (size_t y = 0; y < height; y++) {
    lanes points[MOST_REACH], outputs[MOST_SIDE];
    UNROLLED (x, reach_of(side)) points[x] = columns[x][y];
    transform_sums(points, outputs, side);
    finish_row(e, outputs, width, side, args, c.image * args->image.output_height + c.y + y, c.x, channel);
  }
}

INLINE void finish_block(const kern_conv_args *given, corner first, size_t tiles, const char *sums,
                         const char *header, size_t channel, size_t side) {
  const kern_conv_args args = *given; /* a copy, which stores cannot alias */
  const kern_dwconv_args *a = &args.image;
  const size_t vectors = vectors_from(channel, args.channel_end), step = vectors * SIMD_BYTES;
  for (; tiles > 0; tiles--, sums += sums_pitch(points_of(side), vectors), next_tile(&first, a, side))
    for (size_t v = 0; v < vectors; v++) {
      const size_t start = channel + v * LANES, count = min_size(args.channel_end - start, LANES);
      const size_t height = min_size(a->output_height - first.y, side),
                   width = min_size(a->output_width - first.x, side);
      const char *own = header + v * header_size(a->shape);
      const epilogue e = epilogue_of(&args, own, start, count);
      finish_outputs(&e, &args, sums + v * SIMD_BYTES, step, first, start, height, width, side);
    }
}

/* ---- Blocks ---- */

typedef struct {
  size_t side;
  void (*transform)(const kern_dwconv_args *a, corner first, size_t tiles, char *to, size_t point_step);
  void (*finish)(const kern_conv_args *args, corner first, size_t tiles, const char *sums, const char *header,
                 size_t channel);
} tile_form;

static void convolve(const kern_winograd_args *call, const tile_form *form) {
  const kern_conv_args *args = call->conv;
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const size_t side = form->side, end = args->channel_end;
  const size_t total = call->images * divide_up(a->output_height, side) * divide_up(a->output_width, side);
  const products p = products_of(s, side);
  const size_t block = even_part(total, most_tiles(p, this_machine()), TILE_GRAIN),
               point_step = point_pitch(p, block);
  char *inputs = call->call.scratch, *sums = inputs + points_of(side) * point_step;
  corner first = {0};
  for (size_t done = 0; done < total; done += block) {
    const size_t tiles = min_size(block, total - done);
    form->transform(a, first, tiles, inputs, point_step);
    for (size_t channel = args->channel_begin; channel < end; channel = next_group(channel, end)) {
      const char *header = (const char *)a->constants + channel / LANES * vector_size(p);
      const size_t vectors = vectors_from(channel, end);
      multiply_points(&p, inputs, point_step, header, vectors, tiles, sums);
      form->finish(args, first, tiles, sums, header, channel);
    }
    for (size_t i = 0; i < tiles; i++) next_tile(&first, a, side);
  }
}
