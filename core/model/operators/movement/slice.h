/* Copies of a part of the input. */
#pragma once

#include "model/graph/graph.h"

/* Bit i of each mask says what entry i of the index is, as in NumPy's x[1:, ..., None, 2]. */
typedef struct {
  uint32_t from_start, to_end; /* a range whose begin, or end, is left out */
  uint32_t ellipsis, new_axis;
  uint32_t single;        /* one index, whose axis is dropped */
  bool has_relative_ends; /* an end then counts from its begin */
} strided_slice_options;

/* NumPy's indexing. After the input come the entries' begins, ends and strides. */
extern const node_kind strided_slice_kind;
/* After the input come the first corner of a box and its size, in which -1 means all that is left. */
extern const node_kind slice_kind;

/* One of the pieces into which the input is cut along the axis that the second input names. They are equal,
 * unless a third input lists their sizes, in which one -1 takes what is left. */
typedef struct {
  size_t index, count;
  bool drops_axis; /* the pieces must then have size 1 */
} split_options;
extern const node_kind split_kind;

typedef struct axis_range {
  sym_int first, count;
  int64_t increment;
} axis_range;

/* What a node of these kinds takes along each axis of its input. False for any other node. */
bool find_ranges(const node *n, axis_range ranges[KERN_MAX_RANK]);
