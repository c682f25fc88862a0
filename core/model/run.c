/* Using a loaded model. */
#include "base/validate.h"
#include "machine/float_mode.h"
#include "model/plan.h"

const kern_tensor_info *kern_model_input(const kern_model *model, size_t index) {
  return model && index < model->input_count ? &model->inputs[index] : NULL;
}

const kern_tensor_info *kern_model_output(const kern_model *model, size_t index) {
  return model && index < model->output_count ? &model->outputs[index] : NULL;
}

const kern_step_info *kern_model_step(const kern_model *model, size_t index) {
  return model && index < model->step_count ? &model->steps[index]->info : NULL;
}

size_t kern_model_workspace_size(const kern_model *model) { return model ? model->workspace_size : 0; }

typedef struct {
  const void *const *inputs;
  void *const *outputs;
  char *workspace;
} buffers;

static kern_status check_edge(const kern_model *m, const buffers *b, bool is_input, size_t index) {
  const char *list = is_input ? "inputs" : "outputs";
  const void *data = is_input ? b->inputs[index] : b->outputs[index];
  const kern_tensor_info *t = is_input ? &m->inputs[index] : &m->outputs[index];
  if (data == NULL) return REFUSE("%s[%zu] is NULL; it must point to %zu bytes", list, index, t->bytes);
  if ((uintptr_t)data % type_size(t->type)) return REFUSE("%s[%zu] is not aligned for floats", list, index);
  if (m->workspace_size && overlaps(data, t->bytes, b->workspace, m->workspace_size))
    return REFUSE("workspace overlaps %s[%zu]; they must be apart", list, index);
  for (size_t i = 0; i < (is_input ? m->output_count : index); i++)
    if (overlaps(data, t->bytes, b->outputs[i], m->outputs[i].bytes))
      return REFUSE("outputs[%zu] overlaps %s[%zu]; they must be apart", i, list, index);
  return KERN_OK;
}

static char *address_of(const location *place, const buffers *b) {
  switch (place->area) {
  case IN_WORKSPACE:
    return b->workspace + place->offset;
  case IN_INPUT:
    return (char *)b->inputs[place->index];
  case IN_OUTPUT:
    return b->outputs[place->index];
  default:
    return (char *)place->constant;
  }
}

static kern_status run_steps(const kern_model *m, size_t first, size_t end, const void *const *inputs,
                             void *const *outputs, char *workspace) {
  if (m->input_count) REQUIRE_POINTER(inputs);
  REQUIRE_POINTER(outputs);
  if (m->workspace_size) REQUIRE_POINTER(workspace);
  buffers b = {inputs, outputs, workspace};
  for (size_t i = 0; i < m->output_count; i++) TRY(check_edge(m, &b, false, i));
  for (size_t i = 0; i < m->input_count; i++) TRY(check_edge(m, &b, true, i));
  if (m->workspace_size) b.workspace += -(uintptr_t)workspace % WORKSPACE_ALIGNMENT;
  const float_state before = hide_invalid_operations();
  for (size_t i = first; i < end; i++) {
    const step *s = m->steps[i];
    s->run(s->details, address_of(&s->places[OPERAND_A], &b), address_of(&s->places[OPERAND_B], &b),
           address_of(&s->places[OPERAND_Y], &b));
  }
  stop_hiding_invalid_operations(&before);
  return KERN_OK;
}

kern_status kern_model_run(const kern_model *model, const void *const *inputs, void *const *outputs,
                           void *workspace) {
  REQUIRE_POINTER(model);
  return run_steps(model, 0, model->step_count, inputs, outputs, workspace);
}

kern_status kern_model_run_step(const kern_model *model, size_t index, const void *const *inputs,
                                void *const *outputs, void *workspace) {
  REQUIRE_POINTER(model);
  if (index >= model->step_count)
    return REFUSE("index is %zu; the model has %zu steps", index, model->step_count);
  return run_steps(model, index, index + 1, inputs, outputs, workspace);
}
