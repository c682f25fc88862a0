/* Products of matrices. Where the second is constant, that is a layer with packed weights. */
#include "model/operators/layers/matmul.h"

#include "model/formats/onnx/operator.h"
#include "model/operators/broadcast.h"
#include "model/operators/layers/fully_connected.h"

enum { BIAS = 2, SCALES };

static bool is_layer(const node *n) {
  const tensor *x = n->inputs[0], *w = n->inputs[1];
  return w->data && w->shape.rank == 2 && !has_no_elements(w) &&
         (optional_input(n, SCALES) || (x->type == KERN_TYPE_F32 && w->type == KERN_TYPE_F32));
}

static expansion expand_gemm;

static tensor *layer_of(formula *f, const node *n, tensor *x, tensor *bias, bool has_outputs_last) {
  const fully_connected_options options = {epilogue_with_bias(bias), .shares_scale = true,
                                           .has_outputs_last = has_outputs_last,
                                           .takes_only_matrices = options_of(n)->row->expand == expand_gemm};
  tensor *w = optional_input(n, SCALES) ? with_scales(f, n->inputs[1], n->inputs[SCALES], has_outputs_last)
                                        : n->inputs[1];
  tensor *inputs[LAYER_INPUTS] = {x, w, bias};
  return apply(f, WITH_OPTIONS(fully_connected, &options), output_of(n), inputs, LAYER_INPUTS);
}

/* As in NumPy, a list is taken as one row or one column, which the result then lacks. */
static tensor *general_product(formula *f, const node *n, tensor *a, tensor *b) {
  const extents given_a = a->shape, given_b = b->shape;
  const matmul_options plain = {0};
  if (given_a.rank == 1) a = along_axis(f, a, 1, 2);
  if (given_b.rank == 1) b = along_axis(f, b, 0, 2);
  extents left = a->shape, right = b->shape, shape;
  bool fits = left.rank > 0 && right.rank > 0 && sym_equal(last_size(a), size_at(&right, right.rank - 2));
  if (fits) set_size(&left, left.rank - 1, fixed(1)), set_size(&right, right.rank - 2, fixed(1));
  NEED(f, fits && broadcast_together(&left, &right, &shape), "it cannot multiply %s by %s",
       describe_shape(&given_a).text, describe_shape(&given_b).text);
  tensor *y = has_no_elements(a) || has_no_elements(b) ? filled(f, number_like(f, output_of(n), 0), shape)
              : is_integer(output_of(n)) ? matmul_of_whole_numbers(f, &plain, a, b, LARGEST_PRODUCT_OF_BYTES)
                                         : APPLY(f, WITH_OPTIONS(matmul, &plain), output_of(n), a, b);
  if (given_a.rank == 1) shape = without_axis(shape, shape.rank - 2);
  return reshaped(f, y, given_b.rank == 1 ? without_axis(shape, shape.rank - 1) : shape);
}

static tensor *expand_matmul(formula *f, node *n) {
  if (is_layer(n)) return layer_of(f, n, n->inputs[0], NULL, true);
  return general_product(f, n, n->inputs[0], n->inputs[1]);
}

static tensor *expand_matmul_early(formula *f, node *n) {
  return n->inputs[0]->type == KERN_TYPE_F32 && is_layer(n) ? expand_matmul(f, n) : NULL;
}

/* The first matrix may have a zero point for each row, and the second one for each column. */
static tensor *expand_integers(formula *f, node *n) {
  tensor *a = less_zero_point(f, n->inputs[0], optional_input(n, 2), n->inputs[0]->shape.rank - 2);
  return general_product(
      f, n, a, less_zero_point(f, n->inputs[1], optional_input(n, 3), n->inputs[1]->shape.rank - 1));
}

/* Whether it is just a layer, with a constant bias for each output or none. */
static bool is_plain_layer(const node *n) {
  const tensor *c = optional_input(n, BIAS);
  if (!is_layer(n) || integer_attribute(n, "transA", 0) || float_attribute(n, "alpha", 1) != 1) return false;
  const size_t outputs = n->inputs[1]->shape.dims[!integer_attribute(n, "transB", 0)];
  return c == NULL || (float_attribute(n, "beta", 1) == 1 && c->data && last_dim(c) == outputs &&
                       element_count(c) == outputs);
}

static tensor *expand_gemm_early(formula *f, node *n) {
  return n->inputs[0]->type == KERN_TYPE_F32 && is_plain_layer(n) ? expand_gemm(f, n) : NULL;
}

static tensor *expand_gemm(formula *f, node *n) {
  const float alpha = float_attribute(n, "alpha", 1), beta = float_attribute(n, "beta", 1);
  const bool has_outputs_last = !integer_attribute(n, "transB", 0);
  tensor *a = n->inputs[0], *b = n->inputs[1], *c = beta != 0 ? optional_input(n, BIAS) : NULL, *y = NULL;
  if (is_plain_layer(n)) return layer_of(f, n, a, c, has_outputs_last);
  MUST(f, require_rank(a, "first input", 2));
  MUST(f, require_rank(b, "second input", 2));
  if (integer_attribute(n, "transA", 0)) a = with_axes_swapped(f, a, 0, 1);
  if (c) c = multiplied(f, c, beta);
  y = is_layer(n) ? layer_of(f, n, a, NULL, has_outputs_last)
                  : general_product(f, n, a, has_outputs_last ? b : with_axes_swapped(f, b, 0, 1));
  y = multiplied(f, y, alpha);
  tensor *sum = c ? plus(f, y, c) : y;
  NEED(f, has_same_shape(sum, y), "its third input is larger than its product, %s",
       describe_shape(&y->shape).text);
  return sum;
}

static int64_t matmul_output_axis(const node *n) { return (void)n, 1; }

/* It can work on bytes only as a plain layer. Its bias may have yet to be dequantized. */
static int64_t gemm_output_axis(const node *n) {
  const tensor *bias = optional_input(n, BIAS);
  if (bias && has_role(bias->producer, ROLE_DEQUANTIZE) && has_constant_inputs(bias->producer))
    bias = bias->producer->inputs[0];
  const bool is_plain = !integer_attribute(n, "transA", 0) && float_attribute(n, "alpha", 1) == 1 &&
                        float_attribute(n, "beta", 1) == 1 &&
                        (bias == NULL || (bias->data && bias->shape.rank == 1 && element_count(bias) > 1));
  return is_plain ? !integer_attribute(n, "transB", 0) : NO_SCALE_AXIS;
}

const operator_row product_rows[] = {
    {"MatMul", 2, 2, "0", "", expand_matmul,
     TAKES(F32_TYPE | Q8_TYPES, INPUT(SCALES), .expand_early = expand_matmul_early, .role = ROLE_COMPUTE,
           .scale_axis = matmul_output_axis)},
    {"Gemm", 2, 3, "0", "alpha:f beta:f transA:i transB:i", expand_gemm,
     TAKES(F32_TYPE | Q8_TYPES, INPUT(SCALES), .expand_early = expand_gemm_early,
           .scale_axis = gemm_output_axis)},
    {"MatMulInteger", 2, 4, "i", "", expand_integers, TAKES(Q8_TYPES, 0, .role = ROLE_INTEGER_MATMUL)},
    {"QLinearMatMul", 8, 8, "7", "", NULL, TAKES(Q8_TYPES, 0)},
    {0},
};
