/* Changes of shape move forward past elementwise nodes, so that those meet the layers which can take them. A
 * convolution along one axis, for one, is made an image and back. */
#include "model/operators/movement/views.h"

#include "model/operators/layers/fully_connected.h"
#include "model/rewrite/rewrite.h"

enum { MOST_INPUTS = 2 };

static bool is_layer(const node *n) {
  return n->kind->flags & HAS_WEIGHTS || n->kind == &packed_fully_connected_kind;
}
static bool is_list(const tensor *t) { return element_count(t) == last_dim(t); }

/* The tensor whose shape the node would work in; or NULL. Lists stay lists only if the last axis does. */
static const tensor *leading_source(const node *n) {
  const tensor *y = output_of(n), *leader = NULL;
  bool has_view = false, has_list = false;
  for (size_t i = 0; i < n->input_count; i++) {
    const tensor *x = n->inputs[i], *source = behind_views(n->inputs[i]);
    const bool is_whole = element_count(x) == element_count(y) && !x->data;
    if (!is_whole && !is_list(x)) return NULL;
    has_list |= !is_whole && element_count(x) > 1;
    has_view |= is_whole && source != x;
    if (is_whole && source->producer && (leader == NULL || is_layer(source->producer))) leader = source;
  }
  return has_view && leader && (!has_list || sym_equal(last_size(leader), last_size(y))) ? leader : NULL;
}

static bool can_move(const node *n) { return n->input_count <= MOST_INPUTS && leading_source(n); }

static kern_status move_view(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  START_FORMULA(f, formula_in_front_of(p, n));
  const extents shape = leading_source(n)->shape;
  tensor *inputs[MOST_INPUTS];
  for (size_t i = 0; i < n->input_count; i++) {
    const bool is_whole = element_count(n->inputs[i]) == elements_in(&shape);
    inputs[i] =
        reshaped(f, behind_views(n->inputs[i]), is_whole ? shape : SYM_SHAPE(last_size(n->inputs[i])));
  }
  return replace_with_view(
      f, n, apply(f, (operation){n->kind, n->function, n->options}, output_of(n), inputs, n->input_count));
}

const rule views_rules[] = {{NODE(ROOT, .kind_flags = IS_ELEMENTWISE, .holds = can_move), .apply = move_view},
                            {0}};
