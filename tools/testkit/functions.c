#include "testkit/functions.h"

#include "testkit/draw.h"
#include "testkit/halves.h"
#include "testkit/problem.h"

#include <float.h>
#include <math.h>

#define FLOATS KERN_TYPE_BIT(KERN_TYPE_F32)
#define INTEGERS (KERN_TYPE_BIT(KERN_TYPE_I32) | KERN_TYPE_BIT(KERN_TYPE_I64))
#define NUMBERS (FLOATS | INTEGERS)
#define BYTES (EVERY_TYPE & ~FLOATS)
#define TRUTHS KERN_TYPE_BIT(KERN_TYPE_BOOL)

#define SWISH_OF(a) ((a) * (0.5 + tanh((a) / 2) / 2))
#define GELU_OF(a) ((a) * (1 + erf((a) / sqrt(2))) / 2)
#define TANH_GELU_OF(a) ((a) * (1 + tanh(sqrt(2 / M_PI) * ((a) + 0.044715 * pow(a, 3)))) / 2)

/* The name, the input's types, the result, and how far a float may be off: absolutely, or else relatively. */
// clang-format off
#define EACH_FUNCTION(X) \
  X(ADD, NUMBERS, a + b, 0, 0) \
  X(SUBTRACT, NUMBERS, a - b, 0, 0) \
  X(MULTIPLY, NUMBERS, a * b, 0, 0) \
  X(DIVIDE, NUMBERS, is_float ? a / b : trunc(a / b), 0, 0) \
  X(FLOOR_DIVIDE, NUMBERS, floor(a / b), 0, 0) \
  X(FLOOR_MODULO, NUMBERS, fmod(a, b) * b < 0 ? fmod(a, b) + b : fmod(a, b), 0, 0) \
  X(MINIMUM, NUMBERS | TRUTHS, isunordered(a, b) ? NAN : fmin(a, b), 0, 0) \
  X(MAXIMUM, NUMBERS | TRUTHS, isunordered(a, b) ? NAN : fmax(a, b), 0, 0) \
  X(PRELU, FLOATS, a < 0 ? a * b : a, 0, 0) \
  X(EQUAL, NUMBERS | TRUTHS, a == b, 0, 0) \
  X(NOT_EQUAL, NUMBERS | TRUTHS, a != b, 0, 0) \
  X(LESS, NUMBERS, a < b, 0, 0) \
  X(LESS_EQUAL, NUMBERS, a <= b, 0, 0) \
  X(GREATER, NUMBERS, a > b, 0, 0) \
  X(GREATER_EQUAL, NUMBERS, a >= b, 0, 0) \
  X(SQUARED_DIFFERENCE, NUMBERS, (is_float ? (float)(a - b) : a - b) * (is_float ? (float)(a - b) : a - b), 0, 0) \
  X(POWER, NUMBERS, pow(a, b), is_float ? FLT_MIN : 0, is_float ? 0x1p-23 : 0) \
  X(REMAINDER, NUMBERS, fmod(a, b), 0, 0) \
  X(HYPOTENUSE, FLOATS, sqrt(a * a + b * b), 0, 0x1p-21) \
  X(GATED_SWISH, FLOATS, (float)SWISH_OF(a) * b, 0x1p-21 * fabs(b), 0x1p-16) \
  X(GATED_GELU, FLOATS, (float)GELU_OF(a) * b, 0x1p-19 * fabs(b), 0x1p-19) \
  X(GATED_TANH_GELU, FLOATS, (float)TANH_GELU_OF(a) * b, 0x1p-19 * fabs(b), 0x1p-19) \
  X(BITWISE_AND, INTEGERS | BYTES, (double)((int64_t)a & (int64_t)b), 0, 0) \
  X(BITWISE_OR, INTEGERS | BYTES, (double)((int64_t)a | (int64_t)b), 0, 0) \
  X(BITWISE_XOR, INTEGERS | BYTES, (double)((int64_t)a ^ (int64_t)b), 0, 0) \
  X(SHIFT_LEFT, INTEGERS, b >= 0 && b < 32 ? ldexp(a, (int)b) : 0, 0, 0) \
  X(SHIFT_RIGHT, INTEGERS, b >= 0 && b < 32 ? floor(ldexp(a, -(int)b)) : 0, 0, 0) \
  X(CAST, NUMBERS | TRUTHS | EVERY_TYPE | F16_TYPE, a, 0, 0) \
  X(NOT, TRUTHS, a == 0, 0, 0) \
  X(NEGATE, NUMBERS, -a, 0, 0) \
  X(ABSOLUTE, NUMBERS, fabs(a), 0, 0) \
  X(HARD_SWISH, FLOATS, a * fmin(fmax(a / 6 + 0.5, 0), 1), 0x1p-21, 0x1p-21) \
  X(LOGISTIC, FLOATS, 0.5 + tanh(a / 2) / 2, 0x1p-21, 0) \
  X(SWISH, FLOATS, SWISH_OF(a), 0x1p-21, 0x1p-16) \
  X(TANH, FLOATS, tanh(a), 0x1p-21, 0) \
  X(EXPONENTIAL, FLOATS, exp(a), FLT_MIN, 0x1p-20) \
  X(LOGARITHM, FLOATS, log(a), 0, 0x1p-21) \
  X(SQUARE_ROOT, FLOATS, sqrt(a), 0, 0) \
  X(INVERSE_SQUARE_ROOT, FLOATS, 1 / sqrt(a), 0, 0x1p-22) \
  X(SINE, FLOATS, sin(a), 0x1p-21 + fabs(a) * 0x1p-50, 0) \
  X(COSINE, FLOATS, cos(a), 0x1p-21 + fabs(a) * 0x1p-50, 0) \
  X(GELU, FLOATS, GELU_OF(a), 0x1p-19, 0x1p-19) \
  X(TANH_GELU, FLOATS, TANH_GELU_OF(a), 0x1p-19, 0x1p-19) \
  X(ELU, FLOATS, a < 0 ? expm1(a) : a, 0, 0x1p-19) \
  X(FLOOR, FLOATS, floor(a), 0, 0) \
  X(CEILING, FLOATS, ceil(a), 0, 0) \
  X(ROUND, FLOATS, isfinite(a) ? a - remainder(a, 1) : a, 0, 0) \
  X(ERROR_FUNCTION, FLOATS, erf(a), 0, 0x1p-19) \
  X(TANGENT, FLOATS, tan(a), 0, 0x1p-22) \
  X(ARC_SINE, FLOATS, asin(a), 0, 0x1p-22) \
  X(ARC_COSINE, FLOATS, acos(a), 0, 0x1p-22) \
  X(ARC_TANGENT, FLOATS, atan(a), 0, 0x1p-22) \
  X(SINH, FLOATS, sinh(a), 0, 0x1p-22) \
  X(COSH, FLOATS, cosh(a), 0, 0x1p-22) \
  X(INVERSE_SINH, FLOATS, asinh(a), 0, 0x1p-22) \
  X(INVERSE_COSH, FLOATS, acosh(a), 0, 0x1p-22) \
  X(INVERSE_TANH, FLOATS, atanh(a), 0, 0x1p-22) \
  X(SOFTPLUS, FLOATS, a > 700 ? a : log1p(exp(a)), FLT_MIN, 0x1p-19) \
  X(NEAREST_HALF, FLOATS, rounded_to_half(a), 0, 0) \
  X(QUANTIZE, FLOATS, isnan(a) ? 0 : rintf((float)(a / b)), 0, 0) \
  X(TWO_SLOPES, BYTES, floor(a * b + 0.5), 0, 0)
// clang-format on

typedef struct {
  kern_function function;
  uint32_t types;
  const char *name;
} function_row;

#define ROW(id, types, ...) {KERN_FUNCTION_##id, types, #id},
static const function_row rows[] = {EACH_FUNCTION(ROW)};

static const function_row *row_of(kern_function function) {
  const function_row *row = rows;
  while (row->function != function) row++;
  return row;
}

const char *function_name(kern_function function) { return row_of(function)->name; }

static bool belongs_to(kern_operator op, kern_function f) {
  if (op != KERN_OPERATOR_REDUCE) return (op == KERN_OPERATOR_UNARY) == (f >= KERN_FUNCTION_CAST);
  return f == KERN_FUNCTION_ADD || f == KERN_FUNCTION_MULTIPLY || f == KERN_FUNCTION_MINIMUM ||
         f == KERN_FUNCTION_MAXIMUM;
}

bool gives_scaled_bytes(const problem *p) {
  return p->function == KERN_FUNCTION_QUANTIZE || p->function == KERN_FUNCTION_TWO_SLOPES;
}

void draw_function(problem *p, const draw_request *request) {
  const function_row *row = NULL;
  do row = &RANDOM_ITEM(request->r, rows);
  while (!belongs_to(p->op, row->function) || !(row->types & KERN_TYPE_BIT(request->type)));
  const bool compares = row->function >= KERN_FUNCTION_EQUAL && row->function <= KERN_FUNCTION_GREATER_EQUAL;
  p->function = row->function;
  p->layer.type = request->type;
  p->output_type = row->function == KERN_FUNCTION_CAST
                       ? (kern_type)random_below(request->r, KERN_TYPE_BOOL + 1)
                   : compares ? KERN_TYPE_BOOL
                              : request->type;
  if (request->type == KERN_TYPE_F16) p->output_type = KERN_TYPE_F32;
  if (row->function == KERN_FUNCTION_NEAREST_HALF && one_in(request->r, 2)) p->output_type = KERN_TYPE_F16;
  if (!gives_scaled_bytes(p)) return;
  p->output_type = one_in(request->r, 2) ? KERN_TYPE_S8 : KERN_TYPE_U8;
  p->requantize.zero_point = draw_in_type(p->output_type, request->r);
  p->output_scale = one_in(request->r, 2) ? 1 : 0.03f + 0.01f * random_unit(request->r); /* 1 gives ties */
  if (row->function != KERN_FUNCTION_TWO_SLOPES) return;
  p->layer.input_zero_point = draw_in_type(request->type, request->r);
  p->shift = (uint32_t)random_between(request->r, 8, 15);
  for (size_t i = 0; i < 2; i++) p->two_slopes[i] = (int32_t)(random_unit(request->r) * INT16_MAX);
}

/* Small ones meet each other, so that comparisons tie. No product of two passes what a double holds
 * exactly. */
static int32_t draw_integer(rng *r) {
  const int32_t magnitude = (int32_t)random_between(r, 1, one_in(r, 2) ? 3 : 1 << 26);
  return one_in(r, 2) ? magnitude : -magnitude;
}

static float draw_float(bool has_edges, rng *r) {
  static const float edges[] = {0,      -0.0f, INFINITY, -INFINITY, NAN,   88.7f, 88.8f,
                                -87.3f, -104,  3e9f,     -3e9f,     1e19f, -1e19f};
  if (has_edges && one_in(r, 16)) return RANDOM_ITEM(r, edges);
  return one_in(r, 4) ? (float)random_below(r, 9) / 2 - 2 : random_unit(r) * (one_in(r, 4) ? 100.0f : 4.0f);
}

void fill_operand(const buffer *b, kern_type type, bool has_edges, rng *r) {
  for (size_t i = 0; i < b->bytes / size_of_type(type); i++)
    if (type == KERN_TYPE_F32)
      ((float *)b->data)[i] = draw_float(has_edges, r);
    else if (type == KERN_TYPE_I32)
      ((int32_t *)b->data)[i] = draw_integer(r);
    else if (type == KERN_TYPE_I64)
      ((int64_t *)b->data)[i] = draw_integer(r);
    else if (type == KERN_TYPE_F16)
      ((uint16_t *)b->data)[i] = (uint16_t)random_bits(r);
    else
      ((uint8_t *)b->data)[i] = type == KERN_TYPE_BOOL && one_in(r, 2) ? 0 : (uint8_t)random_bits(r);
}

typedef struct {
  double value, absolute_error, relative_error;
} result;

static result result_of(kern_function function, double a, double b, bool is_float) {
#define RESULT(id, types, ...)                                                                               \
  if (function == KERN_FUNCTION_##id) return (result){__VA_ARGS__};
  EACH_FUNCTION(RESULT)
  return (result){NAN, 0, 0};
}

static double in_type(double value, kern_type type, bool is_from_float) {
  if (is_float_type(type)) return (float)value;
  if (type == KERN_TYPE_BOOL) return value != 0;
  const double limit = type == KERN_TYPE_I64 ? 0x1p63 : 0x1p31;
  if (is_from_float) value = isnan(value) ? 0 : fmax(-limit, fmin(trunc(value), limit - 1));
  if (type == KERN_TYPE_I64) return value;
  const uint32_t bits = (uint32_t)(int64_t)value;
  return type == KERN_TYPE_I32 ? (int32_t)bits : type == KERN_TYPE_S8 ? (int8_t)bits : (uint8_t)bits;
}

expectation expect_function(const problem *p, double a, double b) {
  const bool is_float = p->layer.type == KERN_TYPE_F32;
  if (p->layer.type == KERN_TYPE_BOOL) a = a != 0, b = b != 0;
  if (p->function == KERN_FUNCTION_QUANTIZE) b = p->output_scale;
  if (p->function == KERN_FUNCTION_TWO_SLOPES) {
    a -= p->layer.input_zero_point;
    b = ldexp(p->two_slopes[a < 0], -(int)p->shift);
  }
  result r = result_of(p->function, a, b, is_float);
  if (gives_scaled_bytes(p)) {
    const kern_shape s = kit_of(p->op)->shape(p);
    r.value = fmax(s.output_min, fmin(r.value + s.output_zero_point, s.output_max));
  }
  const double value = in_type(r.value, p->output_type, is_float);
  return (expectation){
      .value = value, .tolerance = isinf(value) ? 0 : fmax(r.absolute_error, r.relative_error * fabs(value))};
}
