#include "model/operators/layers/packing.h"

#include "base/memory.h"
#include "model/operators/layers/convolution_steps.h"
#include "model/operators/layers/double_rounding.h"
#include "model/operators/layers/dynamic_range.h"
#include "model/operators/layers/merged_groups.h"
#include "model/operators/layers/packing_state.h"
#include "operators/conv.h"

#include <stdlib.h>

/* ---- Describing a group ---- */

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

/* ---- Choosing the form ---- */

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
