/* The activations of a transformer's feed-forward layers. A gated one, curve(a) * b, becomes one node. Any
 * other then becomes the end of the layer before it. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { CURVE = ROOT + 1, GATE, GATED };

/* Or 0. */
static kern_function gated_form_of(const node *curve) {
  return curve->function == KERN_FUNCTION_SWISH       ? KERN_FUNCTION_GATED_SWISH
         : curve->function == KERN_FUNCTION_GELU      ? KERN_FUNCTION_GATED_GELU
         : curve->function == KERN_FUNCTION_TANH_GELU ? KERN_FUNCTION_GATED_TANH_GELU
                                                      : 0;
}

static bool fits(const planner *p, const match *m) {
  (void)p;
  return gated_form_of(node_in(m, CURVE)) && has_same_shape(m->tensors[GATE], m->tensors[GATED]);
}

static kern_status fuse(planner *p, const match *m) {
  node *n = node_in(m, ROOT), gated = *n;
  gated.function = gated_form_of(node_in(m, CURVE));
  gated.inputs = (tensor *[]){m->tensors[GATE], m->tensors[GATED]};
  return replace_node(p->graph, n, &gated);
}

const rule gates_rules[] = {
    {PRODUCT(ROOT, NODE(CURVE, .kind = &unary_kind, .has_one_reader = true, .inputs = {ANY(GATE)}),
             ANY(GATED)),
     fits, fuse},
    {0}};

static bool is_curve(const node *n) {
  return gated_form_of(n) && output_of(n)->type == KERN_TYPE_F32 && !n->needs_same_bits;
}

static bool can_take_curve(const node *n) {
  return is_fully_connected(n) && ((const fully_connected_options *)n->options)->curve == 0;
}

static kern_status end_layer(planner *p, const match *m) {
  layer_draft layer = draft_of(node_in(m, GATE));
  layer.fully_connected.curve = node_in(m, ROOT)->function;
  return replace_with_draft(p, node_in(m, ROOT), layer);
}

const rule curves_rules[] = {{NODE(ROOT, .kind = &unary_kind, .holds = is_curve,
                                   .inputs = {NODE(GATE, .has_one_reader = true, .holds = can_take_curve)}),
                              .apply = end_layer},
                             {0}};
