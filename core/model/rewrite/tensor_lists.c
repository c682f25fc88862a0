/* In a recurrent loop, TensorFlow's converter writes `list[i] = item` as
 *
 *     join(list[:i], item[None], list[i + 1:])
 *
 * Those slices would need a plan for each i, and an update needs only one. So this rule is applied at
 * loading, before there are shapes. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/movement/concat.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/update.h"
#include "model/operators/movement/views.h"
#include "model/rewrite/rewrite.h"

enum { BEFORE = ROOT + 1, ITEM, AFTER, LIST };

static bool is_all(const tensor *t, int64_t value) {
  bool holds = t->data && is_integer(t);
  for (size_t i = 0; holds && i < element_count(t); i++) holds = integer_at(t, i) == value;
  return holds;
}

static bool joins_first_axis(const node *n, size_t parts) {
  const concat_options *o = n->options;
  return n->kind == &concat_kind && n->input_count == parts && o->axis == 0 && !o->adds_axis;
}

/* For a list of sizes or places that has one computed value, and then only `rest`: that value. Else NULL. */
static tensor *leading_value(const tensor *list, int64_t rest) {
  const node *n = list->producer;
  if (n && joins_first_axis(n, 2) && is_all(n->inputs[1], rest)) n = n->inputs[0]->producer;
  return n && n->kind == &reshape_kind && is_all(n->inputs[1], 1) ? n->inputs[0] : NULL;
}

static bool is_one_more(const tensor *t, const tensor *index) {
  const node *n = t ? t->producer : NULL;
  return n && n->kind == &binary_kind && n->function == KERN_FUNCTION_ADD && is_unbounded(*clamp_of(n)) &&
         n->inputs[0] == index && is_all(n->inputs[1], 1);
}

static tensor *index_in(const match *m) { return leading_value(node_in(m, BEFORE)->inputs[2], -1); }

static bool fits(const planner *p, const match *m) {
  (void)p;
  const node *before = node_in(m, BEFORE), *after = node_in(m, AFTER);
  return joins_first_axis(node_in(m, ROOT), 3) && is_all(node_in(m, ITEM)->inputs[1], 0) &&
         has_same_scale(m->tensors[ITEM], m->tensors[ROOT]) &&
         has_same_scale(m->tensors[BEFORE], m->tensors[ROOT]) &&
         has_same_scale(m->tensors[AFTER], m->tensors[ROOT]) && is_all(before->inputs[1], 0) &&
         is_all(after->inputs[2], -1) && is_one_more(leading_value(after->inputs[1], 0), index_in(m));
}

static kern_status make_update(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  return replace_node(p->graph, n,
                      &(node){&update_kind, .options = &(update_options){.replaces_item = true}, n->origin,
                              .input_count = 3,
                              .inputs = (tensor *[]){m->tensors[LIST], m->tensors[ITEM], index_in(m)}});
}

const rule tensor_lists_rules[] = {{NODE(ROOT, .kind = &concat_kind,
                                         .inputs = {NODE(BEFORE, .kind = &slice_kind, .inputs = {ANY(LIST)}),
                                                    NODE(ITEM, .kind = &unsqueeze_kind),
                                                    NODE(AFTER, .kind = &slice_kind, .inputs = {ANY(LIST)})}),
                                    fits, make_update},
                                   {0}};
