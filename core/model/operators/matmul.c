/* It runs as a 1x1 convolution on one row of pixels. */
#include "model/operators/matmul.h"

#include "model/operators/product.h"
#include "model/operators/requantize.h"

static kern_status infer(node *n) {
  const matmul_options *o = n->options;
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT];
  TRY(require_rank(weights, "weights", 2));
  const size_t depth = weights->shape.dims[!o->has_outputs_last];
  if (o->flattens ? element_count(x) % depth != 0 : x->shape.rank == 0 || last_dim(x) != depth)
    return refuse_weights(n);
  TRY(check_weights(n, o->has_outputs_last));
  extents shape = o->flattens ? (extents){2, {element_count(x) / depth}} : x->shape;
  shape.dims[shape.rank - 1] = weights->shape.dims[o->has_outputs_last];
  return set_shape(output_of(n), shape);
}

bool rounds_as_double(const planner *p, const node *n) {
  return p->settings->is_exact && n->kind == &matmul_kind &&
         ((const matmul_options *)n->options)->is_exact_in_double && is_quantized(output_of(n));
}

static kern_status lower(planner *p, const node *n) {
  static const window one_tap = {.taps = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  const bool has_outputs_last = ((const matmul_options *)n->options)->has_outputs_last;
  const size_t outputs = last_dim(output_of(n)), depth = element_count(n->inputs[WEIGHTS_INPUT]) / outputs;
  const copy_pattern by_output = {.rank = 2, .axes = {{outputs, 1, 0}, {depth, (ptrdiff_t)outputs, 0}}};
  tensor *pixels = NULL;
  TRY(view_of(p, n->inputs[0], (extents){4, {1, 1, element_count(n->inputs[0]) / depth, depth}}, &pixels));
  return add_layer(p, &(layer_request){n, pixels, &one_tap, .rounds_as_double = rounds_as_double(p, n),
                                       .has_own_rows = !((const matmul_options *)n->options)->shares_scale,
                                       .arrangement = has_outputs_last ? &by_output : NULL});
}

const node_kind matmul_kind = {.options_size = sizeof(matmul_options),
                               .types = F32_TYPE | Q8_TYPES,
                               .parameters = LAYER_PARAMETERS,
                               .flags = NEEDS_SCALES | HAS_WEIGHTS | CLAMPS,
                               .infer = infer,
                               .lower = lower};

static kern_status infer_varying(node *n) {
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT];
  if (weights->type == x->type || (x->type == KERN_TYPE_F32 && is_quantized(weights))) return infer(n);
  return REFUSE("its input is %s, but its weights are %s", type_text(x->type), type_text(weights->type));
}

static kern_status lower_varying(planner *p, const node *n) {
  const matmul_options *o = n->options;
  formula steps = formula_of_steps(p, n), *f = &steps;
  tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT],
         *y = output_of(n);
  const size_t outputs = last_dim(y), depth = element_count(weights) / outputs;
  tensor *sums = product_of(f, &(product_options){{false, !o->has_outputs_last}},
                            reshaped(f, x, (extents){2, {element_count(x) / depth, depth}}), weights);
  if (bias) sums = plus(f, sums, reshaped(f, bias, (extents){1, {outputs}}));
  if (!is_quantized(y)) return finish(f, reshaped(f, clamped(f, sums, o->ending.clamp), y->shape), y);
  return finish_with_sums(
      f, sums, (requantization){x->q.scale * weights->q.scale, KERN_ROUNDING_ONCE, o->ending.clamp}, y);
}

const node_kind varying_matmul_kind = {.options_size = sizeof(matmul_options),
                                       .types = F32_TYPE | Q8_TYPES,
                                       .flags = NEEDS_SCALES | MIXES_TYPES | DEQUANTIZES,
                                       .infer = infer_varying,
                                       .lower = lower_varying};
