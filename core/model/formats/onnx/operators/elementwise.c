/* Arithmetic, logic, activations and casts. */
#include "model/formats/onnx/operator.h"
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/layers/fully_connected.h"

/* These two give the result the scale of the node's output, if it works on bytes. */
static tensor *expand_unary(formula *f, node *n) {
  return APPLY(f, ((operation){&unary_kind, options_of(n)->row->function, NULL}), output_of(n), n->inputs[0]);
}

static tensor *expand_binary(formula *f, node *n) {
  const kern_function function = options_of(n)->row->function;
  const operation combine = {binary_kind_for(function), function, &NO_CLAMP};
  tensor *y = n->inputs[0];
  for (size_t i = 1; i < n->input_count; i++) y = APPLY(f, combine, output_of(n), y, n->inputs[i]);
  return y;
}

/* Whether it is a float layer, or a layer with constant terms after it. */
static bool follows_layer(const tensor *t) {
  return t->producer && (t->producer->kind == &fully_connected_kind || t->producer->kind == &binary_kind);
}

/* A constant term after a layer may have to go into its weights, and those may be packed at loading. */
static tensor *expand_term_early(formula *f, node *n) {
  const tensor *a = n->inputs[0], *b = n->inputs[1];
  if (a->type != KERN_TYPE_F32 || b->type != KERN_TYPE_F32) return NULL;
  return (follows_layer(a) && b->data) || (follows_layer(b) && a->data) ? expand_binary(f, n) : NULL;
}

/* ---- Arithmetic ---- */

static tensor *expand_mean(formula *f, node *n) {
  return over(f, expand_binary(f, n), number_of(f, (float)n->input_count));
}

/* Integers have more bits than floats, so they are raised as integers, or to a float as doubles. */
static tensor *expand_power(formula *f, node *n) {
  tensor *x = n->inputs[0], *exponent = n->inputs[1];
  const kern_type type = is_real(x) ? x->type : is_real(exponent) ? KERN_TYPE_F64 : KERN_TYPE_I64;
  exponent = cast_to(f, type, exponent);
  const bool is_one_number = x->type == KERN_TYPE_F32 && exponent->data && element_count(exponent) == 1 &&
                             exponent->shape.rank <= x->shape.rank;
  const float number = is_one_number ? one_float(f, exponent, "exponent") : 0;
  if (number == 2 || number == 3) return times(f, number == 3 ? times(f, x, x) : x, x);
  return cast_to(f, x->type, binary_of(f, KERN_FUNCTION_POWER, cast_to(f, type, x), exponent));
}

static tensor *expand_modulo(formula *f, node *n) {
  return binary_of(f, choice_of(n, "fmod") ? KERN_FUNCTION_REMAINDER : KERN_FUNCTION_FLOOR_MODULO,
                   n->inputs[0], n->inputs[1]);
}

static tensor *expand_complement(formula *f, node *n) {
  return with_number(f, KERN_FUNCTION_BITWISE_XOR, n->inputs[0], -1);
}

static tensor *expand_shift(formula *f, node *n) {
  return binary_of(f, choice_of(n, "direction") ? KERN_FUNCTION_SHIFT_RIGHT : KERN_FUNCTION_SHIFT_LEFT,
                   n->inputs[0], n->inputs[1]);
}

static tensor *expand_reciprocal(formula *f, node *n) { return over(f, number_of(f, 1), n->inputs[0]); }

/* `above` where x is above the bound, `below` where it is below its negative, and `between` elsewhere. */
static tensor *by_side(formula *f, tensor *x, float bound, tensor *above, tensor *below, tensor *between) {
  tensor *rest = chosen(f, with_number(f, KERN_FUNCTION_LESS, x, -bound), below, between);
  return chosen(f, with_number(f, KERN_FUNCTION_GREATER, x, bound), above, rest);
}

static tensor *expand_sign(formula *f, node *n) {
  tensor *x = n->inputs[0];
  return by_side(f, x, 0, number_like(f, x, 1), number_like(f, x, -1), x);
}

static tensor *expand_is_nan(formula *f, node *n) {
  return binary_of(f, KERN_FUNCTION_NOT_EQUAL, n->inputs[0], n->inputs[0]);
}

/* Nothing equals NaN, so that stands for a sign that is not asked for. */
static tensor *expand_is_infinite(formula *f, node *n) {
  const float high = integer_attribute(n, "detect_positive", 1) ? INFINITY : NAN,
              low = integer_attribute(n, "detect_negative", 1) ? -INFINITY : NAN;
  tensor *is_high = with_number(f, KERN_FUNCTION_EQUAL, n->inputs[0], high);
  return either_of(f, is_high, with_number(f, KERN_FUNCTION_EQUAL, n->inputs[0], low));
}

static tensor *expand_where(formula *f, node *n) {
  tensor *if_true = rescaled_like(f, n->inputs[1], output_of(n));
  return chosen(f, n->inputs[0], if_true, rescaled_like(f, n->inputs[2], output_of(n)));
}

static tensor *expand_cast(formula *f, node *n) {
  tensor *y = cast_to(f, output_of(n)->type, n->inputs[0]);
  return output_of(n)->is_float16 ? unary_of(f, KERN_FUNCTION_NEAREST_HALF, y) : y;
}

/* The second input has told its type by now. Without it, the cast of a constant is a constant. */
static void prepare_cast_like(formula *f, node *n) { give_inputs(f, n, (tensor *[]){n->inputs[0]}, 1); }

/* ---- Activations ---- */

static tensor *expand_relu(formula *f, node *n) {
  tensor *x = n->inputs[0];
  return is_integer(x) ? with_number(f, KERN_FUNCTION_MAXIMUM, x, 0)
                       : clamped(f, x, (float_range){0, INFINITY});
}

/* NaN if only a run can tell. On bytes it is rounded as the QuantizeLinear after it would. */
static float bound_of(formula *f, const tensor *bound, const tensor *x) {
  if (bound->data == NULL || bound->type != KERN_TYPE_F32) return NAN;
  const float value = one_float(f, bound, "bound"), scale = (float)x->q.scale;
  return is_quantized(x) ? nearbyintf(value / scale) * scale : value;
}

/* A bound that is left out is the type's finite extreme, so infinities do not pass. */
static tensor *expand_clip(formula *f, node *n) {
  enum { LARGEST_FLOAT16 = 65504 };
  tensor *x = n->inputs[0], *low = optional_input(n, 1), *high = optional_input(n, 2);
  if (x->type == KERN_TYPE_F64) {
    low = low ? low : number_like(f, x, -DBL_MAX), high = high ? high : number_like(f, x, DBL_MAX);
  } else if (!is_integer(x)) {
    const float largest = output_of(n)->is_float16 ? LARGEST_FLOAT16 : FLT_MAX;
    low = low ? low : number_of(f, -largest), high = high ? high : number_of(f, largest);
    const float min = bound_of(f, low, x), max = bound_of(f, high, x);
    if (!isnan(min) && !isnan(max)) return clamped(f, x, (float_range){fminf(min, max), max});
  }
  if (low) x = binary_of(f, KERN_FUNCTION_MAXIMUM, x, reshaped(f, low, (extents){0}));
  return high ? binary_of(f, KERN_FUNCTION_MINIMUM, x, reshaped(f, high, (extents){0})) : x;
}

static tensor *expand_activation(formula *f, node *n) {
  activation_choice a = activation_named(f, options_of(n)->row->name);
  a.alpha = float_attribute(n, "alpha", a.alpha),
  a.beta = float_attribute(n, a.form == SELU ? "gamma" : "beta", a.beta);
  if (!is_quantized(n->inputs[0])) return with_activation(f, a, n->inputs[0]);
  return APPLY(f, WITH_OPTIONS(rectifier, (&(rectifier_options){NO_CLAMP, a.alpha})), output_of(n),
               n->inputs[0]);
}

static tensor *expand_shrink(formula *f, node *n) {
  tensor *x = n->inputs[0], *bias = number_of(f, float_attribute(n, "bias", 0)), *above = minus(f, x, bias);
  return by_side(f, x, float_attribute(n, "lambd", 0.5f), above, plus(f, x, bias), number_of(f, 0));
}

static tensor *expand_celu(formula *f, node *n) {
  const float alpha = float_attribute(n, "alpha", 1);
  if (!(alpha > 0)) LACK(f, "Celu with an alpha that is not positive");
  return multiplied(
      f, unary_of(f, KERN_FUNCTION_ELU, with_number(f, KERN_FUNCTION_DIVIDE, n->inputs[0], alpha)), alpha);
}

tensor *expand_gelu(formula *f, node *n) {
  return unary_of(f,
                  choice_of(n, "approximate") || is_named(n, "FastGelu") ? KERN_FUNCTION_TANH_GELU
                                                                         : KERN_FUNCTION_GELU,
                  n->inputs[0]);
}

tensor *expand_swish(formula *f, node *n) {
  const float alpha = float_attribute(n, "alpha", is_named(n, "QuickGelu") ? 1.702f : 1);
  tensor *x = n->inputs[0];
  if (alpha == 1) return unary_of(f, KERN_FUNCTION_SWISH, x);
  return times(f, x, unary_of(f, KERN_FUNCTION_LOGISTIC, multiplied(f, x, alpha)));
}

static tensor *expand_mish(formula *f, node *n) {
  return times(f, n->inputs[0],
               unary_of(f, KERN_FUNCTION_TANH, unary_of(f, KERN_FUNCTION_SOFTPLUS, n->inputs[0])));
}

#define UNARY(name, function, types, traits)                                                                 \
  { name, 1, 1, "0", "", expand_unary, TAKES(types, 0), KERN_FUNCTION_##function, traits }
#define CURVE(name, function) UNARY(name, function, REAL_TYPES, 0)
#define CURVE_OF_BYTES(name, function)                                                                       \
  {                                                                                                          \
    name, 1, 1, "0", "", expand_unary, TAKES(REAL_TYPES | Q8_TYPES, 0, .role = ROLE_COMPUTE),                \
        KERN_FUNCTION_##function                                                                             \
  }
#define BINARY(name, output, function, types, traits)                                                        \
  { name, 2, 2, output, "", expand_binary, TAKES(types, 0), KERN_FUNCTION_##function, traits }
#define TERM(name, function, ...)                                                                            \
  {                                                                                                          \
    name, 2, 2, "0", "", expand_binary,                                                                      \
        TAKES(NUMBERS, 0, .expand_early = expand_term_early, .role = __VA_ARGS__), KERN_FUNCTION_##function, \
        WIDENS                                                                                               \
  }
#define ACTIVATION(name, attributes, expand)                                                                 \
  { name, 1, 1, "0", attributes, expand, TAKES(REAL_TYPES, 0) }
#define WHOLE_NUMBERS (NUMBERS & ~REAL_TYPES)
/* Both matter only to types of float that kern lacks. */
#define OF_CASTS "saturate:i round_mode=up|down|nearest"

const operator_row elementwise_rows[] = {
    UNARY("Abs", ABSOLUTE, NUMBERS, WIDENS),
    UNARY("Neg", NEGATE, NUMBERS, WIDENS),
    UNARY("Not", NOT, BOOL_TYPE, 0),
    CURVE_OF_BYTES("Sigmoid", LOGISTIC),
    CURVE_OF_BYTES("Tanh", TANH),
    CURVE_OF_BYTES("HardSwish", HARD_SWISH),
    CURVE("Exp", EXPONENTIAL),
    CURVE("Log", LOGARITHM),
    CURVE("Sqrt", SQUARE_ROOT),
    CURVE("Floor", FLOOR),
    CURVE("Ceil", CEILING),
    CURVE("Round", ROUND),
    CURVE("Erf", ERROR_FUNCTION),
    CURVE("Softplus", SOFTPLUS),
    CURVE("Sin", SINE),
    CURVE("Cos", COSINE),
    CURVE("Tan", TANGENT),
    CURVE("Asin", ARC_SINE),
    CURVE("Acos", ARC_COSINE),
    CURVE("Atan", ARC_TANGENT),
    CURVE("Sinh", SINH),
    CURVE("Cosh", COSH),
    CURVE("Asinh", INVERSE_SINH),
    CURVE("Acosh", INVERSE_COSH),
    CURVE("Atanh", INVERSE_TANH),
    TERM("Add", ADD, ROLE_COMPUTE),
    TERM("Sub", SUBTRACT, ROLE_COMPUTE),
    TERM("Mul", MULTIPLY, ROLE_MULTIPLY, .prepare = prepare_multiply),
    TERM("Div", DIVIDE, NO_ROLE),
    BINARY("PRelu", "0", PRELU, REAL_TYPES, 0),
    BINARY("Equal", "b", EQUAL, ANY_TYPE, WIDENS),
    BINARY("Less", "b", LESS, NUMBERS, WIDENS),
    BINARY("LessOrEqual", "b", LESS_EQUAL, NUMBERS, WIDENS),
    BINARY("Greater", "b", GREATER, NUMBERS, WIDENS),
    BINARY("GreaterOrEqual", "b", GREATER_EQUAL, NUMBERS, WIDENS),
    BINARY("And", "b", MINIMUM, BOOL_TYPE, 0),
    BINARY("Or", "b", MAXIMUM, BOOL_TYPE, 0),
    BINARY("Xor", "b", NOT_EQUAL, BOOL_TYPE, 0),
    BINARY("BitwiseAnd", "0", BITWISE_AND, WHOLE_NUMBERS, 0),
    BINARY("BitwiseOr", "0", BITWISE_OR, WHOLE_NUMBERS, 0),
    BINARY("BitwiseXor", "0", BITWISE_XOR, WHOLE_NUMBERS, 0),
    {"BitwiseNot", 1, 1, "0", "", expand_complement, TAKES(WHOLE_NUMBERS, 0)},
    {"BitShift", 2, 2, "0", "direction=LEFT|RIGHT", expand_shift, TAKES(KERN_TYPE_BIT(KERN_TYPE_U8), 0),
     .traits = WIDENS},
    {"Min", 1, MANY, "0", "", expand_binary, TAKES(NUMBERS, 0), KERN_FUNCTION_MINIMUM, WIDENS},
    {"Max", 1, MANY, "0", "", expand_binary, TAKES(NUMBERS, 0), KERN_FUNCTION_MAXIMUM, WIDENS},
    {"Sum", 1, MANY, "0", "", expand_binary, TAKES(REAL_TYPES, 0), KERN_FUNCTION_ADD},
    {"Mean", 1, MANY, "0", "", expand_mean, TAKES(REAL_TYPES, 0), KERN_FUNCTION_ADD},
    {"Pow", 2, 2, "0", "", expand_power, TAKES(REAL_TYPES | INTEGER_TYPES, 0)},
    {"Mod", 2, 2, "0", "fmod=0|1", expand_modulo, TAKES(NUMBERS, 0), .traits = WIDENS},
    {"Sign", 1, 1, "0", "", expand_sign, TAKES(NUMBERS, 0), .traits = WIDENS},
    {"IsNaN", 1, 1, "b", "", expand_is_nan, TAKES(REAL_TYPES, 0)},
    {"IsInf", 1, 1, "b", "detect_negative:i detect_positive:i", expand_is_infinite, TAKES(REAL_TYPES, 0)},
    {"Where", 3, 3, "1", "", expand_where, TAKES(BOOL_TYPE, 0, .role = ROLE_COMPUTE)},
    {"Cast", 1, 1, "a", "to:i " OF_CASTS, expand_cast, TAKES(ANY_TYPE, 0, .role = ROLE_CAST)},
    {"CastLike", 2, 2, "1", OF_CASTS, expand_cast, TAKES(ANY_TYPE, 0, .prepare = prepare_cast_like)},
    {"Relu", 1, 1, "0", "", expand_relu, TAKES(NUMBERS, 0, .role = ROLE_CLAMP), .traits = WIDENS},
    {"Clip", 1, 3, "0", "min:f>1 max:f>2", expand_clip, TAKES(NUMBERS, 0, .role = ROLE_CLAMP),
     .traits = WIDENS},
    ACTIVATION("Reciprocal", "", expand_reciprocal),
    {"LeakyRelu", 1, 1, "0", "alpha:f", expand_activation,
     TAKES(REAL_TYPES | Q8_TYPES, 0, .role = ROLE_COMPUTE)},
    ACTIVATION("ThresholdedRelu", "alpha:f", expand_activation),
    ACTIVATION("Shrink", "bias:f lambd:f", expand_shrink),
    ACTIVATION("HardSigmoid", "alpha:f beta:f", expand_activation),
    ACTIVATION("Elu", "alpha:f", expand_activation),
    ACTIVATION("Selu", "alpha:f gamma:f", expand_activation),
    ACTIVATION("Celu", "alpha:f", expand_celu),
    ACTIVATION("Gelu", "approximate=none|tanh", expand_gelu),
    ACTIVATION("Swish", "alpha:f", expand_swish),
    ACTIVATION("Softsign", "", expand_activation),
    ACTIVATION("Mish", "", expand_mish),
    {0},
};
