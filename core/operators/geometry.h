/* How a convolution's window slides over an image: sizes, padding, and cutting the work into rectangles. */
#pragma once

#include "machine/threads.h"

#include <kern/plugin.h>

/* The fields that the convolutions' descriptors have in common, under the same names. */
typedef struct {
  uint32_t kernel_height, kernel_width, stride_height, stride_width, dilation_height, dilation_width;
  kern_padding padding;
  uint32_t pad_top, pad_left, pad_bottom, pad_right;
  size_t input_pixel_stride, output_pixel_stride;
} geometry_desc;

#define GEOMETRY_DESC_OF(d)                                                                                  \
  (geometry_desc) {                                                                                          \
    (d).kernel_height, (d).kernel_width, (d).stride_height, (d).stride_width, (d).dilation_height,           \
        (d).dilation_width, (d).padding, (d).pad_top, (d).pad_left, (d).pad_bottom, (d).pad_right,           \
        (d).input_pixel_stride, (d).output_pixel_stride                                                      \
  }

typedef struct {
  size_t reach; /* of the dilated kernel, in pixels */
  size_t stride, pad_before, pad_after;
} geometry_axis;

typedef struct {
  geometry_axis vertical, horizontal;
  bool same_padding;
  size_t input_pixel_stride, output_pixel_stride;
} geometry;

/* A rectangle of outputs of one image, and the inputs under it. Its fields are those that a depthwise kernel
 * gets. */
typedef kern_dwconv_args rectangle;

/* Checks `desc`, and adds the window to a shape that has its channels. */
kern_status geometry_describe(geometry_desc desc, kern_shape *shape, geometry *g);

/* Sets the sizes, padding and strides of a whole image. An empty image has an empty output. */
kern_status geometry_measure(const geometry *g, size_t height, size_t width, rectangle *r);
kern_status geometry_output_size(const geometry *g, size_t height, size_t width, size_t *output_height,
                                 size_t *output_width);

static inline bool is_empty(const rectangle *r) { return r->output_height == 0 || r->output_width == 0; }

/* Whether each row of outputs starts where the one before it ends. */
static inline bool has_dense_rows(const rectangle *r) {
  return r->output_row_stride == r->output_width * r->output_pixel_stride;
}

/* For `batch` images like this one, which is not empty: that both tensors exist, fit and are apart. */
kern_status geometry_check_tensors(const rectangle *r, size_t batch, size_t *output_bytes);

/* A later image of the batch. */
rectangle image_after(const rectangle *first, size_t images);
/* `count` rows or columns of outputs, from `first`. */
rectangle rows_of(const rectangle *whole, size_t first, size_t count);
rectangle columns_of(const rectangle *whole, size_t first, size_t count);

typedef void (*rectangle_task)(void *job, const rectangle *part);

/* Calls `task` on rectangles that together cover the batch, on several threads if `work` repays that. */
void geometry_split(threads *pool, uint64_t work, const rectangle *first_image, size_t batch,
                    rectangle_task task, void *job);
/* About what one thread gets of one image. */
rectangle geometry_share(const threads *pool, uint64_t work, const rectangle *image, size_t batch);
