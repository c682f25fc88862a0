/* A sum after a dense layer becomes its residual. In floats, so does padding that gives the residual more
 * channels. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/movement/pad.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { LAYER = ROOT + 1, RESIDUAL };

/* A huge scale can leave no room between the bounds. The operator would take them for forgotten. */
static bool is_usable_sum(const node *n) {
  const float_range bounds = clamp_in(output_of(n), *clamp_of(n));
  return has_same_shape(n->inputs[0], n->inputs[1]) && bounds.min < bounds.max;
}

static bool is_dense(const node *n) {
  if (n->kind != &convolution_kind) return is_fully_connected(n);
  return !convolution_of(n)->is_depthwise && last_dim(n->inputs[0]) == last_dim(n->inputs[WEIGHTS_INPUT]);
}

/* A float sum has one clamp, after the residual. A quantized one is requantized and clamped before it too. A
 * layer that is packed already cannot get another. */
static bool can_take_residual(const planner *p, const node *sum, const tensor *t) {
  const node *n = t->producer;
  if (n && n->kind == &packed_fully_connected_kind && !is_unbounded(*clamp_of(sum))) return false;
  return n && t->readers == 1 && is_dense(n) && n->inputs[RESIDUAL_INPUT] == NULL &&
         !rounds_as_double(p, n) && (is_quantized(t) || is_unbounded(epilogue_of(n)->clamp));
}

/* The later of two layers is usually the main branch, and the other a shortcut. */
static bool fits(const planner *p, const match *m) {
  const tensor *layer = m->tensors[LAYER], *other = m->tensors[RESIDUAL];
  const node *sum = node_in(m, ROOT);
  return can_take_residual(p, sum, layer) && !(can_take_residual(p, sum, other) && other->id > layer->id);
}

static tensor *without_added_channels(tensor *t) {
  const node *pad = t->producer;
  if (pad == NULL || pad->kind != &pad_kind || !adds_zeros(pad) || is_quantized(t) ||
      has_no_elements(pad->inputs[0]))
    return t;
  for (size_t i = 0; i + 1 < element_count(pad->inputs[1]); i++)
    if (!sym_is(sym_at(pad->inputs[1], i), 0)) return t;
  return pad->inputs[0];
}

static kern_status fuse(planner *p, const match *m) {
  layer_draft summed = draft_of(node_in(m, LAYER));
  summed.inputs[RESIDUAL_INPUT] = without_added_channels(m->tensors[RESIDUAL]);
  summed.epilogue.addend.q = m->tensors[LAYER]->q;
  summed.epilogue.addend.clamp = summed.epilogue.clamp;
  summed.epilogue.clamp = *clamp_of(node_in(m, ROOT));
  return replace_with_draft(p, node_in(m, ROOT), summed);
}

const rule residuals_rules[] = {{NODE(ROOT, BINARY(ADD), .holds = is_usable_sum, .commutes = true,
                                      .inputs = {NODE(LAYER, .holds = is_dense), ANY(RESIDUAL)}),
                                 fits, fuse},
                                {0}};
