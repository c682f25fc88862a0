/* What the interpreter and its signature runners both do with a graph. */
#include "runtimes/litert/objects.h"

#include <stdlib.h>

kern_status open_graph(TfLiteInterpreter *owner, size_t index, const char *signature, graph **opened) {
  graph **link = &owner->graphs;
  while (*link && (*link)->subgraph->graph != index) link = &(*link)->next;
  if (*link == NULL) {
    subgraph *made = NULL;
    TRY(create_subgraph(&owner->file, index, signature, &made));
    if ((*link = malloc(sizeof **link)) == NULL) return destroy_subgraph(made), OUT_OF_MEMORY;
    **link = (graph){owner, .subgraph = made};
  }
  *opened = *link;
  return KERN_OK;
}

void destroy_graph(graph *g) {
  destroy_tensors(g);
  destroy_subgraph(g->subgraph);
  free(g);
}

static TfLiteStatus after_change(const graph *g, kern_status status) {
  refresh_tensors(g);
  return reported(g->owner->options.reporter, status);
}

static kern_status read_dims(const int *dims, int32_t rank, size_t *shape) {
  if (rank < 0 || rank > KERN_MAX_RANK)
    return REFUSE("a shape has %d axes; it may have up to %d", rank, KERN_MAX_RANK);
  if (rank > 0 && dims == NULL) return REFUSE("a shape's sizes are NULL");
  for (int32_t axis = 0; axis < rank; axis++) {
    if (dims[axis] < 0) return REFUSE("the size of axis %d is %d; it must not be negative", axis, dims[axis]);
    shape[axis] = (size_t)dims[axis];
  }
  return KERN_OK;
}

TfLiteStatus resize_graph_input(graph *g, held_tensor *input, const int *dims, int32_t rank, bool strict) {
  size_t shape[KERN_MAX_RANK];
  const kern_status status =
      input ? read_dims(dims, rank, shape) : REFUSE("there is no such input to resize");
  return after_change(g, status ? status : resize_input(g->subgraph, input, (size_t)rank, shape, strict));
}

TfLiteStatus allocate_graph(graph *g) { return after_change(g, allocate_tensors(g->subgraph)); }

static void watch_for_cancelling(void *w) { start_watching(w); }

TfLiteStatus invoke_graph(graph *g) {
  TfLiteInterpreter *owner = g->owner;
  watcher w = {owner->options.can_cancel ? &owner->stop : NULL, .runner = g->subgraph->runner};
  if (is_raised(w.flag))
    set_flag(w.flag, false); /* a cancellation holds only for the call that is under way */
  const kern_status status = invoke(g->subgraph, (invocation){NULL, watch_for_cancelling, &w});
  stop_watching(&w);
  return after_change(g, status);
}
