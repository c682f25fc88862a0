#include "model/operators/elementwise/unary.h"

#include "model/operators/elementwise/lookup.h"
#include "model/operators/elementwise/rectifier.h"

static kern_status lower_unary(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  if (!is_quantized(x))
    return add_map(p, kernel_of_function(n->function, x->type, NO_CLAMP), one_row(y), x, NULL, y);
  if (n->function == KERN_FUNCTION_ABSOLUTE)
    return add_quantized_rectifier(p, (rectifier_options){NO_CLAMP, -1}, x, y);
  uint8_t table[TABLE_BYTES];
  fill_table(&(table_desc){n->function, x->type, y->type, x->q, y->q, !p->settings->has_fixed_point}, table);
  return add_lookup(p, table, x, y);
}

static kern_status lower_cast(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  if (x->type == y->type) return share_storage(p, y, x);
  return add_map(p, kernel_of_function(KERN_FUNCTION_CAST, x->type, NO_CLAMP), one_row(y), x, NULL, y);
}

const node_kind unary_kind = {.types = ANY_TYPE,
                              .flags = NEEDS_SCALES | TAKES_EMPTY | IS_ELEMENTWISE | TAKES_OPEN_SIZES,
                              .infer = infer_same_shape,
                              .lower = lower_unary};
const node_kind cast_kind = {.types = ANY_TYPE,
                             .flags = TAKES_EMPTY | CHANGES_TYPE | IS_ELEMENTWISE | TAKES_OPEN_SIZES,
                             .infer = infer_same_shape,
                             .lower = lower_cast};
