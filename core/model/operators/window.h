/* What convolutions and pools share. Their images have four axes: batch, height, width and channels. A format
 * with another layout transposes around them. A step's items are the output's pixels, through the whole
 * batch. */
#pragma once

#include "model/plan/planner.h"
#include "operators/geometry.h"

#include <string.h>

/* Pairs are vertical, then horizontal. */
typedef struct {
  bool is_same; /* pad so that there is an output for each stride of the input, with any odd pixel after */
  int64_t taps[2], stride[2], dilation[2], before[2], after[2];
} window;

static inline bool have_same_window(const window *a, const window *b) {
  return a->is_same == b->is_same && memcmp(a->taps, b->taps, sizeof *a - offsetof(window, taps)) == 0;
}

/* Whether each output pixel reads just the input at its own place. */
static inline bool is_pointwise_window(const window *w) {
  bool is = true;
  for (size_t i = 0; i < 2; i++)
    is &= w->taps[i] == 1 && w->stride[i] == 1 && w->before[i] == 0 && w->after[i] == 0;
  return is;
}

/* Sets the output's shape from the first input, the window and `channels`. It turns `is_same` into
 * padding, and clears it unless that padding depends on an open size. */
kern_status infer_window(node *n, window *w, sym_int channels);

/* The start of such a step's details. The rectangle has neither tensors nor strides, which the step has. */
typedef struct {
  rectangle image;
  size_t batch;
  size_t input_offset, output_offset; /* in bytes, to a group's channels */
} window_step;

/* A pitch in elements. Dividing by type_size() would be a slow division on every call. */
static inline size_t stride_in(kern_type type, size_t pitch) {
  return type == KERN_TYPE_F32 ? pitch / sizeof(float) : pitch;
}

/* A row, unless there are too few to share. */
size_t pixel_grain_of(const window_step *w);
step_division divide_windows(const window_step *w, uint64_t work);

/* The rectangle with the first of the items, and as many of the others as one rectangle can hold. Its inputs
 * end where its windows do. */
rectangle first_rectangle(const step *s, const step_args *args, span items);

/* Like the first one of a call on so many items, but with no tensors behind it. */
rectangle typical_rectangle(const step *s, size_t items);

/* Runs the statement on rectangles `r` that cover the items. `first` is the first item of each. */
#define FOR_EACH_RECTANGLE(s, args, given, ...)                                                              \
  for (size_t first = (given).begin; first < (given).end;) {                                                 \
    const rectangle r = first_rectangle(s, args, (span){first, (given).end});                                \
    __VA_ARGS__;                                                                                             \
    first += r.output_height * r.output_width;                                                               \
  }
