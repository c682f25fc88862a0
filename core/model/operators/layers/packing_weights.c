/* Brings a layer's weights, bias and scales into the form that its operator takes. */
#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/merged_groups.h"
#include "model/operators/layers/packing_state.h"
#include "operators/scales.h"

#include <string.h>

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

uint64_t bytes_to_pack(const layer *l) {
  const tensor *like = l->form == DYNAMIC_LAYER || l->block_scales ? l->weights : l->y;
  return (uint64_t)l->channels * l->depth * element_types[like->type].bits / 8;
}

kern_status prepare_to_pack(planner *p, layer *l) {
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
