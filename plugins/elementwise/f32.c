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

/* Element i goes into partial sum i % 16, whatever the width of a vector. The elements after the last whole
 * vector stay in a register until they are scaled. */
static void softmax_f32_run(const kern_elementwise_args *args) {
  enum { PARTIAL_SUMS = 16, VECTORS = PARTIAL_SUMS / LANES };
  const size_t length = args->length, rest = length % LANES, whole = length - rest;
  lane_mask places;
  UNROLLED (i, LANES) places[i] = (int32_t)i;
  for (size_t row = 0; row < args->rows; row++) {
    const float *x = (const float *)args->a + row * args->a_stride;
    float *y = (float *)args->output + row * args->output_stride, sum = 0;
    const vf32 max = f_splat(((const float *)args->b)[row * args->b_stride]);
    vf32 partial[VECTORS] = {{0}}, last = f_splat(0);
    if (rest)
      last = zero_where(places >= (int32_t)rest,
                        softmax_exponential(f_sub(load_first(x + whole, rest * sizeof *x), max)));
    for (size_t i = 0; i < whole; i += PARTIAL_SUMS)
      UNROLLED_UP_TO (v, (whole - i) / LANES, VECTORS) {
        const vf32 e = softmax_exponential(f_sub(f_load(x + i + v * LANES), max));
        partial[v] = f_add(partial[v], e);
        f_store(y + i + v * LANES, e);
      }
    UNROLLED (v, VECTORS)
      if (v == whole / LANES % VECTORS) partial[v] = f_add(partial[v], last);
    UNROLLED_UP_TO (v, divide_up(length, LANES), VECTORS)
      UNROLLED (i, LANES) sum += partial[v][i];
    const vf32 factor = f_splat(1 / sum);
    for (size_t i = 0; i < whole; i += LANES) f_store(y + i, f_mul(f_load(y + i), factor));
    if (rest) store_first(y + whole, rest * sizeof *y, f_mul(last, factor));
  }
}
ELEMENTWISE_KERNEL(softmax_f32, SOFTMAX, KERN_TYPE_BIT(KERN_TYPE_F32),
                   .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS);
