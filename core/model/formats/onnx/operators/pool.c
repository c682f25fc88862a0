/* Pools. What kern's own cannot do goes one axis at a time. */
#include "model/operators/vision/pool.h"

#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/movement/gather.h"
#include "model/operators/reduce/reduce.h"

static bool suits_own_pool(const tensor *x, const sliding *g) {
  bool suits = x->type != KERN_TYPE_F64 && !has_no_elements(x);
  for (const window_axis *a = g->axes; a < g->axes + g->rank; a++)
    suits &= sym_is_above(a->outputs, 0) && a->dilation == 1 && a->before < a->taps &&
             a->after + a->overhang < a->taps && a->taps <= KERN_MAX_KERNEL_SIDE;
  return suits;
}

static tensor *pooled(formula *f, tensor *images, window w, bool is_average) {
  return APPLY(f, WITH_OPTIONS(pool, (&(pool_options){NO_CLAMP, w, is_average})), images, images);
}

/* A volume's planes are pooled as images. Then each plane counts as one row. */
static tensor *own_pool(formula *f, tensor *x, const sliding *g, bool is_average) {
  if (g->rank < MOST_SPACE_AXES)
    return from_images(f, pooled(f, to_images(f, x), window_of(g), is_average), g->rank);
  const extents *from = &x->shape;
  const sym_int batch = size_at(from, 0), channels = size_at(from, 1), depth = size_at(from, 2),
                height = g->axes[1].outputs, width = g->axes[2].outputs;
  tensor *y = reshaped(f, with_axis_moved(f, x, 1, 4),
                       SYM_SHAPE(sym_multiply(batch, depth), size_at(from, 3), size_at(from, 4), channels));
  y = reshaped(f, pooled(f, y, window_of(g), is_average),
               SYM_SHAPE(batch, depth, sym_multiply(height, width), channels));
  y = pooled(f, y, window_of(&(sliding){2, {g->axes[0], {.taps = 1, .stride = 1, .dilation = 1}}}),
             is_average);
  return with_axis_moved(f, reshaped(f, y, SYM_SHAPE(batch, g->axes[0].outputs, height, width, channels)), 4,
                         1);
}

static tensor *by_axes(formula *f, kern_function function, tensor *x, const sliding *g) {
  for (size_t i = 0; i < g->rank; i++) x = folded_windows(f, function, x, FIRST_SPACE_AXIS + i, &g->axes[i]);
  return x;
}

/* ---- Maxima, and where they lie ---- */

/* Taps x windows. A tap on the padding repeats the nearest one that is not, which changes no maximum. */
static tensor *places_along(formula *f, const window_axis *a, int64_t side) {
  const int64_t windows = pinned(a->outputs);
  int64_t *places = NULL;
  tensor *table = new_table(f, KERN_TYPE_I64, SHAPE((size_t)a->taps, (size_t)windows), (void *)&places);
  for (int64_t i = 0; i < a->taps * windows; i++) {
    int64_t place = i % windows * a->stride + i / windows * a->dilation - a->before;
    if (place < 0) place = (place % a->dilation + a->dilation) % a->dilation;
    if (place >= side) place -= (place - side + a->dilation) / a->dilation * a->dilation;
    places[i] = place < 0 ? 0 : place;
  }
  return table;
}

/* All taps x all windows, as indices into one channel, whose first axis may vary fastest. */
static tensor *places_in_channel(formula *f, const extents *shape, const sliding *g, bool is_column_major) {
  tensor *places = sym_integer_of(f, fixed(0));
  for (size_t i = 0, axis = FIRST_SPACE_AXIS; i < g->rank; i++, axis++) {
    tensor *own = places_along(f, &g->axes[i], (int64_t)shape->dims[axis]);
    extents spread = {2 * g->rank, .dims = {1, 1, 1, 1, 1, 1}};
    spread.dims[i] = own->shape.dims[0], spread.dims[g->rank + i] = last_dim(own);
    const size_t stride =
        is_column_major ? elements_between(shape, FIRST_SPACE_AXIS, axis) : (size_t)stride_of(shape, axis);
    places = plus(f, places, times(f, reshaped(f, own, spread), sym_integer_of(f, fixed((int64_t)stride))));
  }
  return as_matrix(f, places, g->rank);
}

/* Among all the input's elements. */
static tensor *indices_of_maxima(formula *f, const node *n, const sliding *g, const tensor *maxima) {
  tensor *x = n->inputs[0];
  for (size_t axis = FIRST_SPACE_AXIS; axis < x->shape.rank; axis++) pin_size(&x->shape, axis);
  tensor *channels = as_matrix(f, x, FIRST_SPACE_AXIS), *places = places_in_channel(f, &x->shape, g, false);
  tensor *entries = arg_extreme(f, KERN_FUNCTION_MAXIMUM, gathered(f, channels, 1, places), 1);
  entries = times(f, entries, sym_integer_of(f, last_size(places)));
  entries = plus(f, entries, counting(f, last_size(places)));
  if (choice_of(n, "storage_order")) places = places_in_channel(f, &x->shape, g, true);
  tensor *within = gathered(f, flattened(f, places), 0, entries),
         *channel = along_axis(f, counting(f, size_at(&channels->shape, 0)), 0, 3);
  return reshaped(f, plus(f, within, times(f, channel, sym_integer_of(f, last_size(channels)))),
                  maxima->shape);
}

static tensor *expand_maximum(formula *f, node *n) {
  tensor *x = n->inputs[0], *y = NULL;
  const sliding g = fit_sliding(f, n, NULL);
  if (suits_own_pool(x, &g))
    y = own_pool(f, x, &g, false);
  else if (is_real(x))
    y = by_axes(f, KERN_FUNCTION_MAXIMUM, x, &g);
  else
    y = APPLY(f, PLAIN(cast), x, by_axes(f, KERN_FUNCTION_MAXIMUM, cast_to(f, KERN_TYPE_F32, x), &g));
  if (n->output_count > 1) n->outputs[1] = indices_of_maxima(f, n, &g, y);
  return y;
}

/* The indices count in the output's shape, even if that is given. */
static tensor *expand_unpool(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const sliding g = read_sliding(f, n, NULL);
  extents shape = x->shape;
  for (size_t i = 0, axis = FIRST_SPACE_AXIS; i < g.rank; i++, axis++) {
    const window_axis *a = &g.axes[i];
    set_size(&shape, axis,
             sym_offset(sym_multiply(size_at(&shape, axis), fixed(a->stride)),
                        a->taps - a->stride - a->before - a->after));
  }
  if (optional_input(n, 2)) MUST(f, read_shape(n->inputs[2], &shape));
  NEED(f, has_same_shape(x, n->inputs[1]), "its indices do not fit its input");
  tensor *zeros = flattened(f, filled(f, number_like(f, x, 0), shape));
  NEED(f, is_integer(n->inputs[1]), "its indices must be integers");
  tensor *indices = flattened(f, n->inputs[1]);
  return reshaped(
      f, APPLY(f, WITH_OPTIONS(scatter_elements, &(size_t){0}), x, zeros, indices, flattened(f, x)), shape);
}

/* ---- Averages and norms ---- */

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
  tensor *counts = by_axes(f, KERN_FUNCTION_ADD, filled(f, number_like(f, x, 1), space), &g);
  return over(f, by_axes(f, KERN_FUNCTION_ADD, x, &g), counts);
}

static uint32_t axes_of_space(formula *f, const tensor *x) {
  return axes_from(0, space_rank(f, x, "input")) << FIRST_SPACE_AXIS;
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
  if (is_real(n->inputs[0])) return reduced(f, MEAN_FUNCTION, n->inputs[0], axes_of_space(f, n->inputs[0]));
  tensor *axes = list_of(f, space, (size_t)__builtin_popcount(axes_of_space(f, n->inputs[0])));
  return APPLY(f, WITH_OPTIONS(mean, &(reduce_options){.keeps_axes = true}), output_of(n), n->inputs[0],
               axes);
}

#define OF_POOLS OF_WINDOWS " ceil_mode=0|1"

const operator_row pool_rows[] = {
    {"MaxUnpool", 2, 3, "0", "kernel_shape:I pads:I strides:I", expand_unpool, TAKES(REAL_TYPES, INPUT(2))},
    {"MaxPool", 1, 1, "0l", OF_POOLS " storage_order=0|1", expand_maximum,
     TAKES(REAL_TYPES | Q8_TYPES, 0, .role = ROLE_MOVE)},
    {"AveragePool", 1, 1, "0", OF_POOLS " count_include_pad=0|1", expand_average, TAKES(REAL_TYPES, 0)},
    {"LpPool", 1, 1, "0", OF_POOLS " p:i", expand_norm, TAKES(REAL_TYPES, 0), KERN_FUNCTION_ADD},
    {"GlobalLpPool", 1, 1, "0", "p:i", expand_norm, TAKES(REAL_TYPES, 0)},
    {"GlobalMaxPool", 1, 1, "0", "", expand_global_maximum, TAKES(REAL_TYPES, 0)},
    {"GlobalAveragePool", 1, 1, "0", "", expand_global_average,
     TAKES(REAL_TYPES | Q8_TYPES, 0, .role = ROLE_COMPUTE)},
    {0},
};
