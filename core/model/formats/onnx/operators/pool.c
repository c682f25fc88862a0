/* Pools. What kern's own cannot do goes one axis at a time. */
#include "model/operators/vision/pool.h"

#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/reduce/reduce.h"

static bool suits_own_pool(const tensor *x, const sliding *g) {
  bool suits = g->rank <= 2 && !has_no_elements(x);
  for (const window_axis *a = g->axes; a < g->axes + g->rank; a++)
    suits &= sym_is_above(a->outputs, 0) && a->dilation == 1 && a->before < a->taps &&
             a->after + a->overhang < a->taps && a->taps <= KERN_MAX_KERNEL_SIDE;
  return suits;
}

static tensor *own_pool(formula *f, tensor *x, const sliding *g, bool is_average) {
  const pool_options options = {NO_CLAMP, window_of(g), is_average};
  return from_images(f, APPLY(f, WITH_OPTIONS(pool, &options), x, to_images(f, x)), g->rank);
}

static tensor *by_axes(formula *f, kern_function function, tensor *x, const sliding *g) {
  for (size_t i = 0; i < g->rank; i++) x = folded_windows(f, function, x, FIRST_SPACE_AXIS + i, &g->axes[i]);
  return x;
}

static tensor *expand_maximum(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const sliding g = fit_sliding(f, n, NULL);
  if (suits_own_pool(x, &g)) return own_pool(f, x, &g, false);
  tensor *y = by_axes(f, KERN_FUNCTION_MAXIMUM, cast_to(f, KERN_TYPE_F32, x), &g);
  return is_quantized(x) ? APPLY(f, PLAIN(cast), x, y) : y;
}

/* Padding that counts becomes part of the input. The overhang never counts. */
static tensor *expand_average(formula *f, node *n) {
  tensor *x = n->inputs[0];
  sliding g = fit_sliding(f, n, NULL);
  for (size_t i = 0; i < g.rank && choice_of(n, "count_include_pad"); i++) {
    x = padded(f, x, FIRST_SPACE_AXIS + i, (size_t)g.axes[i].before, (size_t)g.axes[i].after, NULL);
    g.axes[i].before = g.axes[i].after = 0;
  }
  if (suits_own_pool(x, &g)) return own_pool(f, x, &g, true);
  extents space = x->shape;
  set_size(&space, 0, fixed(1)), set_size(&space, 1, fixed(1));
  tensor *counts = by_axes(f, KERN_FUNCTION_ADD, filled(f, number_of(f, 1), space), &g);
  return over(f, by_axes(f, KERN_FUNCTION_ADD, x, &g), counts);
}

static uint32_t axes_of_space(formula *f, const tensor *x) {
  NEED(f, x->shape.rank > FIRST_SPACE_AXIS, "its input must have at least 3 axes");
  return axes_from(FIRST_SPACE_AXIS, x->shape.rank);
}

/* The row's function is 0 for the global one. */
static tensor *expand_norm(formula *f, node *n) {
  const float p = (float)integer_attribute(n, "p", 2);
  tensor *x = n->inputs[0],
         *y = binary_of(f, KERN_FUNCTION_POWER, unary_of(f, KERN_FUNCTION_ABSOLUTE, x), number_of(f, p));
  if (options_of(n)->row->function) {
    const sliding g = fit_sliding(f, n, NULL);
    y = by_axes(f, KERN_FUNCTION_ADD, y, &g);
  } else {
    y = reduced(f, KERN_FUNCTION_ADD, y, axes_of_space(f, x));
  }
  return binary_of(f, KERN_FUNCTION_POWER, y, number_of(f, 1 / p));
}

static tensor *expand_global_maximum(formula *f, node *n) {
  return reduced(f, KERN_FUNCTION_MAXIMUM, n->inputs[0], axes_of_space(f, n->inputs[0]));
}

static tensor *expand_global_average(formula *f, node *n) {
  static const size_t space[] = {2, 3, 4, 5, 6, 7};
  tensor *axes = list_of(f, space, (size_t)__builtin_popcount(axes_of_space(f, n->inputs[0])));
  return APPLY(f, WITH_OPTIONS(mean, &(reduce_options){.keeps_axes = true}), output_of(n), n->inputs[0],
               axes);
}

#define OF_POOLS OF_WINDOWS " ceil_mode=0|1"

const operator_row pool_rows[] = {
    /* The storage order matters only to the output of indices, which kern lacks. */
    {"MaxPool", 1, 1, "0", OF_POOLS " storage_order:i", expand_maximum,
     TAKES(F32_TYPE | Q8_TYPES, 0, .role = ROLE_MOVE)},
    {"AveragePool", 1, 1, "0", OF_POOLS " count_include_pad=0|1", expand_average, TAKES(F32_TYPE, 0)},
    {"LpPool", 1, 1, "0", OF_POOLS " p:i", expand_norm, TAKES(F32_TYPE, 0), KERN_FUNCTION_ADD},
    {"GlobalLpPool", 1, 1, "0", "p:i", expand_norm, TAKES(F32_TYPE, 0)},
    {"GlobalMaxPool", 1, 1, "0", "", expand_global_maximum, TAKES(F32_TYPE, 0)},
    {"GlobalAveragePool", 1, 1, "0", "", expand_global_average,
     TAKES(F32_TYPE | Q8_TYPES, 0, .role = ROLE_COMPUTE)},
    {0},
};
