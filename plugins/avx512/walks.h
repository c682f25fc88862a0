/* Ways down an image that the f32 kernels choose among for each call. All take weights packed a vector at a
 * time. */
#pragma once

#include "../kernels/dwconv_view.h"

void walk_columns(const view *v);       /* 3x3 */
void walk_strips(const view *v);        /* 3x3 at stride 2 */
void walk_large_columns(const view *v); /* padded by at most half the kernel's width */

INLINE bool fits_large_columns(const kern_shape *s) {
  return (s->kernel_width == 5 || s->kernel_width == 7) && s->kernel_height == s->kernel_width &&
         s->stride_height == s->stride_width && s->dilation_height == s->dilation_width;
}

/* If not, neighbouring columns of channels share cache lines, and each walk fetches them anew. */
INLINE bool inputs_are_whole_lines(const view *v) {
  return ((uintptr_t)v->input | v->x.input_step) % CACHE_LINE == 0;
}
