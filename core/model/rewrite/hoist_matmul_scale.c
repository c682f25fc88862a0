/* A constant factor after a product of matrices moves to an input that is smaller. Attention scales its
 * scores so. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/layers/matmul.h"
#include "model/rewrite/rewrite.h"

enum { MATRICES = ROOT + 1, NUMBER };

static size_t smaller_input(const node *n) { return has_fewer_elements(n->inputs[1], n->inputs[0]); }

static bool fits(const planner *p, const match *m) {
  (void)p;
  const node *n = node_in(m, ROOT), *product = node_in(m, MATRICES);
  tensor *scaled = NULL;
  const tensor *x = product->inputs[smaller_input(product)];
  return factor_of(n, &scaled) != 0 && scaled == m->tensors[MATRICES] && x->type == KERN_TYPE_F32 &&
         has_fewer_elements(x, output_of(n));
}

static kern_status move_factor(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  const node *product = node_in(m, MATRICES);
  START_FORMULA(f, formula_in_front_of(p, n));
  tensor *inputs[] = {product->inputs[0], product->inputs[1]}, **x = &inputs[smaller_input(product)];
  *x = binary_of(f, n->function, *x, reshaped(f, m->tensors[NUMBER], (extents){0}));
  return replace_with_view(
      f, n, apply(f, WITH_OPTIONS(matmul, product->options), output_of(n), inputs, COUNT_OF(inputs)));
}

const rule hoist_matmul_scale_rules[] = {
    {NODE(ROOT, .kind = &binary_kind, .holds = is_plain_float, .commutes = true,
          .inputs = {NODE(MATRICES, .kind = &matmul_kind, .has_one_reader = true), ANY(NUMBER)}),
     fits, move_factor},
    {0}};
