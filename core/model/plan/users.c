/* A run leaves out the steps that no wanted output needs. Checks always run, so that whether an input is
 * refused does not depend on what is asked for. */
#include "model/plan/phases.h"
#include "model/plan/storage.h"

static output_set *users_of(const planner *p, storage *t) {
  return t->place.area == IN_OUTPUT ? &p->plan->users[t->place.index] : &t->users;
}

static void find_users_of(const planner *p, step *s) {
  const operand *last = &s->operands[s->operand_count - 1];
  s->optional_users = last->is_optional ? *users_of(p, last->storage) : ALL_OUTPUTS;
  s->users = s->operand_count == s->input_count ? ALL_OUTPUTS : 0;
  for (size_t k = s->input_count; k < s->operand_count; k++) s->users |= *users_of(p, s->operands[k].storage);
  for (const operand *o = s->operands; o < last + !last->is_optional; o++)
    if (o->storage) *users_of(p, o->storage) |= s->users;
}

/* No other step may read the input once this one has started. */
static void note_sharing(plan *self, const step *s) {
  const operand *x = &s->operands[0], *y = first_output(s);
  if (x->storage->place.area != IN_INPUT || y->storage->place.area != IN_OUTPUT || x->place.offset ||
      y->place.offset || x->storage->uses.last_step > s->index || y->storage->has_parts)
    return;
  for (const operand *other = x + 1; other < y; other++)
    if (other->storage == x->storage) return;
  self->shareable[y->storage->place.index] = 1 + x->storage->place.index;
}

kern_status find_users(planner *p) {
  plan *self = p->plan;
  TRY(ARENA_NEW(&self->memory, self->users, p->graph->output_count));
  TRY(ARENA_NEW(&self->memory, self->shareable, p->graph->output_count));
  for (size_t i = 0; i < p->graph->output_count; i++) self->users[i] = output_bit(i);
  for (size_t i = self->step_count; i-- > 0;) {
    find_users_of(p, self->steps[i]);
    if (self->steps[i]->can_run_in_place) note_sharing(self, self->steps[i]);
  }
  return KERN_OK;
}
