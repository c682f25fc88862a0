/* The operators that take bytes with their scales and zero points. Each becomes a float operator between
 * DequantizeLinear and QuantizeLinear, and rewrite/quantized_operators.c then gives that the bytes. */
#include "model/formats/onnx/operators/sliding.h"

enum { TRIPLE = 3 }; /* bytes, their scale, and a zero point that may be left out */
#define REAL OF_TYPE(KERN_TYPE_F32)

static tensor *given_input(formula *f, const node *n, size_t index) {
  NEED(f, optional_input(n, index), "its input %zu is left out", index);
  return n->inputs[index];
}

static tensor *real_values(formula *f, const node *n, size_t first, int64_t axis, size_t variant) {
  tensor *inputs[] = {given_input(f, n, first), given_input(f, n, first + 1), optional_input(n, first + 2)};
  return apply_along(f, find_row("DequantizeLinear"), axis, variant, REAL, inputs, TRIPLE);
}

static tensor *real_input(formula *f, const node *n, size_t first) {
  return real_values(f, n, first, 0, HAS_ONE_SCALE);
}

/* With the scale at that input, and the zero point after it. */
static tensor *as_bytes(formula *f, const node *n, tensor *y, size_t scale) {
  tensor *inputs[] = {y, given_input(f, n, scale), optional_input(n, scale + 1)};
  return apply_along(f, find_row("QuantizeLinear"), 0, HAS_ONE_SCALE, output_of(n), inputs, TRIPLE);
}

/* The operator whose name follows "QLinear" or "Q", with the same attributes. */
static tensor *in_floats(formula *f, const node *n, tensor *const *inputs, size_t count) {
  const char *name = options_of(n)->row->name;
  onnx_options options = *options_of(n);
  options.row = find_row(name + (is_named(n, "QGemm") ? 1 : sizeof "QLinear" - 1));
  options.opset = integer_attribute(n, "opset", options.opset);
  return apply(f, (operation){&options.row->kind, 0, &options}, REAL, inputs, count);
}

/* ---- Layers ---- */

enum { WEIGHTS = TRIPLE, AFTER_WEIGHTS = 2 * TRIPLE };

/* The bias is in units of the sums. */
static tensor *layer_of(formula *f, const node *n, int64_t output_axis, tensor *bias) {
  static const operator_row of_sums = {"DequantizeLinear", .expand = expand_dequantize,
                                       TAKES(INTEGER_TYPES, 0, .role = ROLE_DEQUANTIZE_SUMS)};
  tensor *weights = real_values(f, n, WEIGHTS, output_axis, 0);
  if (bias) {
    tensor *unit = times(f, given_input(f, n, 1), n->inputs[WEIGHTS + 1]);
    bias = apply_along(f, &of_sums, -1, 0, REAL,
                       (tensor *[]){bias, multiplied(f, unit, float_attribute(n, "alpha", 1))}, 2);
  }
  return in_floats(f, n, (tensor *[]){real_input(f, n, 0), weights, bias}, bias ? 3 : 2);
}

static tensor *spell_out_layer(formula *f, node *n) {
  return as_bytes(f, n,
                  layer_of(f, n, is_named(n, "QLinearConv") ? 0 : -1, optional_input(n, AFTER_WEIGHTS + 2)),
                  AFTER_WEIGHTS);
}

static tensor *spell_out_gemm(formula *f, node *n) {
  tensor *y = layer_of(f, n, !integer_attribute(n, "transB", 0), optional_input(n, AFTER_WEIGHTS));
  return is_quantized(output_of(n)) || optional_input(n, AFTER_WEIGHTS + 1)
             ? as_bytes(f, n, y, AFTER_WEIGHTS + 1)
             : y;
}

/* ---- The others ---- */

static tensor *spell_out_unary(formula *f, node *n) {
  return as_bytes(f, n, in_floats(f, n, (tensor *[]){real_input(f, n, 0)}, 1), TRIPLE);
}

static tensor *spell_out_binary(formula *f, node *n) {
  tensor *a = real_input(f, n, 0);
  return as_bytes(f, n, in_floats(f, n, (tensor *[]){a, real_input(f, n, TRIPLE)}, 2), (size_t)2 * TRIPLE);
}

static tensor *spell_out_where(formula *f, node *n) {
  tensor *a = real_input(f, n, 1);
  return as_bytes(f, n, in_floats(f, n, (tensor *[]){n->inputs[0], a, real_input(f, n, 1 + TRIPLE)}, 3),
                  1 + 2 * TRIPLE);
}

/* The output's scale and zero point come first. */
static tensor *spell_out_concat(formula *f, node *n) {
  const size_t count = n->input_count / TRIPLE;
  tensor **parts = NULL;
  NEED(f, n->input_count % TRIPLE == 2, "it cannot have %zu inputs", n->input_count);
  MUST(f, ARENA_NEW(f->graph->memory, parts, count));
  for (size_t i = 0; i < count; i++) parts[i] = real_input(f, n, 2 + i * TRIPLE);
  return as_bytes(f, n, in_floats(f, n, parts, count), 0);
}

/* The variant is whether they go to the end, or else come from there. */
static tensor *expand_moved_channels(formula *f, node *n) {
  const size_t rank = FIRST_SPACE_AXIS + space_rank(f, n->inputs[0], "input");
  return with_axis_moved(f, n->inputs[0], options_of(n)->variant ? 1 : rank - 1,
                         options_of(n)->variant ? rank - 1 : 1);
}

static tensor *spell_out_pool(formula *f, node *n) {
  static const operator_row moving = {"Transpose", .expand = expand_moved_channels, TAKES(Q8_TYPES, 0)};
  if (!choice_of(n, "channels_last")) return spell_out_unary(f, n);
  tensor *x = n->inputs[0];
  replace_input(f->graph, n, 0, apply_row(f, &moving, n, false, x, &x, 1));
  return apply_row(f, &moving, n, true, x, (tensor *[]){spell_out_unary(f, n)}, 1);
}

#define QLINEAR(name, least_inputs, most_inputs, output, attributes, spell_out)                              \
  {                                                                                                          \
    name, least_inputs, most_inputs, output, attributes, spell_out, TAKES(ANY_TYPE, 0),                      \
        .traits = IS_SPELLED_OUT                                                                             \
  }

const operator_row qlinear_rows[] = {
    QLINEAR("QLinearConv", 8, 9, "7", OF_LAYERS, spell_out_layer),
    QLINEAR("QLinearMatMul", 8, 8, "7", "", spell_out_layer),
    {0},
};

const operator_row microsoft_qlinear_rows[] = {
    QLINEAR("QGemm", 6, 9, "8", "alpha:f transA:i transB:i", spell_out_gemm),
    QLINEAR("QLinearAdd", 2, 8, "0", "", spell_out_binary),
    QLINEAR("QLinearMul", 2, 8, "0", "", spell_out_binary),
    QLINEAR("QLinearSigmoid", 2, 5, "0", "", spell_out_unary),
    QLINEAR("QLinearLeakyRelu", 2, 5, "0", "alpha:f", spell_out_unary),
    QLINEAR("QLinearSoftmax", 2, 5, "0", "axis:i opset:i", spell_out_unary),
    QLINEAR("QLinearAveragePool", 2, 5, "0",
            OF_WINDOWS " ceil_mode=0|1 channels_last=0|1 count_include_pad=0|1", spell_out_pool),
    QLINEAR("QLinearGlobalAveragePool", 2, 5, "0", "channels_last=0|1", spell_out_pool),
    QLINEAR("QLinearConcat", 5, MANY, "1", "axis:i", spell_out_concat),
    QLINEAR("QLinearWhere", 9, 9, "1", "", spell_out_where),
    {0},
};
