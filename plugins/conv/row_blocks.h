/* The part of blocks.h whose tiles read windows from rows of the input: in place, or stashed. */
#pragma once

#include "conv/groups.h"
#include "conv/rows.h"

/* Stashing waits for every line that it reads, so the tiles before it fetch those, if the weights need no
 * help. */
INLINE void fetch_inputs_meanwhile(layer *l, size_t y, size_t x, size_t bytes) {
  const kern_dwconv_args *a = &l->args->image;
  l->job.upcoming =
      (uintptr_t)a->input +
      ((y - a->pad_top) * a->input_row_stride + (x - a->pad_left) * a->input_pixel_stride) * sizeof(element);
  l->job.upcoming_end = l->has_small_weights ? l->job.upcoming + bytes : 0;
}

/* Some of the outputs. */
typedef struct {
  size_t top, bottom, left, right;
} area;

/* For an area whose windows lie wholly in the image. */
static void run_in_place(layer *l, area r) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  job *j = &l->job;
  j->input_step = s->stride_width * a->input_pixel_stride * sizeof(element);
  j->rows = 1;
  j->runs = s->kernel_height;
  j->run_step = s->dilation_height * a->input_row_stride * sizeof(element);
  j->units = s->kernel_width * s->input_channels / UNIT_TAPS;
  const size_t block = block_pixels(l->has_small_weights,
                                    s->kernel_height * s->stride_width * s->input_channels * sizeof(element),
                                    SIZE_MAX, r.right - r.left);
  for (size_t y = r.top; y < r.bottom; y++)
    for (size_t x = r.left; x < r.right; x += block) {
      const size_t top = y * s->stride_height, left = x * s->stride_width,
                   count = min_size(block, r.right - x);
      j->input = (const char *)((const element *)a->input + (top - a->pad_top) * a->input_row_stride +
                                (left - a->pad_left) * a->input_pixel_stride);
      if (s->kernel_height == 1)
        fetch_inputs_meanwhile(l, top, left + count * s->stride_width, count * j->input_step);
      else
        fetch_inputs_meanwhile(l, top + s->kernel_height, left, s->stride_height * count * j->input_step);
      run_groups(l, y, x, count);
    }
}

INLINE size_t vertical_reach(const kern_shape *s) {
  return (size_t)(s->kernel_height - 1) * s->dilation_height + 1;
}

/* How many outputs across the stashed rows can serve, within `bytes`. */
INLINE size_t most_stashed_columns(const kern_shape *s, size_t bytes) {
  const size_t row = bytes / vertical_reach(s), pixel = s->input_channels * sizeof(stashed);
  const size_t pixels = row < 3 * CACHE_LINE ? 0 : (row - 3 * CACHE_LINE) / pixel;
  return pixels < s->kernel_width ? 0 : (pixels - s->kernel_width) / s->stride_width + 1;
}

static void run_on_stashed_rows(layer *l, area r) {
  if (r.top == r.bottom || r.left == r.right) return;
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  const size_t comfortable =
      l->has_small_weights ? min_size(this_machine()->l1d_bytes / 3, STASHED_BYTES) : STASHED_BYTES;
  const size_t room =
      most_stashed_columns(s, comfortable) >= 2 * (size_t)PIXEL_GRAIN ? comfortable : STASHED_BYTES;
  const size_t width = even_part(r.right - r.left, most_stashed_columns(s, room), PIXEL_GRAIN / 2),
               reach = vertical_reach(s);
  const size_t pixel = s->input_channels * sizeof(stashed);
  const size_t pitch =
      (divide_up(((width - 1) * s->stride_width + s->kernel_width) * pixel, CACHE_LINE) + 1) * CACHE_LINE;
  const size_t height = (room / pitch - reach) / s->stride_height + 1;
  job *j = &l->job;
  j->input = l->stash;
  j->input_step = s->stride_width * pixel;
  j->input_row_step = s->stride_height * pitch;
  j->runs = s->kernel_height;
  j->run_step = s->dilation_height * pitch;
  j->units = divide_up(s->kernel_width * s->input_channels, UNIT_TAPS);
  for (size_t y = r.top; y < r.bottom; y += height)
    for (size_t x = r.left; x < r.right; x += width) {
      j->rows = min_size(height, r.bottom - y);
      const size_t count = min_size(width, r.right - x), rows = (j->rows - 1) * s->stride_height + reach;
      const size_t top = y * s->stride_height, left = x * s->stride_width,
                   columns = (count - 1) * s->stride_width + s->kernel_width;
      stash_rows(a, top, rows, left, columns, l->stash, pitch);
      if (width == a->output_width)
        fetch_inputs_meanwhile(l, top + rows, a->pad_left,
                               j->rows * s->stride_height * a->input_row_stride * sizeof(element));
      else
        fetch_inputs_meanwhile(l, top + rows - 1, left + columns,
                               columns * a->input_pixel_stride * sizeof(element));
      run_groups(l, y, x, count);
    }
}

/* The outputs along an axis whose windows lie wholly in the image, less `margin` beside any that do not. */
INLINE void find_interior(size_t inputs, size_t outputs, size_t pad, size_t stride, size_t reach,
                          size_t margin, size_t *first, size_t *end) {
  const size_t fitting = inputs + pad < reach ? 0 : (inputs + pad - reach) / stride + 1;
  *first = min_size(pad ? max_size(divide_up(pad, stride), margin) : 0, outputs);
  *end =
      max_size(*first, fitting >= outputs ? outputs : min_size(fitting, outputs - min_size(margin, outputs)));
}

/* Floats are four times the bytes to copy, so a wide image stashes only its edges. Those are a whole tile
 * wide. */
static void run_on_rows(layer *l, area all) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  area inner = {0};
  if (a->input_pixel_stride == s->input_channels && l->has_small_weights && UNIT_TAPS == 1) {
    find_interior(a->input_height, all.bottom, a->pad_top, s->stride_height, vertical_reach(s), 0, &inner.top,
                  &inner.bottom);
    find_interior(a->input_width, all.right, a->pad_left, s->stride_width, s->kernel_width, PIXEL_GRAIN / 2,
                  &inner.left, &inner.right);
  }
  if (inner.right - inner.left < 3 * (size_t)PIXEL_GRAIN) {
    run_on_stashed_rows(l, all);
    return;
  }
  run_on_stashed_rows(l, (area){0, inner.top, 0, all.right});
  run_in_place(l, inner);
  run_on_stashed_rows(l, (area){inner.top, inner.bottom, 0, inner.left});
  run_on_stashed_rows(l, (area){inner.top, inner.bottom, inner.right, all.right});
  run_on_stashed_rows(l, (area){inner.bottom, all.bottom, 0, all.right});
}
