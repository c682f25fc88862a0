/* Converters write a float swish as a tensor times its own logistic. Here it becomes one node. */
#include "model/operators/binary.h"
#include "model/operators/unary.h"
#include "model/rewrite/rewrite.h"

enum { X = ROOT + 1, GATE };

static bool is_plain_float(const node *n) {
  return output_of(n)->type == KERN_TYPE_F32 && is_unbounded(*clamp_of(n));
}

static kern_status apply(planner *p, const match *m) {
  node swish = *node_in(m, GATE);
  swish.function = KERN_FUNCTION_SWISH;
  return replace_node(p->graph, node_in(m, ROOT), &swish);
}

const rule swish_rules[] = {{NODE(
                                 ROOT, BINARY(MULTIPLY), .holds = is_plain_float, .commutes = true,
                                 .inputs =
                                 {
                                   ANY(X), NODE(
                                               GATE, UNARY(LOGISTIC), .has_one_reader = true,
                                               .inputs = { ANY(X) })
                                 }),
                             .apply = apply},
                            {0}};
