/* ONNX spells an 8-bit operator as a float one between DequantizeLinear and QuantizeLinear, with the scales
 * as inputs of those. Where they are constant, this gives the operator the bytes instead.
 *
 * A tensor of the file's bytes has no scale. Its twin is S8, has the scale, and stands for the same real
 * values. */
#include "model/formats/onnx/reader.h"
#include "model/operators/elementwise/convert.h"
#include "model/operators/movement/views.h"

#include <string.h>

enum { SCALE = 1, ZERO_POINT };

typedef struct {
  formula *formula;
  const operator_row *quantize, *dequantize;
  tensor **twins; /* by the ids of the file's tensors */
} fuser;

/* ---- Scales ---- */

/* False unless they are constant and usable, and the zero points are all the same. The result is that of the
 * twin. */
static bool read_scales(const tensor *scales, const tensor *zeros, kern_type type, quantization *q) {
  if (scales->data == NULL || scales->type != KERN_TYPE_F32 || has_no_elements(scales) ||
      !is_quantized_type(type))
    return false;
  if (zeros && (zeros->data == NULL || zeros->type != type || element_count(zeros) != element_count(scales)))
    return false;
  const uint8_t *bytes = zeros ? zeros->data : NULL;
  for (size_t i = 0; i < element_count(scales); i++)
    if (!is_usable_scale(((const float *)scales->data)[i]) || (bytes && bytes[i] != bytes[0])) return false;
  const uint8_t zero = bytes ? bytes[0] : 0;
  *q = (quantization){*(const float *)scales->data, type == KERN_TYPE_S8 ? (int8_t)zero : zero + INT8_MIN};
  return true;
}

/* For a node of either kind, with one scale. */
static bool describe_twin(const node *n, const tensor *bytes, tensor *like) {
  *like = (tensor){bytes->name, .type = KERN_TYPE_S8};
  return !output_of(n)->lacking && element_count(n->inputs[SCALE]) == 1 &&
         read_scales(n->inputs[SCALE], optional_input(n, ZERO_POINT), bytes->type, &like->q);
}

static tensor *relabelled(formula *f, tensor *x, kern_type type, quantization q) {
  return APPLY(f, PLAIN(identity), (&(tensor){.type = type, .q = q}), x);
}

static tensor *converted(formula *f, tensor *x, const tensor *like) {
  return x->type == like->type && has_same_scale(x, like) ? x : APPLY(f, PLAIN(convert), like, x);
}

static quantization in_type(quantization of_twin, kern_type type) {
  return (quantization){of_twin.scale, of_twin.zero_point - (type == KERN_TYPE_U8 ? INT8_MIN : 0)};
}

static tensor *twin_of_bytes(formula *f, tensor *bytes, quantization q) {
  return converted(f, relabelled(f, bytes, bytes->type, in_type(q, bytes->type)),
                   &(tensor){.type = KERN_TYPE_S8, .q = q});
}

/* ---- Inputs ---- */

static bool is_constant_bytes(const fuser *u, const tensor *t) {
  return t->data || (is_operator(t->producer, u->quantize) && has_constant_inputs(t->producer));
}

/* Of a float tensor that comes from DequantizeLinear with one scale. Otherwise NULL. */
static tensor *twin_behind(const tensor *real) {
  return real->producer && real->producer->kind == &convert_kind && is_quantized(real->producer->inputs[0])
             ? real->producer->inputs[0]
             : NULL;
}

/* Constant bytes from DequantizeLinear, whose scales go along that axis of two or more. NULL otherwise. */
static const node *weights_behind(const fuser *u, const tensor *real, size_t axis, quantization *q) {
  const node *n = real->producer;
  if (!is_operator(n, u->dequantize) || !is_constant_bytes(u, n->inputs[0]) ||
      !read_scales(n->inputs[SCALE], optional_input(n, ZERO_POINT), n->inputs[0]->type, q))
    return NULL;
  const size_t rank = (n->inputs[0]->data ? n->inputs[0] : n->inputs[0]->producer->inputs[0])->shape.rank;
  const int64_t given = integer_attribute(n, "axis", 1);
  if (rank < 2 || (axis == 1 && rank != 2) || integer_attribute(n, "block_size", 0) != 0 ||
      n->inputs[SCALE]->shape.rank > 1)
    return NULL;
  return element_count(n->inputs[SCALE]) == 1 || given == (int64_t)axis ||
                 given + (int64_t)rank == (int64_t)axis
             ? n
             : NULL;
}

static tensor *twin_or_constant(fuser *u, const tensor *real) {
  const node *n = real->producer;
  tensor like;
  if (is_operator(n, u->dequantize) && describe_twin(n, n->inputs[0], &like))
    return twin_of_bytes(u->formula, n->inputs[0], like.q);
  return twin_behind(real);
}

/* ---- Operators ---- */

static tensor *applied_to(fuser *u, const node *n, const tensor *like, tensor *const *inputs, size_t count) {
  return apply(u->formula, (operation){n->kind, 0, n->options}, like, inputs, count);
}

/* Sums of integers round the bias to their own unit, the input's scale times the weights'. That must be small
 * beside a step of the output, unless the bias is whole units already. */
static bool can_round_bias(const fuser *u, const node *bias, double input_scale, const tensor *scales,
                           double output_scale) {
  const tensor *own = is_operator(bias, u->dequantize) ? bias->inputs[SCALE] : NULL;
  const bool has_own =
      own && own->data && own->type == KERN_TYPE_F32 && element_count(own) == element_count(scales);
  for (size_t i = 0; i < element_count(scales); i++) {
    const double unit = input_scale * ((const float *)scales->data)[i];
    if (unit > output_scale / 64 &&
        !(has_own && fabs(((const float *)own->data)[i] - unit) <= 0x1p-22 * unit))
      return false;
  }
  return true;
}

/* It gets the weights' scales as a fourth input. */
static tensor *layer_of_bytes(fuser *u, const node *n, size_t output_axis, const tensor *like) {
  formula *f = u->formula;
  quantization q;
  tensor *x = twin_behind(n->inputs[0]), *bias = optional_input(n, 2);
  const node *weights = weights_behind(u, n->inputs[1], output_axis, &q);
  if (x == NULL || weights == NULL) return NULL;
  tensor *scales = weights->inputs[SCALE];
  if (bias && is_operator(bias->producer, u->dequantize) &&
      options_of(bias->producer)->variant == IS_IN_UNITS_OF_SUMS)
    bias = bias->producer->inputs[0];
  else if (bias && (bias->type != KERN_TYPE_F32 ||
                    !can_round_bias(u, bias->producer, x->q.scale, scales, like->q.scale)))
    return NULL;
  return applied_to(u, n, like, (tensor *[]){x, twin_of_bytes(f, weights->inputs[0], q), bias, scales}, 4);
}

/* Whether it is just a layer, with a constant bias for each output or none. */
static bool is_plain_gemm(const fuser *u, const node *n) {
  const tensor *bias = optional_input(n, 2);
  const bool is_dequantized =
      bias && is_operator(bias->producer, u->dequantize) && has_constant_inputs(bias->producer);
  if (is_dequantized) bias = bias->producer->inputs[0];
  return !integer_attribute(n, "transA", 0) && float_attribute(n, "alpha", 1) == 1 &&
         float_attribute(n, "beta", 1) == 1 &&
         (bias == NULL || (bias->data && bias->shape.rank == 1 && element_count(bias) > 1));
}

/* The twin of what the node computes, or NULL if it cannot work on bytes. */
static tensor *operator_on_bytes(fuser *u, const node *n, const tensor *like) {
  if (n == NULL || n->kind->expand == NULL || output_of(n)->readers != 1 || n->output_count != 1) return NULL;
  if (is_named(n, "Conv")) return layer_of_bytes(u, n, 0, like);
  if (is_named(n, "Gemm"))
    return is_plain_gemm(u, n) ? layer_of_bytes(u, n, !integer_attribute(n, "transB", 0), like) : NULL;
  tensor *y = is_named(n, "MatMul") ? layer_of_bytes(u, n, 1, like) : NULL;
  const uint32_t traits = options_of(n)->row->traits;
  if (y || !(traits & (MOVES_BYTES | COMPUTES_BYTES)) || n->input_count > 2) return y;
  tensor *inputs[2] = {twin_or_constant(u, n->inputs[0]), optional_input(n, 1)};
  if (traits & COMPUTES_BYTES && inputs[1] && (inputs[1] = twin_or_constant(u, inputs[1])) == NULL)
    return NULL;
  if (inputs[0] == NULL || (traits & MOVES_BYTES && !has_same_scale(inputs[0], like))) return NULL;
  return applied_to(u, n, like, inputs, n->input_count);
}

/* A clamp gives the same whether it comes before rounding or after. */
static tensor *fused(fuser *u, const tensor *real, const tensor *like) {
  const node *n = real->producer;
  bool clamps = (is_named(n, "Relu") || is_named(n, "Clip")) && real->readers == 1;
  for (size_t i = 1; clamps && i < n->input_count; i++)
    clamps = n->inputs[i] == NULL || (n->inputs[i]->data && n->inputs[i]->type == KERN_TYPE_F32);
  if (!clamps) return operator_on_bytes(u, n, like);
  tensor *inputs[] = {operator_on_bytes(u, n->inputs[0]->producer, like), optional_input(n, 1),
                      optional_input(n, 2)};
  return inputs[0] ? applied_to(u, n, like, inputs, n->input_count) : NULL;
}

static void replace_with(formula *f, node *n, const node_kind *kind, tensor *x) {
  MUST(f, replace_node(f->graph, n, &(node){kind, .origin = n->origin, .input_count = 1, .inputs = &x}));
}

static void fuse_quantize(fuser *u, node *n) {
  formula *f = u->formula;
  tensor *bytes = output_of(n), like;
  if (!describe_twin(n, bytes, &like) || n->inputs[0]->type != KERN_TYPE_F32 || n->inputs[0]->data) return;
  tensor *twin = fused(u, n->inputs[0], &like);
  const tensor of_file = {.type = bytes->type, .q = in_type(like.q, bytes->type)};
  u->twins[bytes->id] = twin ? twin : converted(f, n->inputs[0], &like);
  replace_with(f, n, &identity_kind, converted(f, twin ? twin : n->inputs[0], &of_file));
}

static void fuse_dequantize(fuser *u, node *n) {
  tensor *bytes = n->inputs[0], *twin = u->twins[bytes->id], like;
  if (!describe_twin(n, bytes, &like) || is_constant_bytes(u, bytes)) return;
  if (twin == NULL || twin->producer == NULL || !has_same_scale(twin, &like))
    twin = twin_of_bytes(u->formula, bytes, like.q);
  replace_with(u->formula, n, &convert_kind, twin);
}

/* ---- QLinearConv and QLinearMatMul are first spelled out ---- */

static void spell_out(fuser *u, node *n) {
  const bool is_convolution = is_named(n, "QLinearConv");
  static const int64_t first = 0, last = -1;
  static const attribute along_first = {"axis", 1, .integers = &first},
                         along_last = {"axis", 1, .integers = &last};
  formula *f = u->formula;
  const tensor *real = OF_TYPE(KERN_TYPE_F32);
  tensor *const *given = n->inputs, *inputs[3] = {0};
  onnx_options options = {u->dequantize, options_of(n)->opset, is_convolution ? &along_first : &along_last,
                          .attribute_count = 1};
  const operation dequantize = {&u->dequantize->kind, 0, &options};
  inputs[1] = apply(f, dequantize, real, given + 3, 3);
  options.variant = IS_IN_UNITS_OF_SUMS;
  if (optional_input(n, 8)) inputs[2] = APPLY(f, dequantize, real, given[8], times(f, given[1], given[4]));
  options.attribute_count = 0, options.variant = HAS_ONE_SCALE;
  inputs[0] = apply(f, dequantize, real, given, 3);
  tensor *y =
      apply_row(f, find_row(is_convolution ? "Conv" : "MatMul"), n, 0, real, inputs, inputs[2] ? 3 : 2);
  options.row = u->quantize;
  MUST(f, replace_node(f->graph, n,
                       &(node){&u->quantize->kind, .options = &options, n->origin, .input_count = 3,
                               .inputs = (tensor *[]){y, given[6], given[7]}}));
}

static kern_status rewrite_with(void (*change)(fuser *u, node *n), fuser u, graph *g, node *n) {
  START_FORMULA(f, formula_without_shapes(g, n->origin, output_of(n)->name));
  f->before = n, u.formula = f;
  if (!output_of(n)->lacking) change(&u, n);
  return KERN_OK;
}

kern_status fuse_quantized(graph *g) {
  fuser u = {.quantize = find_row("QuantizeLinear"), .dequantize = find_row("DequantizeLinear")};
  for (node *n = g->first; n; n = n->next)
    if (is_named(n, "QLinearConv") || is_named(n, "QLinearMatMul")) TRY(rewrite_with(spell_out, u, g, n));
  TRY(ARENA_NEW(g->memory, u.twins, g->tensor_count));
  for (node *n = g->first; n; n = n->next)
    if (is_operator(n, u.quantize) || is_operator(n, u.dequantize))
      TRY(rewrite_with(is_operator(n, u.quantize) ? fuse_quantize : fuse_dequantize, u, g, n));
  return KERN_OK;
}
