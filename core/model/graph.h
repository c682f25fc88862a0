/* A model as tensors and nodes. It lives only while the model loads. */
#pragma once

#include "base/sizes.h"
#include "model/arena.h"
#include "operators/elementwise.h"

#include <kern/model.h>

/* The reader widens constants of float16. */
typedef enum {
  TYPE_F32 = KERN_TYPE_F32,
  TYPE_S8 = KERN_TYPE_S8,
  TYPE_U8 = KERN_TYPE_U8,
  TYPE_I32,
  TYPE_I64
} element_type;

typedef struct {
  size_t rank, dims[KERN_MAX_RANK];
} extents;

/* A pixel's value p, from 0 to 255, is to be fed as (p - mean) / deviation. */
typedef struct {
  size_t count; /* 0 if that is unknown, 1 for all channels alike, or the number of channels */
  const float *means, *deviations;
} normalization;

/* Where a step finds a tensor. */
typedef struct {
  enum { NOWHERE, IN_WORKSPACE, IN_INPUT, IN_OUTPUT, IN_CONSTANT } area;
  size_t index, offset; /* which input or output, and bytes from its start */
  const char *constant;
} location;

/* How the steps use a tensor's bytes, and where those are. */
typedef struct {
  size_t writers, last_writer, last_step; /* steps are known by their index */
  size_t pixel_bytes, dense_uses; /* the pixel of the uses that allow gaps, and how many uses do not */
  bool is_read_whole;

  struct tensor *whole; /* NULL, or the tensor that it lies in */
  size_t offset;        /* in that */
  bool has_parts;       /* whether others lie in it */
  size_t pitch;         /* bytes from pixel to pixel if there are gaps; else 0 */

  location place;
  size_t room; /* in the workspace, for the tensor or for its buffer */
  struct tensor *next_live;
} storage_plan;

typedef struct tensor {
  const char *name;
  size_t index; /* in the file */
  element_type type;
  extents shape;
  /* The axes of an input or output that may take other sizes, a bit for each, of the `open_rank` that the
   * file lists. */
  uint32_t open_axes;
  size_t open_rank;
  normalization pixels;
  quantization q;
  /* With more than one scale, they go along an axis. */
  size_t scale_count, scale_axis;
  const float *scales;
  const int32_t *zero_points;
  const void *data;    /* of a constant */
  const char *lacking; /* what kern would need to use it, or NULL */
  bool is_input;
  bool is_set, is_known; /* whether it has a value by now, and whether that is fixed at loading */
  struct node *producer; /* or NULL */
  size_t readers;        /* the nodes' inputs and the model's outputs that it is */
  /* If each element is a function of that of another 8-bit tensor: that tensor, and the function's table. */
  struct tensor *table_input, *table;

  struct tensor *storage; /* NULL, or the tensor whose bytes it shares */
  storage_plan plan;      /* of a tensor that has its own bytes */
} tensor;

/* Copies count elements along each axis. Strides and offsets are in elements. */
typedef struct {
  size_t count;
  ptrdiff_t from, to;
} copy_axis;

typedef struct {
  size_t rank, from_offset, to_offset;
  copy_axis axes[2 * KERN_MAX_RANK];
} copy_pattern;

/* Pairs are vertical, then horizontal. */
typedef struct {
  bool is_same; /* `infer` turns that into padding */
  int64_t taps[2], stride[2], dilation[2], before[2], after[2];
} window;

typedef struct node {
  size_t index;            /* in the file */
  int32_t code;            /* TFLite's number for the operator */
  const char *lacking;     /* what kern would need to run it, or NULL */
  const struct kind *kind; /* NULL if kern has none */
  size_t input_count, output_count;
  tensor **inputs, **outputs; /* an input that is left out is NULL */
  tensor *output;
  bool is_dropped;

  /* Options. Each kind has a few. */
  float min, max; /* the fused activation */
  window window;
  int32_t axis, block;
  float factor; /* LEAKY_RELU's alpha, SOFTMAX's beta */
  bool keeps_dims, aligns_corners, has_half_pixels, has_relative_ends;
  uint32_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
  tensor *list; /* RESHAPE's shape or SQUEEZE's axes, or NULL */

  copy_pattern pattern; /* `infer` sets it for a node that is one copy */

  /* What passes fold into a convolution. A residual is its fourth input. */
  kern_activation activation;
  const float *slopes;
  struct {
    quantization q;
    float min, max;
  } addend; /* the convolution's own 8-bit result, to which the residual is added */

  /* For ordering. */
  size_t depth;        /* the nodes on the longest path from a model's input */
  struct node *waiter; /* the node that is to follow once its other inputs are ready */
  size_t ordered_inputs;
  bool is_ordered;
} node;

enum { WEIGHTS_INPUT = 1, BIAS_INPUT, RESIDUAL_INPUT, CONVOLUTION_INPUTS };

typedef struct {
  arena memory;
  node *nodes;
  node **order; /* of running; NULL for that of `nodes` */
  tensor **inputs, **outputs;
  size_t node_count, order_count, input_count, output_count;
} graph;

static inline size_t element_size(const tensor *t) {
  return t->type == TYPE_S8 || t->type == TYPE_U8 ? 1 : t->type == TYPE_I64 ? 8 : 4;
}
static inline bool is_quantized(const tensor *t) { return element_size(t) == 1; }
static inline bool is_integer(const tensor *t) { return t->type == TYPE_I32 || t->type == TYPE_I64; }
static inline size_t last_dim(const tensor *t) {
  return t->shape.rank ? t->shape.dims[t->shape.rank - 1] : 1;
}
static inline bool has_same_scale(const tensor *a, const tensor *b) {
  return a->q.scale == b->q.scale && a->q.zero_point == b->q.zero_point;
}
static inline bool has_same_shape(const tensor *a, const tensor *b) {
  return a->shape.rank == b->shape.rank &&
         __builtin_memcmp(a->shape.dims, b->shape.dims, a->shape.rank * sizeof(size_t)) == 0;
}
static inline tensor *storage_of(tensor *t) { return t->storage ? t->storage : t; }

/* The product of the dimensions from `first` up to `end`. */
size_t elements_between(const extents *shape, size_t first, size_t end);
static inline size_t element_count(const tensor *t) { return elements_between(&t->shape, 0, t->shape.rank); }
static inline size_t byte_count(const tensor *t) { return element_count(t) * element_size(t); }
static inline bool has_no_elements(const tensor *t) { return element_count(t) == 0; }
/* In elements, from one index along that axis to the next. */
static inline ptrdiff_t stride_of(const extents *shape, size_t axis) {
  return (ptrdiff_t)elements_between(shape, axis + 1, shape->rank);
}

/* A negative or huge number becomes one that set_shape refuses. */
size_t to_dimension(int64_t value);
kern_status set_shape(tensor *t, extents shape);
/* A new tensor with the type and the scale of `like`. */
kern_status new_tensor(arena *memory, const tensor *like, extents shape, tensor **made);
/* Gives it zeroed contents, for the caller to fill. */
kern_status make_constant(arena *memory, tensor *t, void *data_pointer);

/* Turns an axis that may count from the end into one that does not. */
kern_status resolve_axis(int64_t given, size_t rank, size_t *axis);
/* Checks that an input is `count` constant integers. */
kern_status require_integers(const tensor *t, const char *what, size_t count);
static inline int64_t exact_integer_at(const tensor *t, size_t index) {
  return t->type == TYPE_I64 ? ((const int64_t *)t->data)[index] : ((const int32_t *)t->data)[index];
}
/* For a size, an axis or a place along one. It saturates at 32 bits, which is past every limit, so that sums
 * and products of two cannot overflow. */
static inline int64_t integer_at(const tensor *t, size_t index) {
  const int64_t value = exact_integer_at(t, index);
  return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value;
}
kern_status require_rank(const tensor *t, const char *what, size_t rank);

typedef struct {
  char text[KERN_MAX_RANK * 11 + 1];
} shape_text;
shape_text describe_shape(const extents *shape);
const char *type_text(element_type type);
