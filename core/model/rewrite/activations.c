/* A float activation becomes part of the node before it: a ReLU of any node that clamps, and a PReLU or a
 * hard swish of a layer with weights. On 8-bit values, lookup_tables.c has made it a lookup. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/operators/elementwise/unary.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { SOURCE = ROOT + 1, SLOPES };

static const rectifier_options *rectifier_of(const node *n) { return n->options; }
static bool only_clamps(const node *n) { return rectifier_of(n)->slope == 1; }

static bool can_clamp(const node *n) {
  const bool has_activation =
      n->function == KERN_FUNCTION_PRELU ||
      ((n->kind->flags & HAS_WEIGHTS) && epilogue_of(n)->activation != KERN_ACTIVATION_NONE);
  return output_of(n)->type == KERN_TYPE_F32 && !has_activation;
}

static bool has_no_epilogue(const node *n) { return can_clamp(n) && is_unbounded(*clamp_of(n)); }

static kern_status fold_clamp(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  const float_range outer = rectifier_of(n)->clamp, inner = *clamp_of(node_in(m, SOURCE));
  TRY(replace_node(p->graph, n, node_in(m, SOURCE)));
  *clamp_of(n) = (float_range){fminf(fmaxf(inner.min, outer.min), outer.max),
                               fminf(fmaxf(inner.max, outer.min), outer.max)};
  return KERN_OK;
}

static kern_status fold_activation(planner *p, const match *m, kern_activation activation, tensor *slopes) {
  layer_draft activated = draft_of(node_in(m, SOURCE));
  activated.epilogue.activation = activation;
  activated.inputs[SLOPES_INPUT] = slopes;
  return replace_with_draft(p, node_in(m, ROOT), activated);
}

static kern_status fold_hard_swish(planner *p, const match *m) {
  return fold_activation(p, m, KERN_ACTIVATION_HARD_SWISH, NULL);
}
static kern_status fold_slopes(planner *p, const match *m) {
  return fold_activation(p, m, KERN_ACTIVATION_PRELU, m->tensors[SLOPES]);
}

static kern_status fold_leak(planner *p, const match *m) {
  tensor *slope = NULL;
  TRY(new_constant(p->graph, m->tensors[ROOT], (extents){0}, &rectifier_of(node_in(m, ROOT))->slope, &slope));
  return fold_activation(p, m, KERN_ACTIVATION_PRELU, slope);
}

/* Whether it has one constant slope, or one for each channel. */
static bool has_channel_slopes(const node *prelu) {
  const tensor *slopes = prelu->inputs[1];
  return slopes->data && element_count(slopes) == last_dim(slopes) &&
         has_same_shape(prelu->inputs[0], output_of(prelu));
}

#define CLAMPING_NODE NODE(SOURCE, .kind_flags = CLAMPS, .has_one_reader = true, .holds = can_clamp)
#define BARE_LAYER NODE(SOURCE, .kind_flags = HAS_WEIGHTS, .has_one_reader = true, .holds = has_no_epilogue)

const rule activations_rules[] = {
    {NODE(ROOT, .kind = &rectifier_kind, .holds = only_clamps, .inputs = {CLAMPING_NODE}),
     .apply = fold_clamp},
    {NODE(ROOT, .kind = &rectifier_kind, .inputs = {BARE_LAYER}), .apply = fold_leak},
    {NODE(ROOT, BINARY(PRELU), .holds = has_channel_slopes, .inputs = {BARE_LAYER, ANY(SLOPES)}),
     .apply = fold_slopes},
    {NODE(ROOT, UNARY(HARD_SWISH), .inputs = {BARE_LAYER}), .apply = fold_hard_swish},
    {0}};
