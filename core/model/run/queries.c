/* What a model tells of itself. */
#include "model/run/model.h"

#include <stdio.h>
#include <string.h>

const kern_tensor_info *kern_model_input(const kern_model *model, size_t index) {
  return model && index < model->network.input_count ? &model->network.inputs[index] : NULL;
}

const kern_tensor_info *kern_model_output(const kern_model *model, size_t index) {
  return model && index < model->network.output_count ? &model->network.outputs[index] : NULL;
}

const kern_tensor_info *kern_model_optional_input(const kern_model *model, size_t index) {
  return model && index < model->network.optional_input_count ? &model->network.optional_inputs[index] : NULL;
}

const kern_tensor_info *kern_model_state(const kern_model *model, size_t index) {
  return model && index < model->network.state_count ? &model->network.state[index] : NULL;
}

const kern_tensor_info *kern_model_tensor(const kern_model *model, size_t index) {
  return model && index < model->network.tensor_count ? &model->network.tensors[index] : NULL;
}

const char *kern_model_signature(const kern_model *model, size_t index) {
  return model && index < model->network.signature_count ? model->network.signatures[index] : NULL;
}

const kern_metadata *kern_model_metadata(const kern_model *model, size_t index) {
  return model && index < model->network.metadata_count ? &model->network.metadata[index] : NULL;
}

bool kern_model_has_state(const kern_model *model) { return model && model->network.state_count > 0; }
const char *kern_model_needs_runner(const kern_model *model) { return model ? model->needs_runner : NULL; }

const kern_step_info *kern_model_step(const kern_model *model, size_t index) {
  return model && model->stored && index < model->stored->plan.step_count
             ? model->stored->plan.steps[index]->info
             : NULL;
}

size_t kern_model_workspace_size(const kern_model *model) {
  return model && model->stored ? model->stored->plan.workspace_size : 0;
}

static const char *name_of(const kern_tensor_info *t, bool in_signature) {
  return in_signature && t->signature_name ? t->signature_name : t->name;
}

/* `what` is "input" or "output". One tensor may stand in the list twice. */
static kern_status find_named(const kern_tensor_info *list, size_t count, const char *what, const char *name,
                              size_t *index) {
  REQUIRE_POINTER(name);
  REQUIRE_POINTER(index);
  const kern_tensor_info *found = NULL;
  for (int in_signature = 1; in_signature >= 0 && found == NULL; in_signature--)
    for (size_t i = 0; i < count; i++) {
      if (strcmp(name_of(&list[i], in_signature), name) != 0) continue;
      if (found && found->index != list[i].index)
        return REFUSE("the model has several %ss named \"%.64s\"", what, name);
      if (found == NULL) found = &list[i];
    }
  if (found) return *index = (size_t)(found - list), KERN_OK;
  char names[ERROR_BYTES / 2] = "";
  for (size_t i = 0, used = 0; i < count; i++, used = strlen(names))
    snprintf(names + used, sizeof names - used, "%s\"%s\"", i ? ", " : "", name_of(&list[i], true));
  return REFUSE("the model has no %s named \"%.64s\"; it has %s", what, name, count ? names : "none");
}

kern_status kern_model_find_input(const kern_model *model, const char *name, size_t *index) {
  REQUIRE_POINTER(model);
  return find_named(model->network.inputs, model->network.input_count, "input", name, index);
}

kern_status kern_model_find_output(const kern_model *model, const char *name, size_t *index) {
  REQUIRE_POINTER(model);
  return find_named(model->network.outputs, model->network.output_count, "output", name, index);
}
