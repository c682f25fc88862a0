/* They go through floats. But LiteRT's reference compares and squares in fixed point, which exact models
 * follow: a table turns each byte into an I32. */
#include "model/operators/elementwise/binary_bytes.h"

#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/requantize.h"
#include "model/operators/movement/gather.h"
#include "operators/scales.h"
#include "scalar/functions.h"
#include "scalar/scalar.h"

/* Its steps from the zero point, shifted left and then rescaled. */
static tensor *in_fixed_point(formula *f, tensor *x, int shift, double scale) {
  const kern_scale fixed = to_fixed_point(cap_scale(scale), KERN_REQUANTIZE_TFLITE);
  int32_t table[TABLE_BYTES];
  for (int32_t q = lowest_of(x->type); q <= lowest_of(x->type) + UINT8_MAX; q++)
    table[(uint8_t)q] = (int32_t)clamp_integer(
        rescale((q - x->q.zero_point) * (1 << shift), &fixed, KERN_ROUNDING_TWICE), INT32_MIN, INT32_MAX);
  tensor *entries = constant_of(f, OF_TYPE(KERN_TYPE_I32), SHAPE(TABLE_BYTES), table);
  return APPLY(f, PLAIN(gather), entries, entries, cast_to(f, KERN_TYPE_I32, cast_to(f, KERN_TYPE_U8, x)));
}

tensor *decompose_binary_of_bytes(formula *f, const node *n) {
  enum { COMPARING_SHIFT = 8, SQUARING_SHIFT = 7 };

  tensor *a = n->inputs[0], *b = n->inputs[1], *y = output_of(n);
  if (!is_quantized(b) || find_function(n->function)->own_operator) return NULL;
  const bool has_fixed_point = f->planner->settings->has_fixed_point;
  if (has_fixed_point && is_comparison(n->function)) {
    tensor *first = in_fixed_point(f, a, COMPARING_SHIFT, a->q.scale);
    return binary_of(f, n->function, first, in_fixed_point(f, b, COMPARING_SHIFT, b->q.scale));
  }
  if (has_fixed_point && n->function == KERN_FUNCTION_SQUARED_DIFFERENCE) {
    const double common = 2 * fmax(a->q.scale, b->q.scale), unit = common / (1 << SQUARING_SHIFT);
    tensor *first = in_fixed_point(f, a, SQUARING_SHIFT, a->q.scale / common),
           *second = in_fixed_point(f, b, SQUARING_SHIFT, b->q.scale / common);
    return requantized(f, binary_of(f, n->function, first, second),
                       (requantization){unit * unit, KERN_ROUNDING_TWICE, *clamp_of(n)}, y);
  }
  tensor *first = dequantized(f, a), *second = dequantized(f, b);
  return APPLY(f, ((operation){&binary_kind, n->function, clamp_of(n)}), is_quantized(y) ? first : y, first,
               second);
}
