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

static void apply_layout(operand *o) {
  const storage *t = o->storage;
  if (t->pitch) o->pitch = t->pitch;
  if (t->whole) o->storage = t->whole, o->place.offset = t->offset;
}

void count_uses(planner *p) {
  p->use_count_round++;
  for (size_t i = 0; i < p->plan->step_count; i++) {
    step *s = p->plan->steps[i];
    s->index = i;
    for (size_t k = 0; k < s->operand_count; k++) {
      if (s->operands[k].storage == NULL) continue;
      apply_layout(&s->operands[k]);
      storage_uses *uses = &s->operands[k].storage->uses;
      if (uses->round != p->use_count_round) *uses = (storage_uses){.round = p->use_count_round};
      count_use(s, k);
    }
  }
}
