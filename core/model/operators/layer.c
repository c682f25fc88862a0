#include "model/operators/layer.h"

#include "model/operators/convert.h"
#include "model/operators/convolution_steps.h"
#include "model/operators/double_rounding.h"
#include "operators/scales.h"

kern_status refuse_weights(const node *n) {
  return REFUSE("its weights, %s, do not fit its input, %s",
                describe_shape(&n->inputs[WEIGHTS_INPUT]->shape).text,
                describe_shape(&n->inputs[0]->shape).text);
}

kern_status check_weights(const node *n, size_t output_axis) {
  const tensor *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  const scale_list *scales = &weights->scales;
  const size_t channels = weights->shape.dims[output_axis];
  const kern_type bias_type = is_quantized(output_of(n)) ? KERN_TYPE_I32 : KERN_TYPE_F32;
  if (bias && (bias->type != bias_type || element_count(bias) != channels))
    return REFUSE("its bias is %s %s, not %zu %s", describe_shape(&bias->shape).text, type_text(bias->type),
                  channels, type_text(bias_type));
  if (is_quantized(weights) && scales->count == 0)
    return REFUSE("its weights are %s, but have no scale", type_text(weights->type));
  if (scales->count > 1 && (scales->axis != output_axis || scales->count != channels))
    return REFUSE("its weights' scales go along axis %zu, not along the output channels", scales->axis);
  for (size_t i = 0; i < scales->count; i++) {
    if (!(scales->values[i] >= 0 && isfinite(scales->values[i])))
      return REFUSE("its weights have the scale %g", (double)scales->values[i]);
    if (is_quantized(output_of(n)) && scales->zero_points[i] != weights->q.zero_point)
      return REFUSE("its weights' zero points differ between channels");
  }
  return KERN_OK;
}

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const layer_request *request;
  tensor *y, *weights, *bias, *residual, *slopes;
  const layer_ending *ending;
  kern_conv_desc shown; /* of one group, without what it points to */
  kern_requantize_desc requantize;
  size_t groups, depth; /* the weights of one output channel */
  /* These two are made only if some group has to be packed. */
  const void *weights_to_pack;
  const float *channel_slopes;
} layer;

/* Each as the runtime to match works it out; docs/using.md has the table. */
static double scale_of_channel(const planner *p, const layer *l, double output, size_t channel) {
  const scale_list *scales = &l->weights->scales;
  const double product = l->request->x->q.scale * scales->values[scales->count > 1 ? channel : 0];
  if (p->settings->is_exact) return cap_scale(product / output);
  return (float)cap_scale((isnormal((float)product) ? (float)product : product) / output);
}

static kern_status describe_requantization(planner *p, layer *l) {
  const size_t channels = last_dim(l->y);
  const tensor y = {.type = l->y->type, .q = l->residual ? l->ending->addend.q : l->y->q};
  const float_range bounds = clamp_in(&y, l->residual ? l->ending->addend.clamp : l->ending->clamp);
  /* A huge scale can leave only the zero point between the bounds. The operator would take them for
   * forgotten. */
  const bool clamps = bounds.min != 0 || bounds.max != 0;
  double *scales = NULL;
  TRY(ARENA_NEW(p->scratch, scales, channels));
  for (size_t c = 0; clamps && c < channels; c++) scales[c] = scale_of_channel(p, l, y.q.scale, c);
  l->requantize = (kern_requantize_desc){.struct_size = sizeof l->requantize,
                                         .scheme = scheme_of(p),
                                         .type = y.type,
                                         .scales = scales,
                                         .channels = l->shown.output_channels,
                                         .zero_point = y.q.zero_point,
                                         .clamp = clamps,
                                         .min = (int32_t)bounds.min,
                                         .max = (int32_t)bounds.max};
  return KERN_OK;
}

static kern_residual_desc describe_sum(const layer *l) {
  const float_range bounds = clamp_in(l->y, l->ending->clamp);
  return (kern_residual_desc){.struct_size = sizeof(kern_residual_desc),
                              .convolution_scale = l->ending->addend.q.scale,
                              .residual_scale = l->residual->q.scale,
                              .sum_scale = l->y->q.scale,
                              .residual_zero_point = l->residual->q.zero_point,
                              .sum_zero_point = l->y->q.zero_point,
                              .min = (int32_t)bounds.min,
                              .max = (int32_t)bounds.max,
                              .clamp = true};
}

static kern_conv_desc describe_group(const layer *l) {
  const tensor *x = l->request->x;
  const window *w = l->request->window;
  return (kern_conv_desc){.struct_size = sizeof(kern_conv_desc),
                          .type = x->type,
                          .input_channels = last_dim(x) / l->groups,
                          .output_channels = last_dim(l->y) / l->groups,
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
                          .input_pixel_stride = l->groups > 1 ? last_dim(x) : 0,
                          .output_pixel_stride = l->groups > 1 ? last_dim(l->y) : 0,
                          .clamp = !is_quantized(x),
                          .min = l->ending->clamp.min,
                          .max = l->ending->clamp.max,
                          .input_zero_point = x->q.zero_point,
                          .weight_zero_point = is_quantized(x) ? l->weights->q.zero_point : 0};
}

/* An operator needs to know only the larger padding along each axis. That is mostly the same for images of
 * all sizes, which can then share it. */
static kern_conv_desc with_even_padding(kern_conv_desc d) {
  d.pad_top = d.pad_bottom = (uint32_t)max_size(d.pad_top, d.pad_bottom);
  d.pad_left = d.pad_right = (uint32_t)max_size(d.pad_left, d.pad_right);
  return d;
}

static kern_status prepare_to_pack(planner *p, layer *l) {
  tensor *weights = l->weights;
  if (weights->type != l->y->type) { /* 8-bit weights under floats */
    TRY(new_tensor(p->graph, l->y, weights->shape, &weights));
    TRY(dequantize_constant(p, l->weights, weights));
  }
  l->weights_to_pack = weights->data;
  TRY(arena_charge(step_memory(p), 2 * (uint64_t)byte_count(weights))); /* for their packed copy */
  if (is_quantized(l->y)) TRY(describe_requantization(p, l));
  if (l->slopes == NULL) return KERN_OK;
  float *slopes = NULL;
  TRY(ARENA_NEW(p->scratch, slopes, last_dim(l->y)));
  for (size_t c = 0; c < last_dim(l->y); c++)
    slopes[c] = ((const float *)l->slopes->data)[c % element_count(l->slopes)];
  l->channel_slopes = slopes;
  return KERN_OK;
}

static kern_status pack_group(planner *p, layer *l, size_t first_channel, owned_operator *made) {
  if (l->weights_to_pack == NULL) TRY(prepare_to_pack(p, l));
  kern_conv_desc d = with_even_padding(l->shown);
  kern_requantize_desc requantize = l->requantize;
  kern_residual_desc sum;
  const kern_activation_desc activation = {sizeof activation, l->ending->activation,
                                           .slopes = l->slopes ? l->channel_slopes + first_channel : NULL};
  d.weights = (const char *)l->weights_to_pack + first_channel * l->depth * element_size(l->y);
  d.bias = l->bias ? (const int32_t *)l->bias->data + first_channel : NULL;
  d.activation = &activation;
  if (is_quantized(l->y)) {
    requantize.scales += first_channel;
    d.requantize = &requantize;
    if (l->residual) sum = describe_sum(l), d.residual = &sum;
  }
  return l->request->is_depthwise ? create_depthwise(context_of(p), &d, made)
                                  : create_dense(context_of(p), &d, l->request->rounds_as_double, made);
}

static bool has_one_slope(const layer *l) { return l->slopes && element_count(l->slopes) == 1; }

static bool can_be_shared(const planner *p, const layer *l) {
  return !p->is_folding && l->weights->is_permanent && (l->bias == NULL || l->bias->is_permanent) &&
         (l->slopes == NULL || l->slopes->is_permanent || has_one_slope(l));
}

/* All that pack_group goes by, apart from the weights. It has no padding bytes, since keys are compared
 * whole. */
typedef struct {
  const void *bias, *slopes, *weight_scales, *weight_zero_points;
  double geometry[12], arithmetic[18];
} packing_details;

static packing_details details_of(const layer *l) {
  const kern_conv_desc d = with_even_padding(l->shown);
  const layer_ending *e = l->ending;
  const quantization x = l->request->x->q, y = l->y->q,
                     residual = l->residual ? l->residual->q : (quantization){-1, 0};
  return (packing_details){
      l->bias ? l->bias->data : NULL,
      l->slopes && !has_one_slope(l) ? l->slopes->data : NULL,
      l->weights->scales.values,
      l->weights->scales.zero_points,
      {l->request->is_depthwise, (double)l->groups, (double)d.input_channels, (double)d.output_channels,
       d.kernel_height, d.kernel_width, d.stride_height, d.stride_width, d.dilation_height, d.dilation_width,
       d.pad_top, d.pad_left},
      {d.type, l->weights->type, l->request->rounds_as_double, e->clamp.min, e->clamp.max, e->activation,
       has_one_slope(l) ? *(const float *)l->slopes->data : 0, e->addend.q.scale, e->addend.q.zero_point,
       e->addend.clamp.min, e->addend.clamp.max, x.scale, x.zero_point, y.scale, y.zero_point, residual.scale,
       residual.zero_point, (double)l->weights->scales.count}};
}

/* Sets the request's `op`, and also `owned` unless the model keeps it. */
static kern_status find_or_pack(planner *p, layer *l, convolution_request *r) {
  const size_t first_channel = r->group * l->shown.output_channels;
  const packing_details details = details_of(l);
  const operator_key key = {(const char *)l->weights->data +
                                first_channel * l->depth * element_size(l->weights),
                            &details, sizeof details};
  r->op = can_be_shared(p, l) ? find_shared(&p->settings->shared, key) : NULL;
  if (r->op) return KERN_OK;
  TRY(pack_group(p, l, first_channel, &r->owned));
  r->op = r->owned.op;
  const kern_status status =
      can_be_shared(p, l) ? offer_shared(&p->settings->shared, key, &r->owned) : KERN_OK;
  if (status != KERN_OK) r->owned.destroy(r->owned.op);
  return status;
}

static kern_status add_exact_rounding(planner *p, layer *l, const convolution_request *r) {
  if (l->requantize.scales == NULL) TRY(describe_requantization(p, l));
  kern_conv_desc d = l->shown;
  d.weights = l->weights->data;
  d.bias = l->bias ? l->bias->data : NULL;
  d.requantize = &l->requantize;
  return add_double_rounding(p, &d, r->x, r->y);
}

kern_status add_layer(planner *p, const layer_request *request) {
  tensor *const *inputs = request->node->inputs;
  layer l = {request,
             output_of(request->node),
             inputs[WEIGHTS_INPUT],
             inputs[BIAS_INPUT],
             inputs[RESIDUAL_INPUT],
             inputs[SLOPES_INPUT],
             .ending = ending_of(request->node)};
  l.groups = request->is_depthwise ? 1 : last_dim(request->x) / last_dim(l.weights);
  l.depth = element_count(l.weights) / last_dim(l.y);
  l.shown = describe_group(&l);
  for (size_t group = 0; group < l.groups; group++) {
    convolution_request r = {&l.shown, request->x, l.residual, l.y, group, .depth = l.depth};
    TRY(find_or_pack(p, &l, &r));
    TRY(request->is_depthwise ? add_depthwise_step(p, &r) : add_dense_step(p, &r));
    if (request->rounds_as_double) TRY(add_exact_rounding(p, &l, &r));
  }
  return KERN_OK;
}
