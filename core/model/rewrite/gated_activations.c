/* Exporters spell swish, hard-swish and GELU in many ways. Each spelling is worked out to the form
 *
 *     base(x) + height(x) * gate(argument(x))
 *
 * with three polynomials, and becomes one node if that is the form of a known curve. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/operators/elementwise/unary.h"
#include "model/rewrite/rewrite.h"

enum { TERMS = 4, MOST_VISITS = 32, MOST_DEPTH = 10 };

/* From the constant term up. One that has outgrown its terms is NaN, and so equals no other. */
typedef struct {
  double terms[TERMS];
} polynomial;

#define UNIT_CLAMP KERN_FUNCTION_MINIMUM /* as a gate: to 0 and 1 */

typedef struct {
  polynomial base, height, argument;
  kern_function gate; /* or 0 */
} form;

static const struct {
  kern_function function;
  form form;
} curves[] = {{KERN_FUNCTION_SWISH, {{{0}}, {{0, 1}}, {{0, 1}}, KERN_FUNCTION_LOGISTIC}},
              {KERN_FUNCTION_HARD_SWISH, {{{0}}, {{0, 1}}, {{0.5, 1.0 / 6}}, UNIT_CLAMP}},
              {KERN_FUNCTION_GELU, {{{0, 0.5}}, {{0, 0.5}}, {{0, M_SQRT1_2}}, KERN_FUNCTION_ERROR_FUNCTION}},
              {KERN_FUNCTION_TANH_GELU,
               {{{0, 0.5}}, {{0, 0.5}}, {{0, 0.79788456, 0, 0.035677408}}, KERN_FUNCTION_TANH}}};

static const form unknown = {.base = {{NAN}}};

static polynomial sum_of(polynomial a, polynomial b) {
  for (size_t i = 0; i < TERMS; i++) a.terms[i] += b.terms[i];
  return a;
}

static polynomial expanded_product(polynomial a, polynomial b) {
  polynomial y = {{0}};
  for (size_t i = 0; i < TERMS; i++)
    for (size_t k = 0; k < TERMS; k++)
      if (i + k < TERMS)
        y.terms[i + k] += a.terms[i] * b.terms[k];
      else if (a.terms[i] * b.terms[k] != 0)
        return unknown.base;
  return y;
}

/* Files round their constants to a float, or to six or seven digits. */
static bool are_close(polynomial a, polynomial b) {
  for (size_t i = 0; i < TERMS; i++)
    if (!(fabs(a.terms[i] - b.terms[i]) <= 3e-6 * fabs(b.terms[i]))) return false;
  return true;
}

static form constant_form(double value) { return (form){.base = {{value}}}; }

static form added(form a, form b) {
  form y = a.gate ? a : b;
  y.base = sum_of(a.base, b.base);
  return a.gate && b.gate ? unknown : y;
}

static form form_of_product(form a, form b) {
  form y = a.gate ? a : b;
  y.height = expanded_product(y.height, a.gate ? b.base : a.base);
  y.base = expanded_product(a.base, b.base);
  return a.gate && b.gate ? unknown : y;
}

static form gated(kern_function gate, form a) {
  return a.gate ? unknown : (form){{{0}}, {{1}}, a.base, gate};
}

static form clamped_form(form a, float_range r) {
  if (is_unbounded(r)) return a;
  const double width = (double)r.max - r.min;
  const form unit =
      gated(UNIT_CLAMP, form_of_product(added(a, constant_form(-r.min)), constant_form(1 / width)));
  return added(form_of_product(unit, constant_form(width)), constant_form(r.min));
}

static form binary_form(const node *n, form a, form b) {
  float number = NAN;
  read_number(n->inputs[1], &number);
  switch (n->function) {
  case KERN_FUNCTION_ADD:
    return added(a, b);
  case KERN_FUNCTION_SUBTRACT:
    return added(a, form_of_product(b, constant_form(-1)));
  case KERN_FUNCTION_MULTIPLY:
    return form_of_product(a, b);
  case KERN_FUNCTION_DIVIDE:
    return form_of_product(a, constant_form(1 / (double)number));
  case KERN_FUNCTION_POWER:
    return number == 2   ? form_of_product(a, a)
           : number == 3 ? form_of_product(form_of_product(a, a), a)
                         : unknown;
  default:
    return unknown;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): `visits` bounds it
static form form_of(const tensor *t, const tensor *x, size_t *visits) {
  const node *n = t->producer;
  float number = 0;
  if (t == x) return (form){.base = {{0, 1}}};
  if (read_number(t, &number)) return constant_form(number);
  if (n == NULL || !(n->kind->flags & IS_ELEMENTWISE) || t->type != KERN_TYPE_F32 || ++*visits > MOST_VISITS)
    return unknown;
  const form a = form_of(n->inputs[0], x, visits);
  if (n->kind == &unary_kind) return gated(n->function, a);
  if (n->kind == &binary_kind)
    return clamped_form(binary_form(n, a, form_of(n->inputs[1], x, visits)), *clamp_of(n));
  const rectifier_options *o = n->options;
  return n->kind == &rectifier_kind && o->slope == 1 ? clamped_form(a, o->clamp) : unknown;
}

typedef struct {
  kern_function function; /* or 0 */
  tensor *x;
} curve;

/* A curve's variable lies on every way back from its result, so following any one of them finds it. */
static curve curve_ending_at(const node *last) {
  const node *n = last;
  for (size_t depth = 0; depth < MOST_DEPTH && n && n->kind->flags & IS_ELEMENTWISE; depth++) {
    tensor *x = n->inputs[n->input_count > 1 && n->inputs[0]->data];
    size_t visits = 0;
    const form found =
        x->readers > 1 && has_same_shape(x, output_of(last)) ? form_of(output_of(last), x, &visits) : unknown;
    for (size_t i = 0; i < COUNT_OF(curves); i++) {
      const form *known = &curves[i].form;
      if (found.gate == known->gate && are_close(found.base, known->base) &&
          are_close(found.height, known->height) && are_close(found.argument, known->argument))
        return (curve){curves[i].function, x};
    }
    n = x->producer;
  }
  return (curve){0};
}

static bool ends_curve(const node *n) { return curve_ending_at(n).function; }

static kern_status make_curve(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  curve c = curve_ending_at(n);
  return replace_node(
      p->graph, n, &(node){&unary_kind, c.function, .origin = n->origin, .input_count = 1, .inputs = &c.x});
}

const rule gated_activations_rules[] = {
    {NODE(ROOT, .kind = &binary_kind, .holds = ends_curve), .apply = make_curve}, {0}};
