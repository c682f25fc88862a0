#include "model/operators/layers/convolution.h"
#include "model/operators/formula.h"
#include "model/operators/layers/convolution_steps.h"

static kern_status infer(node *n) {
  convolution_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_rank(n->inputs[WEIGHTS_INPUT], "weights", 4));
  const size_t *weights = n->inputs[WEIGHTS_INPUT]->shape.dims, inputs = pin_size(&n->inputs[0]->shape, 3);
  if (inputs == 0) return refuse_weights(n);
  const bool fits = o->is_depthwise ? weights[0] == 1 && weights[3] % inputs == 0
                                    : inputs % weights[3] == 0 && weights[0] % (inputs / weights[3]) == 0;
  if (!fits) return refuse_weights(n);
  const size_t output_axis = o->is_depthwise ? 3 : 0;
  TRY(check_weights(n, output_axis));
  o->window.taps[0] = (int64_t)weights[1];
  o->window.taps[1] = (int64_t)weights[2];
  return infer_window(n, &o->window, fixed((int64_t)weights[output_axis]));
}

/* Groups of one input each are a depthwise layer. One input channel makes a layer of both kinds. Dense
 * kernels suit it better, unless its few outputs would leave the lanes of those for bytes empty. */
static bool runs_as_depthwise(const node *n) {
  enum { FEW_OUTPUTS = 4 };
  const convolution_options *o = n->options;
  const tensor *y = output_of(n), *weights = n->inputs[WEIGHTS_INPUT];
  if (last_dim(n->inputs[0]) > 1) return o->is_depthwise || last_dim(weights) == 1;
  /* A dense layer with 8-bit weights would round its floats. */
  if (o->is_depthwise && weights->type != y->type) return true;
  return is_quantized(y) && last_dim(y) <= FEW_OUTPUTS && o->window.stride[1] <= 2 &&
         n->inputs[RESIDUAL_INPUT] == NULL;
}

/* ---- Once it is packed, its inputs are x and the residual ---- */

typedef struct {
  const packed_layer *packed;
  window window;
  size_t outputs;
} packed_options;

static kern_status infer_packed(node *n) {
  packed_options *o = n->options;
  return infer_window(n, &o->window, fixed((int64_t)o->outputs));
}

static kern_status lower_packed(planner *p, const node *n) {
  const packed_options *o = n->options;
  return add_layer_steps(
      p, (convolution_request){o->packed, &o->window, n->inputs[0], n->inputs[1], .y = output_of(n)});
}

static const node_kind packed_convolution_kind = {.options_size = sizeof(packed_options),
                                                  .flags = TAKES_OPEN_SIZES,
                                                  .infer = infer_packed,
                                                  .lower = lower_packed};

static tensor *decompose(formula *f, const node *n) {
  const convolution_options *o = n->options;
  const size_t outputs = last_dim(output_of(n)), taps = element_count(n->inputs[WEIGHTS_INPUT]) / outputs;
  layer_request request = {n, last_dim(n->inputs[0]), outputs, &o->window,
                           .is_depthwise = runs_as_depthwise(n)};
  const copy_pattern by_tap = {.rank = 2, .axes = {{taps, 1, 0}, {outputs, (ptrdiff_t)taps, 0}}},
                     by_output = {.rank = 2, .axes = {{outputs, 1, 0}, {taps, (ptrdiff_t)outputs, 0}}};
  if (request.is_depthwise != o->is_depthwise) request.arrangement = o->is_depthwise ? &by_output : &by_tap;
  packed_options options = {NULL, o->window, outputs};
  MUST(f, pack_layer(f->planner, &request, &options.packed));
  return APPLY(f, WITH_OPTIONS(packed_convolution, &options), output_of(n), n->inputs[0],
               n->inputs[RESIDUAL_INPUT]);
}

const node_kind convolution_kind = {.options_size = sizeof(convolution_options),
                                    .types = F32_TYPE | Q8_TYPES,
                                    .parameters = LAYER_PARAMETERS,
                                    .flags = NEEDS_SCALES | HAS_WEIGHTS | CLAMPS | TAKES_OPEN_SIZES,
                                    .infer = infer,
                                    .decompose = decompose};
