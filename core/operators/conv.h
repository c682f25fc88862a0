/* Dense convolution, beyond its public functions. */
#pragma once

#include "dispatch/kernel_table.h"
#include "operators/epilogue.h"

struct kern_conv {
  binding bound;
  geometry geometry;
  size_t residual_pixel_stride;
  epilogue epilogue;
  /* For kern_conv_run, if the kernel needs scratch: that of all threads, or NULL while a call has it. */
  char *_Atomic spare_scratch;
};

static inline size_t taps_of(const kern_shape *s) { return (size_t)s->kernel_height * s->kernel_width; }

/* Whether each output reads just the input at its own place. */
static inline bool is_pointwise(const kern_shape *s) {
  return taps_of(s) == 1 && s->stride_height == 1 && s->stride_width == 1 && !s->max_pad_height &&
         !s->max_pad_width;
}

/* From how many places the inputs of one output come, or 0 if they lie as a product needs them. */
static inline size_t runs_in_patch(const kern_shape *s) {
  return is_pointwise(s) ? 0 : s->dilation_width == 1 ? s->kernel_height : taps_of(s);
}

/* Checks all but the weights, and fills in the defaults. Release `scales` with free(). */
kern_status conv_describe(kern_conv_desc *d, kern_shape *shape, geometry *g, kern_scale **scales);

/* What a model may ask for, and no descriptor can. */
typedef struct {
  /* A quantized sum is multiplied by 31 bits of the double scale and rounded once, whatever the scheme.
   * LiteRT's reference FULLY_CONNECTED does that. */
  bool rounds_once;
  kern_precision precision; /* for Winograd's method */
} conv_arithmetic;

kern_status conv_create(kern_context *ctx, const kern_conv_desc *desc, conv_arithmetic how, kern_conv **op);

/* Descriptors that differ only in their typical size give the same results if this is the same for both. It
 * is NULL for direct sums. The weights are not read. */
const void *conv_method(const kern_context *ctx, kern_conv_desc d, kern_precision precision);

/* A pointwise layer's images become one row of pixels. */
void join_pointwise_rows(rectangle *image, size_t *batch);
/* The rectangle of a whole batch, without tensors, and joined in that way. */
kern_status conv_measure(const kern_conv *op, size_t *batch, size_t height, size_t width, rectangle *image);

/* The kernel whose loops would compute the rectangle. `reason` may be NULL. */
const table_kernel *conv_path_of(const kern_conv *op, const rectangle *image, const char **reason);

typedef struct {
  const kern_conv *op;
  const rectangle *image; /* the first */
  size_t batch;
  const char *residual;                            /* or NULL */
  size_t residual_pixel_stride, residual_channels; /* in F32 it may have fewer than the output */
  size_t channel_begin, channel_end;
  void *scratch;
} conv_call;

/* A rectangle_task for a conv_call. It checks nothing, and stays on this thread. */
void conv_run_part(void *argument /* a conv_call */, const rectangle *part);
/* Likewise for a rectangle, or for several whole images from it. Only this may be used with Winograd's
 * method, whose rectangles must be as plugin.h says. */
void conv_run_images(conv_call *call, const rectangle *first, size_t images);

bool conv_is_winograd(const kern_conv *op);
/* For one thread. */
size_t conv_scratch_size(const kern_conv *op);
/* For all the threads of its context. NULL if there is no memory. */
char *conv_allocate_scratch(const kern_conv *op);
