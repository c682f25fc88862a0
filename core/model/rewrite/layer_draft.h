/* For rules that replace a node with a changed copy of a convolution or a product. */
#pragma once

#include "model/operators/layers/fully_connected.h"
#include "model/operators/layers/transposed.h"

#include <string.h>

typedef struct {
  node node;
  tensor *inputs[TRANSPOSED_INPUTS];
  union {
    layer_epilogue epilogue;
    convolution_options convolution;
    fully_connected_options fully_connected;
  };
} layer_draft;

static inline layer_draft draft_of(const node *layer) {
  layer_draft draft = {.node = *layer};
  memcpy((void *)draft.inputs, (const void *)layer->inputs, layer->input_count * sizeof(tensor *));
  memcpy(&draft.convolution, layer->options, layer->kind->options_size);
  return draft;
}

static inline kern_status replace_with_draft(planner *p, node *n, layer_draft draft) {
  draft.node.inputs = draft.inputs;
  draft.node.options = &draft.convolution;
  return replace_node(p->graph, n, &draft.node);
}
