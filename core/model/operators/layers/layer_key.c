#include "model/operators/layers/layer_state.h"

#include <string.h>

/* All that packing goes by, apart from the node's inputs. It has no padding bytes, since keys are compared
 * whole. */
typedef struct {
  const void *weight_scales, *method, *kind, *lists[LAYER_INPUTS + 1];
  double geometry[13], arithmetic[19], arrangement[5], list_bytes[LAYER_INPUTS];
} packing_details;

static packing_details details_of(const layer *l) {
  const kern_conv_desc d = with_even_padding(l->group_desc);
  const layer_epilogue *e = l->epilogue;
  const quantization x = l->request->x->q, y = l->y->q,
                     residual = l->residual ? l->residual->q : (quantization){-1, 0};
  packing_details details = {
      l->weights->scales.values,
      l->method,
      l->request->node->kind,
      {0},
      {l->request->is_depthwise, (double)l->groups, (double)l->merged, (double)d.input_channels,
       (double)d.output_channels, d.kernel_height, d.kernel_width, d.stride_height, d.stride_width,
       d.dilation_height, d.dilation_width, d.pad_top, d.pad_left},
      {d.type, l->weights->type, l->request->rounds_as_double, e->clamp.min, e->clamp.max, e->activation,
       e->addend.q.scale, e->addend.q.zero_point, e->addend.clamp.min, e->addend.clamp.max, x.scale,
       x.zero_point, y.scale, y.zero_point, residual.scale, residual.zero_point,
       (double)l->weights->scales.count, l->weights->q.zero_point, l->is_dynamic},
      {0},
      {0}};
  const copy_pattern *arrangement = l->request->arrangement;
  for (size_t i = 0; arrangement && i < min_size(arrangement->rank, COUNT_OF(details.arrangement)); i++)
    details.arrangement[i] = (double)arrangement->axes[i].from;
  return details;
}

/* The bias and the other lists count by their address if they last as long as the weights, and else by the
 * group's values, since each program's rewrites make them anew. */
kern_status key_of(layer *l, size_t first_channel, operator_key *key) {
  packing_details details = details_of(l);
  const char *values[LAYER_INPUTS] = {0};
  size_t size = sizeof details;
  for (size_t i = BIAS_INPUT; i < LAYER_INPUTS; i++) {
    const tensor *list = i == RESIDUAL_INPUT ? NULL : l->request->node->inputs[i];
    if (list && list->lifetime >= l->weights->lifetime) details.lists[i] = list->data;
    if (list == NULL || list->lifetime >= l->weights->lifetime) continue;
    const bool is_cut = l->groups > 1 && element_count(list) > 1;
    const size_t bytes = is_cut ? byte_count(list) / l->groups : byte_count(list);
    values[i] = (const char *)list->data + (is_cut ? first_channel * element_size(list) : 0);
    details.list_bytes[i] = (double)bytes;
    size += bytes;
  }
  char *end = NULL;
  TRY(ARENA_NEW(&l->copies, end, size));
  const size_t first_weight =
      l->request->arrangement ? l->request->arrangement->from_offset : first_channel * l->depth / l->merged;
  *key = (operator_key){(const char *)l->weights->data + first_weight * element_size(l->weights), end, size};
  end = mempcpy(end, &details, sizeof details);
  for (size_t i = 0; i < LAYER_INPUTS; i++)
    if (values[i]) end = mempcpy(end, values[i], (size_t)details.list_bytes[i]);
  return KERN_OK;
}
