#include "model/operators/window.h"

#include "base/validate.h"

/* Returns the padding on both sides together. */
static sym_int pad_to_same(window *w, size_t axis, sym_int side, int64_t reach) {
  const sym_int missing =
      sym_apply(KERN_FUNCTION_MAXIMUM, fixed(0),
                sym_subtract(fixed(reach - 1), sym_remainder(sym_offset(side, -1), fixed(w->stride[axis]))));
  w->before[axis] = missing.value / 2;
  w->after[axis] = missing.value - missing.value / 2;
  return missing;
}

kern_status infer_window(node *n, window *w, sym_int channels) {
  const extents *image = &n->inputs[0]->shape;
  extents shape = *image;
  bool has_open_padding = false;
  set_size(&shape, 3, channels);
  for (size_t axis = 0; axis < 2; axis++) {
    TRY(check_range("its window's side", (uint64_t)w->taps[axis], 1, KERN_MAX_KERNEL_SIDE));
    TRY(check_range("its stride", (uint64_t)w->stride[axis], 1, KERN_MAX_STEP));
    TRY(check_range("its dilation", (uint64_t)w->dilation[axis], 1, KERN_MAX_STEP));
    const int64_t reach = (w->taps[axis] - 1) * w->dilation[axis] + 1, stride = w->stride[axis];
    TRY(check_range("its window's reach", (uint64_t)reach, 1, KERN_MAX_PADDING));

    const sym_int side = size_at(image, 1 + axis), padding = w->is_same
                                                                 ? pad_to_same(w, axis, side, reach)
                                                                 : fixed(w->before[axis] + w->after[axis]);
    const sym_int strides = sym_add(side, sym_offset(padding, stride - reach));
    has_open_padding |= padding.symbol != NULL;
    if (sym_is_below(strides, stride))
      return REFUSE("its window reaches over %lld pixels, but its input is %s", (long long)reach,
                    describe_shape(image).text);
    set_size(&shape, 1 + axis, sym_divide(strides, fixed(stride)));
  }
  w->is_same = has_open_padding;
  return set_shape(output_of(n), shape);
}

static size_t reach_of(uint32_t taps, uint32_t dilation) { return (size_t)(taps - 1) * dilation + 1; }

/* The inputs along an axis under the outputs from `first` to `last`. */
static span inputs_under(size_t first, size_t last, size_t stride, size_t reach, size_t pad, size_t inputs) {
  const size_t begin = first * stride, end = last * stride + reach;
  return (span){min_size(begin - min_size(begin, pad), inputs), min_size(end - min_size(end, pad), inputs)};
}

static span rows_under(const rectangle *r, size_t first, size_t last) {
  const kern_shape *s = r->shape;
  return inputs_under(first, last, s->stride_height, reach_of(s->kernel_height, s->dilation_height),
                      r->pad_top, r->input_height);
}

static span columns_under(const rectangle *r, size_t first, size_t last) {
  const kern_shape *s = r->shape;
  return inputs_under(first, last, s->stride_width, reach_of(s->kernel_width, s->dilation_width), r->pad_left,
                      r->input_width);
}

static bool is_signal(const rectangle *r) { return r->input_height == 1 && r->output_height == 1; }

/* The input's pixels under one output: whole rows of an image, or a stretch of a signal. */
static span pixels_under(const rectangle *r, size_t item) {
  const size_t line = item / r->output_width, x = item % r->output_width, y = line % r->output_height;
  const size_t start = line / r->output_height * r->input_height * r->input_width,
               scale = is_signal(r) ? 1 : r->input_width;
  const span under = is_signal(r) ? columns_under(r, x, x) : rows_under(r, y, y);
  return (span){start + under.begin * scale, start + under.end * scale};
}

static span pixels_read(const step *s, span items) {
  const rectangle *image = &((const window_step *)s->details)->image;
  return (span){pixels_under(image, items.begin).begin, pixels_under(image, items.end - 1).end};
}

size_t pixel_grain_of(const window_step *w) {
  enum { FEW_ROWS = 4 };
  const rectangle *r = &w->image;
  const size_t rows = w->batch * r->output_height;
  return is_signal(r) || (rows < FEW_ROWS && r->output_width > FEW_ROWS * rows) ? 1 : r->output_width;
}

step_division divide_windows(const window_step *w, uint64_t work) {
  const rectangle *r = &w->image;
  const kern_shape *s = r->shape;
  const size_t rows = w->batch * r->output_height, reach = reach_of(s->kernel_height, s->dilation_height);
  const size_t halo_rows = min_size(reach - min_size(reach, s->stride_height), r->input_height);
  /* The halo is moved within its buffer, and then loaded again. */
  return (step_division){rows * r->output_width, pixel_grain_of(w), pixels_read, work,
                         2 * (uint64_t)halo_rows * r->input_width * s->input_channels * type_size(s->type)};
}

rectangle typical_rectangle(const step *s, size_t items) {
  static char nowhere;
  char *const addresses[] = {&nowhere};
  return first_rectangle(s, &(step_args){.inputs = addresses, .outputs = addresses}, (span){0, items});
}

rectangle first_rectangle(const step *s, const step_args *args, span items) {
  const window_step *w = s->details;
  rectangle r = w->image;
  const size_t input_pitch = s->operands[0].pitch, output_pitch = first_output(s)->pitch;
  r.input_pixel_stride = stride_in(r.shape->type, input_pitch);
  r.output_pixel_stride = stride_in(r.shape->type, output_pitch);
  r.input_row_stride = r.input_width * r.input_pixel_stride;
  r.output_row_stride = r.output_width * r.output_pixel_stride;
  r.input = args->inputs[0] + w->input_offset;
  r.output = args->outputs[0] + w->output_offset;
  const size_t pixels = r.output_height * r.output_width, count = items.end - items.begin;
  if (items.begin == 0 && count == pixels && !s->is_chained) return r;

  const size_t image = items.begin / pixels, y = items.begin % pixels / r.output_width,
               x = items.begin % r.output_width;
  r.input = (const char *)r.input + image * r.input_height * r.input_width * input_pitch;
  r.output = (char *)r.output + image * pixels * output_pitch;
  const bool has_whole_rows = x == 0 && count >= r.output_width;
  r = rows_of(&r, y, has_whole_rows ? min_size(count / r.output_width, r.output_height - y) : 1);
  if (!has_whole_rows) r = columns_of(&r, x, min_size(count, r.output_width - x));
  r.input_height = rows_under(&r, 0, r.output_height - 1).end;
  if (is_signal(&w->image)) r.input_width = columns_under(&r, 0, r.output_width - 1).end;
  return r;
}
