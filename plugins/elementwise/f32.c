/* The f32 elementwise operators, as plugin.h defines them. They pack nothing. */
#include "elementwise/curves.h"
#include "elementwise/rows.h"

#define F32_KERNEL(name, id, has_b, ...)                                                                     \
  static void name##_run(const kern_elementwise_args *args) {                                                \
    const vf32 min = f_splat(args->shape->min), max = f_splat(args->shape->max);                             \
    (void)min, (void)max;                                                                                    \
    FOR_EACH_VECTOR(args, sizeof(float), has_b, __VA_ARGS__);                                                \
  }                                                                                                          \
  ELEMENTWISE_KERNEL(name, id, F32_TYPE, .flags = UNFUSED_ARITHMETIC)

F32_KERNEL(add_f32, ADD, true, f_clamp(f_add(a, b), min, max));
F32_KERNEL(subtract_f32, SUBTRACT, true, f_clamp(f_sub(a, b), min, max));
F32_KERNEL(multiply_f32, MULTIPLY, true, f_clamp(f_mul(a, b), min, max));
F32_KERNEL(prelu_f32, PRELU, true, f_prelu(a, b));
F32_KERNEL(hard_swish_f32, HARD_SWISH, false, f_hard_swish(a));
F32_KERNEL(logistic_f32, LOGISTIC, false, logistic_of(a));
F32_KERNEL(swish_f32, SWISH, false, swish_of(a));
F32_KERNEL(tanh_f32, TANH, false, tanh_of(a));
