/* A file may spell an 8-bit operator as a float one between nodes that dequantize and quantize, with the
 * scales as inputs of those. Where they are constant, this gives the operator the bytes instead.
 *
 * A tensor of the file's bytes has no scale. Its scaled form is S8, has the scale, and stands for the same
 * real values. */
#include "model/operators/elementwise/convert.h"
#include "model/operators/movement/views.h"
#include "model/rewrite/rewrite.h"

enum { SCALE = 1, ZERO_POINT };

/* ---- Scales ---- */

/* False unless they are constant and usable, and the zero points are all the same. The result is that of the
 * scaled form. */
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
static bool describe_scaled(const node *n, const tensor *bytes, tensor *like) {
  *like = (tensor){bytes->name, .type = KERN_TYPE_S8};
  return !output_of(n)->lacking && element_count(n->inputs[SCALE]) == 1 &&
         read_scales(n->inputs[SCALE], optional_input(n, ZERO_POINT), bytes->type, &like->q);
}

static tensor *converted(formula *f, tensor *x, const tensor *like) {
  return x->type == like->type && has_same_scale(x, like) ? x : APPLY(f, PLAIN(convert), like, x);
}

static quantization in_type(quantization of_scaled, kern_type type) {
  return (quantization){of_scaled.scale, of_scaled.zero_point - (type == KERN_TYPE_U8 ? INT8_MIN : 0)};
}

static tensor *scaled_form_of(formula *f, tensor *bytes, quantization q) {
  return converted(f, with_scale(f, bytes, in_type(q, bytes->type)), &(tensor){.type = KERN_TYPE_S8, .q = q});
}

/* ---- Inputs ---- */

static bool is_constant_bytes(const tensor *t) {
  return t->data || (has_role(t->producer, ROLE_QUANTIZE) && has_constant_inputs(t->producer));
}

/* A model may use its table of embeddings, transposed, as its last layer's weights too. */
static bool is_moved_constant(const tensor *t) {
  return has_role(t->producer, ROLE_MOVE) && has_constant_inputs(t->producer);
}

/* Of a float tensor that was dequantized with one scale. Otherwise NULL. */
static tensor *scaled_behind(const tensor *real) {
  return real->producer && real->producer->kind == &convert_kind && is_quantized(real->producer->inputs[0])
             ? real->producer->inputs[0]
             : NULL;
}

/* The node that dequantizes constant bytes, whose scales go along that axis of two or more. Or NULL. */
static const node *weights_behind(const tensor *real, size_t axis, quantization *q) {
  const node *n = real->producer;
  if (!has_role(n, ROLE_DEQUANTIZE) || !is_constant_bytes(n->inputs[0]) ||
      !read_scales(n->inputs[SCALE], optional_input(n, ZERO_POINT), n->inputs[0]->type, q))
    return NULL;
  const size_t rank = (n->inputs[0]->data ? n->inputs[0] : n->inputs[0]->producer->inputs[0])->shape.rank;
  const int64_t given = n->kind->scale_axis(n);
  if (rank < 2 || (axis == 1 && rank != 2) || given == NO_SCALE_AXIS || n->inputs[SCALE]->shape.rank > 1)
    return NULL;
  return element_count(n->inputs[SCALE]) == 1 || given == (int64_t)axis ||
                 given + (int64_t)rank == (int64_t)axis
             ? n
             : NULL;
}

static tensor *scaled_operand(formula *f, const tensor *real) {
  const node *n = real->producer;
  tensor like;
  if (has_role(n, ROLE_DEQUANTIZE) && describe_scaled(n, n->inputs[0], &like))
    return scaled_form_of(f, n->inputs[0], like.q);
  return scaled_behind(real);
}

/* ---- Operators ---- */

static tensor *applied_to(formula *f, const node *n, const tensor *like, tensor *const *inputs,
                          size_t count) {
  return apply(f, (operation){n->kind, 0, n->options}, like, inputs, count);
}

/* Sums of integers round the bias to their own unit, the input's scale times the weights'. That must be small
 * beside a step of the output, unless the bias is whole units already. */
static bool can_round_bias(const node *bias, double input_scale, const tensor *scales, double output_scale) {
  const tensor *own = has_role(bias, ROLE_DEQUANTIZE) ? bias->inputs[SCALE] : NULL;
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
static tensor *layer_of_bytes(formula *f, const node *n, size_t output_axis, const tensor *like) {
  quantization q;
  tensor *x = scaled_behind(n->inputs[0]), *bias = optional_input(n, 2);
  const node *weights = weights_behind(n->inputs[1], output_axis, &q);
  if (x == NULL || weights == NULL) return NULL;
  tensor *scales = weights->inputs[SCALE];
  if (bias && has_role(bias->producer, ROLE_DEQUANTIZE_SUMS))
    bias = bias->producer->inputs[0];
  else if (bias && (bias->type != KERN_TYPE_F32 ||
                    !can_round_bias(bias->producer, x->q.scale, scales, like->q.scale)))
    return NULL;
  return applied_to(f, n, like, (tensor *[]){x, scaled_form_of(f, weights->inputs[0], q), bias, scales}, 4);
}

/* The scaled form of what the node computes, or NULL if it cannot work on bytes. */
static tensor *operator_on_bytes(formula *f, const node *n, const tensor *like) {
  if (n == NULL || n->kind->expand == NULL || output_of(n)->readers != 1 || n->output_count != 1) return NULL;
  const int64_t output_axis =
      n->kind->scale_axis && !has_role(n, ROLE_DEQUANTIZE) ? n->kind->scale_axis(n) : NO_SCALE_AXIS;
  tensor *y = output_axis == NO_SCALE_AXIS ? NULL : layer_of_bytes(f, n, (size_t)output_axis, like);
  const bool moves = has_role(n, ROLE_MOVE),
             computes = has_role(n, ROLE_COMPUTE) || has_role(n, ROLE_MULTIPLY);
  if (y || !(moves || computes)) return y;
  tensor **inputs = NULL;
  MUST(f, ARENA_NEW(f->graph->memory, inputs, n->input_count));
  for (size_t i = 0; i < n->input_count; i++) {
    const bool is_data = computes ? n->inputs[i]->type != KERN_TYPE_BOOL : i == 0;
    inputs[i] = is_data ? scaled_operand(f, n->inputs[i]) : n->inputs[i];
    if (is_data && (inputs[i] == NULL || (moves && !has_same_scale(inputs[i], like)))) return NULL;
  }
  return applied_to(f, n, like, inputs, n->input_count);
}

/* A clamp gives the same whether it comes before rounding or after. */
static tensor *fused(formula *f, const tensor *real, const tensor *like) {
  const node *n = real->producer;
  bool clamps = has_role(n, ROLE_CLAMP) && real->readers == 1;
  for (size_t i = 1; clamps && i < n->input_count; i++)
    clamps = n->inputs[i] == NULL || (n->inputs[i]->data && n->inputs[i]->type == KERN_TYPE_F32);
  if (!clamps) return operator_on_bytes(f, n, like);
  tensor *inputs[] = {operator_on_bytes(f, n->inputs[0]->producer, like), optional_input(n, 1),
                      optional_input(n, 2)};
  return inputs[0] ? applied_to(f, n, like, inputs, n->input_count) : NULL;
}

static void replace_with(formula *f, node *n, const node_kind *kind, tensor *x) {
  MUST(f, turn_into(f->graph, n, kind, &x, 1));
}

static void fuse_quantize(formula *f, node *n, tensor **scaled_forms) {
  tensor *bytes = output_of(n), like;
  if (!describe_scaled(n, bytes, &like) || n->inputs[0]->type != KERN_TYPE_F32 || n->inputs[0]->data) return;
  tensor *scaled = fused(f, n->inputs[0], &like);
  const tensor of_file = {.type = bytes->type, .q = in_type(like.q, bytes->type)};
  scaled_forms[bytes->id] = scaled ? scaled : converted(f, n->inputs[0], &like);
  replace_with(f, n, &identity_kind, converted(f, scaled ? scaled : n->inputs[0], &of_file));
}

static void fuse_dequantize(formula *f, node *n, tensor **scaled_forms) {
  tensor *bytes = n->inputs[0], *scaled = scaled_forms[bytes->id], like;
  if (!describe_scaled(n, bytes, &like) || is_constant_bytes(bytes) || is_moved_constant(bytes)) return;
  if (scaled == NULL || scaled->producer == NULL || !has_same_scale(scaled, &like))
    scaled = scaled_form_of(f, bytes, like.q);
  replace_with(f, n, &convert_kind, scaled);
}

static kern_status fuse_node(graph *g, node *n, tensor **scaled_forms) {
  START_FORMULA(f, early_formula_in_front_of(g, n));
  (has_role(n, ROLE_QUANTIZE) ? fuse_quantize : fuse_dequantize)(f, n, scaled_forms);
  return KERN_OK;
}

kern_status fuse_quantized_operators(graph *g) {
  tensor **scaled_forms = NULL; /* by the ids of the file's tensors */
  for (node *n = g->first; n; n = n->next) {
    if (!has_role(n, ROLE_QUANTIZE) && !has_role(n, ROLE_DEQUANTIZE)) continue;
    if (scaled_forms == NULL) TRY(ARENA_NEW(g->memory, scaled_forms, g->tensor_count));
    TRY(fuse_node(g, n, scaled_forms));
  }
  return KERN_OK;
}
