/* Depthwise kernels see undilated images: a dilated convolution is several plain ones on interleaved grids.
 */
#pragma once

#include "../simd/simd.h"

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

void for_each_view(const kern_dwconv_args *args, void (*convolve)(const view *v));

/* `count` columns of outputs from `first`, whose window must start in the image unless it is 0. */
INLINE view columns_of(const view *whole, size_t first, size_t count) {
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

/* Whether only the first and the last tap of an axis can ever fall on padding. */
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

/* For `count` outputs from `first`: a bit for padding before them, then one for padding after. */
INLINE size_t padded_sides(const axis *a, size_t first, size_t count) {
  return starts_on_padding(a, first) + 2 * (size_t)ends_on_padding(a, first + count - 1);
}

/* Of `count` positions from `start` on a padded axis, the first that is inside and the end of those. */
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

/* Walks pixels that lie `step` apart. Addresses are integers, since a walk may start in the padding. */
typedef struct {
  uintptr_t base;
  size_t step;
} walk;

/* Call for 0, 1, 2... in order. x86 can add a step once or twice within an address, so every third pixel
 * needs an instruction. */
INLINE void *pixel_at(walk *w, size_t index) {
#ifdef SIMD_X86
  const size_t reach = 3;
#else
  const size_t reach = 2;
#endif
  if (index > 0 && index % reach == 0) w->base += reach * w->step;
  if (index % reach == 0) OPAQUE(w->base);
  return (void *)(w->base + index % reach * w->step); // NOLINT(performance-no-int-to-ptr)
}

/* How many pixels this many bytes apart L1 can hold one line of. It has some eight ways of 4 KiB, so a step
 * with a large power of two in it reaches few of its sets. */
INLINE size_t pixels_in_cache(size_t step) {
  return (size_t)8 * 4096 / min_size(max_size(step & -step, CACHE_LINE), 4096);
}

/* Roughly the bytes of input under a view's rows of outputs. */
INLINE size_t input_span(const view *v) { return v->y.outputs * v->y.stride * v->x.inputs * v->x.input_step; }

/* Whether is_out_of_cache() measures, or goes by size alone. */
#if defined(__x86_64__) && PLUGIN_LEVEL >= KERN_LEVEL_FMA3
#  define SENSES_CACHE 1
#else
#  define SENSES_CACHE 0
#endif

/* Whether an image will come from memory, where prefetch repays what it costs in the caches. It is a guess,
 * so results must not depend on it. Ask once for a view: asking fetches the lines that it times. */
bool is_out_of_cache(const view *v);

/* Whether the level below, with vectors half as wide, wastes fewer lanes on so few channels. */
INLINE bool suits_narrower_level(const kern_shape *shape, size_t block) {
#ifdef SIMD_X86
  /* Below FMA3, floats would round differently. */
  const bool has_narrower = SIMD_BYTES > (shape->type == KERN_TYPE_F32 ? 32 : 16);
  return has_narrower && shape->output_channels < block;
#else
  (void)shape;
  (void)block;
  return false;
#endif
}
