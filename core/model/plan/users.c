/* A run leaves out the steps that no wanted output needs. Checks always run, so that whether an input is
 * refused does not depend on what is asked for. */
#include "model/plan/phases.h"
#include "model/plan/storage.h"

static output_set *users_of(const planner *p, storage *t) {
  return t->place.area == IN_OUTPUT ? &p->plan->users[t->place.index] : &t->users;
}

kern_status find_users(planner *p) {
  plan *self = p->plan;
  TRY(ARENA_NEW(&self->memory, self->users, p->graph->output_count));
  for (size_t i = 0; i < p->graph->output_count; i++) self->users[i] = output_bit(i);

  for (size_t i = self->step_count; i-- > 0;) {
    step *s = self->steps[i];
    s->users = s->operand_count == s->input_count ? ALL_OUTPUTS : 0;
    for (size_t k = s->input_count; k < s->operand_count; k++)
      s->users |= *users_of(p, s->operands[k].storage);
    for (size_t k = 0; k < s->operand_count; k++)
      if (s->operands[k].storage) *users_of(p, s->operands[k].storage) |= s->users;
  }
  return KERN_OK;
}
