/* Constant factors and shifts, for all channels or for each, become part of the float layer beside them.
 * Batch normalization comes to those. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"
#include "scalar/functions.h"

enum { TERM = ROOT + 1, SOURCE, LIST };

static bool is_factor(const node *n) {
  return n->function == KERN_FUNCTION_MULTIPLY || n->function == KERN_FUNCTION_DIVIDE;
}

/* Of what the node multiplies by, or adds. Infinite if any is NaN. */
static float largest_term(const node *term, const tensor *list) {
  float largest = 0;
  for (size_t i = 0; i < element_count(list); i++) {
    const float value = ((const float *)list->data)[i];
    largest = isnan(value)
                  ? INFINITY
                  : fmaxf(largest, fabsf(term->function == KERN_FUNCTION_DIVIDE ? 1 / value : value));
  }
  return largest;
}

/* A factor that is huge or tiny throughout could take the weights out of the range of floats. A huge shift
 * may be there to round. */
static bool is_foldable(const node *term, const match *m, const tensor *source) {
  const tensor *list = m->tensors[LIST];
  const bool commutes = term->function == KERN_FUNCTION_ADD || term->function == KERN_FUNCTION_MULTIPLY;
  if (!is_channel_list(list, source) || (!commutes && list != term->inputs[1])) return false;
  const float largest = largest_term(term, list);
  if (is_factor(term)) return largest > 0x1p-40f && largest < 0x1p40f;
  return (commutes || term->function == KERN_FUNCTION_SUBTRACT) && largest < 0x1p12f;
}

/* What the node multiplies by, or adds. */
static tensor *value_of_term(formula *f, kern_function function, const match *m) {
  tensor *list = flattened(f, m->tensors[LIST]);
  return function == KERN_FUNCTION_DIVIDE     ? over(f, number_of(f, 1), list)
         : function == KERN_FUNCTION_SUBTRACT ? unary_of(f, KERN_FUNCTION_NEGATE, list)
                                              : list;
}

/* In these two, `list` may be NULL. */
static tensor *scaled_list(formula *f, tensor *list, tensor *factors) {
  return list ? times(f, flattened(f, list), factors) : factors;
}
static tensor *shifted_list(formula *f, tensor *list, tensor *shifts) {
  return list ? plus(f, flattened(f, list), shifts) : shifts;
}

static bool has_float_weights(const node *layer) {
  return layer->inputs[WEIGHTS_INPUT]->type == KERN_TYPE_F32;
}

/* ---- After a layer ---- */

static bool can_fold_after(const match *m, const tensor *sums) {
  const node *layer = node_in(m, SOURCE);
  return is_foldable(node_in(m, ROOT), m, sums) &&
         (has_float_weights(layer) || !is_factor(node_in(m, ROOT))) &&
         layer->inputs[RESIDUAL_INPUT] == NULL && epilogue_of(layer)->activation == KERN_ACTIVATION_NONE;
}

static bool fits_after(const planner *p, const match *m) {
  (void)p;
  return can_fold_after(m, m->tensors[SOURCE]);
}

/* Of the sums' shape, only the last axis is certain at loading. */
static bool fits_before_packing(const planner *p, const match *m) {
  (void)p;
  const node *layer = node_in(m, SOURCE);
  return is_worth_packing_ahead(layer) &&
         can_fold_after(m, &(tensor){.shape = SHAPE(output_count_of(layer))});
}

static kern_status fold_after(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  START_FORMULA(f, formula_in_front_of(p, n));
  layer_draft layer = draft_of(node_in(m, SOURCE));
  tensor *value = value_of_term(f, n->function, m), **bias = &layer.inputs[BIAS_INPUT];
  if (is_factor(n)) {
    layer.inputs[OUTPUT_FACTORS_INPUT] = scaled_list(f, layer.inputs[OUTPUT_FACTORS_INPUT], value);
    if (*bias) *bias = scaled_list(f, *bias, value);
  } else {
    *bias = shifted_list(f, *bias, value);
    layer.epilogue.repeats_bias = true;
  }
  layer.epilogue.clamp = *clamp_of(n);
  return replace_with_draft(p, n, layer);
}

/* ---- Before a layer ---- */

static bool rounds_its_results(const node *n) {
  return n && (n->kind->flags & HAS_WEIGHTS ||
               (n->kind == &unary_kind &&
                (find_function(n->function)->is_slow || n->function == KERN_FUNCTION_HARD_SWISH)));
}

/* A shift would not reach the padding. And it must not be what takes an offset off exact values, which the
 * sums would round. So it must be small, and follow a layer or a curve, whose results have been rounded as
 * much already. */
static bool can_take_shift(const node *layer, const match *m) {
  enum { LARGEST_SHIFT = 32 };
  const tensor *x = m->tensors[SOURCE];
  const window *w = &convolution_of(layer)->window;
  if (layer->kind == &convolution_kind &&
      (w->is_same || w->before[0] || w->before[1] || w->after[0] || w->after[1]))
    return false;
  if (x->producer && x->producer->kind == &binary_kind && is_factor(x->producer))
    x = x->producer->inputs[x->producer->inputs[0]->data != NULL];
  return rounds_its_results(x->producer) && largest_term(node_in(m, TERM), m->tensors[LIST]) <= LARGEST_SHIFT;
}

static bool reads_whole_pixels(const node *layer) {
  const size_t channels = (size_t)pinned(last_size(layer->inputs[0])),
               each = last_dim(layer->inputs[WEIGHTS_INPUT]);
  if (layer->kind == &fully_connected_kind)
    return channels * last_dim(output_of(layer)) == element_count(layer->inputs[WEIGHTS_INPUT]);
  return layer->kind == &convolution_kind &&
         (convolution_of(layer)->is_depthwise || each == channels || each == 1);
}

static bool fits_before(const planner *p, const match *m) {
  (void)p;
  const node *layer = node_in(m, ROOT);
  return is_foldable(node_in(m, TERM), m, m->tensors[SOURCE]) && has_float_weights(layer) &&
         reads_whole_pixels(layer) && (is_factor(node_in(m, TERM)) || can_take_shift(layer, m));
}

static kern_status fold_before(planner *p, const match *m) {
  START_FORMULA(f, formula_in_front_of(p, node_in(m, ROOT)));
  layer_draft layer = draft_of(node_in(m, ROOT));
  tensor *value =
      scaled_list(f, layer.inputs[INPUT_FACTORS_INPUT], value_of_term(f, node_in(m, TERM)->function, m));
  if (is_factor(node_in(m, TERM)))
    layer.inputs[INPUT_FACTORS_INPUT] = value;
  else
    layer.inputs[INPUT_SHIFTS_INPUT] = shifted_list(f, layer.inputs[INPUT_SHIFTS_INPUT], value);
  layer.inputs[0] = m->tensors[SOURCE];
  return replace_with_draft(p, node_in(m, ROOT), layer);
}

#define TERM_AFTER_LAYER                                                                                     \
  NODE(ROOT, .kind = &binary_kind, .commutes = true,                                                         \
       .inputs = {NODE(SOURCE, .kind_flags = HAS_WEIGHTS, .has_one_reader = true, .holds = is_plain_float),  \
                  ANY(LIST)})

const rule output_scale_shift_rules[] = {{TERM_AFTER_LAYER, fits_after, fold_after}, {0}};
const rule early_scale_shift_rules[] = {{TERM_AFTER_LAYER, fits_before_packing, fold_after}, {0}};

const rule input_scale_shift_rules[] = {
    {NODE(ROOT, .kind_flags = HAS_WEIGHTS,
          .inputs = {NODE(TERM, .kind = &binary_kind, .holds = is_plain_float, .commutes = true,
                          .inputs = {ANY(SOURCE), ANY(LIST)})}),
     fits_before, fold_before},
    {0}};
