/* The passes, each in the file of its name. None changes a result, so any may be left out. */
#pragma once

#include "model/phases.h"

/* ---- On nodes. They only rewire the graph; what they bypass is dropped after each. ---- */

kern_status fold_dilations(planner *p);
kern_status fold_paddings(planner *p);
kern_status merge_tables(planner *p);
kern_status merge_swishes(planner *p);
kern_status fold_residuals(planner *p);
kern_status fold_activations(planner *p);
kern_status order_by_branches(planner *p);

/* Drops the nodes that no output depends on, and counts each tensor's readers. */
void drop_unused_nodes(graph *g);

/* The node that writes `t`, if nothing else reads it; otherwise NULL. */
static inline const node *sole_source(const tensor *t) { return t->readers == 1 ? t->producer : NULL; }

/* Makes `n` do what `source` does, but keeps its own output and its place in the order. */
static inline void take_over(node *n, const node *source) {
  node merged = *source;
  merged.outputs = n->outputs;
  merged.output = n->output;
  *n = merged;
}

/* ---- On steps. ---- */

kern_status fold_joins(planner *p);
kern_status spread_pixels(planner *p);
kern_status form_chains(planner *p);

/* Numbers the steps, and records in each tensor's plan how they use it. */
void count_uses(const kern_model *m);
/* Moves the operands to where their tensors' plans now say that they lie. */
void apply_layouts(const kern_model *m);

/* Whether the planner is free to choose the tensor's layout. */
static inline bool is_internal(const storage_plan *t) {
  return t->place.area == NOWHERE && t->writers > 0 && t->whole == NULL && !t->has_parts;
}
