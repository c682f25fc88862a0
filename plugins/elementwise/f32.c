/* The f32 elementwise operators, as plugin.h defines them. They pack nothing. */
#include "elementwise/curves.h"
#include "elementwise/rows.h"

#define F32_KERNEL(name, id, has_b, ...)                                                                     \
  static void name##_run(const kern_elementwise_args *args) {                                                \
    const vf32 min = f_splat(args->shape->min), max = f_splat(args->shape->max);                             \
    (void)min, (void)max;                                                                                    \
    FOR_EACH_VECTOR(args, sizeof(float), has_b, __VA_ARGS__);                                                \
  }                                                                                                          \
  ELEMENTWISE_KERNEL(name, id, KERN_TYPE_BIT(KERN_TYPE_F32),                                                 \
                     .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS)

F32_KERNEL(add_f32, ADD, true, f_clamp(f_add(a, b), min, max));
F32_KERNEL(subtract_f32, SUBTRACT, true, f_clamp(f_sub(a, b), min, max));
F32_KERNEL(multiply_f32, MULTIPLY, true, f_clamp(f_mul(a, b), min, max));
F32_KERNEL(prelu_f32, PRELU, true, f_prelu(a, b));
F32_KERNEL(hard_swish_f32, HARD_SWISH, false, f_hard_swish(a));
F32_KERNEL(logistic_f32, LOGISTIC, false, logistic_of(a));
F32_KERNEL(swish_f32, SWISH, false, f_mul(a, logistic_of(a)));
F32_KERNEL(tanh_f32, TANH, false, tanh_of(a));

/* Element i goes into partial sum i % 16, whatever the width of a vector. */
static void softmax_f32_run(const kern_elementwise_args *args) {
  enum { PARTIAL_SUMS = 16, VECTORS = PARTIAL_SUMS / LANES };
  lane_mask places;
  UNROLLED (i, LANES) places[i] = (int32_t)i;
  const size_t length = args->length;
  for (size_t row = 0; row < args->rows; row++) {
    const float *x = (const float *)args->a + row * args->a_stride;
    float *y = (float *)args->output + row * args->output_stride, sum = 0;
    const vf32 max = f_splat(((const float *)args->b)[row * args->b_stride]);
    vf32 partial[VECTORS] = {{0}};
    for (size_t i = 0; i < length; i += LANES) {
      const size_t count = min_size(length - i, LANES);
      const vf32 e = f_select(places < (int32_t)count,
                              exponential(f_sub(load_first(x + i, count * sizeof *x), max)), f_splat(0));
      partial[i / LANES % VECTORS] = f_add(partial[i / LANES % VECTORS], e);
      store_first(y + i, count * sizeof *y, e);
    }
    for (size_t i = 0; i < min_size(length, PARTIAL_SUMS); i++) sum += partial[i / LANES][i % LANES];
    const vf32 factor = f_splat(1 / sum);
    for (size_t i = 0; i < length; i += LANES) {
      const size_t bytes = min_size(length - i, LANES) * sizeof *y;
      store_first(y + i, bytes, f_mul(load_first(y + i, bytes), factor));
    }
  }
}
ELEMENTWISE_KERNEL(softmax_f32, SOFTMAX, KERN_TYPE_BIT(KERN_TYPE_F32),
                   .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS);
