/* Places tensors. One in the workspace takes the lowest gap that fits, from the step that first writes it to
 * the step that last reads it. */
#include "model/layers/copy.h"
#include "model/stages.h"

#include <string.h>

/* Steps write straight into the caller's buffer, unless the output is an input, a constant or another output
 * too. */
static kern_status place_output(planner *p, tensor *output, size_t index) {
  tensor *t = storage_of(output);
  if (t->place.area != NOWHERE || t->data) {
    TRY(new_tensor(p->scratch, output, output->shape, &t));
    TRY(add_copy(p, (copy_pattern){.rank = 1, .axes = {{element_count(t), 1, 1}}}, output, t));
  }
  t->place = (location){.area = IN_OUTPUT, .index = index};
  return KERN_OK;
}

static kern_status keep_constant(kern_model *m, tensor *t) {
  char *kept = NULL;
  TRY(ARENA_NEW(&m->memory, kept, byte_count(t)));
  t->place = (location){.area = IN_CONSTANT, .constant = memcpy(kept, t->data, byte_count(t))};
  return KERN_OK;
}

static size_t room_for(const tensor *t) {
  return divide_up(byte_count(t), WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT;
}

/* `live` is a list in the order of the offsets, from which this also drops the tensors that are done with. */
static kern_status place_in_workspace(kern_model *m, tensor **live, size_t step_index, tensor *t) {
  size_t offset = 0;
  while (*live) {
    if ((*live)->last_step < step_index) {
      *live = (*live)->next_live;
      continue;
    }
    if ((*live)->place.offset - offset >= room_for(t)) break;
    offset = (*live)->place.offset + room_for(*live);
    live = &(*live)->next_live;
  }
  t->place = (location){.area = IN_WORKSPACE, .offset = offset};
  t->next_live = *live;
  *live = t;
  /* The caller's workspace may start anywhere, so it needs some slack. */
  m->workspace_size = max_size(m->workspace_size, offset + room_for(t) + WORKSPACE_ALIGNMENT - 1);
  if (m->workspace_size <= KERN_MAX_MODEL_BYTES) return KERN_OK;
  return REFUSE("the model's workspace would pass the limit of %d bytes", KERN_MAX_MODEL_BYTES);
}

kern_status place_tensors(const graph *g, planner *p) {
  kern_model *m = p->model;
  for (size_t i = 0; i < g->input_count; i++) g->inputs[i]->place = (location){.area = IN_INPUT, .index = i};
  for (size_t i = 0; i < g->output_count; i++) TRY(place_output(p, g->outputs[i], i));
  TRY(ARENA_NEW(&m->memory, m->steps, m->step_count));
  size_t index = 0;
  for (step *s = m->first; s; s = s->next, index++) {
    m->steps[index] = s;
    for (size_t i = 0; i < OPERANDS; i++)
      if (s->tensors[i]) storage_of(s->tensors[i])->last_step = index;
  }
  tensor *live = NULL;
  for (index = 0; index < m->step_count; index++)
    for (size_t i = 0; i < OPERANDS; i++) {
      step *s = m->steps[index];
      if (s->tensors[i] == NULL) continue;
      tensor *t = storage_of(s->tensors[i]);
      if (t->place.area == NOWHERE)
        TRY(t->data ? keep_constant(m, t) : place_in_workspace(m, &live, index, t));
      s->places[i] = t->place;
      s->tensors[i] = NULL;
    }
  return KERN_OK;
}
