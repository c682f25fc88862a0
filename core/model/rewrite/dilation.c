/* TensorFlow writes a dilated convolution as a plain one on a batch of interleaved images. Here it becomes
 * one node again. */
#include "model/operators/movement/batch_blocks.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { CONVOLVED = ROOT + 1, DEALT, IMAGE };

static bool deals_out(const node *n) { return ((const batch_blocks_options *)n->options)->to_batch; }
static bool gathers_back(const node *n) { return !deals_out(n); }
static const window *blocks_in(const match *m, size_t slot) {
  return &((const batch_blocks_options *)node_in(m, slot)->options)->window;
}

static bool is_plain(const node *n) {
  const window *w = &convolution_of(n)->window;
  for (size_t axis = 0; axis < 2; axis++)
    if (w->stride[axis] != 1 || w->dilation[axis] != 1 || w->before[axis] != 0 || w->after[axis] != 0)
      return false;
  return true;
}

static bool fits(const planner *p, const match *m) {
  (void)p;
  const window *out = blocks_in(m, DEALT), *back = blocks_in(m, ROOT);
  for (size_t axis = 0; axis < 2; axis++)
    if (out->dilation[axis] != back->dilation[axis] || out->before[axis] < back->before[axis] ||
        out->after[axis] < back->after[axis])
      return false;
  return has_same_scale(m->tensors[IMAGE], m->tensors[DEALT]) &&
         has_same_scale(m->tensors[CONVOLVED], m->tensors[ROOT]);
}

static kern_status fuse(planner *p, const match *m) {
  const window *out = blocks_in(m, DEALT), *back = blocks_in(m, ROOT);
  layer_draft dilated = draft_of(node_in(m, CONVOLVED));
  dilated.inputs[0] = m->tensors[IMAGE];
  window *w = &dilated.convolution.window;
  for (size_t axis = 0; axis < 2; axis++) {
    w->dilation[axis] = out->dilation[axis];
    w->before[axis] = out->before[axis] - back->before[axis];
    w->after[axis] = out->after[axis] - back->after[axis];
  }
  return replace_with_draft(p, node_in(m, ROOT), dilated);
}

const rule dilation_rules[] = {
    {NODE(ROOT, .kind = &batch_blocks_kind, .holds = gathers_back,
          .inputs = {NODE(CONVOLVED, .kind = &convolution_kind, .holds = is_plain,
                          .inputs = {NODE(DEALT, .kind = &batch_blocks_kind, .holds = deals_out,
                                          .inputs = {ANY(IMAGE)})})}),
     fits, fuse},
    {0}};
