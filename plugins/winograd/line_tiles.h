/* Where the tiles of lines lie in the images. */
#pragma once

#include "winograd/lines.h"

/* Offsets are in floats. The input's wraps around if the tile starts on the padding, as does its place. */
typedef struct {
  size_t input, output, residual;
  size_t along, across; /* the place of its first input */
  size_t outputs;       /* that are in the image */
} tile;

/* The first output of the next tile. A run of `dilation` tiles interleave, and together cover four times as
 * many outputs. */
typedef struct {
  size_t image, y, x, place_in_run;
} cursor;

INLINE size_t tiles_along(size_t outputs, size_t dilation) {
  const size_t run = TILE_OUTPUTS * dilation;
  return outputs / run * dilation + min_size(outputs % run, dilation);
}

INLINE size_t tiles_in(const lines *l, size_t height, size_t width) {
  return l->is_vertical ? tiles_along(height, l->dilation) * width : height * tiles_along(width, l->dilation);
}

/* Returns whether the place has passed the end, and is 0 again. */
INLINE bool moves_past(size_t *place, size_t end, bool is_along, cursor *c, size_t dilation) {
  ++*place;
  if (is_along && ++c->place_in_run == dilation) *place += (TILE_OUTPUTS - 1) * dilation, c->place_in_run = 0;
  if (*place < end) return false;
  *place = 0;
  if (is_along) c->place_in_run = 0;
  return true;
}

static void list_tiles(const kern_conv_args *args, const lines *l, cursor *next, size_t count, tile *tiles) {
  const kern_dwconv_args *a = &args->image;
  cursor c = *next;
  for (tile *t = tiles; t < tiles + count; t++) {
    const size_t top = c.y * a->shape->stride_height - a->pad_top,
                 left = c.x * a->shape->stride_width - a->pad_left, row = c.image * a->output_height + c.y;
    const size_t remaining = l->is_vertical ? a->output_height - c.y : a->output_width - c.x;
    *t = (tile){(c.image * a->input_height + top) * a->input_row_stride + left * a->input_pixel_stride,
                row * a->output_row_stride + c.x * a->output_pixel_stride,
                row * args->residual_row_stride + c.x * args->residual_pixel_stride,
                l->is_vertical ? top : left,
                l->is_vertical ? left : top,
                remaining >= TILE_OUTPUTS * l->dilation ? TILE_OUTPUTS : divide_up(remaining, l->dilation)};
    if (moves_past(&c.x, a->output_width, !l->is_vertical, &c, l->dilation) &&
        moves_past(&c.y, a->output_height, l->is_vertical, &c, l->dilation))
      c.image++;
  }
  *next = c;
}
