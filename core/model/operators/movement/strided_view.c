#include "model/operators/movement/strided_view.h"

typedef struct {
  int64_t axis, size, stride;
} listed_factor;

typedef struct strided_view {
  tensor *source;
  size_t offset, count;
  const listed_factor *factors;
} strided_view;

static kern_status infer(node *n) { return read_shape(n->inputs[1], &output_of(n)->shape); }

static kern_status lower(planner *p, const node *n) {
  const int64_t *numbers = n->inputs[2]->data;
  const strided_view view = {n->inputs[0], (size_t)numbers[0], element_count(n->inputs[2]) / 3,
                             (const listed_factor *)(numbers + 1)};
  return arena_copy(p->scratch, &view, sizeof view, (void *)&output_of(n)->view);
}

const node_kind strided_view_kind = {.types = ANY_TYPE,
                                     .parameters = PARAMETERS_FROM(1),
                                     .flags = TAKES_OPEN_SIZES,
                                     .infer = infer,
                                     .lower = lower};

operand by_strides(tensor *t) { return whole(t && t->view ? t->view->source : t); }

kern_status add_batch_axis(planner *p, matrix_list *list, batch_axis axis) {
  if (axis.size == 1) return KERN_OK;
  batch_axis *inner = list->rank ? &list->axes[list->rank - 1] : NULL;
  if (inner && axis.stride == inner->size * inner->stride) return inner->size *= axis.size, KERN_OK;
  TRY(ARENA_APPEND(step_memory(p), list->axes, list->rank));
  list->axes[list->rank - 1] = axis;
  return KERN_OK;
}

kern_status list_matrices(planner *p, const tensor *t, const extents *batch, matrix_list *list) {
  *list = (matrix_list){0};
  if (t == NULL) return KERN_OK;
  const extents own = batch_of(t);
  const strided_view *view = t->view;
  size_t left = view ? view->count - (last_dim(t) > 1) : 0;
  if (view) list->offset = view->offset;
  if (t->shape.dims[own.rank] > 1)
    list->row_stride = view ? (size_t)view->factors[--left].stride : last_dim(t);
  for (size_t i = batch->rank, axis = own.rank; i-- > 0;) {
    if (axis == 0 || own.dims[--axis] == 1)
      TRY(add_batch_axis(p, list, (batch_axis){batch->dims[i], 0}));
    else if (view == NULL)
      TRY(add_batch_axis(p, list, (batch_axis){batch->dims[i], (size_t)stride_of(&t->shape, axis)}));
    for (; left > 0 && view->factors[left - 1].axis == (int64_t)axis; left--)
      TRY(add_batch_axis(
          p, list,
          (batch_axis){(size_t)view->factors[left - 1].size, (size_t)view->factors[left - 1].stride}));
  }
  return KERN_OK;
}
