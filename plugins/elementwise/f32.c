/* The f32 elementwise operators, as plugin.h defines them. They pack nothing. */
#include "elementwise/rows.h"

/* Softmax is part of quantized models too, so it must give the same bits on every ISA, and cannot fuse. */
INLINE vf32 add_product(vf32 sum, vf32 a, vf32 b, bool may_fuse) {
  return may_fuse ? f_madd(sum, a, b) : f_add(sum, f_mul(a, b));
}

/* e^x within 2^-21 relatively, for x from -80 to 80. In that range nothing is denormal. */
INLINE vf32 exponential_within_range(vf32 x, bool may_fuse) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  typedef uint32_t bits __attribute__((vector_size(SIMD_BYTES)));
  /* x = n ln 2 + rest. Adding `whole` rounds n to an integer, and leaves that in the low bits. */
  const vf32 whole = f_splat(0x1.8p23f), shifted = add_product(whole, x, f_splat(0x1.715476p0f), may_fuse),
             n = f_sub(shifted, whole);
  const vf32 rest = add_product(add_product(x, n, f_splat(-0x1.62e4p-1f), may_fuse), n,
                                f_splat(-0x1.7f7d1cp-20f), may_fuse);
  vf32 sum = f_splat(terms[0]);
  UNROLLED (i, sizeof terms / sizeof terms[0] - 1)
    sum = add_product(f_splat(terms[i + 1]), sum, rest, may_fuse);
  return f_mul(sum, (vf32)(((bits)shifted + 127) << 23));
}

INLINE vf32 within_range(vf32 x) { return f_clamp(x, f_splat(-80), f_splat(80)); }
INLINE vf32 exponential(vf32 x) {
  return f_select(x < -80, f_splat(0), exponential_within_range(within_range(x), false));
}

INLINE vf32 logistic_of(vf32 x) {
  const vf32 e = exponential_within_range(within_range(-x), true);
  return f_select(x < -80, f_splat(0), f_splat(1) / f_add(f_splat(1), e));
}

/* Near 0 the usual formula would cancel, and the series is short. */
INLINE vf32 tanh_of(vf32 x) {
  const vf32 e = exponential(f_add(x, x)), small = f_clamp(x, f_splat(-1), f_splat(1)),
             square = f_mul(small, small);
  const vf32 series = f_mul(
      small, f_add(f_splat(1), f_mul(square, f_add(f_splat(-1.0f / 3), f_mul(square, f_splat(2.0f / 15))))));
  return f_select(square < 0x1p-7f, series, f_sub(e, f_splat(1)) / f_add(e, f_splat(1)));
}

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
