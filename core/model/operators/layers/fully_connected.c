/* It is packed and run as a 1x1 layer on one row of pixels, which is a product unless a plugin keeps it. */
#include "model/operators/layers/fully_connected.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/elementwise/requantize.h"
#include "model/operators/layers/convolution_steps.h"
#include "model/operators/layers/matmul.h"
#include "model/weights/spent.h"

static const window one_tap = {.taps = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};

static kern_status infer_product(const node *n, const extents *weights) {
  const fully_connected_options *o = n->options;
  const tensor *x = n->inputs[0];
  const size_t depth = o->depth ? o->depth : weights->dims[!o->has_outputs_last];
  if (o->takes_only_matrices) TRY(require_rank(x, "first input", 2));
  const sym_int length = fixed((int64_t)depth);
  if (o->flattens ? !sym_is(sym_remainder(total_size(&x->shape), length), 0)
                  : x->shape.rank == 0 || !sym_equal(last_size(x), length))
    return refuse_weights_of_shape(n, weights);

  extents shape = o->flattens ? SYM_SHAPE(sym_divide(total_size(&x->shape), length), length) : x->shape;
  set_size(&shape, shape.rank - 1, size_at(weights, o->has_outputs_last));
  return set_shape(output_of(n), shape);
}

static kern_status infer(node *n) {
  const tensor *weights = n->inputs[WEIGHTS_INPUT];
  TRY(require_rank(weights, "weights", 2));
  if (has_no_elements(weights)) return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it for empty weights");
  TRY(infer_product(n, &weights->shape));
  return check_weights(n, ((const fully_connected_options *)n->options)->has_outputs_last);
}

bool rounds_as_double(const planner *p, const node *n) {
  return p->settings->is_exact && n->kind == &fully_connected_kind &&
         ((const fully_connected_options *)n->options)->is_exact_in_double && is_quantized(output_of(n));
}

static size_t depth_of(const node *n) {
  const size_t given = ((const fully_connected_options *)n->options)->depth;
  return given ? given : element_count(n->inputs[WEIGHTS_INPUT]) / output_count_of(n);
}

size_t output_count_of(const node *n) {
  return n->inputs[WEIGHTS_INPUT]
      ->shape.dims[((const fully_connected_options *)n->options)->has_outputs_last];
}

static kern_status pack(planner *p, const node *n, fully_connected_options *options) {
  const size_t depth = depth_of(n), outputs = output_count_of(n);
  const copy_pattern by_output = {.rank = 2, .axes = {{outputs, 1, 0}, {depth, (ptrdiff_t)outputs, 0}}};
  *options = *(const fully_connected_options *)n->options;
  return pack_layer(p,
                    &(layer_request){n, depth, outputs, &one_tap, .rounds_as_double = rounds_as_double(p, n),
                                     .arrangement = options->has_outputs_last ? &by_output : NULL,
                                     .block_size = options->block_size,
                                     .allows_8_bits = options->allows_8_bits},
                    &options->packed);
}

static tensor *decompose(formula *f, const node *n) {
  fully_connected_options options;
  MUST(f, pack(f->planner, n, &options));
  tensor *inputs[LAYER_INPUTS] = {n->inputs[0], [RESIDUAL_INPUT] = n->inputs[RESIDUAL_INPUT]};
  return apply(f, WITH_OPTIONS(packed_fully_connected, &options), output_of(n), inputs, LAYER_INPUTS);
}

const node_kind fully_connected_kind = {.options_size = sizeof(fully_connected_options),
                                        .types = F32_TYPE | Q8_TYPES | NIBBLE_TYPES,
                                        .parameters = LAYER_PARAMETERS,
                                        .flags = NEEDS_SCALES | HAS_WEIGHTS | CLAMPS | TAKES_EMPTY |
                                                 TAKES_OPEN_SIZES,
                                        .infer = infer,
                                        .decompose = decompose};

/* ---- Packed ---- */

bool is_worth_packing_ahead(const node *n) {
  if (n->kind != &fully_connected_kind || output_of(n)->type != KERN_TYPE_F32) return false;
  const tensor *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  for (size_t i = BIAS_INPUT; i < LAYER_INPUTS; i++)
    if (n->inputs[i] && (i == RESIDUAL_INPUT || n->inputs[i]->data == NULL)) return false;
  return weights->data && weights->shape.rank == 2 && byte_count(weights) >= LARGE_WEIGHTS_BYTES &&
         (bias == NULL || bias->type == KERN_TYPE_F32);
}

kern_status pack_ahead(planner *p, node *n) {
  fully_connected_options options;
  TRY(check_weights(n, ((const fully_connected_options *)n->options)->has_outputs_last));
  TRY(pack(p, n, &options));
  return replace_node(p->graph, n,
                      &(node){&packed_fully_connected_kind, .options = &options, n->origin, LAYER_INPUTS,
                              .inputs = (tensor *[LAYER_INPUTS]){n->inputs[0]}});
}

static kern_status infer_packed(node *n) {
  const fully_connected_options *o = n->options;
  extents weights = {.rank = 2};
  weights.dims[o->has_outputs_last] = o->packed->group.output_channels;
  weights.dims[!o->has_outputs_last] = o->packed->depth;
  return infer_product(n, &weights);
}

static kern_status lower_packed(planner *p, const node *n) {
  const fully_connected_options *o = n->options;
  const size_t depth = o->packed->depth;
  tensor *row = NULL;
  TRY(view_of(p, n->inputs[0], SHAPE(1, 1, element_count(n->inputs[0]) / depth, depth), &row));
  convolution_request c = {o->packed,           &one_tap, row, n->inputs[RESIDUAL_INPUT], output_of(n),
                           .has_own_rows = true};
  if (o->curve == 0 || o->packed->form == PRODUCT_LAYER) return c.curve = o->curve, add_layer_steps(p, c);
  TRY(new_tensor(p->graph, c.y, c.y->shape, &c.y));
  TRY(add_layer_steps(p, c));
  return add_map(p, kernel_of_function(o->curve, KERN_TYPE_F32, NO_CLAMP), one_row(c.y), c.y, NULL,
                 output_of(n));
}

const node_kind packed_fully_connected_kind = {.options_size = sizeof(fully_connected_options),
                                               .types = F32_TYPE,
                                               .flags = TAKES_EMPTY | TAKES_OPEN_SIZES,
                                               .infer = infer_packed,
                                               .lower = lower_packed};

/* ---- With weights that vary ---- */

static kern_status infer_varying(node *n) {
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT];
  if (weights->type == x->type || (x->type == KERN_TYPE_F32 && is_quantized(weights))) return infer(n);
  return REFUSE("its input is %s, but its weights are %s", type_text(x->type), type_text(weights->type));
}

static tensor *decompose_varying(formula *f, const node *n) {
  const fully_connected_options *o = n->options;

  tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT],
         *y = output_of(n);
  const size_t outputs = last_dim(y), depth = element_count(weights) / outputs;
  tensor *sums = matmul_of(f, &(matmul_options){{false, !o->has_outputs_last}},
                           reshaped(f, x, SHAPE(element_count(x) / depth, depth)), weights);
  if (bias) sums = plus(f, sums, reshaped(f, bias, SHAPE(outputs)));
  if (!is_quantized(y)) return reshaped(f, clamped(f, sums, o->epilogue.clamp), y->shape);
  return requantized(f, reshaped(f, sums, y->shape),
                     (requantization){x->q.scale * weights->q.scale, KERN_ROUNDING_ONCE, o->epilogue.clamp},
                     y);
}

const node_kind varying_fully_connected_kind = {.options_size = sizeof(fully_connected_options),
                                                .types = F32_TYPE | Q8_TYPES,
                                                .flags = NEEDS_SCALES | MIXES_TYPES | DEQUANTIZES,
                                                .infer = infer_varying,
                                                .decompose = decompose_varying};
