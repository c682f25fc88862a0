/* The UNARY and BINARY families on floats. A function is one line in a list: its vector form, of `a` and `b`.
 * Those that have an operator of their own are in f32.c.
 *
 *   for each row, for each vector. The last of a row may be short */
#include "elementwise/curves.h"
#include "kernel.h"

// clang-format off
#define EACH_UNARY(X) \
  X(NEGATE, (vf32)((lane_mask)a ^ INT32_MIN)) \
  X(ABSOLUTE, (vf32)((lane_mask)a & INT32_MAX)) \
  X(EXPONENTIAL, whole_exponential(a))

#define EACH_BINARY(X) \
  X(DIVIDE, a / b) \
  X(MINIMUM, f_smaller(a, b)) \
  X(MAXIMUM, f_larger(a, b))
// clang-format on

typedef vf32 vector_form(vf32 a, vf32 b);

/* With a step of 0, `repeated` stands for every vector of the row. */
INLINE vf32 load_operand(const float *row, size_t step, vf32 repeated, size_t first, size_t bytes) {
  return step ? load_first(row + first, bytes) : repeated;
}

INLINE void map_rows(const kern_map_args *given, vector_form *form, bool is_binary) {
  const kern_map_args args = *given; /* a copy, which stores cannot alias */
  const vf32 min = f_splat(args.call.shape->base.min), max = f_splat(args.call.shape->base.max);
  const size_t a_step = is_binary ? args.a_step : 1, b_step = is_binary ? args.b_step : 0;
  for (size_t row = 0; row < args.rows; row++) {
    const float *a = (const float *)args.a + row * args.a_stride,
                *b = is_binary ? (const float *)args.b + row * args.b_stride : a;
    float *output = (float *)args.output + row * args.output_stride;
    const vf32 first_a = f_splat(*a), first_b = f_splat(*b);
#define MAP_VECTOR(bytes)                                                                                    \
  do {                                                                                                       \
    const vf32 y =                                                                                           \
        form(load_operand(a, a_step, first_a, i, bytes), load_operand(b, b_step, first_b, i, bytes));        \
    store_first(output + i, bytes, is_binary ? f_clamp(y, min, max) : y);                                    \
  } while (0)
    size_t i = 0;
    for (; i + LANES <= args.length; i += LANES) MAP_VECTOR(SIMD_BYTES);
    if (i < args.length) MAP_VECTOR((args.length - i) * sizeof(float));
  }
}

#define DEFINE_FORM(function, ...)                                                                           \
  INLINE vf32 form_##function(vf32 a, vf32 b) { return (void)b, __VA_ARGS__; }
EACH_UNARY(DEFINE_FORM)
EACH_BINARY(DEFINE_FORM)

#define IS_FUNCTION(id, ...) || function == KERN_FUNCTION_##id
static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  return shape->op == KERN_OPERATOR_UNARY ? false EACH_UNARY(IS_FUNCTION) : false EACH_BINARY(IS_FUNCTION);
}

#define RUN_UNARY(id, ...)                                                                                   \
  if (call->shape->function == KERN_FUNCTION_##id) map_rows((const kern_map_args *)call, form_##id, false);
#define RUN_BINARY(id, ...)                                                                                  \
  if (call->shape->function == KERN_FUNCTION_##id) map_rows((const kern_map_args *)call, form_##id, true);
static void run_unary(const kern_call *call) { EACH_UNARY(RUN_UNARY) }
static void run_binary(const kern_call *call){EACH_BINARY(RUN_BINARY)}

#define FAMILY_KERNEL(name, id, function)                                                                    \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = KERN_TYPE_BIT(KERN_TYPE_F32),          \
                            .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS, .accepts = accepts,    \
                            .run = (function)}

FAMILY_KERNEL(unary_f32, UNARY, run_unary);
FAMILY_KERNEL(binary_f32, BINARY, run_binary);
