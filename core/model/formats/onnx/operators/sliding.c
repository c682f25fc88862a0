#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/movement/spaced.h"
#include "model/operators/movement/weighted_gather.h"

size_t space_rank(formula *f, const tensor *t, const char *what) {
  NEED(f, t->shape.rank > FIRST_SPACE_AXIS, "its %s must have at least 3 axes", what);
  return t->shape.rank - FIRST_SPACE_AXIS;
}

int64_t listed_size(formula *f, const node *n, const char *name, size_t count, size_t index,
                    int64_t fallback) {
  const attribute *a = find_attribute(n, name);
  if (a == NULL || a->count == 0) return fallback;
  NEED(f, a->count == count, "its %s has %zu numbers, not %zu", name, a->count, count);
  NEED(f, a->integers[index] >= 0 && a->integers[index] <= INT32_MAX, "its %s has %lld", name,
       (long long)a->integers[index]);
  return a->integers[index];
}

sliding read_sliding(formula *f, const node *n, const size_t *taps) {
  sliding g = {.rank = space_rank(f, n->inputs[0], "input")};
  if (g.rank > MOST_SPACE_AXES) LACK(f, "windows of more than 3 axes");
  for (size_t i = 0; i < g.rank; i++) {
    window_axis *a = &g.axes[i];
    a->taps = listed_size(f, n, "kernel_shape", g.rank, i, taps ? (int64_t)taps[i] : 0);
    a->stride = listed_size(f, n, "strides", g.rank, i, 1),
    a->dilation = listed_size(f, n, "dilations", g.rank, i, 1);
    NEED(f, a->taps > 0 && a->stride > 0 && a->dilation > 0,
         "its kernel_shape, strides and dilations must be positive");
    NEED(f, taps == NULL || a->taps == (int64_t)taps[i], "its kernel_shape is not that of its weights");
    NEED(f, reach_along(a) <= KERN_MAX_PADDING, "its window reaches past the limit of %lld",
         (long long)KERN_MAX_PADDING);
    if (choice_of(n, "auto_pad") != GIVEN_PADS) continue;
    a->before = listed_size(f, n, "pads", 2 * g.rank, i, 0),
    a->after = listed_size(f, n, "pads", 2 * g.rank, g.rank + i, 0);
  }
  return g;
}

void share_padding(const node *n, window_axis *a, int64_t total) {
  if (total < 0) total = 0;
  a->before = choice_of(n, "auto_pad") == ODD_PAD_AFTER ? total / 2 : total - total / 2;
  a->after = total - a->before;
}

/* That adds no window which would start on the padding. */
static void round_outputs_up(window_axis *a, sym_int side, sym_int room) {
  const sym_int stride = fixed(a->stride);
  if (!sym_is(sym_remainder(room, stride), 0)) a->outputs = sym_offset(a->outputs, 1);
  sym_int last = sym_multiply(sym_offset(a->outputs, -1), stride);
  if (sym_is_above(a->outputs, 1) && !sym_less(last, sym_offset(side, a->before)))
    a->outputs = sym_offset(a->outputs, -1), last = sym_subtract(last, stride);
  if (sym_less(room, last)) a->overhang = pinned(sym_subtract(last, room));
}

sliding fit_sliding(formula *f, const node *n, const size_t *taps) {
  sliding g = read_sliding(f, n, taps);
  for (size_t i = 0; i < g.rank; i++) {
    window_axis *a = &g.axes[i];
    const sym_int side = size_at(&n->inputs[0]->shape, FIRST_SPACE_AXIS + i), stride = fixed(a->stride);
    if (choice_of(n, "auto_pad") >= ODD_PAD_AFTER)
      share_padding(n, a, reach_along(a) - 1 - pinned(sym_remainder(sym_offset(side, -1), stride)));
    const sym_int room = sym_offset(side, a->before + a->after - reach_along(a));
    /* As in ONNX Runtime, a pool's quotient goes toward 0. So a window that is a little too large gives one
     * output, and a larger one none. */
    a->outputs = sym_offset(sym_divide(room, stride), 1);
    NEED(f, !sym_is_below(taps ? room : a->outputs, 0),
         "its window reaches over %lld pixels, but its input is %s", (long long)reach_along(a),
         describe_shape(&n->inputs[0]->shape).text);
    if (sym_is_below(room, 0))
      a->overhang = sym_is(a->outputs, 1) ? -pinned(room) : 0;
    else if (choice_of(n, "ceil_mode"))
      round_outputs_up(a, side, room);
  }
  return g;
}

window window_of(const sliding *g) {
  window w = {.taps = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  for (size_t i = g->rank > 2, axis = g->rank < 2; i < g->rank; i++, axis++) {
    const window_axis *a = &g->axes[i];
    w.taps[axis] = a->taps, w.stride[axis] = a->stride, w.dilation[axis] = a->dilation;
    w.before[axis] = a->before, w.after[axis] = a->after + a->overhang;
  }
  return w;
}

tensor *to_images(formula *f, tensor *x) {
  if (x->shape.rank == 4) return with_axes_in_order(f, x, (size_t[]){0, 2, 3, 1});
  const extents *from = &x->shape;
  return reshaped(f, with_axes_swapped(f, x, 1, 2),
                  SYM_SHAPE(size_at(from, 0), fixed(1), size_at(from, 2), size_at(from, 1)));
}

tensor *from_images(formula *f, tensor *y, size_t rank_of_space) {
  if (rank_of_space == 2) return with_axes_in_order(f, y, (size_t[]){0, 3, 1, 2});
  return with_axes_swapped(f, reshaped(f, y, without_axis(y->shape, 1)), 1, 2);
}

size_t read_groups(formula *f, const node *n, size_t channels) {
  const size_t groups = to_dimension(integer_attribute(n, "group", 1));
  NEED(f, groups > 0 && channels % groups == 0, "its group does not divide %zu channels", channels);
  return groups;
}

void arrange_weights(formula *f, node *n, const operator_row *how) {
  tensor *w = n->inputs[WEIGHTS_INPUT];
  tensor *inputs[] = {n->inputs[0], apply_row(f, how, n, 0, w, &w, 1), optional_input(n, BIAS_INPUT),
                      optional_input(n, SCALES_INPUT)};
  give_inputs(f, n, inputs, COUNT_OF(inputs));
}

const size_t *taps_of(formula *f, const node *n) {
  const extents *weights = &n->inputs[WEIGHTS_INPUT]->shape;
  const size_t rank = n->inputs[0]->shape.rank;
  MUST(f, (rank == 3 ? weights->rank == 4 && weights->dims[1] == 1 : weights->rank == rank)
              ? KERN_OK
              : refuse_weights(n));
  return weights->dims + (rank == 3 ? 2 : 1);
}

tensor *unfolded(formula *f, tensor *x, size_t axis, const window_axis *a, tensor *outside) {
  x = padded(f, x, axis, (size_t)a->before, to_dimension(a->after + a->overhang), outside);
  const int64_t outputs = pinned(a->outputs);
  int32_t *places = NULL;
  tensor *table = new_table(f, KERN_TYPE_I32, SHAPE((size_t)a->taps, to_dimension(outputs)), (void *)&places);
  for (int64_t tap = 0; tap < a->taps; tap++)
    for (int64_t i = 0; i < outputs; i++) *places++ = (int32_t)(i * a->stride + tap * a->dilation);
  return gathered(f, x, axis, table);
}

tensor *folded_windows(formula *f, kern_function function, tensor *x, size_t axis, const window_axis *a) {
  tensor *taps =
      unfolded(f, x, axis, a, function == KERN_FUNCTION_MAXIMUM ? number_like(f, x, -INFINITY) : NULL);
  return reshaped(f, reduced(f, function, taps, 1u << axis), without_axis(taps->shape, axis));
}

/* Counts the values that each pixel gets. With tables, it also lists them there. Returns the most of any. */
static size_t list_overlaps(const window_axis *a, int64_t windows, uint32_t *counts, int32_t *places,
                            float *weights) {
  const int64_t side = a->outputs.value;
  size_t most = 1;
  for (int64_t i = 0; i < side; i++) counts[i] = 0;
  for (int64_t place = 0; place < a->taps * windows; place++) {
    const int64_t pixel = place % windows * a->stride + place / windows * a->dilation - a->before;
    if (pixel < 0 || pixel >= side) continue;
    const size_t entry = counts[pixel]++ * (size_t)side + (size_t)pixel;
    if (places) places[entry] = (int32_t)place, weights[entry] = 1;
    most = max_size(most, counts[pixel]);
  }
  return most;
}

static tensor *overlap_added_along(formula *f, tensor *x, size_t axis, const window_axis *a) {
  const size_t side = (size_t)a->outputs.value;
  const int64_t windows = (int64_t)x->shape.dims[axis] / a->taps;
  uint32_t *counts = NULL;
  int32_t *places = NULL;
  float *weights = NULL;
  MUST(f, ARENA_NEW(f->graph->memory, counts, side));
  const size_t taps = list_overlaps(a, windows, counts, NULL, NULL);
  tensor *table = new_table(f, KERN_TYPE_I32, SHAPE(taps, side), (void *)&places),
         *factors = new_table(f, KERN_TYPE_F32, table->shape, (void *)&weights);
  list_overlaps(a, windows, counts, places, weights);
  return weighted_along(f, x, axis, table, factors);
}

/* Whether each value has a pixel to itself, and none lies on the padding. */
static bool are_apart(const window_axis *a, int64_t windows) {
  return a->before == 0 && (windows - 1) * a->stride + reach_along(a) <= a->outputs.value &&
         (reach_along(a) <= a->stride || (windows - 1) * a->stride < a->dilation);
}

/* NULL if there is anything to add up. */
static tensor *laid_apart(formula *f, tensor *x, const sliding *g, extents result) {
  for (size_t i = 0; i < g->rank; i++)
    if (!are_apart(&g->axes[i], (int64_t)x->shape.dims[FIRST_SPACE_AXIS + g->rank + i])) return NULL;
  tensor *y = new_temporary(f, x, result); /* which checks its size */
  pin_shape(&y->shape);
  spaced_options o = {element_count(y), {(size_t)stride_of(&result, 0), (size_t)stride_of(&result, 1)}};
  for (size_t i = 0, axis = FIRST_SPACE_AXIS; i < g->rank; i++, axis++) {
    const window_axis *a = &g->axes[i];
    o.strides[axis] = (size_t)(a->dilation * stride_of(&result, axis));
    o.strides[axis + g->rank] = (size_t)(a->stride * stride_of(&result, axis));
  }
  return reshaped(f, APPLY(f, WITH_OPTIONS(spaced, &o), x, x), result);
}

/* Each axis's taps and windows become one axis. The last of those goes to the front for its turn, so that
 * vectors can go along all the others. */
tensor *overlap_added(formula *f, tensor *x, const sliding *g) {
  size_t order[KERN_MAX_RANK] = {0, 0, 0, 1};
  extents shape = SYM_SHAPE(fixed(0), size_at(&x->shape, 0), size_at(&x->shape, 1)),
          result = without_axis(shape, 0);
  for (size_t i = 0; i < g->rank; i++) {
    const size_t of_taps = FIRST_SPACE_AXIS + i, of_windows = of_taps + g->rank;
    const bool is_last = i + 1 == g->rank;
    order[is_last ? 0 : 4 + 2 * i] = of_taps, order[is_last ? 1 : 5 + 2 * i] = of_windows;
    set_size(&shape, is_last ? 0 : shape.rank++,
             fixed(g->axes[i].taps * (int64_t)pin_size(&x->shape, of_windows)));
    append_size(&result, fixed(pinned(g->axes[i].outputs)));
  }
  if (has_no_elements(x)) return filled(f, number_of(f, 0), result);
  tensor *apart = laid_apart(f, x, g, result);
  if (apart) return apart;

  x = overlap_added_along(f, reshaped(f, with_axes_in_order(f, x, order), shape), 0, &g->axes[g->rank - 1]);
  x = with_axis_moved(f, x, 0, result.rank - 1);
  for (size_t i = g->rank - 1; i-- > 0;) x = overlap_added_along(f, x, FIRST_SPACE_AXIS + i, &g->axes[i]);
  return x;
}
