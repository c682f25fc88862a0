/* Depthwise kernels work on views, which have no dilation. A dilated convolution is several plain ones, each
 * on its own grid of every so many pixels. README.md defines the words used in this folder. */
#pragma once

#include "taps.h"

typedef struct {
  size_t inputs, outputs;
  size_t input_step, output_step; /* in bytes */
  size_t pad;                     /* before the first input */
  size_t taps, stride;
} axis;

typedef struct {
  const kern_shape *shape;
  const void *packed;
  const uint8_t *input;
  uint8_t *output;
  axis y, x;
} view;

/* The largest of a call's views, by which a path is chosen. */
view first_view(const kern_dwconv_args *args);
void for_each_view(const kern_dwconv_args *args, void (*convolve)(const view *v));

/* The strip of `count` columns from output `first`. Unless that is 0, its window must start in the image. */
INLINE view strip_of(const view *whole, size_t first, size_t count) {
  view part = *whole;
  part.x.outputs = count;
  if (first == 0) return part;
  const size_t skipped = first * whole->x.stride - whole->x.pad;
  part.x.pad = 0;
  part.x.inputs -= skipped;
  part.input += skipped * whole->x.input_step;
  part.output += first * whole->x.output_step;
  return part;
}

/* A kernel of one column can be turned on its side: its taps keep their order, and with it their packing. */
INLINE bool is_one_column(const kern_shape *s) { return s->kernel_width == 1 && s->kernel_height > 1; }
INLINE view turned_view(const view *v) {
  return (view){v->shape, v->packed, v->input, v->output, v->x, v->y};
}

/* For loops that go along rows: it turns a narrow image, if its kernel allows. */
INLINE view with_long_rows(const view *v) {
  enum { NARROW_OUTPUTS = 8 };
  return is_one_column(v->shape) && v->x.outputs < min_size(NARROW_OUTPUTS, v->y.outputs) ? turned_view(v)
                                                                                          : *v;
}

/* A 3x3 kernel at stride 1 or 2, where only the first and the last tap of an axis can fall on padding. */
INLINE bool is_direct_3x3(const kern_shape *s) {
  return s->kernel_height == 3 && s->kernel_width == 3 && s->multiplier == 1 &&
         s->stride_height == s->stride_width && s->dilation_height == s->dilation_width &&
         s->stride_height <= 2 && s->max_pad_height <= s->dilation_height &&
         s->max_pad_width <= s->dilation_width;
}

/* The stride of the views of such a shape: an even dilation absorbs a stride of 2. */
INLINE size_t view_stride(const kern_shape *s) { return s->dilation_width % 2 ? s->stride_width : 1; }

INLINE bool starts_on_padding(const axis *a, size_t output) { return output == 0 && a->pad != 0; }
INLINE bool ends_on_padding(const axis *a, size_t output) {
  return output * a->stride + a->taps - a->pad > a->inputs;
}

/* For `count` outputs from `first`: 1 if their window starts on padding, plus 2 if it ends on it. */
INLINE size_t padded_sides(const axis *a, size_t first, size_t count) {
  return starts_on_padding(a, first) + 2 * (size_t)ends_on_padding(a, first + count - 1);
}

/* Which of `count` positions, from `start` on the padded axis, lie in the image: `*first` up to `*end`. */
INLINE void clip(const axis *a, size_t start, size_t count, size_t *first, size_t *end) {
  *first = min_size(count, a->pad - min_size(start, a->pad));
  *end = max_size(*first, min_size(count, a->pad + a->inputs - min_size(start, a->pad + a->inputs)));
}

/* A bit for each of those positions that is inside. There are fewer than 32. */
INLINE uint32_t inside_mask(const axis *a, size_t start, size_t count) {
  size_t first = 0, end = 0;
  clip(a, start, count, &first, &end);
  return (UINT32_C(1) << end) - (UINT32_C(1) << first);
}

/* Whether the windows of the outputs from `first` to `last` lie on any padding. */
INLINE bool reaches_padding(const axis *a, size_t first, size_t last) {
  return first * a->stride < a->pad || ends_on_padding(a, last);
}

/* A bit for each tap of output (y, x) that lies on the padding, or past the last. There are at most 64. */
static inline uint64_t padded_taps(const view *v, size_t y, size_t x) {
  size_t top = 0, bottom = 0, left = 0, right = 0;
  clip(&v->y, y * v->y.stride, v->y.taps, &top, &bottom);
  clip(&v->x, x * v->x.stride, v->x.taps, &left, &right);
  uint64_t inside = 0;
  for (size_t row = top; row < bottom && left < right; row++)
    inside |= UINT64_MAX >> (64 - (right - left)) << (row * v->x.taps + left);
  return ~inside;
}

/* In bytes, from a window's corner. */
INLINE void list_tap_offsets(const view *v, size_t *offsets) {
  for (size_t ky = 0; ky < v->y.taps; ky++)
    for (size_t kx = 0; kx < v->x.taps; kx++) *offsets++ = ky * v->y.input_step + kx * v->x.input_step;
}

/* Steps through pixels that lie `step` bytes apart. The address is an integer, since it may start in the
 * padding. */
typedef struct {
  uintptr_t base;
  size_t step;
} pixel_cursor;

/* Call for 0, 1, 2... in order. x86 can add a step once or twice within an address, so every third pixel
 * needs an instruction. */
INLINE void *pixel_at(pixel_cursor *w, size_t index) {
#ifdef SIMD_X86
  const size_t reach = 3;
#else
  const size_t reach = 2;
#endif
  if (index > 0 && index % reach == 0) w->base += reach * w->step;
  if (index % reach == 0) OPAQUE(w->base);
  return (void *)(w->base + index % reach * w->step); // NOLINT(performance-no-int-to-ptr)
}

/* How many pixels L1 can hold one cache line of, if they lie `step` bytes apart. A step with a large power of
 * two in it maps them all to a few of the cache's sets, where they evict each other. */
INLINE size_t pixels_in_l1(const kern_machine *m, size_t step) {
  const size_t spacing = max_size(step & -step, CACHE_LINE);
  return max_size(m->l1d_bytes >> __builtin_ctzll(spacing), m->l1d_ways);
}
