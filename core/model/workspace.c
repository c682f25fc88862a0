/* Places whole tensors. One in the workspace takes the lowest gap that fits, from the stage that first writes
 * it to the stage that last reads it. */
#include "model/layers/copy.h"
#include "model/phases.h"

/* Steps write straight into the caller's buffer, unless the output is an input, a constant or another output
 * too. */
static kern_status place_output(planner *p, tensor *output, size_t index) {
  if (has_no_elements(output)) return KERN_OK;
  tensor *t = storage_of(output);
  if (t->plan.place.area != NOWHERE || t->data) {
    TRY(new_tensor(p->scratch, output, output->shape, &t));
    TRY(add_copy(p, (copy_pattern){.rank = 1, .axes = {{element_count(t), 1, 1}}}, output, t));
  }
  t->plan.place = (location){.area = IN_OUTPUT, .index = index};
  return KERN_OK;
}

kern_status place_edges(planner *p) {
  const graph *g = p->graph;
  kern_model *m = p->model;
  for (size_t i = 0; i < g->input_count; i++)
    g->inputs[i]->plan.place = (location){.area = IN_INPUT, .index = i};
  for (size_t i = 0; i < g->output_count; i++) TRY(place_output(p, g->outputs[i], i));
  TRY(ARENA_NEW(&m->memory, m->steps, m->step_count));
  size_t index = 0;
  for (step *s = m->first; s; s = s->next) m->steps[index++] = s;
  return KERN_OK;
}

static kern_status keep_constant(kern_model *m, tensor *t) {
  t->plan.place = (location){.area = IN_CONSTANT};
  return arena_copy(&m->memory, t->data, byte_count(t), (void *)&t->plan.place.constant);
}

kern_status grow_workspace(kern_model *m, uint64_t bytes) {
  const uint64_t size = bytes + WORKSPACE_ALIGNMENT - 1; /* the caller's may start anywhere */
  if (size > KERN_MAX_MODEL_BYTES)
    return REFUSE("the model's workspace would pass the limit of %d bytes", KERN_MAX_MODEL_BYTES);
  m->workspace_size = max_size(m->workspace_size, (size_t)size);
  return KERN_OK;
}

/* `live` is a list in the order of the offsets, from which this also drops the tensors that are done with. */
static kern_status place_in_workspace(const planner *p, tensor **live, const stage *s, tensor *t) {
  const size_t pitch = t->plan.pitch,
               room = room_for(pitch ? byte_count(t) / (pitch - GAP_BYTES) * pitch : byte_count(t));
  size_t offset = p->buffers_end;
  while (*live) {
    storage_plan *other = &(*live)->plan;
    if (other->last_step < s->steps[0]->index) {
      *live = other->next_live;
      continue;
    }
    if (other->place.offset - offset >= room) break;
    offset = other->place.offset + other->room;
    live = &other->next_live;
  }
  TRY(grow_workspace(p->model, (uint64_t)offset + room));
  t->plan.place = (location){.area = IN_WORKSPACE, .offset = offset};
  t->plan.room = room;
  t->plan.next_live = *live;
  *live = t;
  return KERN_OK;
}

static kern_status place_operand(const planner *p, tensor **live, const stage *s, operand *o) {
  tensor *t = storage_of(o->tensor);
  if (t->plan.place.area == NOWHERE)
    TRY(t->data ? keep_constant(p->model, t) : place_in_workspace(p, live, s, t));
  const size_t offset_in_tensor = o->place.offset;
  o->place = t->plan.place;
  o->place.offset += offset_in_tensor;
  o->tensor = NULL;
  return KERN_OK;
}

kern_status place_tensors(planner *p) {
  tensor *live = NULL;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    for (size_t i = 0; i < s->step_count; i++)
      for (operand *o = s->steps[i]->operands; o < s->steps[i]->operands + OPERANDS; o++)
        if (o->tensor) TRY(place_operand(p, &live, s, o));
  return KERN_OK;
}
