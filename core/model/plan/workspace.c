/* Places whole tensors. One in the workspace takes the lowest gap that fits, from the stage that first writes
 * it to the stage that last reads it. */
#include "model/plan/copy.h"
#include "model/plan/phases.h"

/* Steps write straight into the caller's buffer. But the output may be an input, a constant or another output
 * too; or a later check may yet fail, after which the outputs must be untouched. It is then copied at the
 * end. */
static kern_status place_output(planner *p, tensor *output, size_t index) {
  if (has_no_elements(output)) return KERN_OK;
  storage *t = NULL;
  TRY(storage_of(p, output, &t));
  if (t->place.area != NOWHERE || output->data || t->checks_before < p->check_count) {
    tensor *copy = NULL;
    p->origin = (node_origin){index, "an output", .label = output->name};
    TRY(new_tensor(p->graph, output, output->shape, &copy));
    TRY(add_copy(p, (copy_pattern){.rank = 1, .axes = {{element_count(copy), 1, 1}}}, output, copy));
    TRY(storage_of(p, copy, &t));
  }
  t->place = (location){.area = IN_OUTPUT, .index = index};
  return KERN_OK;
}

static kern_status check_memory(const planner *p, uint64_t workspace_bytes) {
  if (workspace_bytes + p->plan->output_bytes <= p->settings->most_memory) return KERN_OK;
  return REFUSE("the model's workspace and results would pass the limit of %zu bytes, which max_memory sets",
                p->settings->most_memory);
}

kern_status place_inputs_and_outputs(planner *p) {
  const graph *g = p->graph;
  for (size_t i = 0; i < g->input_count; i++) {
    storage *t = NULL;
    TRY(storage_of(p, g->inputs[i], &t));
    t->place = (location){.area = IN_INPUT, .index = i};
  }
  for (size_t i = 0; i < g->output_count; i++) p->plan->output_bytes += byte_count(g->outputs[i]);
  TRY(check_memory(p, 0));
  for (size_t i = 0; i < g->output_count; i++) TRY(place_output(p, g->outputs[i], i));
  return KERN_OK;
}

static kern_status place_constant(const planner *p, storage *t) {
  const tensor *constant = t->tensor;
  t->place = (location){.area = IN_CONSTANT, .constant = constant->data};
  if (p->settings->keeps_constants && !p->is_nested) return KERN_OK;
  return arena_copy(&p->plan->memory, constant->data, byte_count(constant), (void *)&t->place.constant);
}

kern_status grow_workspace(const planner *p, uint64_t bytes) {
  const uint64_t size = bytes + WORKSPACE_ALIGNMENT - 1; /* the caller's may start anywhere */
  TRY(check_memory(p, size));
  p->plan->workspace_size = max_size(p->plan->workspace_size, (size_t)size);
  return KERN_OK;
}

/* `live` is a list in the order of the offsets, from which this also drops the tensors that are done with. */
static kern_status place_in_workspace(const planner *p, storage **live, const stage *s, storage *t) {
  const size_t bytes = t->bytes,
               room = room_for(t->pitch ? bytes / (t->pitch - GAP_BYTES) * t->pitch : bytes);
  size_t offset = p->buffers_end;
  while (*live) {
    storage *other = *live;
    if (other->uses.last_step < s->steps[0]->index) {
      *live = other->next_live;
      continue;
    }
    if (other->place.offset - offset >= room) break;
    offset = other->place.offset + other->room;
    live = &other->next_live;
  }
  TRY(grow_workspace(p, (uint64_t)offset + room));
  t->place = (location){.area = IN_WORKSPACE, .offset = offset};
  t->room = room;
  t->next_live = *live;
  *live = t;
  return KERN_OK;
}

static kern_status place_operand(const planner *p, storage **live, const stage *s, operand *o) {
  storage *t = o->storage;
  if (t->place.area == NOWHERE)
    TRY(t->tensor->data ? place_constant(p, t) : place_in_workspace(p, live, s, t));
  const size_t offset_in_tensor = o->place.offset;
  o->place = t->place;
  o->place.offset += offset_in_tensor;
  o->tensor = NULL;
  o->storage = NULL;
  return KERN_OK;
}

kern_status place_tensors(planner *p) {
  storage *live = NULL;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    for (size_t i = 0; i < s->step_count; i++)
      for (operand *o = s->steps[i]->operands; o < s->steps[i]->operands + s->steps[i]->operand_count; o++)
        if (o->storage) TRY(place_operand(p, &live, s, o));
  return KERN_OK;
}
