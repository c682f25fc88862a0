/* Between floats and bytes, as the specification spells it. rewrite/quantized_operators.c replaces most of
 * these with faster nodes. */
#include "model/formats/onnx/operator.h"
#include "model/formats/onnx/operators/blocks.h"
#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/dynamic_range.h"

enum { SCALE = 1, ZERO_POINT };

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
  if (block) wanted.dims[axis] = divide_up(count, block);
  NEED(f, are_equal(&t->shape, &wanted), "its scale and its zero point must be %s, not %s",
       describe_shape(&wanted).text, describe_shape(&t->shape).text);
  if (block == 0) return along_axis(f, t, axis, shape->rank);
  return repeated_for_blocks(f, t, axis, block, size_at(shape, axis));
}

tensor *expand_dequantize(formula *f, node *n) {
  tensor *x = cast_to(f, KERN_TYPE_F32, widened_nibbles(f, n->inputs[0]));
  if (optional_input(n, ZERO_POINT)) x = minus(f, x, spread(f, n, ZERO_POINT));
  return times(f, x, spread(f, n, SCALE));
}

static tensor *steps_of(formula *f, tensor *x, tensor *scale) {
  return unary_of(f, KERN_FUNCTION_ROUND, over(f, x, scale));
}

static tensor *expand_quantize(formula *f, node *n) {
  tensor *x = cast_to(f, KERN_TYPE_F32, n->inputs[0]), *steps = steps_of(f, x, spread(f, n, SCALE));
  if (!is_narrow(output_of(n))) LACK(f, "quantizing to other than 8 or 16 bits");
  return saturated(f, output_of(n)->type,
                   optional_input(n, ZERO_POINT) ? plus(f, steps, spread(f, n, ZERO_POINT)) : steps);
}

dynamic_bytes dynamically_quantized(formula *f, tensor *x) {
  if (has_no_elements(x))
    return (dynamic_bytes){cast_to(f, KERN_TYPE_S8, x), number_of(f, 1),
                           number_like(f, OF_TYPE(KERN_TYPE_S8), INT8_MIN)};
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

/* What computes that input of the node, if it is the named operator. The node may be NULL. */
static const node *source_of(const node *n, size_t input, const char *name) {
  return n && is_named(n->inputs[input]->producer, name) ? n->inputs[input]->producer : NULL;
}

/* Old quantizers add a dynamic-range layer's bias to its sums, in their unit:
 *
 *     cast(sums + reshape(cast(floor(bias / unit)))) * unit
 *
 * Adding it afterwards differs by less than that unit, and leaves the usual spelling of such a layer. */
void prepare_multiply(formula *f, node *n) {
  const node *cast = source_of(n, 0, "Cast"), *unit = source_of(n, 1, "Mul"),
             *sum = source_of(cast, 0, "Add"), *shaped = source_of(sum, 1, "Reshape"),
             *steps = source_of(source_of(source_of(shaped, 0, "Cast"), 0, "Floor"), 0, "Div"),
             *divisor = source_of(steps, 1, "Mul");
  if (f->planner->settings->is_exact || unit == NULL || divisor == NULL ||
      !has_role(sum->inputs[0]->producer, ROLE_INTEGER_LAYER) ||
      !has_role(unit->inputs[0]->producer, ROLE_DYNAMIC_QUANTIZE) || unit->inputs[0] != divisor->inputs[0] ||
      unit->inputs[1] != divisor->inputs[1] || unit->inputs[1]->data == NULL ||
      unit->inputs[1]->shape.rank > 0 || output_of(n)->type != KERN_TYPE_F32)
    return;
  const tensor *real = output_of(n);
  tensor *y = APPLY_NAMED(f, "Mul", real, APPLY_NAMED(f, "Cast", real, sum->inputs[0]), n->inputs[1]);
  become(
      f, n,
      APPLY_NAMED(f, "Add", real, y, APPLY_NAMED(f, "Reshape", real, steps->inputs[0], shaped->inputs[1])));
}

static int64_t scale_axis(const node *n) {
  return integer_attribute(n, "block_size", 0) ? NO_SCALE_AXIS : integer_attribute(n, "axis", 1);
}

const operator_row quantization_rows[] = {
    /* Saturation can be turned off only for types of float that kern lacks. */
    {"QuantizeLinear", 2, 3, "z", "axis:i block_size:i output_dtype:i precision=0|1 saturate:i",
     expand_quantize, TAKES(F32_TYPE | INTEGER_TYPES, 0, .role = ROLE_QUANTIZE)},
    {"DequantizeLinear", 2, 3, "f", "axis:i block_size:i output_dtype=0|1|10", expand_dequantize,
     TAKES(Q8_TYPES | S16_TYPE | NIBBLE_TYPES | INTEGER_TYPES, 0, .role = ROLE_DEQUANTIZE,
           .scale_axis = scale_axis)},
    {"DynamicQuantizeLinear", 1, 1, "ufu", "", expand_dynamic,
     TAKES(F32_TYPE, 0, .role = ROLE_DYNAMIC_QUANTIZE)},
    {0},
};
