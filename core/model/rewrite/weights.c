/* A product with one constant matrix becomes a layer with weights, which are packed once. */
#include "model/operators/matmul.h"
#include "model/operators/product.h"
#include "model/rewrite/rewrite.h"

static bool has_constant_matrix(const node *n) {
  const tensor *b = n->inputs[1];
  return b->data && b->shape.rank <= n->inputs[0]->shape.rank &&
         elements_between(&b->shape, 0, b->shape.rank - 2) == 1 &&
         !((const product_options *)n->options)->is_transposed[0];
}

static kern_status apply(planner *p, const match *m) {
  node *n = node_in(m, ROOT), layer = *n;
  const tensor *b = n->inputs[1];
  tensor *inputs[LAYER_INPUTS] = {n->inputs[0]};
  TRY(view_of(p, b, (extents){2, {b->shape.dims[b->shape.rank - 2], last_dim(b)}}, &inputs[WEIGHTS_INPUT]));
  matmul_options options = {{.clamp = NO_CLAMP},
                            .has_outputs_last = !((const product_options *)n->options)->is_transposed[1]};
  layer.kind = &matmul_kind;
  layer.options = &options;
  layer.inputs = inputs;
  layer.input_count = LAYER_INPUTS;
  return replace_node(p->graph, n, &layer);
}

const rule weights_rules[] = {
    {NODE(ROOT, .kind = &product_kind, .holds = has_constant_matrix), .apply = apply}, {0}};
