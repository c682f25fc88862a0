/* Convolutions. */
#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/layers/matmul.h"
#include "model/operators/layers/volume_convolution.h"

enum { WEIGHTS = WEIGHTS_INPUT, BIAS, SCALES };
enum { ROUNDS_INPUT = 1 }; /* the variant of Conv that a ConvInteger and its quantizing become */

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
  return space_rank(f, w, "weights") > 2 ? with_axis_moved(f, w, 1, w->shape.rank - 1) : to_images(f, w);
}

static void prepare_plain(formula *f, node *n) {
  static const operator_row filters = {"Conv", .expand = expand_filters, TAKES(F32_TYPE | Q8_TYPES, 0)};
  if (n->inputs[0]->type != KERN_TYPE_F64) arrange_weights(f, n, &filters);
}

static int64_t output_axis(const node *n) { return (void)n, 0; }

static tensor *expand_plain(formula *f, node *n) {
  tensor *x = n->inputs[0], *w = n->inputs[WEIGHTS];
  if (x->type == KERN_TYPE_F64) {
    tensor *y = by_product(f, n, x, w);
    return optional_input(n, BIAS) ? plus(f, y, along_axis(f, n->inputs[BIAS], 1, y->shape.rank)) : y;
  }
  const sliding g = fit_sliding(f, n, taps_of(f, n));
  const size_t channels = pin_size(&x->shape, 1);
  MUST(f, channels / read_groups(f, n, channels) == last_dim(w) ? KERN_OK : refuse_weights(n));
  convolution_options options = {epilogue_with_bias(n->inputs[BIAS]), .window = window_of(&g)};
  options.epilogue.shares_scale = options_of(n)->variant == ROUNDS_INPUT;
  if (g.rank == MOST_SPACE_AXES) {
    const window_axis *depth = g.axes;
    const volume_convolution c = {with_axis_moved(f, x, 1, 4),
                                  w,
                                  n->inputs[BIAS],
                                  n->inputs[SCALES],
                                  output_of(n),
                                  options,
                                  (size_t)depth->stride,
                                  (size_t)depth->dilation,
                                  (size_t)depth->before,
                                  (size_t)depth->after};
    return with_axis_moved(f, convolved_volume(f, c), 4, 1);
  }
  if (n->inputs[SCALES]) w = with_scales(f, w, n->inputs[SCALES], 0);
  tensor *inputs[LAYER_INPUTS] = {to_images(f, x), w, n->inputs[BIAS]};
  return from_images(f, apply(f, WITH_OPTIONS(convolution, &options), output_of(n), inputs, LAYER_INPUTS),
                     g.rank);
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

const operator_row convolution_rows[] = {
    {"Conv", 2, 3, "0", OF_LAYERS, expand_plain,
     TAKES(REAL_TYPES | Q8_TYPES, PARAMETERS_FROM(1), .prepare = prepare_plain, .scale_axis = output_axis)},
    {"ConvInteger", 2, 4, "i", OF_LAYERS, expand_integers,
     TAKES(Q8_TYPES, 0, .role = ROLE_INTEGER_LAYER, .scale_axis = output_axis,
           .dynamic_layer = dynamic_layer)},
    {0},
};
