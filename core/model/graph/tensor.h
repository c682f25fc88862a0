/* Tensors, and reading the parameters among them. */
#pragma once

#include "base/types.h"
#include "model/graph/shape.h"
#include "operators/elementwise.h"

#define MOVABLE_TYPES (ANY_TYPE | KERN_TYPE_BIT(TYPE_COMPLEX))

/* With more than one scale, they go along an axis. */
typedef struct {
  size_t count, axis;
  const float *values;
  const int32_t *zero_points;
} scale_list;

/* What kern lacks for a tensor whose rank is past KERN_MAX_RANK. */
#define TOO_MANY_AXES "tensors of more than 8 axes"

enum { MOST_SYMBOLIC_ELEMENTS = 64 };

typedef struct tensor {
  const char *name;
  size_t id; /* counts up from 0 in its graph. Whoever needs more facts about tensors keeps an array by it */
  kern_type type;
  bool
      is_permanent; /* it is a constant that lasts as long as the model, so programs can share its packings */
  bool is_float16;  /* in its file. It is F32 all the same */
  bool is_input;    /* of its graph */
  bool is_known;    /* while compiling: its producer needs only constants and sizes */
  quantization q;   /* the first of `scales` */
  scale_list scales;
  const void *data; /* of a constant */
  /* In place of data and of a producer, for a few whole numbers that follow from open sizes. */
  const sym_int *symbolic;
  const struct strided_view *view; /* while binding: NULL, or where its elements lie in another tensor */
  extents shape;                   /* of a constant; of the others, only once shapes have been inferred */

  const char *lacking; /* what kern would need to use it, or NULL */
  /* While a file is read: NULL, or another tensor that its reader keeps with it, such as a sequence's table.
   */
  struct tensor *companion;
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
static inline bool is_real(const tensor *t) { return KERN_TYPE_BIT(t->type) & REAL_TYPES; }
/* Of 8 or 16 bits. */
static inline bool is_narrow(const tensor *t) { return KERN_TYPE_BIT(t->type) & (Q8_TYPES | S16_TYPE); }
static inline bool has_values(const tensor *t) { return t->data || t->symbolic; }
static inline bool has_same_scale(const tensor *a, const tensor *b) {
  return a->q.scale == b->q.scale && a->q.zero_point == b->q.zero_point;
}

/* ---- Its shape ---- */

static inline size_t last_dim(const tensor *t) {
  return t->shape.rank ? t->shape.dims[t->shape.rank - 1] : 1;
}
static inline sym_int last_size(const tensor *t) {
  return t->shape.rank ? size_at(&t->shape, t->shape.rank - 1) : fixed(1);
}
static inline bool has_same_shape(const tensor *a, const tensor *b) {
  return are_equal(&a->shape, &b->shape);
}
static inline bool has_shape(const tensor *t, extents shape) { return are_equal(&t->shape, &shape); }
static inline size_t element_count(const tensor *t) { return elements_in(&t->shape); }
static inline size_t byte_count(const tensor *t) { return size_of_elements(t->type, element_count(t)); }
static inline bool has_no_elements(const tensor *t) { return element_count(t) == 0; }
static inline bool has_fewer_elements(const tensor *a, const tensor *b) {
  return sym_less(total_size(&a->shape), total_size(&b->shape));
}
/* An empty tensor is a constant, whatever computes it. Its data only need to be other than NULL. */
static inline void make_empty_constant(tensor *t) { pin_shape(&t->shape), t->data = t->name; }

kern_status set_shape(tensor *t, extents shape);
kern_status require_rank(const tensor *t, const char *what, size_t rank);

/* ---- Its values ---- */

static inline int64_t integer_in(const void *data, kern_type type, size_t index) {
  return type == KERN_TYPE_I64 ? ((const int64_t *)data)[index] : ((const int32_t *)data)[index];
}
static inline void set_integer(void *data, kern_type type, size_t index, int64_t value) {
  if (type == KERN_TYPE_I64)
    ((int64_t *)data)[index] = value;
  else
    ((int32_t *)data)[index] = (int32_t)value;
}

/* A shape, a list of axes, or one number. The other two are for such tensors. */
bool is_small_constant(const tensor *t);
uint64_t hash_of_values(const tensor *t);
bool are_same_constant(const tensor *a, const tensor *b);

/* Floats hold each whole number up to this. */
enum { LARGEST_WHOLE_FLOAT = 1 << 24 };
/* Whether it has values that could be symbolic: a few integers, truths, or floats that are whole. */
bool has_whole_numbers(const tensor *t);
/* These two are for such a tensor. */
sym_int whole_number_at(const tensor *t, size_t index);
void set_whole_number(void *data, kern_type type, size_t index, int64_t value);

/* For a size, an axis or a place along one. It saturates just past every limit, so that sums and products
 * of two cannot overflow. */
#define FARTHEST_PLACE ((INT64_C(1) << 31) + 1)
static inline sym_int sym_at(const tensor *t, size_t index) {
  return sym_clamp(t->data ? fixed(integer_in(t->data, t->type, index)) : t->symbolic[index],
                   fixed(-FARTHEST_PLACE), fixed(FARTHEST_PLACE));
}
static inline int64_t integer_at(const tensor *t, size_t index) {
  const sym_int value = sym_at(t, index);
  return value.symbol ? pinned(value) : value.value;
}

/* An entry of a list of axes that has been checked. It may count from the end. */
static inline size_t axis_at(const tensor *t, size_t index, size_t rank) {
  return (size_t)(integer_at(t, index) + (int64_t)rank) % rank;
}

/* Checks that a parameter is `count` integers. */
kern_status require_integers(const tensor *t, const char *what, size_t count);
/* The shape that a parameter lists, which is within the limits. */
kern_status read_shape(const tensor *t, extents *shape);
/* A bit for each axis that a parameter lists. */
kern_status read_axes(const tensor *t, size_t rank, uint32_t *bits);
/* The axis that a parameter of one integer names. */
kern_status read_axis(const tensor *t, size_t rank, size_t *axis);
