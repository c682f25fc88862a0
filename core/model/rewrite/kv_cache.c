/* Keys or values that are joined to the past ones, which the graph takes as an input, are appended to a
 * cache. */
#include "model/operators/attention/kv_cache.h"

#include "model/operators/attention/attention.h"
#include "model/operators/movement/concat.h"
#include "model/rewrite/rewrite.h"

/* The past is [batch][heads][rows][depth]. */
static bool joins_past_rows(const node *n) {
  const concat_options *o = n->options;
  const tensor *y = output_of(n);
  return n->input_count == 2 && n->inputs[0]->is_input && !has_no_elements(n->inputs[1]) &&
         y->type == KERN_TYPE_F32 && y->shape.rank == 4 && !o->adds_axis && (o->axis == 2 || o->axis == -2);
}

/* Other models join their state to a few new frames so, and what reads those can chain with the copy. */
static bool has_attention(const planner *p, const match *m) {
  enum { MOST_STEPS = 256 };
  const node *n = node_in(m, ROOT);
  for (size_t i = 0; n && i < MOST_STEPS && n->kind != &attention_kind; i++) n = n->next;
  return (void)p, n && n->kind == &attention_kind;
}

static kern_status append(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  return turn_into(p->graph, n, &append_kind, (tensor *[APPEND_INPUTS]){n->inputs[0], n->inputs[1]},
                   APPEND_INPUTS);
}

const rule kv_cache_rules[] = {
    {NODE(ROOT, .kind = &concat_kind, .holds = joins_past_rows), has_attention, append}, {0}};
