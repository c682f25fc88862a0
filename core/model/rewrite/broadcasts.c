/* An elementwise node works on what its inputs were broadcast from, and its result is broadcast instead. A
 * padding mask is often spread over all queries first, and only then turned into a bias. */
#include "model/operators/broadcast.h"
#include "model/operators/elementwise/select.h"
#include "model/operators/movement/rearrange.h"
#include "model/rewrite/rewrite.h"

enum { MOST_INPUTS = 3 };

/* Whether all of its inputs repeat along one of its axes. */
static bool repeats_its_work(const node *n) {
  const extents *shape = &output_of(n)->shape;
  const bool selects = n->kind == &select_kind && !((const select_options *)n->options)->picks_slices;
  if (!(selects || n->kind->flags & IS_ELEMENTWISE) || n->input_count > MOST_INPUTS) return false;
  for (size_t axis = 0; axis < shape->rank; axis++) {
    bool repeats = shape->dims[axis] > 1;
    for (size_t i = 0; i < n->input_count; i++)
      repeats &= dim_under(&before_broadcast(n->inputs[i])->shape, shape->rank, axis) == 1;
    if (repeats) return true;
  }
  return false;
}

static kern_status broadcast_afterwards(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  START_FORMULA(f, formula_in_front_of(p, n));
  tensor *sources[MOST_INPUTS];
  for (size_t i = 0; i < n->input_count; i++) sources[i] = before_broadcast(n->inputs[i]);
  tensor *inputs[] = {
      apply(f, (operation){n->kind, n->function, n->options}, output_of(n), sources, n->input_count),
      list_of_sizes(f, &output_of(n)->shape)};
  return turn_into(f->graph, n, &broadcast_kind, inputs, 2);
}

const rule broadcasts_rules[] = {{NODE(ROOT, .holds = repeats_its_work), .apply = broadcast_afterwards}, {0}};
