/* What models and streams need of depthwise convolution beyond its public functions. They check their
 * arguments and choose a path once, and then run it many times. */
#pragma once

#include "operators/epilogue.h"

struct kern_dwconv {
  binding bound;
  geometry geometry;
  epilogue epilogue;
  /* Fast kernels leave out the taps on padding. With a denormal bias and flushes_results_only(), that differs
   * from adding zeros. So such a layer also gets a kernel that does add them; otherwise this is zero. */
  binding adds_padding;
  atomic_size_t streams; /* each keeps it alive, and destroys it once more */
};

/* The rectangle of a whole image, without tensors. */
kern_status dwconv_measure(const kern_dwconv *op, size_t height, size_t width, rectangle *image);

typedef struct {
  const kern_dwconv *op;
  const table_kernel *kernel;
} dwconv_path;

/* For rectangles like this one, with tensors that start a cache line. */
dwconv_path dwconv_choose_path(const kern_dwconv *op, rectangle typical);

/* A rectangle_task for a dwconv_path. It checks nothing, and stays on this thread. */
void dwconv_run_path(void *path, const rectangle *part);
