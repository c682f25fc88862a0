#include "dwconv_view.h"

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

void for_each_view(const kern_dwconv_args *a, void (*convolve)(const view *v)) {
  const kern_shape *s = a->shape;
  const size_t element = s->type == KERN_TYPE_F32 ? sizeof(float) : 1;
  const view whole = {s,
                      a->constants,
                      a->input,
                      a->output,
                      {a->input_height, a->output_height, a->input_row_stride * element,
                       a->output_row_stride * element, a->pad_top, s->kernel_height, s->stride_height},
                      {a->input_width, a->output_width, a->input_pixel_stride * element,
                       a->output_pixel_stride * element, a->pad_left, s->kernel_width, s->stride_width}};
  const size_t dilation_y = s->kernel_height > 1 ? s->dilation_height : 1,
               dilation_x = s->kernel_width > 1 ? s->dilation_width : 1;
  if (dilation_y == 1 && dilation_x == 1) {
    convolve(&whole);
    return;
  }
  const size_t grids_y = dilation_y / greatest_common_divisor(dilation_y, s->stride_height);
  const size_t grids_x = dilation_x / greatest_common_divisor(dilation_x, s->stride_width);
  for (size_t y = 0; y < min_size(grids_y, whole.y.outputs); y++)
    for (size_t x = 0; x < min_size(grids_x, whole.x.outputs); x++) {
      view part = whole;
      size_t offset_y = 0, offset_x = 0;
      part.y = grid_axis(&whole.y, dilation_y, grids_y, y, &offset_y);
      part.x = grid_axis(&whole.x, dilation_x, grids_x, x, &offset_x);
      part.input += offset_y + offset_x;
      part.output += y * whole.y.output_step + x * whole.x.output_step;
      convolve(&part);
    }
}

#if SENSES_CACHE

/* Size cannot tell what ran before, so this times a few of the image's own loads. A few misses cost more than
 * needless prefetch does, so the slowest load decides. */
bool is_out_of_cache(const view *v) {
  enum {
    LEAST_INPUTS = 32 << 10, /* below this, asking takes over a hundredth of the call */
    MEMORY_TICKS = 210       /* on Zen 3 and 4, L3 takes up to 170 and memory from 340 */
  };
  /* A thread's part of an image has the rest of the inputs too. */
  const size_t rows = min_size(v->y.inputs, v->y.outputs * v->y.stride),
               columns = min_size(v->x.inputs, v->x.outputs * v->x.stride);
  if (rows * columns * v->shape->input_channels < LEAST_INPUTS) return false;
  const volatile uint8_t *input = v->input + rows / 2 * v->y.input_step;
  const volatile uint8_t *output = v->output + v->y.outputs / 2 * v->y.output_step;
  const size_t input_across = columns / 2 * v->x.input_step,
               output_across = v->x.outputs / 2 * v->x.output_step;
  _mm_lfence();
  const uint64_t start = __builtin_ia32_rdtsc();
  _mm_lfence();
  (void)input[0];
  (void)input[input_across];
  (void)output[0];
  (void)output[output_across];
  _mm_lfence();
  return __builtin_ia32_rdtsc() - start > MEMORY_TICKS;
}

#else

bool is_out_of_cache(const view *v) { return v->y.inputs * v->y.input_step >= (size_t)4 << 20; }

#endif
