/* Gives a node its shapes, and its values where it can. */
#pragma once

#include "model/plan/planner.h"

/* For a node whose inputs have shapes, and whose parameters have values or are known. It checks the node and
 * sets the shapes of its outputs. If it can give those their values too, the node is needed no more. Nor is
 * one that expands: its nodes go at the end of the graph, and it gets their outputs. */
kern_status resolve_node(planner *p, node *n, bool *is_needed);

static inline bool can_have_values(const tensor *t) { return has_values(t) || t->is_known; }

/* Loading may work out any weights from the file's. Its budget is large enough for a low-rank product. */
static inline fold_budget budget_for_loading(const plan_settings *s) {
  return (fold_budget){256 * s->stored_bytes + (1 << 26), 32 * s->stored_bytes + (32 << 20),
                       .largest_bytes = UINT64_MAX};
}
/* Programs can be many, so they fold only what is small. */
static inline fold_budget budget_for_program(const plan_settings *s) {
  return (fold_budget){16 * s->stored_bytes + (1 << 26), 4 * s->stored_bytes + (32 << 20),
                       .largest_bytes = 8 << 20};
}
