/* Copies go away where one of their tensors can lie within the other: what is joined is written straight into
 * its part of the result, and a slice is read where it is. Along the last axis, their pixels then have gaps,
 * which all their steps must allow. */
#include "model/plan/phases.h"

static bool can_lie_at(const storage *t, const part_place *place) {
  return place->exists && is_internal(t) &&
         (place->pitch == 0 || (t->uses.dense_uses == 1 && t->uses.pixel_bytes == place->pixel_bytes));
}

static void put_within(storage *t, storage *whole, size_t offset, size_t pitch) {
  t->whole = whole;
  t->offset = offset;
  t->pitch = pitch;
  whole->has_parts = true;
}

static bool fold_join(const planner *p, const step *copy) {
  if (!copy->part.exists) return false;
  storage *x = copy->operands[0].storage, *y = first_output(copy)->storage;
  if (!can_lie_at(x, &copy->part) || (y->place.area == IN_OUTPUT && x->checks_before < p->check_count))
    return false;
  put_within(x, y, copy->part.offset, copy->part.pitch);
  return true;
}

/* The input may itself lie within another tensor: since the pass before, or since an earlier step of this
 * one. */
static bool fold_slice(const planner *p, const step *copy) {
  (void)p;
  if (!copy->slice.exists) return false;
  storage *x = copy->operands[0].storage, *y = first_output(copy)->storage;
  if (!can_lie_at(y, &copy->slice) || y->uses.writers > 1) return false;
  put_within(y, x->whole ? x->whole : x, copy->operands[0].place.offset + x->offset + copy->slice.offset,
             copy->slice.pitch);
  return true;
}

static kern_status drop_copies(planner *p, bool (*fold)(const planner *p, const step *copy)) {
  plan *self = p->plan;
  size_t kept = 0;
  for (size_t i = 0; i < self->step_count; i++)
    if (!fold(p, self->steps[i])) self->steps[kept++] = self->steps[i];
  if (kept == self->step_count) return KERN_OK;
  self->step_count = kept;
  count_uses(p);
  return KERN_OK;
}

kern_status fold_joins(planner *p) { return drop_copies(p, fold_join); }
kern_status fold_slices(planner *p) { return drop_copies(p, fold_slice); }
