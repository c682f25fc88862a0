#include "testkit/reference.h"

#include "testkit/arithmetic.h"

#include <math.h>

/* A prime, so that the sample does not fall in step with the image's width or with a tile. */
static size_t row_step_for(const problem *p, layout out) {
  static const size_t primes[] = {1, 5, 13, 37, 101, 307, 1009};
  const operator_kit *kit = kit_of(p->op);
  const double work =
      (double)out.rows * (double)out.length * (kit->multiply_adds ? (double)kit->multiply_adds(p) : 1);
  size_t i = 0;
  while (i + 1 < COUNT_OF(primes) && work / (double)primes[i] > 2e6) i++;
  return primes[i];
}

reference reference_compute(const problem *p, float_order order, bool samples) {
  const layout out = problem_output_layout(p);
  const operator_kit *kit = kit_of(p->op);
  reference r = {.row_step = samples ? row_step_for(p, out) : 1, .order = order};
  expectation *e = r.outputs = checked_calloc((out.rows / r.row_step + 1) * out.length, sizeof *e);
  r.has_nan = r.row_step > 1 && out.is_float; /* as far as is known */
  for (size_t row = 0; row < out.rows; row += r.row_step)
    for (size_t i = 0; i < out.length; i++, e++) {
      *e = kit->expect(p, row, i, order);
      r.has_nan |= isnan(e->value) != 0;
    }
  return r;
}

static bool within(double actual, double expected, double tolerance) {
  return isnan(expected) ? isnan(actual) : actual == expected || fabs(actual - expected) <= tolerance;
}

static double output_at(const problem *p, layout out, size_t index) {
  if (p->op == KERN_OPERATOR_WINDOW) return ((const int16_t *)p->output.data)[index];
  if (p->op >= KERN_OPERATOR_UNARY && p->op != KERN_OPERATOR_WINOGRAD)
    return element_at(p->output.data, p->output_type, index);
  return element_at(p->output.data, out.is_float ? KERN_TYPE_F32 : p->requantize.type, index);
}

static bool has_untouched_gap(const problem *p, layout out, size_t row) {
  const uint8_t *start = (const uint8_t *)p->output.data + row * out.stride * out.element_size;
  for (size_t b = out.length * out.element_size; row + 1 < out.rows && b < out.stride * out.element_size; b++)
    if (start[b] != UNTOUCHED_BYTE) return false;
  return true;
}

bool reference_matches(const problem *p, const reference *expected, int slack, char *complaint,
                       size_t capacity) {
  const layout out = problem_output_layout(p);
  const expectation *e = expected->outputs;
  for (size_t row = 0; row < out.rows; row += expected->row_step) {
    for (size_t i = 0; i < out.length; i++, e++) {
      const double actual = output_at(p, out, row * out.stride + i);
      const bool near = within(actual, e->value, e->tolerance + (out.is_float ? 0 : slack));
      if (near && (!e->is_ordered || expected->order == ORDER_ANY || within(actual, e->in_order, 0)))
        continue;
      snprintf(complaint, capacity, "output %zu of row %zu is %.9g, not %.9g%s", i, row, actual,
               near ? e->in_order : e->value,
               near ? " (check the order of additions, and KERN_KERNEL_FUSED)" : "");
      return false;
    }
    if (!has_untouched_gap(p, out, row)) {
      snprintf(complaint, capacity, "it wrote in the gap after pixel %zu", row);
      return false;
    }
  }
  return true;
}
