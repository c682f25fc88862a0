#include "model/plan/storage.h"

static void count_use(const step *s, size_t index) {
  const operand *o = &s->operands[index];
  storage_uses *uses = &o->storage->uses;
  uses->last_step = s->index;
  if (index >= s->input_count) {
    uses->writers++;
    uses->last_writer = s->index;
  } else {
    uses->is_read_whole |= !o->is_itemwise;
  }
  if (o->allows_gaps && uses->pixel_bytes == 0) uses->pixel_bytes = o->pitch;
  uses->dense_uses += !o->allows_gaps || o->pitch != uses->pixel_bytes;
}

void count_uses(const plan *self) {
  for (size_t i = 0; i < self->step_count; i++) {
    step *s = self->steps[i];
    s->index = i;
    for (size_t k = 0; k < s->operand_count; k++)
      if (s->operands[k].storage) s->operands[k].storage->uses = (storage_uses){0};
  }
  for (size_t i = 0; i < self->step_count; i++)
    for (size_t k = 0; k < self->steps[i]->operand_count; k++)
      if (self->steps[i]->operands[k].storage) count_use(self->steps[i], k);
}

void apply_layouts(const plan *self) {
  for (size_t i = 0; i < self->step_count; i++)
    for (size_t k = 0; k < self->steps[i]->operand_count; k++) {
      operand *o = &self->steps[i]->operands[k];
      const storage *t = o->storage;
      if (t && t->pitch) o->pitch = t->pitch;
      if (t && t->whole) {
        o->storage = t->whole;
        o->place.offset = t->offset;
      }
    }
}
