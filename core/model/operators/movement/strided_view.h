/* Some kinds read an input as a list of matrices with any strides. The transpositions, slices and broadcasts
 * before such an input then need no steps: one strided view takes their place. */
#pragma once

#include "model/plan/planner.h"

enum { MOST_VIEW_FACTORS = 12 };

/* The second input is its shape. The third has the offset of its first element, and then three numbers for
 * each factor of an axis, the outermost first: the axis, the size and the stride. The last axis is dense, and
 * the one before has at most one factor. Only the `strided_inputs` of a kind may read it. */
extern const node_kind strided_view_kind;

typedef struct {
  size_t size, stride;
} batch_axis;

/* Where a step finds each matrix of a tensor. All is in elements. */
typedef struct {
  size_t offset, row_stride;
  size_t rank;
  batch_axis *axes; /* the innermost first, with neighbours merged */
} matrix_list;

/* For a tensor of at least two axes, which may be NULL. Those before its last two are broadcast to `batch`.
 */
kern_status list_matrices(planner *p, const tensor *t, const extents *batch, matrix_list *list);
/* Adds an axis outside those that the list has. */
kern_status add_batch_axis(planner *p, matrix_list *list, batch_axis axis);

static inline size_t matrix_offset(const matrix_list *list, size_t index) {
  size_t offset = list->offset;
  for (size_t i = 0; i < list->rank && index > 0; index /= list->axes[i++].size)
    offset += index % list->axes[i].size * list->axes[i].stride;
  return offset;
}

/* What such a step reads. The tensor may be NULL. */
operand by_strides(tensor *t);

static inline extents batch_of(const tensor *t) {
  extents batch = t->shape;
  batch.rank -= 2;
  return batch;
}
static inline sym_int row_count(const tensor *t) { return size_at(&t->shape, t->shape.rank - 2); }
static inline extents matrices_in(extents batch, sym_int rows, sym_int columns) {
  append_size(&batch, rows);
  append_size(&batch, columns);
  return batch;
}
