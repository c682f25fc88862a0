#include "model/compile/pack.h"

#include "model/operators/layers/fully_connected.h"
#include "model/plan/phases.h"
#include "model/rewrite/rewrite.h"

#include <stdlib.h>

typedef struct {
  graph *graph;
  node *node;
  const tensor *weights, *scales; /* the second are those of its blocks, or NULL */
} large_layer;

static int compare_weights(const void *a, const void *b) {
  const uintptr_t first = (uintptr_t)((const large_layer *)a)->weights->data,
                  second = (uintptr_t)((const large_layer *)b)->weights->data;
  return (first > second) - (first < second);
}

static kern_status list_large_layers(planner *p, large_layer **layers, size_t *count) {
  TRY(fuse_before_packing(p));
  for (node *n = p->graph->first; n; n = n->next) {
    if (!is_worth_packing_ahead(n)) continue;
    TRY(ARENA_APPEND(p->scratch, *layers, *count));
    (*layers)[*count - 1] =
        (large_layer){p->graph, n, n->inputs[WEIGHTS_INPUT], n->inputs[BLOCK_SCALES_INPUT]};
  }
  return KERN_OK;
}

/* Layers that share their weights, as the branches of a decoder do, go together. The weights are then let go
 * before the next are packed. A layer that cannot be packed stays, and its plan says why. */
static kern_status pack_layers(planner *p, constant_owner *owner) {
  large_layer *layers = NULL;
  size_t count = 0;
  for (size_t i = 0; i < owner->net->graph_count; i++) {
    p->graph = owner->net->graphs[i];
    TRY(list_large_layers(p, &layers, &count));
  }
  if (count) qsort(layers, count, sizeof *layers, compare_weights);
  for (size_t i = 0; i < count; i++) {
    p->graph = layers[i].graph;
    if (pack_ahead(p, layers[i].node) == KERN_ERROR_MEMORY) return KERN_ERROR_MEMORY;
    if (i + 1 < count && compare_weights(&layers[i], &layers[i + 1]) == 0) continue;
    discard_if_spent(owner, layers[i].weights);
    if (layers[i].scales) discard_if_spent(owner, layers[i].scales);
  }
  return KERN_OK;
}

kern_status pack_large_layers(plan_settings *settings, constant_owner *owner) {
  if (is_skipped("packing")) return KERN_OK;
  arena scratch = arena_for_file(owner->net->stored_bytes);

  const kern_status status =
      pack_layers(&(planner){settings, .scratch = &scratch, .store = &settings->packed_weights}, owner);

  arena_release(&scratch);
  return status;
}
