/* The inputs of a CONCATENATION are written straight into their part of its output, and their copies go away.
 * Joined along the channels, their pixels then have gaps, which all their steps must allow. */
#include "model/passes/passes.h"

static bool can_lie_in_place(const step *copy) {
  const storage_plan *x = plan_of(copy, OPERAND_A);
  if (!copy->part.exists || !is_internal(x)) return false;
  return copy->part.pitch == 0 || (x->dense_uses == 1 && x->pixel_bytes == copy->part.pixel_bytes);
}

kern_status fold_joins(planner *p) {
  kern_model *m = p->model;
  size_t kept = 0;
  for (size_t i = 0; i < m->step_count; i++) {
    step *s = m->steps[i];
    if (!can_lie_in_place(s)) {
      m->steps[kept++] = s;
      continue;
    }
    storage_plan *x = plan_of(s, OPERAND_A);
    x->whole = storage_of(s->operands[OPERAND_Y].tensor);
    x->offset = s->part.offset;
    x->pitch = s->part.pitch;
    x->whole->plan.has_parts = true;
  }
  m->step_count = kept;
  return KERN_OK;
}
