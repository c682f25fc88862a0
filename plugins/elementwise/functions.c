/* The UNARY and BINARY families on floats. A function is one line in a list: its vector form, of `a` and `b`.
 * Those that have an operator of their own are in f32.c, and here only to repeat an element along a row.
 *
 *   for each row, for each vector. The last overlaps the one before, unless the row is shorter */
#include "elementwise/angles.h"
#include "elementwise/logarithm.h"
#include "kernel.h"

// clang-format off
#define EACH_UNARY(X) \
  X(NEGATE, f_negate(a)) \
  X(ABSOLUTE, f_absolute(a)) \
  X(FLOOR, floor_of(a)) \
  X(CEILING, f_negate(floor_of(f_negate(a)))) \
  X(ROUND, nearest_whole(a))

#define EACH_BINARY(X) \
  X(ADD, f_add(a, b)) \
  X(SUBTRACT, f_sub(a, b)) \
  X(MULTIPLY, f_mul(a, b)) \
  X(PRELU, f_prelu(a, b)) \
  X(DIVIDE, a / b) \
  X(SQUARED_DIFFERENCE, f_mul(f_sub(a, b), f_sub(a, b))) \
  X(MINIMUM, f_smaller(a, b)) \
    X(MAXIMUM, f_larger(a, b))

/* A call costs little beside these, so each has one loop, for every kind of row. */
#define EACH_LONG(X) \
  X(EXPONENTIAL, whole_exponential(a)) \
  X(LOGARITHM, logarithm_of(a)) \
  X(SQUARE_ROOT, f_square_root(a)) \
  X(INVERSE_SQUARE_ROOT, inverse_square_root_of(a)) \
  X(GELU, gelu_of(a)) \
  X(TANH_GELU, tanh_gelu_of(a)) \
  X(ERROR_FUNCTION, erf_of(a)) \
  X(ELU, elu_of(a)) \
  X(NEAREST_HALF, nearest_half(a)) \
  X(SINE, sine_or_cosine_of(a, false)) \
  X(COSINE, sine_or_cosine_of(a, true)) \
  X(ARC_SINE, arc_sine_of(a)) \
  X(ARC_COSINE, arc_cosine_of(a)) \
  X(ARC_TANGENT, arc_tangent_of(a)) \
  X(SOFTPLUS, softplus_of(a)) \
  X(FLOOR_DIVIDE, floor_of_quotient(a, b)) \
  X(POWER, power_of(a, b)) \
  X(HYPOTENUSE, hypotenuse_of(a, b)) \
  X(GATED_SWISH, f_mul(swish_of(a), b)) \
  X(GATED_GELU, f_mul(gelu_of(a), b)) \
  X(GATED_TANH_GELU, f_mul(tanh_gelu_of(a), b))
// clang-format on

typedef vf32 vector_form(vf32 a, vf32 b);

/* With a step of 0, the row's first element stands for all. */
INLINE void map_row(const float *a, size_t a_step, const float *b, size_t b_step, float *output,
                    size_t length, vector_form *form, const vf32 *bounds) {
  const vf32 first_a = f_splat(*a), first_b = f_splat(*b);
#define MAP_VECTOR(at, bytes)                                                                                \
  do {                                                                                                       \
    const vf32 y = form(a_step ? load_first(a + (at), bytes) : first_a,                                      \
                        b_step ? load_first(b + (at), bytes) : first_b);                                     \
    store_first(output + (at), bytes, bounds ? f_clamp(y, bounds[0], bounds[1]) : y);                        \
  } while (0)
  if (length < LANES) {
    MAP_VECTOR(0, length * sizeof(float));
    return;
  }
  for (size_t i = 0; i + LANES < length; i += LANES) MAP_VECTOR(i, SIMD_BYTES);
  MAP_VECTOR(length - LANES, SIMD_BYTES);
}

INLINE void map_rows(const kern_map_args *given, vector_form *form, bool is_binary) {
  const kern_map_args args = *given; /* a copy, which stores cannot alias */
  const vf32 bounds[2] = {f_splat(args.call.shape->base.min), f_splat(args.call.shape->base.max)};
  for (size_t row = 0; row < args.rows; row++) {
    const float *a = (const float *)args.a + row * args.a_stride,
                *b = is_binary ? (const float *)args.b + row * args.b_stride : a;
    float *output = (float *)args.output + row * args.output_stride;
    if (!is_binary)
      map_row(a, 1, a, 0, output, args.length, form, NULL);
    else if (args.a_step && !args.b_step)
      map_row(a, 1, b, 0, output, args.length, form, bounds);
    else if (args.a_step)
      map_row(a, 1, b, 1, output, args.length, form, bounds);
    else
      map_row(a, 0, b, args.b_step, output, args.length, form, bounds);
  }
}

#define DEFINE_FORM(function, ...)                                                                           \
  INLINE vf32 form_##function(vf32 a, vf32 b) { return (void)b, __VA_ARGS__; }
EACH_UNARY(DEFINE_FORM)
EACH_BINARY(DEFINE_FORM)

/* At least one vector of a row. An input whose step is 0 is one vector, which serves for all. */
typedef struct {
  const float *a, *b;
  size_t a_step, b_step;
  float *output;
  size_t length;
  const kern_shape *shape;
} long_row;

#define DEFINE_LOOP(id, ...)                                                                                 \
  static void loop_##id(const long_row *given) {                                                             \
    const long_row r = *given;                                                                               \
    const bool is_binary = KERN_FUNCTION_##id < KERN_FUNCTION_CAST;                                          \
    const vf32 min = f_splat(r.shape->min), max = f_splat(r.shape->max);                                     \
    for (size_t next = 0; next < r.length; next += LANES) {                                                  \
      const size_t i = min_size(next, r.length - LANES);                                                     \
      const vf32 a = f_load(r.a + (is_binary ? i * r.a_step : i)), b = f_load(r.b + i * r.b_step),           \
                 y = ((void)b, __VA_ARGS__);                                                                 \
      f_store(r.output + i, is_binary ? f_clamp(y, min, max) : y);                                           \
    }                                                                                                        \
  }
EACH_LONG(DEFINE_LOOP)

/* The row itself, or a vector in `room` that holds its one element throughout, or all of a short row. */
INLINE const float *whole_vectors(const float *row, size_t step, size_t length, vf32 *room) {
  if (step && length >= LANES) return row;
  *room = step ? load_first(row, length * sizeof *row) : f_splat(*row);
  return (const float *)room;
}

NOINLINE void map_long_rows(const kern_map_args *m, void (*loop)(const long_row *)) {
  const bool is_binary = m->call.shape->base.op == KERN_OPERATOR_BINARY;
  long_row r = {.a_step = !is_binary || m->a_step,
                is_binary && m->b_step,
                .length = max_size(m->length, LANES),
                &m->call.shape->base};
  vf32 rooms[3];
  for (size_t row = 0; row < m->rows && m->length > 0; row++) {
    float *output = (float *)m->output + row * m->output_stride;
    r.a = whole_vectors((const float *)m->a + row * m->a_stride, r.a_step, m->length, &rooms[0]);
    r.b = is_binary ? whole_vectors((const float *)m->b + row * m->b_stride, r.b_step, m->length, &rooms[1])
                    : r.a;
    r.output = m->length < LANES ? (float *)&rooms[2] : output;
    loop(&r);
    if (m->length < LANES) store_first(output, m->length * sizeof *output, rooms[2]);
  }
}

#define IS_FUNCTION(id, ...) || function == KERN_FUNCTION_##id
static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  return kern_extended(shape)->output_type == KERN_TYPE_F32 &&
         (false EACH_UNARY(IS_FUNCTION) EACH_BINARY(IS_FUNCTION) EACH_LONG(IS_FUNCTION));
}

static void run(const kern_call *call) {
  const kern_map_args *args = (const kern_map_args *)call;
#define UNARY_CASE(id, ...)                                                                                  \
  case KERN_FUNCTION_##id:                                                                                   \
    map_rows(args, form_##id, false);                                                                        \
    break;
#define BINARY_CASE(id, ...)                                                                                 \
  case KERN_FUNCTION_##id:                                                                                   \
    map_rows(args, form_##id, true);                                                                         \
    break;
#define LONG_CASE(id, ...)                                                                                   \
  case KERN_FUNCTION_##id:                                                                                   \
    map_long_rows(args, loop_##id);                                                                          \
    break;
  switch (call->shape->function) {
    EACH_UNARY(UNARY_CASE)
    EACH_BINARY(BINARY_CASE)
    EACH_LONG(LONG_CASE)
  default:
    break;
  }
}

#define FAMILY_KERNEL(name, id)                                                                              \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = F32_TYPE, .flags = UNFUSED_ARITHMETIC, \
                            .accepts = accepts, .run = run}

FAMILY_KERNEL(unary_f32, UNARY);
FAMILY_KERNEL(binary_f32, BINARY);
