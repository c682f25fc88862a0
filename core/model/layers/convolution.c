/* CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: their shapes, and their descriptors. */
#include "model/layers/convolution_steps.h"
#include "model/layers/double_rounding.h"
#include "model/layers/layers.h"
#include "model/tflite_names.h"
#include "operators/scales.h"

#include <math.h>

static const tensor *bias_of(const node *n) {
  return n->input_count > BIAS_INPUT ? n->inputs[BIAS_INPUT] : NULL;
}
static size_t output_axis(const node *n) { return n->code == OP_DEPTHWISE_CONV_2D ? 3 : 0; }
static size_t output_channels(const node *n) { return n->inputs[1]->shape.dims[output_axis(n)]; }

static kern_status refuse_weights(const node *n) {
  return REFUSE("its weights, %s, do not fit its input, %s", describe_shape(&n->inputs[1]->shape).text,
                describe_shape(&n->inputs[0]->shape).text);
}

static kern_status check_constants(const node *n) {
  const tensor *weights = n->inputs[1], *bias = bias_of(n);
  const element_type bias_type = is_quantized(n->output) ? TYPE_I32 : TYPE_F32;
  if (bias && (bias->type != bias_type || element_count(bias) != output_channels(n)))
    return REFUSE("its bias is %s %s, not %zu %s", describe_shape(&bias->shape).text, type_text(bias->type),
                  output_channels(n), type_text(bias_type));
  if (is_quantized(weights) && weights->scale_count == 0)
    return REFUSE("its weights are %s, but have no scale", type_text(weights->type));
  if (weights->scale_count > 1 && weights->scale_axis != output_axis(n))
    return REFUSE("its weights' scales go along axis %zu, not along the output channels",
                  weights->scale_axis);
  for (size_t i = 0; i < weights->scale_count; i++)
    if (!(weights->scales[i] >= 0 && isfinite(weights->scales[i])))
      return REFUSE("its weights have the scale %g", (double)weights->scales[i]);
  for (size_t i = 0; is_quantized(n->output) && i < weights->scale_count; i++)
    if (weights->zero_points[i] != weights->q.zero_point)
      return REFUSE("its weights' zero points differ between channels");
  return KERN_OK;
}

kern_status infer_convolution(node *n) {
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_rank(n->inputs[1], "weights", 4));
  const size_t *weights = n->inputs[1]->shape.dims, inputs = last_dim(n->inputs[0]);
  const bool fits = n->code == OP_CONV_2D
                        ? inputs % weights[3] == 0 && weights[0] % (inputs / weights[3]) == 0
                        : weights[0] == 1 && weights[3] % inputs == 0;
  if (!fits) return refuse_weights(n);
  TRY(check_constants(n));
  n->window.taps[0] = (int64_t)weights[1];
  n->window.taps[1] = (int64_t)weights[2];
  return infer_window(n, output_channels(n));
}

kern_status infer_fully_connected(node *n) {
  const tensor *x = n->inputs[0];
  TRY(require_rank(n->inputs[1], "weights", 2));
  const size_t depth = last_dim(n->inputs[1]);
  if (n->keeps_dims ? x->shape.rank == 0 || last_dim(x) != depth : element_count(x) % depth != 0)
    return refuse_weights(n);
  TRY(check_constants(n));
  n->window = (window){.taps = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  extents shape = n->keeps_dims ? x->shape : (extents){2, {element_count(x) / depth}};
  shape.dims[shape.rank - 1] = output_channels(n);
  return set_shape(n->output, shape);
}

/* Each as the runtime to match works it out; docs/using.md has the table. */
static double scale_of_channel(const planner *p, const node *n, double output, size_t channel) {
  const tensor *weights = n->inputs[1];
  const double product = n->inputs[0]->q.scale * weights->scales[weights->scale_count > 1 ? channel : 0];
  if (p->is_exact) return cap_scale(product / output);
  return (float)cap_scale((isnormal((float)product) ? (float)product : product) / output);
}

static tensor *residual_of(const node *n) {
  return n->input_count > RESIDUAL_INPUT ? n->inputs[RESIDUAL_INPUT] : NULL;
}

static kern_status describe_requantization(planner *p, const node *n, kern_requantize_desc *r) {
  const bool is_added = residual_of(n);
  const tensor y = {.type = n->output->type, .q = is_added ? n->addend.q : n->output->q};
  double *scales = NULL;
  TRY(ARENA_NEW(p->scratch, scales, output_channels(n)));
  for (size_t c = 0; c < output_channels(n); c++) scales[c] = scale_of_channel(p, n, y.q.scale, c);
  *r = (kern_requantize_desc){.struct_size = sizeof *r,
                              .scheme = model_scheme(p),
                              .type = (kern_type)y.type,
                              .scales = scales,
                              .channels = output_channels(n),
                              .zero_point = y.q.zero_point,
                              .clamp = true,
                              .min = (int32_t)bound_in(&y, is_added ? n->addend.min : n->min),
                              .max = (int32_t)bound_in(&y, is_added ? n->addend.max : n->max)};
  /* A huge scale can leave only the zero point between the bounds. The operator would take them for
   * forgotten. */
  r->clamp = r->min != 0 || r->max != 0;
  for (size_t c = 0; !r->clamp && c < output_channels(n); c++) scales[c] = 0;
  return KERN_OK;
}

static kern_residual_desc describe_sum(const node *n, const tensor *residual) {
  const tensor *y = n->output;
  return (kern_residual_desc){.struct_size = sizeof(kern_residual_desc),
                              .convolution_scale = n->addend.q.scale,
                              .residual_scale = residual->q.scale,
                              .sum_scale = y->q.scale,
                              .residual_zero_point = residual->q.zero_point,
                              .sum_zero_point = y->q.zero_point,
                              .min = (int32_t)bound_in(y, n->min),
                              .max = (int32_t)bound_in(y, n->max),
                              .clamp = true};
}

/* Without what it points to. */
static kern_conv_desc describe_layer(const node *n, const tensor *x) {
  const window *w = &n->window;
  const bool is_float = x->type == TYPE_F32;
  return (kern_conv_desc){.struct_size = sizeof(kern_conv_desc),
                          .type = (kern_type)x->type,
                          .input_channels = last_dim(x),
                          .output_channels = output_channels(n),
                          .kernel_height = (uint32_t)w->taps[0],
                          .kernel_width = (uint32_t)w->taps[1],
                          .stride_height = (uint32_t)w->stride[0],
                          .stride_width = (uint32_t)w->stride[1],
                          .dilation_height = (uint32_t)w->dilation[0],
                          .dilation_width = (uint32_t)w->dilation[1],
                          .pad_top = (uint32_t)w->before[0],
                          .pad_left = (uint32_t)w->before[1],
                          .pad_bottom = (uint32_t)w->after[0],
                          .pad_right = (uint32_t)w->after[1],
                          .clamp = is_float,
                          .min = n->min,
                          .max = n->max,
                          .input_zero_point = x->q.zero_point,
                          .weight_zero_point = is_float ? 0 : n->inputs[1]->q.zero_point};
}

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const node *n;
  tensor *x, *y, *weights;
  kern_conv_desc layer;
  kern_requantize_desc requantize;
  size_t groups, depth; /* the weights of one output channel */
} convolution;

bool rounds_as_double(const planner *p, const node *n) {
  return p->is_exact && n->code == OP_FULLY_CONNECTED && is_quantized(n->output);
}

static kern_status add_group(planner *p, const convolution *c, size_t group) {
  const node *n = c->n;
  const size_t first = group * c->layer.output_channels;
  tensor *residual = residual_of(n);
  kern_conv_desc d = c->layer;
  kern_requantize_desc requantize = c->requantize;
  kern_residual_desc sum;
  const kern_activation_desc activation = {sizeof activation, n->activation,
                                           .slopes = n->slopes ? n->slopes + first : NULL};
  d.weights = (const char *)c->weights->data + first * c->depth * element_size(c->weights);
  d.bias = bias_of(n) ? (const int32_t *)bias_of(n)->data + first : NULL;
  d.activation = &activation;
  if (is_quantized(c->y)) {
    requantize.scales += first;
    requantize.channels = d.output_channels;
    d.requantize = &requantize;
    if (residual) sum = describe_sum(n, residual), d.residual = &sum;
  }
  const convolution_request request = {&d, &c->layer, c->x, residual, c->y, group, c->depth};
  if (n->code == OP_DEPTHWISE_CONV_2D) return add_depthwise_step(p, &request);
  TRY(add_dense_step(p, &request, rounds_as_double(p, n)));
  return rounds_as_double(p, n) ? add_double_rounding(p, &request) : KERN_OK;
}

kern_status lower_convolution(planner *p, const node *n) {
  convolution c = {.n = n, .x = n->inputs[0], .y = n->output, .weights = n->inputs[1], .groups = 1};
  if (n->code == OP_FULLY_CONNECTED) {
    const size_t rows = element_count(c.y) / output_channels(n);
    TRY(view_of(p, n->inputs[0], (extents){4, {1, 1, rows, last_dim(c.weights)}}, &c.x));
  }
  if (c.weights->type != c.x->type) { /* dynamic range */
    TRY(new_tensor(p->scratch, c.x, c.weights->shape, &c.weights));
    TRY(dequantize_constant(p, n->inputs[1], c.weights));
  }
  TRY(arena_charge(step_memory(p), 2 * (uint64_t)byte_count(c.weights))); /* for their packed copy */
  if (is_quantized(c.y)) TRY(describe_requantization(p, n, &c.requantize));
  c.layer = describe_layer(n, c.x);
  c.depth = (size_t)(n->window.taps[0] * n->window.taps[1]) *
            (n->code == OP_DEPTHWISE_CONV_2D ? 1 : last_dim(c.weights));
  if (n->code == OP_CONV_2D && last_dim(c.x) != last_dim(c.weights)) {
    c.groups = last_dim(c.x) / last_dim(c.weights);
    c.layer.input_pixel_stride = c.layer.input_channels;
    c.layer.output_pixel_stride = c.layer.output_channels;
    c.layer.input_channels /= c.groups;
    c.layer.output_channels /= c.groups;
  }
  for (size_t group = 0; group < c.groups; group++) TRY(add_group(p, &c, group));
  return KERN_OK;
}
