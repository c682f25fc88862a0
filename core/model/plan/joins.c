/* Tensors that are joined into one are written straight into their parts of it, and their copies go away.
 * Joined along the last axis, their pixels then have gaps, which all their steps must allow. */
#include "model/plan/phases.h"

static bool can_lie_in_place(const planner *p, const step *copy) {
  if (!copy->part.exists) return false;
  const storage *x = copy->operands[0].storage, *y = first_output(copy)->storage;
  if (!is_internal(x) || (y->place.area == IN_OUTPUT && x->checks_before < p->check_count)) return false;
  return copy->part.pitch == 0 || (x->uses.dense_uses == 1 && x->uses.pixel_bytes == copy->part.pixel_bytes);
}

kern_status fold_joins(planner *p) {
  plan *self = p->plan;
  size_t kept = 0;
  for (size_t i = 0; i < self->step_count; i++) {
    step *s = self->steps[i];
    if (!can_lie_in_place(p, s)) {
      self->steps[kept++] = s;
      continue;
    }
    storage *x = s->operands[0].storage;
    x->whole = first_output(s)->storage;
    x->offset = s->part.offset;
    x->pitch = s->part.pitch;
    x->whole->has_parts = true;
  }
  self->step_count = kept;
  return KERN_OK;
}
