#include "model/operators/layers/layer.h"

#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/convolution_steps.h"
#include "model/operators/layers/double_rounding.h"
#include "model/operators/layers/dynamic_range.h"
#include "model/operators/layers/layer_state.h"
#include "model/operators/layers/merged_groups.h"
#include "operators/conv.h"
#include "operators/scales.h"

#include <string.h>

kern_status refuse_weights_of_shape(const node *n, const extents *weights) {
  return REFUSE("its weights, %s, do not fit its input, %s", describe_shape(weights).text,
                describe_shape(&n->inputs[0]->shape).text);
}

kern_status check_weights(const node *n, size_t output_axis) {
  const tensor *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  const scale_list *scales = &weights->scales;
  const size_t channels = weights->shape.dims[output_axis];
  const kern_type bias_type =
      is_quantized(output_of(n)) && !epilogue_of(n)->has_real_bias ? KERN_TYPE_I32 : KERN_TYPE_F32;
  const size_t least = epilogue_of(n)->repeats_bias ? 1 : channels;
  if (bias && (bias->type != bias_type || (element_count(bias) != channels && element_count(bias) != least)))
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

/* This and the scales are each as the runtime to match works them out; docs/using.md has the table. */
static kern_status find_units(planner *p, layer *l) {
  const scale_list *scales = &l->weights->scales;
  TRY(ARENA_NEW(p->scratch, l->units, l->channels));
  for (size_t c = 0; c < l->channels; c++) {
    const double product = l->request->x->q.scale * scales->values[c % scales->count];
    l->units[c] = !p->settings->has_fixed_point && isnormal((float)product) ? (float)product : product;
  }
  return KERN_OK;
}

static kern_status describe_requantization(planner *p, layer *l) {
  const size_t channels = l->channels;
  const tensor y = {.type = l->y->type, .q = l->residual ? l->epilogue->addend.q : l->y->q};
  const float_range bounds = clamp_in(&y, l->residual ? l->epilogue->addend.clamp : l->epilogue->clamp);
  /* A huge scale can leave only the zero point between the bounds. The operator would take them for
   * forgotten. */
  const bool clamps = bounds.min != 0 || bounds.max != 0;
  double *scales = NULL;
  TRY(ARENA_NEW(p->scratch, scales, channels));
  for (size_t c = 0; clamps && c < channels; c++) {
    scales[c] = cap_scale(l->units[c] / y.q.scale);
    if (!p->settings->has_fixed_point) scales[c] = (float)scales[c];
  }
  l->requantize = (kern_requantize_desc){.struct_size = sizeof l->requantize,
                                         .scheme = scheme_of(p),
                                         .type = y.type,
                                         .scales = scales,
                                         .channels = l->group_desc.output_channels,
                                         .zero_point = y.q.zero_point,
                                         .clamp = clamps,
                                         .min = (int32_t)bounds.min,
                                         .max = (int32_t)bounds.max};
  return KERN_OK;
}

static kern_residual_desc describe_sum(const layer *l) {
  const float_range bounds = clamp_in(l->y, l->epilogue->clamp);
  return (kern_residual_desc){.struct_size = sizeof(kern_residual_desc),
                              .convolution_scale = l->epilogue->addend.q.scale,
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
                          .type = l->y->type,
                          .input_channels = last_dim(x) / l->groups,
                          .output_channels = l->channels / l->groups,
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
                          .clamp = !is_quantized(l->y),
                          .min = l->epilogue->clamp.min,
                          .max = l->epilogue->clamp.max,
                          .input_zero_point = x->q.zero_point,
                          .weight_zero_point = is_quantized(x) ? l->weights->q.zero_point : 0};
}

/* The copy keeps its scales along the axis of the node's output channels. */
static kern_status arrange_weights(planner *p, const layer *l, tensor **weights) {
  const size_t outputs = last_dim(l->y);
  copy_pattern pattern = *l->request->arrangement;
  fill_in_order(&pattern);
  TRY(new_tensor(p->graph, l->weights,
                 l->request->is_depthwise ? SHAPE(l->depth, outputs)
                                          : SHAPE(l->channels / outputs, outputs, l->depth),
                 weights));
  (*weights)->scales = l->weights->scales;
  (*weights)->scales.axis = 1;
  return fold_copy(p, pattern, l->weights, *weights);
}

/* Gives each channel one of the tensor's values, which have four bytes. */
static kern_status repeat_for_channels(planner *p, const layer *l, const tensor *t, const void **values) {
  *values = t ? t->data : NULL;
  if (t == NULL || element_count(t) == l->channels) return KERN_OK;
  int32_t *repeated = NULL;
  TRY(ARENA_NEW(p->scratch, repeated, l->channels));
  for (size_t c = 0; c < l->channels; c += element_count(t)) memcpy(repeated + c, t->data, byte_count(t));
  *values = repeated;
  return KERN_OK;
}

/* These copies are as large as the weights, so they last only while their layer is added. */
static kern_status copy_into_form(planner *p, layer *l) {
  graph own = {p->graph->memory, .constants = &l->copies};
  planner copier = {p->settings, &own, .scratch = &l->copies, .store = p->store};
  tensor *weights = l->weights;
  if (l->request->arrangement) TRY(arrange_weights(&copier, l, &weights));
  if (weights->type != l->y->type && !l->is_dynamic) { /* 8-bit weights under floats */
    const tensor *bytes = weights;
    TRY(new_tensor(&own, l->y, bytes->shape, &weights));
    TRY(dequantize_constant(&copier, bytes, weights));
  }
  l->to_pack.weights = weights->data;
  return KERN_OK;
}

static kern_status adjust_weights(const planner *p, layer *l) {
  layer_weights *w = &l->to_pack;
  if (is_quantized(l->y))
    return l->bias && l->epilogue->has_real_bias ? quantize_bias(&l->copies, l->weights, w, l->units)
                                                 : KERN_OK;
  if (l->is_dynamic) return KERN_OK;
  TRY(apply_scale_shift(&l->copies, l->request->node, w));
  return p->settings->is_exact ? KERN_OK : drop_decayed_weights(&l->copies, w);
}

static kern_status prepare_to_pack(planner *p, layer *l) {
  enum { MOST_GROWTH = 2, MOST_WINOGRAD_GROWTH = 8 };
  const uint64_t bytes = (uint64_t)l->channels * l->depth * element_size(l->is_dynamic ? l->weights : l->y);
  TRY(arena_charge(step_memory(p),
                   (l->method || l->merged > 1 ? MOST_WINOGRAD_GROWTH : MOST_GROWTH) * bytes));
  l->to_pack = (layer_weights){.outputs = l->channels, l->depth / l->merged, l->request->is_depthwise};
  TRY(repeat_for_channels(p, l, l->bias, &l->to_pack.bias));
  TRY(repeat_for_channels(p, l, l->slopes, &l->channel_slopes));
  if (is_quantized(l->y)) TRY(find_units(p, l));
  TRY(copy_into_form(p, l));
  TRY(adjust_weights(p, l));
  if (is_quantized(l->y)) TRY(describe_requantization(p, l));
  l->unmerged = l->to_pack;
  if (l->merged == 1) return KERN_OK;
  return merge_weights(&l->copies, l->weights, element_size(l->y), l->group_desc.output_channels / l->merged,
                       l->merged, &l->to_pack);
}

static bool has_merged_floats(const layer *l) { return l->merged > 1 && !is_quantized(l->y); }

static kern_status pack_group(planner *p, layer *l, size_t first_channel, owned_operator *made) {
  if (l->to_pack.weights == NULL) TRY(prepare_to_pack(p, l));
  kern_conv_desc d = with_even_padding(l->group_desc);
  kern_requantize_desc requantize = l->requantize;
  kern_residual_desc sum;
  const kern_activation_desc activation = {
      sizeof activation, l->epilogue->activation,
      .slopes = l->slopes ? (const float *)l->channel_slopes + first_channel : NULL};
  d.weights = (const char *)l->to_pack.weights + first_channel * l->depth * element_size(l->y);
  d.bias = l->to_pack.bias ? (const int32_t *)l->to_pack.bias + first_channel : NULL;
  d.activation = &activation;
  if (l->is_dynamic) return create_dynamic(context_of(p), &d, &l->weights->scales, made);
  if (has_merged_floats(l))
    return create_merged(context_of(p), &d,
                         (const float *)l->unmerged.weights + first_channel * l->unmerged.depth, l->merged,
                         made);
  if (is_quantized(l->y)) {
    requantize.scales += first_channel;
    d.requantize = &requantize;
    if (l->residual) sum = describe_sum(l), d.residual = &sum;
  }
  return l->request->is_depthwise ? create_depthwise(context_of(p), &d, made)
                                  : create_dense(context_of(p), &d, l->request->rounds_as_double, made);
}

/* Sets the request's `op`, and also `owned` unless the model keeps it. */
static kern_status find_or_pack(planner *p, layer *l, convolution_request *r) {
  const size_t first_channel = r->group * l->group_desc.output_channels;
  const bool suits_only_few_pixels =
                 l->group_desc.winograd && l->method == NULL && p->settings->plans_placeholder,
             is_shared = !p->is_folding && l->weights->lifetime != OF_PLAN && !suits_only_few_pixels;
  weight_store *store = l->weights->lifetime == OF_MODEL ? &p->settings->packed_weights : p->store;
  operator_key key;
  TRY(key_of(l, first_channel, &key));
  r->op = is_shared ? find_packed(store, key) : NULL;
  if (r->op) return KERN_OK;
  TRY(pack_group(p, l, first_channel, &r->owned));
  r->op = r->owned.op;
  const kern_status status = is_shared ? offer_packed(store, key, &r->owned) : KERN_OK;
  if (status != KERN_OK) release_owned(r->owned);
  const size_t bytes = l->group_desc.output_channels * l->depth * element_size(l->y);
  if (r->owned.op == NULL)
    store->bytes += bytes;
  else if (!p->is_folding)
    p->plan->owned_bytes += bytes;
  return status;
}

static kern_status add_exact_rounding(planner *p, layer *l, const convolution_request *r) {
  if (l->units == NULL) {
    TRY(find_units(p, l));
    TRY(describe_requantization(p, l));
  }
  kern_conv_desc d = l->group_desc;
  d.weights = l->weights->data;
  d.bias = l->bias ? l->bias->data : NULL;
  d.requantize = &l->requantize;
  return add_double_rounding(p, &d, r->x, r->y);
}

static layer layer_of(const planner *p, const layer_request *request) {
  tensor *const *inputs = request->node->inputs;
  layer l = {request,
             output_of(request->node),
             inputs[WEIGHTS_INPUT],
             inputs[BIAS_INPUT],
             inputs[RESIDUAL_INPUT],
             inputs[SLOPES_INPUT],
             .epilogue = epilogue_of(request->node),
             .copies.left = p->scratch->left};
  const size_t channels = last_dim(request->x);
  l.groups = request->is_depthwise || request->arrangement ? 1 : channels / last_dim(l.weights);
  l.merged = groups_to_merge(last_dim(l.y), l.groups);
  l.groups /= l.merged;
  l.channels = last_dim(l.y) * max_size(request->pixels_together, 1);
  l.depth = (size_t)request->window->taps[0] * (size_t)request->window->taps[1] *
            (request->is_depthwise ? 1 : channels / l.groups);
  l.group_desc = describe_group(&l);
  return l;
}

static kern_status pack_only(planner *p, layer *l, void **op, owned_operator *owned) {
  convolution_request r = {0};
  const kern_status status = find_or_pack(p, l, &r);
  arena_release(&l->copies);
  TRY(status);
  *op = r.op;
  *owned = r.owned;
  return KERN_OK;
}

kern_status pack_layer(planner *p, const layer_request *request, void **op, owned_operator *owned) {
  layer l = layer_of(p, request);
  return pack_only(p, &l, op, owned);
}

/* Depthwise weights are too few to gain from being bytes. */
static bool can_be_dynamic(const planner *p, const layer *l) {
  const scale_list *scales = &l->weights->scales;
  for (size_t i = 0; i < scales->count; i++)
    if (scales->zero_points[i] != 0) return false;
  return l->weights->type != l->y->type &&
         (is_quantized(l->request->x) || (!p->settings->is_exact && !p->is_folding)) &&
         !l->request->is_depthwise && l->groups * l->merged == 1 && l->depth <= MOST_DYNAMIC_DEPTH;
}

/* The side of an input that gives so many outputs at stride 1. */
static size_t input_side(size_t outputs, size_t taps, size_t dilation, size_t pad) {
  return max_size(outputs + (taps - 1) * dilation, 2 * pad + 1) - 2 * pad;
}

/* The choice goes by the output's size, so that it is the same whether or not the padding is the layer's. */
static void allow_winograd(const planner *p, layer *l) {
  kern_conv_desc *d = &l->group_desc;
  if ((d->kernel_height < 3 && d->kernel_width < 3) || (p->settings->is_exact && !is_quantized(l->y))) return;
  const kern_conv_desc even = with_even_padding(*d);
  const size_t *sides = &l->y->shape.dims[1];
  d->winograd = true;
  d->typical_height = input_side(sides[0], d->kernel_height, d->dilation_height, even.pad_top);
  d->typical_width = input_side(sides[1], d->kernel_width, d->dilation_width, even.pad_left);
  /* Each method has a packing of its own. For all but the shortest signals, a second one would cost more than
   * it could save. */
  enum { SHORTEST_SIGNAL = 8, USUAL_SIGNAL = 64 };
  if (p->settings->has_open_axes && sides[0] == 1 && sides[1] > SHORTEST_SIGNAL && sides[1] < USUAL_SIGNAL)
    d->typical_width = input_side(USUAL_SIGNAL, d->kernel_width, d->dilation_width, even.pad_left);
  l->method = conv_method(context_of(p), with_even_padding(*d));
}

static kern_status add_groups(planner *p, layer *l) {
  const layer_request *request = l->request;
  for (size_t group = 0; group < l->groups; group++) {
    convolution_request r = {
        &l->group_desc, request->x, l->residual, l->y, group, l->depth, .is_merged = has_merged_floats(l)};
    TRY(find_or_pack(p, l, &r));
    TRY(l->is_dynamic           ? add_dynamic_steps(p, &r, request->has_own_rows)
        : request->is_depthwise ? add_depthwise_step(p, &r)
                                : add_dense_step(p, &r));
    if (request->rounds_as_double) TRY(add_exact_rounding(p, l, &r));
  }
  return KERN_OK;
}

kern_status add_layer(planner *p, const layer_request *request) {
  layer l = layer_of(p, request);
  l.is_dynamic = can_be_dynamic(p, &l);
  if (!l.is_dynamic && !request->is_depthwise && !has_merged_floats(&l)) allow_winograd(p, &l);
  const kern_status status = add_groups(p, &l);
  arena_release(&l.copies);
  return status;
}

kern_status pack_layer_ahead(planner *p, const layer_request *request, packed_layer *made) {
  layer l = layer_of(p, request);
  l.is_dynamic = can_be_dynamic(p, &l);
  owned_operator owned;
  *made = (packed_layer){l.group_desc, .is_dynamic = l.is_dynamic};
  TRY(pack_only(p, &l, &made->op, &owned));
  release_owned(owned);
  return owned.op ? REFUSE("its weights have too many packings") : KERN_OK;
}

kern_status add_packed_layer(planner *p, const layer_request *request, const packed_layer *packed) {
  const node *n = request->node;
  const convolution_request r = {&packed->desc,
                                 request->x,
                                 n->inputs[RESIDUAL_INPUT],
                                 output_of(n),
                                 .depth = packed->desc.input_channels,
                                 packed->op};
  return packed->is_dynamic ? add_dynamic_steps(p, &r, request->has_own_rows) : add_dense_step(p, &r);
}
