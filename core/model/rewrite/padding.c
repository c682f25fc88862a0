/* Models from PyTorch and Keras pad explicitly wherever "same" padding would not do. That becomes the padding
 * of the convolution after it. */
#include "model/operators/movement/pad.h"
#include "model/rewrite/layer_draft.h"
#include "model/rewrite/rewrite.h"

enum { PADDED = ROOT + 1, IMAGE, AMOUNTS };

/* The amounts are before and after each of the four axes. */
static bool fits(const planner *p, const match *m) {
  (void)p;
  const tensor *amounts = m->tensors[AMOUNTS];
  if (convolution_of(node_in(m, ROOT))->window.is_same) return false;
  const bool pads_only_pixels = integer_at(amounts, 0) == 0 && integer_at(amounts, 1) == 0 &&
                                integer_at(amounts, 6) == 0 && integer_at(amounts, 7) == 0;
  return pads_only_pixels && adds_zeros(node_in(m, PADDED)) && !has_no_elements(m->tensors[IMAGE]) &&
         has_same_scale(m->tensors[IMAGE], m->tensors[PADDED]);
}

static kern_status fuse(planner *p, const match *m) {
  layer_draft padded = draft_of(node_in(m, ROOT));
  padded.inputs[0] = m->tensors[IMAGE];
  for (size_t axis = 0; axis < 2; axis++) {
    padded.convolution.window.before[axis] += integer_at(m->tensors[AMOUNTS], 2 + 2 * axis);
    padded.convolution.window.after[axis] += integer_at(m->tensors[AMOUNTS], 3 + 2 * axis);
  }
  return replace_with_draft(p, node_in(m, ROOT), padded);
}

const rule padding_rules[] = {
    {NODE(ROOT, .kind = &convolution_kind,
          .inputs = {NODE(PADDED, .kind = &pad_kind, .inputs = {ANY(IMAGE), ANY(AMOUNTS)})}),
     fits, fuse},
    {0}};
