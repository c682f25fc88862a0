/* Convolutions, plain and transposed. Their weights get kern's order in nodes of their own, which loading
 * folds. */
#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/layers/matmul.h"
#include "model/operators/layers/transposed.h"

enum { WEIGHTS = 1, BIAS, SCALES };
enum { ROUNDS_INPUT = 1 }; /* the variant of Conv that a ConvInteger and its quantizing become */

static size_t read_groups(formula *f, const node *n, size_t channels) {
  const size_t groups = to_dimension(integer_attribute(n, "group", 1));
  NEED(f, groups > 0 && channels % groups == 0, "its group does not divide %zu channels", channels);
  return groups;
}

static void arrange_weights(formula *f, node *n, const operator_row *how) {
  tensor *w = n->inputs[WEIGHTS];
  tensor *inputs[] = {n->inputs[0], apply_row(f, how, n, 0, w, &w, 1), optional_input(n, BIAS),
                      optional_input(n, SCALES)};
  give_inputs(f, n, inputs, COUNT_OF(inputs));
}

static tensor *convolved(formula *f, const node *n, tensor *images, tensor *weights, const sliding *g) {
  convolution_options options = {epilogue_with_bias(n->inputs[BIAS]), .window = window_of(g)};
  options.epilogue.shares_scale = options_of(n)->variant == ROUNDS_INPUT;
  tensor *inputs[LAYER_INPUTS] = {images, weights, n->inputs[BIAS]};
  return apply(f, WITH_OPTIONS(convolution, &options), output_of(n), inputs, LAYER_INPUTS);
}

/* The taps of weights in kern's order, for an input of one or two axes of space. */
static const size_t *taps_of(formula *f, const node *n) {
  const size_t rank = n->inputs[0]->shape.rank, *dims = n->inputs[WEIGHTS]->shape.dims;
  MUST(f, n->inputs[WEIGHTS]->shape.rank == 4 && (rank == 4 || (rank == 3 && dims[1] == 1))
              ? KERN_OK
              : refuse_weights(n));
  return dims + (rank == 4 ? 1 : 2);
}

/* ---- As a product of matrices, with the weights in the file's order ---- */

/* One for all the weights, or one for each of their rows. */
static tensor *zero_points_by_group(formula *f, tensor *list, const tensor *weights) {
  if (list == NULL || element_count(list) == 1) return list;
  return reshaped(f, list, SHAPE(weights->shape.dims[0], weights->shape.dims[1], 1));
}

/* For bytes, the inputs after the weights are the two zero points. */
static tensor *by_product(formula *f, const node *n, tensor *x, tensor *weights) {
  tensor *zero_point = is_quantized(x) ? optional_input(n, 2) : NULL;
  NEED(f, zero_point == NULL || (element_count(zero_point) == 1 && zero_point->type == x->type),
       "its input must have one zero point, of its own type");
  MUST(f, weights->shape.rank == x->shape.rank ? KERN_OK : refuse_weights(n));
  pin_shape(&x->shape), pin_shape(&weights->shape);
  const sliding g = fit_sliding(f, n, weights->shape.dims + FIRST_SPACE_AXIS);
  const size_t groups = read_groups(f, n, weights->shape.dims[0]),
               depth = elements_between(&weights->shape, 1, weights->shape.rank);
  MUST(f, x->shape.dims[1] == groups * weights->shape.dims[1] ? KERN_OK : refuse_weights(n));
  extents shape = SHAPE(x->shape.dims[0], weights->shape.dims[0]);
  size_t order[KERN_MAX_RANK] = {0, 1};
  for (size_t i = 0, axis = FIRST_SPACE_AXIS; i < g.rank; i++, axis += 2) {
    x = unfolded(f, x, axis, &g.axes[i], zero_point);
    order[FIRST_SPACE_AXIS + i] = axis, order[FIRST_SPACE_AXIS + g.rank + i] = axis + 1;
    append_size(&shape, fixed(pinned(g.axes[i].outputs)));
  }
  x = reshaped(f, with_axes_in_order(f, x, order),
               SHAPE(shape.dims[0], groups, depth, elements_between(&shape, FIRST_SPACE_AXIS, shape.rank)));
  weights = reshaped(f, weights, SHAPE(groups, shape.dims[1] / groups, depth));
  const matmul_options plain = {0};
  return reshaped(f,
                  is_quantized(x)
                      ? product_of_bytes(f, weights, zero_points_by_group(f, optional_input(n, 3), weights),
                                         x, zero_point)
                      : APPLY(f, WITH_OPTIONS(matmul, &plain), x, weights, x),
                  shape);
}

static tensor *expand_integers(formula *f, node *n) {
  return by_product(f, n, n->inputs[0], n->inputs[WEIGHTS]);
}

/* ---- Conv ---- */

static tensor *expand_filters(formula *f, node *n) {
  tensor *w = n->inputs[0];
  NEED(f, w->shape.rank > FIRST_SPACE_AXIS, "its weights must have at least 3 axes");
  return w->shape.rank > 4 ? w : to_images(f, w);
}

static void prepare_plain(formula *f, node *n) {
  static const operator_row filters = {"Conv", .expand = expand_filters, TAKES(F32_TYPE | Q8_TYPES, 0)};
  arrange_weights(f, n, &filters);
}

static int64_t output_axis(const node *n) { return (void)n, 0; }

static tensor *expand_plain(formula *f, node *n) {
  tensor *x = n->inputs[0], *w = n->inputs[WEIGHTS];
  if (x->shape.rank > 4) {
    if (is_quantized(x)) LACK(f, "8-bit convolution in 3 dimensions");
    tensor *y = by_product(f, n, x, w);
    return n->inputs[BIAS] ? plus(f, y, along_axis(f, n->inputs[BIAS], 1, y->shape.rank)) : y;
  }
  const sliding g = fit_sliding(f, n, taps_of(f, n));
  const size_t channels = pin_size(&x->shape, 1);
  MUST(f, channels / read_groups(f, n, channels) == last_dim(w) ? KERN_OK : refuse_weights(n));
  if (x->shape.dims[0] == 0) {
    extents shape = SHAPE(0, w->shape.dims[0]);
    for (size_t i = 0; i < g.rank; i++) append_size(&shape, g.axes[i].outputs);
    return filled(f, number_like(f, x, 0), shape);
  }

  if (n->inputs[SCALES]) w = with_scales(f, w, n->inputs[SCALES], 0);
  return from_images(f, convolved(f, n, to_images(f, x), w, &g), g.rank);
}

/* A layer with groups computes in floats, so its input is rounded here. */
static tensor *expand_dynamic(formula *f, node *n) {
  if (integer_attribute(n, "group", 1) > 1 && !has_no_elements(n->inputs[0])) {
    const dynamic_bytes x = dynamically_quantized(f, n->inputs[0]);
    n->inputs[0] = times(
        f, minus(f, cast_to(f, KERN_TYPE_F32, x.bytes), cast_to(f, KERN_TYPE_F32, x.zero_point)), x.scale);
  }
  return expand_plain(f, n);
}

static tensor *dynamic_layer(formula *f, const node *n, tensor *x, tensor *weights) {
  static const operator_row row = {"ConvInteger", .expand = expand_dynamic,
                                   .kind = {sizeof(onnx_options), F32_TYPE, INPUT(WEIGHTS),
                                            TAKES_OPEN_SIZES | SCALES_PARAMETERS, .expand = expand_operator}};
  if (weights->shape.rank != 3 && weights->shape.rank != 4) return NULL;
  tensor *arranged = to_images(f, weights);
  arranged->scales = weights->scales;
  return apply_row(f, &row, n, ROUNDS_INPUT, x, (tensor *[]){x, arranged, NULL, NULL}, SCALES + 1);
}

/* ---- ConvTranspose. At stride 1 it is a convolution with its taps reversed ---- */

static bool has_unit_strides(const node *n) {
  const attribute *strides = find_attribute(n, "strides");
  for (size_t i = 0; strides && i < strides->count; i++)
    if (strides->integers[i] != 1) return false;
  return true;
}

static tensor *expand_transposed_filters(formula *f, node *n) {
  tensor *w = n->inputs[0];
  if (w->shape.rank != 3 && w->shape.rank != 4) LACK(f, "ConvTranspose in other than 1 or 2 dimensions");
  const size_t *d = w->shape.dims, groups = read_groups(f, n, d[0]), height = w->shape.rank == 4 ? d[2] : 1,
               width = last_dim(w);
  tensor *y = with_axes_in_order(
      f, reshaped(f, w, SHAPE(groups, d[0] / groups, d[1], elements_between(&w->shape, 2, w->shape.rank))),
      (size_t[]){0, 2, 3, 1});
  if (has_unit_strides(n)) y = reversed(f, y, 2);
  return reshaped(f, y, SHAPE(groups * d[1], height, width, d[0] / groups));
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
  tensor *y = convolved(f, n, to_images(f, x), n->inputs[WEIGHTS], &g);
  for (size_t i = 0; i < g.rank; i++)
    y = sym_sliced(f, y, 3 - g.rank + i, fixed(firsts[i]), g.axes[i].outputs);
  return y;
}

/* kern's own is dense or depthwise, so any other groups go one by one. */
static tensor *with_strides(formula *f, const node *n, const sliding *g, size_t groups) {
  tensor *x = to_images(f, n->inputs[0]), *w = n->inputs[WEIGHTS], *bias = n->inputs[BIAS], **parts = NULL;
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

static tensor *expand_transposed(formula *f, node *n) {
  const sliding g = fit_transposed(f, n);
  const size_t channels = pin_size(&n->inputs[0]->shape, 1), groups = read_groups(f, n, channels);
  MUST(f, channels / groups == last_dim(n->inputs[WEIGHTS]) ? KERN_OK : refuse_weights(n));
  return from_images(f, has_unit_strides(n) ? as_convolution(f, n, g) : with_strides(f, n, &g, groups),
                     g.rank);
}

#define OF_LAYERS OF_WINDOWS " group:i"

const operator_row convolution_rows[] = {
    {"Conv", 2, 3, "0", OF_LAYERS, expand_plain,
     TAKES(F32_TYPE | Q8_TYPES, PARAMETERS_FROM(1), .prepare = prepare_plain, .scale_axis = output_axis)},
    {"ConvTranspose", 2, 3, "0", OF_LAYERS " output_padding:I output_shape:I", expand_transposed,
     TAKES(F32_TYPE, PARAMETERS_FROM(1), .prepare = prepare_transposed)},
    {"ConvInteger", 2, 4, "i", OF_LAYERS, expand_integers,
     TAKES(Q8_TYPES, 0, .role = ROLE_INTEGER_LAYER, .scale_axis = output_axis,
           .dynamic_layer = dynamic_layer)},
    {"QLinearConv", 8, 9, "7", OF_LAYERS, NULL, TAKES(Q8_TYPES, 0)},
    {0},
};
