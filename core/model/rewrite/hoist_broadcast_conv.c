/* Segmenters join a summary of the whole image, resized from one pixel, to every pixel's own channels. A 1x1
 * layer after that needs to multiply the summary only once, and can then add the result to all pixels. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/layers/convolution.h"
#include "model/operators/movement/concat.h"
#include "model/operators/vision/resize.h"
#include "model/rewrite/rewrite.h"

enum { JOINED = ROOT + 1, CHANNEL_AXIS = 3 };

/* The single pixel that the tensor repeats; or NULL. */
static tensor *summary_in(const tensor *t) {
  const node *n = t->producer;
  if (n == NULL || (n->kind != &resize_kind && n->kind != &blend_kind) || t->type != KERN_TYPE_F32)
    return NULL;
  return elements_between(&n->inputs[0]->shape, 1, CHANNEL_AXIS) == 1 ? n->inputs[0] : NULL;
}

static bool is_plain_pointwise(const node *n) {
  const convolution_options *o = n->options;
  const tensor *weights = n->inputs[WEIGHTS_INPUT];
  return !o->is_depthwise && weights->type == KERN_TYPE_F32 && last_dim(weights) == last_dim(n->inputs[0]) &&
         is_pointwise_window(&o->window);
}

/* The sum is a pass over the output, which a few channels would not repay. */
static bool has_summary_at_an_end(const node *n) {
  enum { LEAST_CHANNELS = 32 };
  const tensor *first = n->inputs[0], *last = n->inputs[n->input_count - 1],
               *end = summary_in(first) ? first : last;
  return !((const concat_options *)n->options)->adds_axis && summary_in(end) &&
         last_dim(end) >= LEAST_CHANNELS && last_dim(end) < last_dim(output_of(n));
}

static tensor *layer_on(formula *f, const node *n, tensor *x, size_t first_channel, tensor *bias) {
  convolution_options options = *convolution_of(n);
  options.epilogue.clamp = NO_CLAMP;
  tensor *inputs[LAYER_INPUTS] = {
      x, sliced(f, n->inputs[WEIGHTS_INPUT], CHANNEL_AXIS, first_channel, last_dim(x)), bias};
  return apply(f, WITH_OPTIONS(convolution, &options), output_of(n), inputs, LAYER_INPUTS);
}

static kern_status split_layer(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  const node *join = node_in(m, JOINED);
  START_FORMULA(f, formula_in_front_of(p, n));
  const bool is_first = summary_in(join->inputs[0]) != NULL;
  tensor *summary = summary_in(join->inputs[is_first ? 0 : join->input_count - 1]);
  tensor *const *others = join->inputs + is_first;
  tensor *rest = join->input_count == 2 ? others[0]
                                        : apply(f, WITH_OPTIONS(concat, join->options), output_of(join),
                                                others, join->input_count - 1);
  tensor *shared = layer_on(f, n, summary, is_first ? 0 : last_dim(rest), n->inputs[BIAS_INPUT]);
  tensor *own = layer_on(f, n, rest, is_first ? last_dim(summary) : 0, NULL);
  return replace_with_view(
      f, n, APPLY(f, ((operation){&binary_kind, KERN_FUNCTION_ADD, clamp_of(n)}), own, own, shared));
}

const rule hoist_broadcast_conv_rules[] = {
    {NODE(ROOT, .kind = &convolution_kind, .holds = is_plain_pointwise,
          .inputs = {NODE(JOINED, .kind = &concat_kind, .holds = has_summary_at_an_end,
                          .has_one_reader = true)}),
     .apply = split_layer},
    {0}};
