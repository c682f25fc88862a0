/* Tensors and their shapes. Elements lie densely, with the last axis varying fastest. */
#pragma once

#include "base/sizes.h"
#include "base/types.h"
#include "operators/elementwise.h"

#include <kern/model.h>

#define MOVABLE_TYPES (ANY_TYPE | KERN_TYPE_BIT(TYPE_COMPLEX))

typedef struct {
  size_t rank, dims[KERN_MAX_RANK];
} extents;

/* With more than one scale, they go along an axis. */
typedef struct {
  size_t count, axis;
  const float *values;
  const int32_t *zero_points;
} scale_list;

typedef struct tensor {
  const char *name;
  size_t id; /* counts up from 0 in its graph. Whoever needs more facts about tensors keeps an array by it */
  kern_type type;
  extents shape;  /* of a constant; of the others, only once shapes have been inferred */
  quantization q; /* the first of `scales` */
  scale_list scales;
  const void *data;      /* of a constant */
  bool is_permanent;     /* whether the constant belongs to the model, and not just to one of its plans */
  bool is_float16;       /* in its file. It is F32 all the same */
  bool is_input;         /* of its graph */
  const char *lacking;   /* what kern would need to use it, or NULL */
  struct node *producer; /* or NULL */
  size_t readers;        /* the nodes' inputs and the graph's outputs that it is */
} tensor;

static inline size_t element_size(const tensor *t) { return type_size(t->type); }
/* On some 32-bit systems, that is less than its size for an int64_t. */
static inline bool is_aligned_for(kern_type type, const void *data) {
  return ((uintptr_t)data & (min_size(type_size(type), _Alignof(int64_t)) - 1)) == 0;
}
static inline bool is_quantized(const tensor *t) { return is_quantized_type(t->type); }
static inline bool is_integer(const tensor *t) { return is_integer_type(t->type); }
static inline size_t last_dim(const tensor *t) {
  return t->shape.rank ? t->shape.dims[t->shape.rank - 1] : 1;
}
static inline bool has_same_scale(const tensor *a, const tensor *b) {
  return a->q.scale == b->q.scale && a->q.zero_point == b->q.zero_point;
}
static inline bool are_equal(const extents *a, const extents *b) {
  size_t same = 0;
  while (same < a->rank && a->dims[same] == b->dims[same]) same++;
  return a->rank == b->rank && same == a->rank;
}
static inline bool has_same_shape(const tensor *a, const tensor *b) {
  return are_equal(&a->shape, &b->shape);
}

/* The product of the dimensions from `first` up to `end`. */
size_t elements_between(const extents *shape, size_t first, size_t end);
static inline size_t elements_in(const extents *shape) { return elements_between(shape, 0, shape->rank); }
static inline size_t element_count(const tensor *t) { return elements_in(&t->shape); }
static inline size_t byte_count(const tensor *t) { return element_count(t) * element_size(t); }
static inline bool has_no_elements(const tensor *t) { return element_count(t) == 0; }
/* An empty tensor is a constant, whatever computes it. Its data only need to be other than NULL. */
static inline void make_empty_constant(tensor *t) { t->data = t->name; }
/* In elements, from one index along that axis to the next. */
static inline ptrdiff_t stride_of(const extents *shape, size_t axis) {
  return (ptrdiff_t)elements_between(shape, axis + 1, shape->rank);
}

/* A negative or huge number becomes one that set_shape refuses. */
size_t to_dimension(int64_t value);
bool is_within_limit(const extents *shape);
kern_status set_shape(tensor *t, extents shape);

/* Turns an axis that may count from the end into one that does not. */
kern_status resolve_axis(int64_t given, size_t rank, size_t *axis);
kern_status insert_axis(extents *shape, int64_t given, size_t size, size_t *axis);
static inline extents without_axis(extents shape, size_t axis) {
  for (shape.rank--; axis < shape.rank; axis++) shape.dims[axis] = shape.dims[axis + 1];
  return shape;
}
kern_status require_rank(const tensor *t, const char *what, size_t rank);
/* Checks that a parameter is `count` integers. */
kern_status require_integers(const tensor *t, const char *what, size_t count);

/* The shape that a parameter lists, which is within the limits. */
kern_status read_shape(const tensor *t, extents *shape);
/* A bit for each axis that a parameter lists. */
kern_status read_axes(const tensor *t, size_t rank, uint32_t *bits);
/* The axis that a parameter of one integer names. */
kern_status read_axis(const tensor *t, size_t rank, size_t *axis);
static inline int64_t integer_in(const void *data, kern_type type, size_t index) {
  return type == KERN_TYPE_I64 ? ((const int64_t *)data)[index] : ((const int32_t *)data)[index];
}
static inline void set_integer(void *data, kern_type type, size_t index, int64_t value) {
  if (type == KERN_TYPE_I64)
    ((int64_t *)data)[index] = value;
  else
    ((int32_t *)data)[index] = (int32_t)value;
}
/* For a size, an axis or a place along one. It saturates at 32 bits, which is past every limit, so that sums
 * and products of two cannot overflow. */
static inline int64_t integer_at(const tensor *t, size_t index) {
  const int64_t value = integer_in(t->data, t->type, index);
  return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value;
}

typedef struct {
  char text[KERN_MAX_RANK * 21 + 1];
} shape_text;
shape_text describe_shape(const extents *shape);
