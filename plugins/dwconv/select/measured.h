/* The facts about machines and images that the rules in this folder go by. */
#pragma once

#include "dwconv/view.h"

INLINE bool has_fast_l3(const kern_machine *m) { return m->traits & KERN_TRAIT_FAST_L3; }

/* Whether avoiding conflicts in L1's sets is worth a slower loop. With 8 ways (Zen 3 and 4) it is; with 12
 * (Zen 5, Emerald Rapids) plain tiles are faster even at 1024 channels. */
INLINE bool has_few_l1_ways(const kern_machine *m) { return m->l1d_ways <= 8; }

/* The bytes of input under a view's outputs, gaps between pixels included. */
INLINE size_t input_span(const view *v) { return v->y.outputs * v->y.stride * v->x.inputs * v->x.input_step; }

/* The bytes that a call reads and writes. */
INLINE size_t footprint(const kern_dwconv_args *a) {
  const kern_shape *s = a->shape;
  const size_t each = s->input_channels * s->stride_height * s->stride_width + s->output_channels;
  return a->output_height * a->output_width * each * (s->type == KERN_TYPE_F32 ? sizeof(float) : 1);
}

/* Whether the tensors will come from a slow L3. An eighth of L2 is left for weights, stack and code. */
INLINE bool spills_to_slow_l3(const kern_dwconv_args *a, const kern_machine *m) {
  return !has_fast_l3(m) && footprint(a) > m->l2_bytes / 8 * 7;
}

/* A streamed path prefetches every cache line along a row, which is wasted on wide gaps between pixels. */
INLINE bool has_close_pixels(const view *v) {
  return v->x.input_step < 2 * v->shape->input_channels * sizeof(float);
}

/* If not, neighbouring bundles share cache lines, and going down the image once for each bundle fetches them
 * twice. */
INLINE bool inputs_are_whole_lines(const view *v) {
  return ((uintptr_t)v->input | v->x.input_step) % CACHE_LINE == 0;
}

#define IS_IN_MEMORY "The image is in memory, which is fastest when it is read in order and prefetched."
#define EXCEEDS_L2 "The tensors exceed L2, so they are read in order and prefetched."
#define IS_CACHED "The image is in the caches, where prefetching would only cost time."
