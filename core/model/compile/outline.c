#include "model/compile/outline.h"

kern_status find_known_tensors(const graph *g, bool **is_known) {
  TRY(ARENA_NEW(g->memory, *is_known, g->tensor_count));
  bool *known = *is_known;
  for (const node *n = g->first; n; n = n->next) {
    bool has_known_inputs = true;
    for (size_t i = 0; i < n->input_count; i++)
      if (n->inputs[i]) has_known_inputs &= known[n->inputs[i]->id] |= n->inputs[i]->data != NULL;
    for (size_t i = 0; i < n->output_count; i++)
      known[n->outputs[i]->id] =
          (n->kind->flags & READS_ONLY_SHAPES) || (has_known_inputs && !(n->kind->flags & RUNS_GRAPHS));
  }
  return KERN_OK;
}

kern_status make_outline(const graph *g, outline *made) {
  *made = (outline){g, .is_one_segment = true};
  TRY(find_known_tensors(g, &made->is_known));
  TRY(ARENA_NEW(g->memory, made->nodes, g->node_count));
  TRY(ARENA_NEW(g->memory, made->last_reader, g->tensor_count));
  size_t position = 0;
  for (const node *n = g->first; n; n = n->next, position++) {
    made->nodes[position] = n;
    made->is_one_segment &= !(n->kind->flags & RUNS_GRAPHS);
    for (size_t i = 0; i < n->input_count; i++) {
      if (n->inputs[i] == NULL) continue;
      made->last_reader[n->inputs[i]->id] = position;
      made->is_one_segment &= !is_parameter(n->kind, i) || made->is_known[n->inputs[i]->id];
    }
  }
  for (size_t i = 0; i < g->output_count; i++) made->last_reader[g->outputs[i]->id] = g->node_count;
  return KERN_OK;
}
