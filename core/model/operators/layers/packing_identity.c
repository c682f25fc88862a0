#include "model/operators/layers/packing_state.h"

#include <string.h>

/* All that packing goes by, apart from the node's inputs. It has no padding bytes, since keys are compared
 * whole. */
typedef struct {
  const void *weight_scales, *method, *kind, *lists[LAYER_INPUTS + 1];
  double geometry[13], arithmetic[21], arrangement[5], list_bytes[LAYER_INPUTS];
} packing_details;

static packing_details details_of(const layer *l) {
  const kern_conv_desc d = l->group_desc;
  const layer_epilogue *e = l->epilogue;
  const quantization x = l->x->q, y = l->y->q,
                     residual = l->residual ? l->residual->q : (quantization){-1, 0};
  packing_details details = {l->weights->scales.values,
                             l->method,
                             l->request->node->kind,
                             {0},
                             {l->form, (double)l->groups, (double)l->merged, (double)d.input_channels,
                              (double)d.output_channels, d.kernel_height, d.kernel_width, d.stride_height,
                              d.stride_width, d.dilation_height, d.dilation_width, d.pad_top, d.pad_left},
                             {d.type,
                              l->weights->type,
                              l->request->rounds_as_double,
                              e->clamp.min,
                              e->clamp.max,
                              e->activation,
                              e->addend.q.scale,
                              e->addend.q.zero_point,
                              e->addend.clamp.min,
                              e->addend.clamp.max,
                              x.scale,
                              x.zero_point,
                              y.scale,
                              y.zero_point,
                              residual.scale,
                              residual.zero_point,
                              (double)l->weights->scales.count,
                              l->weights->q.zero_point,
                              l->precision,
                              e->shares_scale,
                              (double)l->request->block_size},
                             {0},
                             {0}};
  const copy_pattern *arrangement = l->request->arrangement;
  for (size_t i = 0; arrangement && i < min_size(arrangement->rank, COUNT_OF(details.arrangement)); i++)
    details.arrangement[i] = (double)arrangement->axes[i].from;
  return details;
}

/* The bias and the other lists count by their address if they are permanent, and else by their values, since
 * each program's rewrites make them anew. */
kern_status identify_packing(layer *l, operator_key *key) {
  packing_details details = details_of(l);
  const tensor *by_value[LAYER_INPUTS] = {0};
  const size_t zero_point_bytes = l->weights->scales.count * sizeof(int32_t);
  size_t size = sizeof details + zero_point_bytes;
  for (size_t i = BIAS_INPUT; i < LAYER_INPUTS; i++) {
    const tensor *list = i == RESIDUAL_INPUT ? NULL : l->request->node->inputs[i];
    if (list == NULL) continue;
    details.list_bytes[i] = (double)byte_count(list);
    if (list->is_permanent)
      details.lists[i] = list->data;
    else
      by_value[i] = list, size += byte_count(list);
  }
  char *end = NULL;
  TRY(ARENA_NEW(&l->copies, end, size));
  const size_t first_weight = l->request->arrangement ? l->request->arrangement->from_offset : 0;
  *key = (operator_key){(const char *)l->weights->data + first_weight * element_size(l->weights), end, size};
  end = mempcpy(end, &details, sizeof details);
  if (zero_point_bytes) end = mempcpy(end, l->weights->scales.zero_points, zero_point_bytes);
  for (size_t i = 0; i < LAYER_INPUTS; i++)
    if (by_value[i]) end = mempcpy(end, by_value[i]->data, byte_count(by_value[i]));
  return KERN_OK;
}
