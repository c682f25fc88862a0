/* ConvTranspose and Col2Im, in which windows add to the pixels under them. At stride 1 the first is a
 * convolution with its taps reversed. */
#include "model/operators/layers/transposed.h"

#include "model/formats/onnx/operators/sliding.h"

static bool has_unit_strides(const node *n) {
  const attribute *strides = find_attribute(n, "strides");
  for (size_t i = 0; strides && i < strides->count; i++)
    if (strides->integers[i] != 1) return false;
  return true;
}

static tensor *expand_transposed_filters(formula *f, node *n) {
  tensor *w = n->inputs[0];
  if (space_rank(f, w, "weights") > MOST_SPACE_AXES) LACK(f, "windows of more than 3 axes");
  const size_t *d = w->shape.dims, groups = read_groups(f, n, d[0]);
  extents shape = w->shape.rank == 3 ? SHAPE(groups * d[1], 1) : SHAPE(groups * d[1]);
  for (size_t i = FIRST_SPACE_AXIS; i < w->shape.rank; i++) append_size(&shape, size_at(&w->shape, i));
  append_size(&shape, fixed((int64_t)(d[0] / groups)));
  tensor *y = with_axes_in_order(
      f, reshaped(f, w, SHAPE(groups, d[0] / groups, d[1], elements_between(&w->shape, 2, w->shape.rank))),
      (size_t[]){0, 2, 3, 1});
  if (has_unit_strides(n)) y = reversed(f, y, 2);
  return reshaped(f, y, shape);
}

static void prepare_transposed(formula *f, node *n) {
  static const operator_row filters = {"ConvTranspose", .expand = expand_transposed_filters,
                                       TAKES(F32_TYPE, 0)};
  arrange_weights(f, n, &filters);
}

/* Its padding is cut from the output. */
static sliding fit_transposed(formula *f, const node *n) {
  sliding g = read_sliding(f, n, taps_of(f, n));
  const attribute *shape = find_attribute(n, "output_shape");
  const size_t skipped = shape && shape->count == FIRST_SPACE_AXIS + g.rank ? FIRST_SPACE_AXIS : 0;
  for (size_t i = 0; i < g.rank; i++) {
    window_axis *a = &g.axes[i];
    const sym_int strides =
        sym_multiply(size_at(&n->inputs[0]->shape, FIRST_SPACE_AXIS + i), fixed(a->stride));
    const int64_t beyond = reach_along(a) - a->stride + listed_size(f, n, "output_padding", g.rank, i, 0);
    const bool is_same = choice_of(n, "auto_pad") >= ODD_PAD_AFTER;
    const int64_t given = listed_size(f, n, "output_shape", skipped + g.rank, skipped + i, -1);
    a->outputs = given >= 0 ? fixed(given) : sym_offset(strides, is_same ? 0 : beyond - a->before - a->after);
    NEED(f, sym_is_above(a->outputs, 0) && sym_is_below(a->outputs, FARTHEST_PLACE),
         "its output would have a side of %lld", (long long)a->outputs.value);
    if (is_same || shape) share_padding(n, a, beyond + pinned(sym_subtract(strides, a->outputs)));
  }
  return g;
}

static tensor *as_convolution(formula *f, const node *n, sliding g) {
  tensor *x = n->inputs[0];
  int64_t firsts[2] = {0}; /* of the outputs to keep, where the padding alone cannot cut enough */
  for (size_t i = 0; i < g.rank; i++) {
    window_axis *a = &g.axes[i];
    const int64_t before = reach_along(a) - 1 - a->before,
                  after =
                      a->before + pinned(sym_subtract(a->outputs, size_at(&x->shape, FIRST_SPACE_AXIS + i)));
    firsts[i] = before < 0 ? -before : 0, a->before = before + firsts[i], a->after = after < 0 ? 0 : after;
  }
  const convolution_options options = {epilogue_with_bias(n->inputs[BIAS_INPUT]), .window = window_of(&g)};
  tensor *inputs[LAYER_INPUTS] = {to_images(f, x), n->inputs[WEIGHTS_INPUT], n->inputs[BIAS_INPUT]};
  tensor *y = apply(f, WITH_OPTIONS(convolution, &options), x, inputs, LAYER_INPUTS);
  for (size_t i = 0; i < g.rank; i++)
    y = sym_sliced(f, y, 3 - g.rank + i, fixed(firsts[i]), g.axes[i].outputs);
  return y;
}

/* kern's own is dense or depthwise, so any other groups go one by one. */
static tensor *with_strides(formula *f, const node *n, const sliding *g, size_t groups) {
  tensor *x = to_images(f, n->inputs[0]), *w = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT],
         **parts = NULL;
  if (last_dim(w) == 1) groups = 1;
  const size_t inputs = last_dim(x) / groups, outputs = w->shape.dims[0] / groups;
  convolution_options options = {.epilogue.clamp = NO_CLAMP, .window = window_of(g), .has_own_padding = true};
  sym_int shape[] = {size_at(&x->shape, 0), fixed(1), fixed(1), fixed((int64_t)outputs)};
  for (size_t i = 0; i < g->rank; i++) shape[3 - g->rank + i] = g->axes[i].outputs;
  if (bias) bias = reshaped(f, bias, SHAPE(w->shape.dims[0]));
  MUST(f, ARENA_NEW(f->graph->memory, parts, groups));
  for (size_t i = 0; i < groups; i++) {
    tensor *given[TRANSPOSED_INPUTS] = {sliced(f, x, 3, i * inputs, inputs),
                                        sliced(f, w, 0, i * outputs, outputs),
                                        bias ? sliced(f, bias, 0, i * outputs, outputs) : NULL,
                                        [OUTPUT_SHAPE_INPUT] = sym_list_of(f, shape, 4)};
    parts[i] = apply(f, WITH_OPTIONS(transposed, &options), x, given, TRANSPOSED_INPUTS);
  }
  return concatenated(f, parts, groups, 3);
}

/* One product gives each window's values, and those are then added up. */
static tensor *by_product(formula *f, const node *n, const sliding *g, size_t groups) {
  tensor *x = n->inputs[0], *w = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  const size_t outputs = w->shape.dims[0], depth = last_dim(w),
               taps = elements_between(&w->shape, 1, w->shape.rank - 1);
  extents shape = SYM_SHAPE(size_at(&x->shape, 0), fixed((int64_t)outputs));
  for (size_t i = 0; i < 2 * g->rank; i++)
    append_size(&shape,
                i < g->rank ? fixed(g->axes[i].taps) : size_at(&x->shape, FIRST_SPACE_AXIS + i - g->rank));
  w = reshaped(f, w, SHAPE(outputs, taps, depth));
  w = reshaped(f, has_unit_strides(n) ? reversed(f, w, 1) : w, SHAPE(groups, outputs / groups * taps, depth));
  x = reshaped(f, x,
               SYM_SHAPE(size_at(&x->shape, 0), fixed((int64_t)groups), fixed((int64_t)depth),
                         size_between(&x->shape, FIRST_SPACE_AXIS, x->shape.rank)));
  tensor *y = overlap_added(f, reshaped(f, general_product(f, n, w, x), shape), g);
  return bias ? plus(f, y, along_axis(f, reshaped(f, bias, SHAPE(outputs)), 1, y->shape.rank)) : y;
}

/* A window that is dilated far past the input would have a convolution multiply mostly padding. */
static bool is_mostly_padding(const tensor *x, const sliding *g) {
  for (size_t i = 0; i < g->rank; i++) {
    const window_axis *a = &g->axes[i];
    if (a->dilation > 1 && sym_is_below(size_at(&x->shape, FIRST_SPACE_AXIS + i),
                                        (reach_along(a) - a->before - a->after) / a->stride))
      return true;
  }
  return false;
}

static tensor *expand_transposed(formula *f, node *n) {
  const sliding g = fit_transposed(f, n);
  const size_t channels = pin_size(&n->inputs[0]->shape, 1), groups = read_groups(f, n, channels);
  MUST(f, channels / groups == last_dim(n->inputs[WEIGHTS_INPUT]) ? KERN_OK : refuse_weights(n));
  if (g.rank == MOST_SPACE_AXES || is_mostly_padding(n->inputs[0], &g)) return by_product(f, n, &g, groups);
  return from_images(f, has_unit_strides(n) ? as_convolution(f, n, g) : with_strides(f, n, &g, groups),
                     g.rank);
}

static tensor *expand_columns(formula *f, node *n) {
  tensor *x = n->inputs[0];
  extents sides, block;
  MUST(f, require_rank(x, "input", 3));
  MUST(f, read_shape(n->inputs[1], &sides));
  MUST(f, read_shape(n->inputs[2], &block));
  if (sides.rank > MOST_SPACE_AXES) LACK(f, "windows of more than 3 axes");
  NEED(f, block.rank == sides.rank && elements_in(&block) > 0,
       "its block_shape does not fit its image_shape");
  tensor image = {.shape = SHAPE(x->shape.dims[0], x->shape.dims[1] / elements_in(&block))};
  extents shape = image.shape;
  for (size_t i = 0; i < sides.rank; i++)
    append_size(&image.shape, size_at(&sides, i)), append_size(&shape, size_at(&block, i));
  sliding g = fit_sliding(f, &(node){.options = n->options, .input_count = 1, .inputs = (tensor *[]){&image}},
                          block.dims);
  for (size_t i = 0; i < g.rank; i++)
    append_size(&shape, g.axes[i].outputs), g.axes[i].outputs = size_at(&sides, i);
  return overlap_added(f, reshaped(f, x, shape), &g);
}

const operator_row transposed_rows[] = {
    {"ConvTranspose", 2, 3, "0", OF_LAYERS " output_padding:I output_shape:I", expand_transposed,
     TAKES(F32_TYPE, PARAMETERS_FROM(1), .prepare = prepare_transposed)},
    {"Col2Im", 3, 3, "0", "dilations:I pads:I strides:I", expand_columns,
     TAKES_PINNED(F32_TYPE, PARAMETERS_FROM(1))},
    {0},
};
