/* Shapes. Elements lie densely, with the last axis varying fastest. */
#pragma once

#include "base/sizes.h"
#include "model/graph/symbol.h"

#include <kern/model.h>

/* While a graph is compiled, a size may be open. It then has a symbol, and `dims` has the example's value. A
 * tensor's open size is never 0 or 1, so testing for those needs no guard. Any other use of one must go
 * through a sym_int. */
typedef struct {
  size_t rank, dims[KERN_MAX_RANK];
  struct symbol *symbols[KERN_MAX_RANK];
} extents;

/* From numbers, and from sym_ints. */
#define SHAPE(...) ((extents){.rank = COUNT_OF(((size_t[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})
#define SYM_SHAPE(...) shape_of_sizes((sym_int[]){__VA_ARGS__}, COUNT_OF(((sym_int[]){__VA_ARGS__})))
extents shape_of_sizes(const sym_int *sizes, size_t rank);

/* A negative or huge number becomes one that is past the limit. */
static inline size_t to_dimension(int64_t value) {
  return (uint64_t)value > KERN_MAX_TENSOR_ELEMENTS ? KERN_MAX_TENSOR_ELEMENTS + 1 : (size_t)value;
}
static inline sym_int size_at(const extents *shape, size_t axis) {
  return (sym_int){(int64_t)shape->dims[axis], shape->symbols[axis]};
}
static inline void set_size(extents *shape, size_t axis, sym_int size) {
  shape->dims[axis] = to_dimension(size.value), shape->symbols[axis] = size.symbol;
}

static inline void append_size(extents *shape, sym_int size) { set_size(shape, shape->rank++, size); }

/* The product of the sizes from `first` up to `end`. */
static inline size_t elements_between(const extents *shape, size_t first, size_t end) {
  size_t product = 1;
  while (first < end) product *= shape->dims[first++];
  return product;
}
static inline size_t elements_in(const extents *shape) { return elements_between(shape, 0, shape->rank); }
sym_int size_between(const extents *shape, size_t first, size_t end);
static inline sym_int total_size(const extents *shape) { return size_between(shape, 0, shape->rank); }
/* In elements, from one index along that axis to the next. */
static inline ptrdiff_t stride_of(const extents *shape, size_t axis) {
  return (ptrdiff_t)elements_between(shape, axis + 1, shape->rank);
}

/* For shapes without symbols. */
static inline bool have_same_sizes(const extents *a, const extents *b) {
  bool same = a->rank == b->rank;
  for (size_t i = 0; same && i < a->rank; i++) same = a->dims[i] == b->dims[i];
  return same;
}
/* Only a yes is guarded. */
bool are_equal(const extents *a, const extents *b);
bool is_within_limit(const extents *shape);
bool has_open_sizes(const extents *shape);
/* Returns that size. */
size_t pin_size(extents *shape, size_t axis);
void pin_shape(extents *shape);

/* Turns an axis that may count from the end into one that does not. */
kern_status resolve_axis(int64_t given, size_t rank, size_t *axis);
kern_status insert_axis(extents *shape, int64_t given, sym_int size, size_t *axis);
extents without_axis(extents shape, size_t axis);

typedef struct {
  char text[KERN_MAX_RANK * 21 + 1];
} shape_text;
shape_text describe_shape(const extents *shape);
