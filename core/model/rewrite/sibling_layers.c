/* A detector's heads are narrow layers that read the same tensor. Each would leave most of a vector's lanes
 * empty, so they become one layer, and each head a slice of its channels. */
#include "model/operators/layers/convolution.h"
#include "model/rewrite/rewrite.h"

enum { MOST_HEADS = 8, MOST_HEAD_OUTPUTS = 12, CHANNEL_AXIS = 3 };

typedef struct {
  size_t count;
  node *heads[MOST_HEADS];
} siblings;

static bool is_head(const node *n) {
  if (n->kind != &convolution_kind || convolution_of(n)->is_depthwise) return false;
  for (size_t i = RESIDUAL_INPUT; i < n->input_count; i++)
    if (n->inputs[i]) return false;
  const tensor *weights = n->inputs[WEIGHTS_INPUT], *bias = n->inputs[BIAS_INPUT];
  const size_t outputs = last_dim(output_of(n));
  return weights->type == KERN_TYPE_F32 && outputs <= MOST_HEAD_OUTPUTS &&
         last_dim(weights) == last_dim(n->inputs[0]) && (bias == NULL || element_count(bias) == outputs);
}

static bool are_alike(const node *a, const node *b) {
  const convolution_options *first = a->options, *second = b->options;
  return have_same_window(&first->window, &second->window) &&
         first->epilogue.activation == second->epilogue.activation &&
         first->epilogue.clamp.min == second->epilogue.clamp.min &&
         first->epilogue.clamp.max == second->epilogue.clamp.max &&
         a->origin.keeps_floats == b->origin.keeps_floats;
}

static kern_status merge(planner *p, const siblings *s) {
  node *first = s->heads[0];
  START_FORMULA(f, formula_in_front_of(p, first));
  tensor *weights[MOST_HEADS], *biases[MOST_HEADS];
  for (size_t i = 0; i < s->count; i++) {
    tensor *bias = s->heads[i]->inputs[BIAS_INPUT];
    weights[i] = s->heads[i]->inputs[WEIGHTS_INPUT];
    biases[i] = bias ? flattened(f, bias) : filled(f, number_of(f, 0), SHAPE(weights[i]->shape.dims[0]));
  }
  tensor *inputs[LAYER_INPUTS] = {first->inputs[0], concatenated(f, weights, s->count, 0),
                                  concatenated(f, biases, s->count, 0)};
  tensor *all = apply(f, WITH_OPTIONS(convolution, first->options), output_of(first), inputs, LAYER_INPUTS);
  for (size_t i = 0, channel = 0; i < s->count; i++) {
    const size_t outputs = last_dim(output_of(s->heads[i]));
    TRY(replace_with_view(f, s->heads[i], sliced(f, all, CHANNEL_AXIS, channel, outputs)));
    channel += outputs;
  }
  return KERN_OK;
}

kern_status merge_sibling_layers(planner *p) {
  const size_t tensors = p->graph->tensor_count; /* merging adds more */
  siblings **by_input = NULL;
  TRY(ARENA_NEW(p->scratch, by_input, tensors));
  for (node *n = p->graph->first; n; n = n->next) {
    if (!is_head(n)) continue;
    siblings **s = &by_input[n->inputs[0]->id];
    if (*s == NULL) TRY(ARENA_NEW(p->scratch, *s, 1));
    if ((*s)->count == 0 || ((*s)->count < MOST_HEADS && are_alike((*s)->heads[0], n)))
      (*s)->heads[(*s)->count++] = n;
  }
  for (size_t i = 0; i < tensors; i++)
    if (by_input[i] && by_input[i]->count > 1) TRY(merge(p, by_input[i]));
  return KERN_OK;
}
