/* Keeps the steps' operands and their tensors' plans in line with each other. */
#include "model/passes/passes.h"

static void count_use(const step *s, size_t index) {
  const operand *o = &s->operands[index];
  storage_plan *t = plan_of(s, index);
  t->last_step = s->index;
  if (index == OPERAND_Y) {
    t->writers++;
    t->last_writer = s->index;
  } else {
    t->is_read_whole |= !o->is_itemwise;
  }
  if (o->allows_gaps && t->pixel_bytes == 0) t->pixel_bytes = o->pitch;
  t->dense_uses += !o->allows_gaps || o->pitch != t->pixel_bytes;
}

void count_uses(const kern_model *m) {
  for (size_t i = 0; i < m->step_count; i++) {
    m->steps[i]->index = i;
    for (size_t k = 0; k < OPERANDS; k++) {
      storage_plan *t = plan_of(m->steps[i], k);
      if (t) *t = (storage_plan){.has_parts = t->has_parts, .pitch = t->pitch, .place = t->place};
    }
  }
  for (size_t i = 0; i < m->step_count; i++)
    for (size_t k = 0; k < OPERANDS; k++)
      if (plan_of(m->steps[i], k)) count_use(m->steps[i], k);
}

void apply_layouts(const kern_model *m) {
  for (size_t i = 0; i < m->step_count; i++)
    for (size_t k = 0; k < OPERANDS; k++) {
      operand *o = &m->steps[i]->operands[k];
      const storage_plan *t = plan_of(m->steps[i], k);
      if (t && t->pitch) o->pitch = t->pitch;
      if (t && t->whole) {
        o->tensor = t->whole;
        o->place.offset = t->offset;
      }
    }
}
