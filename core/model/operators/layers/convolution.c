#include "model/operators/layers/convolution.h"

static kern_status infer(node *n) {
  convolution_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_rank(n->inputs[WEIGHTS_INPUT], "weights", 4));
  const size_t *weights = n->inputs[WEIGHTS_INPUT]->shape.dims, inputs = pin_size(&n->inputs[0]->shape, 3);
  const bool fits = o->is_depthwise ? weights[0] == 1 && weights[3] % inputs == 0
                                    : inputs % weights[3] == 0 && weights[0] % (inputs / weights[3]) == 0;
  if (!fits) return refuse_weights(n);
  const size_t output_axis = o->is_depthwise ? 3 : 0;
  TRY(check_weights(n, output_axis));
  o->window.taps[0] = (int64_t)weights[1];
  o->window.taps[1] = (int64_t)weights[2];
  return infer_window(n, &o->window, fixed((int64_t)weights[output_axis]));
}

/* Groups of one input each are a depthwise layer. So is a layer with one input channel, whose few outputs
 * would leave the lanes of a dense kernel for bytes empty. */
static bool is_really_depthwise(const node *n) {
  enum { FEW_OUTPUTS = 4 };
  const convolution_options *o = n->options;
  const tensor *y = output_of(n);
  if (o->is_depthwise || last_dim(n->inputs[WEIGHTS_INPUT]) > 1) return false;
  return last_dim(n->inputs[0]) > 1 || (is_quantized(y) && last_dim(y) <= FEW_OUTPUTS &&
                                        o->window.stride[1] <= 2 && n->inputs[RESIDUAL_INPUT] == NULL);
}

static kern_status lower(planner *p, const node *n) {
  const convolution_options *o = n->options;
  const tensor *weights = n->inputs[WEIGHTS_INPUT];
  layer_request request = {n, n->inputs[0], &o->window, .is_depthwise = o->is_depthwise};
  const size_t outputs = last_dim(output_of(n)), taps = element_count(weights) / outputs;
  const copy_pattern by_tap = {.rank = 2, .axes = {{taps, 1, 0}, {outputs, (ptrdiff_t)taps, 0}}};
  if (is_really_depthwise(n)) request.is_depthwise = true, request.arrangement = &by_tap;
  return add_layer(p, &request);
}

const node_kind convolution_kind = {.options_size = sizeof(convolution_options),
                                    .types = F32_TYPE | Q8_TYPES,
                                    .parameters = LAYER_PARAMETERS,
                                    .flags = NEEDS_SCALES | HAS_WEIGHTS | CLAMPS | TAKES_OPEN_SIZES,
                                    .infer = infer,
                                    .lower = lower};
