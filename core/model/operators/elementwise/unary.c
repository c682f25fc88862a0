#include "model/operators/elementwise/unary.h"

#include "model/operators/elementwise/lookup.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/operators/formula.h"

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

/* Kernels cast halves only to and from F32. */
static tensor *decompose_cast(formula *f, const node *n) {
  const uint32_t types = KERN_TYPE_BIT(n->inputs[0]->type) | KERN_TYPE_BIT(output_of(n)->type);
  if (!(types & F16_TYPE) || (types & F32_TYPE) || n->inputs[0]->type == output_of(n)->type) return NULL;
  return cast_to(f, output_of(n)->type, cast_to(f, KERN_TYPE_F32, n->inputs[0]));
}

static kern_status lower_cast(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  if (x->type == y->type) return share_storage(p, y, x);
  const kern_function function = y->type == KERN_TYPE_F16 ? KERN_FUNCTION_NEAREST_HALF : KERN_FUNCTION_CAST;
  return add_map(p, kernel_of_function(function, x->type, NO_CLAMP), one_row(y), x, NULL, y);
}

const node_kind unary_kind = {.types = ANY_TYPE,
                              .flags = NEEDS_SCALES | TAKES_EMPTY | IS_ELEMENTWISE | TAKES_OPEN_SIZES,
                              .infer = infer_same_shape,
                              .lower = lower_unary};
const node_kind cast_kind = {.types = ANY_TYPE | F16_TYPE,
                             .flags = TAKES_EMPTY | CHANGES_TYPE | IS_ELEMENTWISE | TAKES_OPEN_SIZES,
                             .infer = infer_same_shape,
                             .decompose = decompose_cast,
                             .lower = lower_cast};
