#include "model/operators/elementwise/convert.h"

#include "model/operators/elementwise/rectifier.h"
#include "model/operators/elementwise/unary.h"
#include "scalar/scalar.h"

kern_status add_conversion(planner *p, tensor *x, tensor *y) {
  if (is_quantized(x) && is_quantized(y))
    return add_quantized_rectifier(p, (rectifier_options){NO_CLAMP, 1}, x, y);
  const map_kernel kernel = is_quantized(x) ? kernel_of_operator(KERN_OPERATOR_DEQUANTIZE)
                            : p->settings->has_fixed_point
                                ? kernel_of_operator(KERN_OPERATOR_QUANTIZE)
                                : kernel_of_function(KERN_FUNCTION_QUANTIZE, x->type, NO_CLAMP);
  return add_map(p, kernel, one_row(y), x, NULL, y);
}

kern_status dequantize_constant(planner *p, const tensor *from, tensor *to) {
  float *values = NULL;
  TRY(make_constant(p->graph, to, (void *)&values));
  const size_t count = element_count(from),
               run = from->scales.count > 1 ? (size_t)stride_of(&from->shape, from->scales.axis) : count;
  for (size_t i = 0, channel = 0; i < count; channel = (channel + 1) % from->scales.count)
    for (const size_t end = i + run; i < end; i++)
      values[i] = (float)(byte_at(from->data, i, from->type) - from->scales.zero_points[channel]) *
                  from->scales.values[channel];
  return KERN_OK;
}

static kern_status infer(node *n) {
  const tensor *y = output_of(n);
  if (y->type == KERN_TYPE_F32 || (is_quantized(y) && n->inputs[0]->type != KERN_TYPE_F16))
    return infer_same_shape(n);
  return REFUSE("it cannot turn %s into %s", type_text(n->inputs[0]->type), type_text(y->type));
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  if (!is_quantized(x) && !is_quantized(y))
    return cast_kind.lower(p, n); /* float16, whose weights are floats by now */
  return x->scales.count && x->data && !is_quantized(y) ? dequantize_constant(p, x, y)
                                                        : add_conversion(p, x, y);
}

const node_kind convert_kind = {.types = F32_TYPE | Q8_TYPES | F16_TYPE,
                                .flags = NEEDS_SCALES | TAKES_EMPTY | CHANGES_TYPE | DEQUANTIZES |
                                         IS_ELEMENTWISE | TAKES_OPEN_SIZES,
                                .infer = infer,
                                .lower = lower};
