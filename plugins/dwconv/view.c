#include "dwconv/view.h"

static size_t greatest_common_divisor(size_t a, size_t b) {
  while (b != 0) {
    const size_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* Outputs `phase`, `phase + grids`, ... read inputs that lie `dilation` apart. */
static axis grid_axis(const axis *whole, size_t dilation, size_t grids, size_t phase, size_t *input_offset) {
  const uint64_t start = (uint64_t)phase * whole->stride;
  const size_t pad = start < whole->pad ? divide_up(whole->pad - (size_t)start, dilation) : 0;
  const size_t first = (size_t)(start + pad * dilation - whole->pad);
  const size_t inputs = first < whole->inputs ? divide_up(whole->inputs - first, dilation) : 0;
  *input_offset = inputs ? first * whole->input_step : 0;
  return (axis){inputs,
                divide_up(whole->outputs - phase, grids),
                whole->input_step * dilation,
                whole->output_step * grids,
                pad,
                whole->taps,
                whole->stride * grids / dilation};
}

static view whole_view(const kern_dwconv_args *a) {
  const kern_shape *s = a->shape;
  const size_t element = s->type == KERN_TYPE_F32 ? sizeof(float) : 1;
  return (view){s,
                a->constants,
                a->input,
                a->output,
                {a->input_height, a->output_height, a->input_row_stride * element,
                 a->output_row_stride * element, a->pad_top, s->kernel_height, s->stride_height},
                {a->input_width, a->output_width, a->input_pixel_stride * element,
                 a->output_pixel_stride * element, a->pad_left, s->kernel_width, s->stride_width}};
}

/* Along one tap, dilation means nothing. */
static size_t dilation_y(const kern_shape *s) { return s->kernel_height > 1 ? s->dilation_height : 1; }
static size_t dilation_x(const kern_shape *s) { return s->kernel_width > 1 ? s->dilation_width : 1; }
static bool is_dilated(const kern_shape *s) { return dilation_y(s) > 1 || dilation_x(s) > 1; }

static size_t grid_count(size_t dilation, size_t stride) {
  return dilation / greatest_common_divisor(dilation, stride);
}

static view grid_view(const view *whole, size_t y, size_t x) {
  const size_t down = dilation_y(whole->shape), across = dilation_x(whole->shape);
  view part = *whole;
  size_t offset_y = 0, offset_x = 0;
  part.y = grid_axis(&whole->y, down, grid_count(down, whole->y.stride), y, &offset_y);
  part.x = grid_axis(&whole->x, across, grid_count(across, whole->x.stride), x, &offset_x);
  part.input += offset_y + offset_x;
  part.output += y * whole->y.output_step + x * whole->x.output_step;
  return part;
}

view first_view(const kern_dwconv_args *args) {
  if (!is_dilated(args->shape)) return whole_view(args);
  const view whole = whole_view(args);
  return grid_view(&whole, 0, 0);
}

void for_each_view(const kern_dwconv_args *args, void (*convolve)(const view *v)) {
  const view whole = whole_view(args);
  if (!is_dilated(args->shape)) {
    convolve(&whole);
    return;
  }
  const size_t grids_y = min_size(grid_count(dilation_y(args->shape), whole.y.stride), whole.y.outputs);
  const size_t grids_x = min_size(grid_count(dilation_x(args->shape), whole.x.stride), whole.x.outputs);
  for (size_t y = 0; y < grids_y; y++)
    for (size_t x = 0; x < grids_x; x++) {
      const view part = grid_view(&whole, y, x);
      convolve(&part);
    }
}
