/* The gated activation of a transformer's feed-forward layers, curve(a) * b, becomes one node. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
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
