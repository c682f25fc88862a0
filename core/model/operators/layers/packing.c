#include "model/operators/layers/packing.h"

#include "base/memory.h"
#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/convolution_steps.h"
#include "model/operators/layers/double_rounding.h"
#include "model/operators/layers/dynamic_range.h"
#include "model/operators/layers/merged_groups.h"
#include "model/operators/layers/packing_state.h"
#include "operators/conv.h"
#include "operators/scales.h"

#include <stdlib.h>
#include <string.h>

/* ---- Describing a group ---- */

/* This and the scales are each as the runtime to match works them out; docs/using.md has the table. */
static kern_status find_units(planner *p, layer *l) {
  const scale_list *scales = &l->weights->scales;
  TRY(ARENA_NEW(p->scratch, l->units, l->channels));
  for (size_t c = 0; c < l->channels; c++) {
    const double product = l->x->q.scale * scales->values[c % scales->count];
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

/* An operator needs to know only the most padding along each axis. That is the same for images of all sizes.
 */
static uint32_t most_padding(const window *w, size_t axis) {
  if (w->is_same) return (uint32_t)((w->taps[axis] - 1) * w->dilation[axis] + 1) / 2;
  return (uint32_t)(w->before[axis] > w->after[axis] ? w->before[axis] : w->after[axis]);
}

static kern_conv_desc describe_group(const layer *l) {
  const tensor *x = l->x;
  const window *w = l->request->window;
  return (kern_conv_desc){.struct_size = sizeof(kern_conv_desc),
                          .type = l->y->type,
                          .input_channels = l->request->inputs / l->groups,
                          .output_channels = l->channels / l->groups,
                          .kernel_height = (uint32_t)w->taps[0],
                          .kernel_width = (uint32_t)w->taps[1],
                          .stride_height = (uint32_t)w->stride[0],
                          .stride_width = (uint32_t)w->stride[1],
                          .dilation_height = (uint32_t)w->dilation[0],
                          .dilation_width = (uint32_t)w->dilation[1],
                          .pad_top = most_padding(w, 0),
                          .pad_left = most_padding(w, 1),
                          .pad_bottom = most_padding(w, 0),
                          .pad_right = most_padding(w, 1),
                          .input_pixel_stride = l->groups > 1 ? l->request->inputs : 0,
                          .output_pixel_stride = l->groups > 1 ? l->channels : 0,
                          .clamp = !is_quantized(l->y),
                          .min = l->epilogue->clamp.min,
                          .max = l->epilogue->clamp.max,
                          .input_zero_point = x->q.zero_point,
                          .weight_zero_point = is_quantized(x) ? l->weights->q.zero_point : 0};
}

/* ---- The weights ---- */

/* The copy keeps its scales along the axis of the node's output channels. */
static kern_status arrange_weights(planner *p, const layer *l, tensor **weights) {
  const size_t outputs = l->request->outputs;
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

static kern_status copy_into_form(planner *p, layer *l) {
  tensor *weights = l->weights;
  l->stays_transposed = l->request->arrangement && l->form == PRODUCT_LAYER &&
                        weights->type == KERN_TYPE_F32 && !has_scale_shift(l->request->node);
  l->to_pack.weights = weights->data;
  if (l->stays_transposed || l->block_scales) return KERN_OK;
  if (l->request->arrangement) TRY(arrange_weights(p, l, &weights));
  if (weights->type != l->y->type && l->form != DYNAMIC_LAYER) { /* 8-bit weights under floats */
    const tensor *bytes = weights;
    TRY(new_tensor(p->graph, l->y, bytes->shape, &weights));
    TRY(dequantize_constant(p, bytes, weights));
  }
  l->to_pack.weights = weights->data;
  return KERN_OK;
}

static kern_status adjust_weights(const planner *p, layer *l) {
  layer_weights *w = &l->to_pack;
  if (is_quantized(l->y))
    return l->bias && l->epilogue->has_real_bias ? quantize_bias(&l->copies, l->weights, w, l->units)
                                                 : KERN_OK;
  if (l->form == DYNAMIC_LAYER || l->block_scales) return KERN_OK;
  TRY(apply_scale_shift(&l->copies, l->request->node, w));
  return p->settings->is_exact ? KERN_OK : drop_decayed_weights(&l->copies, w);
}

static uint64_t bytes_to_pack(const layer *l) {
  const tensor *like = l->form == DYNAMIC_LAYER || l->block_scales ? l->weights : l->y;
  return (uint64_t)l->channels * l->depth * element_types[like->type].bits / 8;
}

static kern_status prepare_to_pack(planner *p, layer *l) {
  enum { MOST_GROWTH = 2, MOST_WINOGRAD_GROWTH = 8 };
  const uint64_t bytes = bytes_to_pack(l);
  TRY(arena_charge(p->scratch, (l->method || l->merged > 1 ? MOST_WINOGRAD_GROWTH : MOST_GROWTH) * bytes));
  l->to_pack = (layer_weights){.outputs = l->channels, l->depth / l->merged, l->request->is_depthwise};
  TRY(repeat_for_channels(p, l, l->bias, &l->to_pack.bias));
  TRY(repeat_for_channels(p, l, l->slopes, &l->channel_slopes));
  if (is_quantized(l->y)) TRY(find_units(p, l));
  /* These copies are as large as the weights, so they last only while their layer is packed. */
  arena *lasting = p->graph->constants;
  p->graph->constants = &l->copies;
  const kern_status status = copy_into_form(p, l);
  p->graph->constants = lasting;
  TRY(status);
  TRY(adjust_weights(p, l));
  if (is_quantized(l->y)) TRY(describe_requantization(p, l));
  l->unmerged = l->to_pack;
  if (l->merged == 1) return KERN_OK;
  return merge_weights(&l->copies, l->weights, element_size(l->y), l->group_desc.output_channels / l->merged,
                       l->merged, &l->to_pack);
}

/* ---- The operators ---- */

static kern_status pack_group(planner *p, layer *l, size_t first_channel, owned_operator *made) {
  kern_conv_desc d = l->group_desc;
  kern_requantize_desc requantize = l->requantize;
  kern_residual_desc sum;
  const kern_activation_desc activation = {
      sizeof activation, l->epilogue->activation,
      .slopes = l->slopes ? (const float *)l->channel_slopes + first_channel : NULL};
  d.weights = (const char *)l->to_pack.weights + first_channel * l->depth * element_size(l->y);
  d.bias = l->to_pack.bias ? (const int32_t *)l->to_pack.bias + first_channel : NULL;
  d.activation = &activation;
  if (is_quantized(l->y)) {
    requantize.scales += first_channel;
    d.requantize = &requantize;
    if (l->residual) sum = describe_sum(l), d.residual = &sum;
  }
  if (l->form == PRODUCT_LAYER || (can_be_product(l) && (l->form == DYNAMIC_LAYER || is_quantized(l->y))))
    TRY(try_product(p, l, &d, made));
  switch (l->form) {
  case PRODUCT_LAYER:
    return KERN_OK;
  case DYNAMIC_LAYER:
    return create_dynamic(context_of(p), &d, &l->weights->scales, made);
  case MERGED_LAYER:
    return create_merged(context_of(p), &d,
                         (const float *)l->unmerged.weights + first_channel * l->unmerged.depth, l->merged,
                         made);
  case DEPTHWISE_LAYER:
    return create_depthwise(context_of(p), &d, made);
  default:
    return create_dense(context_of(p), &d, (conv_arithmetic){l->request->rounds_as_double, l->precision},
                        made);
  }
}

static void destroy_packed(void *given) {
  packed_layer *packed = given;
  for (size_t i = 0; i < packed->group_count; i++) release_owned(packed->groups[i]);
  release_owned(packed->rounding);
  free(packed);
}

static kern_status pack_groups(planner *p, layer *l, packed_layer *packed) {
  for (size_t i = 0; i < l->groups; i++)
    TRY(pack_group(p, l, i * l->group_desc.output_channels, &packed->groups[i]));
  if (!l->request->rounds_as_double) return KERN_OK;
  kern_conv_desc d = l->group_desc;
  d.weights = l->to_pack.weights, d.bias = l->to_pack.bias, d.requantize = &l->requantize;
  return create_double_rounding(&d, &packed->rounding);
}

static kern_status pack_into(weight_store *store, operator_key key, planner *p, layer *l,
                             const packed_layer **made) {
  TRY(prepare_to_pack(p, l));
  packed_layer *packed = allocate(1, sizeof *packed + l->groups * sizeof *packed->groups, "a layer");
  if (packed == NULL) return KERN_ERROR_MEMORY;
  *packed = (packed_layer){
      .shares_scale = l->epilogue->shares_scale, l->group_desc, l->depth, .group_count = l->groups};
  const uint64_t bytes = bytes_to_pack(l);
  const kern_status status = pack_groups(p, l, packed);
  if (status != KERN_OK) return destroy_packed(packed), status;
  packed->form = l->form;
  store->bytes += (size_t)bytes;
  *made = packed;
  return keep_in_store(store, key, (owned_operator){packed, destroy_packed});
}

/* Sizes can change a layer's method, or what is fused with it. That must not add to the model without end. */
static bool is_for_all_programs(const planner *p, const layer *l, operator_key key) {
  enum { MOST_PACKINGS = 8 };
  const bool suits_only_placeholder =
      p->settings->plans_placeholder && l->group_desc.winograd && l->method == NULL;
  return l->weights->is_permanent && !p->is_folding && !suits_only_placeholder &&
         count_packings(&p->settings->packed_weights, key.weights) < MOST_PACKINGS;
}

static kern_status find_or_pack(planner *p, layer *l, const packed_layer **packed) {
  weight_store *of_model = &p->settings->packed_weights;
  operator_key key;
  TRY(identify_packing(l, &key));
  *packed = l->weights->is_permanent ? find_packed(of_model, key) : NULL;
  if (*packed == NULL) *packed = find_packed(p->store, key);
  return *packed ? KERN_OK
                 : pack_into(is_for_all_programs(p, l, key) ? of_model : p->store, key, p, l, packed);
}

/* ---- Choosing the form and the method ---- */

static bool can_be_dynamic(const planner *p, const layer *l) {
  const scale_list *scales = &l->weights->scales;
  bool has_zero_points = l->weights->type != KERN_TYPE_S8;
  for (size_t i = 0; i < scales->count; i++) has_zero_points |= scales->zero_points[i] != 0;
  if (l->block_scales || (has_zero_points && !l->epilogue->shares_scale)) return false;
  return l->weights->type != l->y->type &&
         (is_quantized(l->x) || (!p->settings->is_exact && !p->is_folding)) && can_be_product(l) &&
         l->depth <= (has_zero_points ? MOST_DYNAMIC_DEPTH / 2 : MOST_DYNAMIC_DEPTH);
}

/* Depthwise weights are too few to gain from being bytes. */
static layer_form form_of(const planner *p, const layer *l) {
  if (l->request->is_depthwise) return DEPTHWISE_LAYER;
  if (can_be_dynamic(p, l)) return DYNAMIC_LAYER;
  return l->merged > 1 && !is_quantized(l->y) ? MERGED_LAYER : DENSE_LAYER;
}

/* Each method has a packing of its own, and each change of method takes another program. So all the sizes of
 * a range count as one, on an open axis. */
enum { LARGE_SIDE = 56, LONG_SIGNAL = 256 };

static size_t typical_side(sym_int side, bool is_signal) {
  enum { SMALL_SIDE = 7 };
  if (side.symbol == NULL) return (size_t)side.value;
  for (size_t typical = SMALL_SIDE; typical < (is_signal ? 2 * SMALL_SIDE : LARGE_SIDE); typical *= 2)
    if (sym_is_below(side, (int64_t)(typical * 3 / 2))) return typical;
  return is_signal ? LONG_SIGNAL : LARGE_SIDE;
}

/* The side of an input that gives so many outputs at stride 1. */
static size_t input_side(size_t outputs, size_t taps, size_t dilation, size_t pad) {
  return max_size(outputs + (taps - 1) * dilation, 2 * pad + 1) - 2 * pad;
}

static const void *method_for(const planner *p, layer *l, size_t height, size_t width) {
  kern_conv_desc *d = &l->group_desc;
  d->typical_height = input_side(height, d->kernel_height, d->dilation_height, d->pad_top);
  d->typical_width = input_side(width, d->kernel_width, d->dilation_width, d->pad_left);
  return conv_method(context_of(p), *d, l->precision);
}

/* The choice goes by the output's size, so that it is the same whether or not the padding is the layer's. A
 * layer that keeps direct sums even when it is large needs no guards. */
static void allow_winograd(const planner *p, layer *l) {
  kern_conv_desc *d = &l->group_desc;
  if ((d->kernel_height < 3 && d->kernel_width < 3) || (p->settings->is_exact && !is_quantized(l->y))) return;
  const sym_int height = size_at(&l->y->shape, 1), width = size_at(&l->y->shape, 2);
  const bool is_signal = height.value == 1 || width.value == 1;
  const size_t large = is_signal ? LONG_SIGNAL : LARGE_SIDE;
  d->winograd = true;
  l->method = method_for(p, l, height.symbol ? large : (size_t)height.value,
                         width.symbol ? large : (size_t)width.value);
  if (l->method && (height.symbol || width.symbol))
    l->method = method_for(p, l, typical_side(height, is_signal), typical_side(width, is_signal));
  if (l->method) l->form = DENSE_LAYER;
}

kern_status pack_layer(planner *p, const layer_request *request, const packed_layer **packed) {
  tensor *const *inputs = request->node->inputs;
  layer l = {request,
             inputs[0],
             output_of(request->node),
             inputs[WEIGHTS_INPUT],
             inputs[BIAS_INPUT],
             inputs[RESIDUAL_INPUT],
             inputs[SLOPES_INPUT],
             inputs[BLOCK_SCALES_INPUT],
             .epilogue = epilogue_of(request->node),
             .copies = borrowed_arena(p->scratch)};
  l.groups = request->is_depthwise || request->arrangement || l.block_scales
                 ? 1
                 : request->inputs / last_dim(l.weights);
  l.merged = groups_to_merge(request->outputs, l.groups);
  l.groups /= l.merged;
  l.channels = request->outputs * max_size(request->pixels_together, 1);
  l.depth = (size_t)request->window->taps[0] * (size_t)request->window->taps[1] *
            (request->is_depthwise ? 1 : request->inputs / l.groups);
  l.group_desc = describe_group(&l);
  l.form = form_of(p, &l);
  const bool is_dense = l.form == DENSE_LAYER && !request->pixels_together;
  if (is_dense && can_be_product(&l) && !is_quantized(l.y)) TRY(offer_floats_to_product(p, &l));
  if (is_dense && !l.has_custom_product) allow_winograd(p, &l);
  const kern_status status = find_or_pack(p, &l, packed);
  arena_release(&l.copies);
  return status;
}
