/* Between floats and bytes, as the specification spells it. rewrite/quantized_operators.c replaces most of
 * these with faster nodes. */
#include "model/formats/onnx/operator.h"
#include "model/formats/onnx/operators/blocks.h"
#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/dynamic_range.h"

enum { SCALE = 1, ZERO_POINT };
enum { HAS_ONE_SCALE = 1 }; /* the variant that may not have a scale for each index */

/* A scale or a zero point as floats, ready to be broadcast with the first input. */
static tensor *spread(formula *f, const node *n, size_t index) {
  extents *shape = &n->inputs[0]->shape;
  tensor *t = cast_to(f, KERN_TYPE_F32, widened_nibbles(f, n->inputs[index]));
  if (element_count(t) == 1) return reshaped(f, t, (extents){0});
  if (options_of(n)->variant == HAS_ONE_SCALE)
    LACK(f, "a scale for each row or column of anything but weights");
  const size_t axis = axis_among(f, integer_attribute(n, "axis", 1), shape->rank),
               count = pin_size(shape, axis);
  const size_t block = to_dimension(integer_attribute(n, "block_size", 0));
  extents wanted = block ? *shape : SHAPE(count);
  if (block) wanted.dims[axis] = count / block + (count % block != 0);
  NEED(f, are_equal(&t->shape, &wanted), "its scale and its zero point must be %s, not %s",
       describe_shape(&wanted).text, describe_shape(&t->shape).text);
  if (block == 0) return along_axis(f, t, axis, shape->rank);
  return repeated_for_blocks(f, t, axis, block, size_at(shape, axis));
}

static tensor *expand_dequantize(formula *f, node *n) {
  tensor *x = cast_to(f, KERN_TYPE_F32, widened_nibbles(f, n->inputs[0]));
  if (optional_input(n, ZERO_POINT)) x = minus(f, x, spread(f, n, ZERO_POINT));
  return times(f, x, spread(f, n, SCALE));
}

static tensor *saturated(formula *f, kern_type type, tensor *steps) {
  if (!is_quantized_type(type)) LACK(f, "quantizing to other than 8 bits");
  const float lowest = (float)lowest_of(type);
  return cast_to(f, type, clamped(f, steps, (float_range){lowest, lowest + UINT8_MAX}));
}

static tensor *steps_of(formula *f, tensor *x, tensor *scale) {
  return unary_of(f, KERN_FUNCTION_ROUND, over(f, x, scale));
}

static tensor *expand_quantize(formula *f, node *n) {
  tensor *x = cast_to(f, KERN_TYPE_F32, n->inputs[0]), *steps = steps_of(f, x, spread(f, n, SCALE));
  return saturated(f, output_of(n)->type,
                   optional_input(n, ZERO_POINT) ? plus(f, steps, spread(f, n, ZERO_POINT)) : steps);
}

dynamic_bytes dynamically_quantized(formula *f, tensor *x) {
  tensor *results[] = {&(tensor){.type = KERN_TYPE_S8}, &(tensor){.type = KERN_TYPE_F32},
                       &(tensor){.type = KERN_TYPE_S8}};
  apply_for_several(f, PLAIN(dynamic_quantize), &x, 1, results, COUNT_OF(results));
  return (dynamic_bytes){results[0], results[1], results[2]};
}

static tensor *as_unsigned(formula *f, tensor *bytes) {
  tensor *lifted = APPLY(f, PLAIN(convert), (&(tensor){.type = KERN_TYPE_U8, .q = {1, 0}}),
                         with_scale(f, bytes, (quantization){1, INT8_MIN}));
  return with_scale(f, lifted, (quantization){0});
}

static tensor *expand_dynamic(formula *f, node *n) {
  const dynamic_bytes x = dynamically_quantized(f, n->inputs[0]);
  if (n->output_count > SCALE) n->outputs[SCALE] = x.scale;
  if (n->output_count > ZERO_POINT) n->outputs[ZERO_POINT] = as_unsigned(f, x.zero_point);
  return as_unsigned(f, x.bytes);
}

static int64_t scale_axis(const node *n) {
  return integer_attribute(n, "block_size", 0) ? NO_SCALE_AXIS : integer_attribute(n, "axis", 1);
}

void spell_out_qlinear(formula *f, node *n) {
  enum {
    X,
    WEIGHTS = 3,
    OUTPUT_SCALE = 6,
    OUTPUT_ZERO_POINT,
    BIAS
  }; /* the first two have scales after them */
  static const operator_row of_sums = {"DequantizeLinear", .expand = expand_dequantize,
                                       TAKES(Q8_TYPES | INTEGER_TYPES, 0, .role = ROLE_DEQUANTIZE_SUMS)};
  static const int64_t first = 0, last = -1;
  static const attribute along_first = {"axis", 1, .integers = &first},
                         along_last = {"axis", 1, .integers = &last};
  const operator_row *dequantize = find_row("DequantizeLinear"), *quantize = find_row("QuantizeLinear");
  const bool is_convolution = is_named(n, "QLinearConv");
  const int64_t opset = options_of(n)->opset;
  const attribute *axis = is_convolution ? &along_first : &along_last;
  onnx_options of_weights = {dequantize, opset, axis, .attribute_count = 1},
               of_bias = {&of_sums, opset, axis, .attribute_count = 1},
               of_input = {dequantize, opset, .variant = HAS_ONE_SCALE},
               of_output = {quantize, opset, .variant = HAS_ONE_SCALE};

  const tensor *real = OF_TYPE(KERN_TYPE_F32);
  tensor *const *given = n->inputs, *inputs[3] = {0};
  inputs[1] = apply(f, (operation){&dequantize->kind, 0, &of_weights}, real, given + WEIGHTS, 3);
  if (optional_input(n, BIAS))
    inputs[2] = APPLY(f, ((operation){&of_sums.kind, 0, &of_bias}), real, given[BIAS],
                      times(f, given[X + SCALE], given[WEIGHTS + SCALE]));
  inputs[0] = apply(f, (operation){&dequantize->kind, 0, &of_input}, real, given + X, 3);
  tensor *y =
      apply_row(f, find_row(is_convolution ? "Conv" : "MatMul"), n, 0, real, inputs, inputs[2] ? 3 : 2);
  MUST(f, replace_node(f->graph, n,
                       &(node){&quantize->kind, .options = &of_output, n->origin, .input_count = 3,
                               .inputs = (tensor *[]){y, given[OUTPUT_SCALE], given[OUTPUT_ZERO_POINT]}}));
}

const operator_row quantization_rows[] = {
    /* Saturation can be turned off only for types of float that kern lacks. */
    {"QuantizeLinear", 2, 3, "z", "axis:i block_size:i output_dtype:i precision=0|1 saturate:i",
     expand_quantize, TAKES(F32_TYPE | INTEGER_TYPES, 0, .role = ROLE_QUANTIZE)},
    {"DequantizeLinear", 2, 3, "f", "axis:i block_size:i output_dtype=0|1|10", expand_dequantize,
     TAKES(Q8_TYPES | NIBBLE_TYPES | INTEGER_TYPES, 0, .role = ROLE_DEQUANTIZE, .scale_axis = scale_axis)},
    {"DynamicQuantizeLinear", 1, 1, "ufu", "", expand_dynamic,
     TAKES(F32_TYPE, 0, .role = ROLE_DYNAMIC_QUANTIZE)},
    {0},
};
