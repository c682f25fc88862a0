/* Runs a model on the caller's buffers. */
#include "machine/float_mode.h"
#include "model/run/model.h"

static kern_status check_buffer(const kern_model *model, const plan_buffers *b, bool is_input, size_t index) {
  const network *net = &model->network;
  const size_t workspace_size = model->stored->plan.workspace_size;
  const char *list = is_input ? "inputs" : "outputs";
  const void *data = is_input ? b->inputs[index] : b->outputs[index];
  const kern_tensor_info *t = is_input ? &net->inputs[index] : &net->outputs[index];
  if (t->bytes == 0) return KERN_OK;
  if (data == NULL) return REFUSE("%s[%zu] is NULL; it must point to %zu bytes", list, index, t->bytes);
  if (!is_aligned_for(t->type, data))
    return REFUSE("%s[%zu] is not aligned for %s", list, index, type_text(t->type));
  if (workspace_size && overlaps(data, t->bytes, b->workspace, workspace_size))
    return REFUSE("workspace overlaps %s[%zu]; they must be apart", list, index);
  for (size_t i = 0; i < (is_input ? net->output_count : index); i++)
    if (net->outputs[i].bytes && overlaps(data, t->bytes, b->outputs[i], net->outputs[i].bytes))
      return REFUSE("outputs[%zu] overlaps %s[%zu]; they must be apart", i, list, index);
  return KERN_OK;
}

static kern_status check_and_run(const kern_model *model, plan_buffers b) {
  const void *inputs = b.inputs, *outputs = b.outputs, *workspace = b.workspace;
  TRY(require_runnable(model));
  if (model->needs_runner)
    return REFUSE("the model needs a runner (kern_runner_create), since %s", model->needs_runner);
  if (model->network.input_count) REQUIRE_POINTER(inputs);
  REQUIRE_POINTER(outputs);
  if (model->stored->plan.workspace_size) REQUIRE_POINTER(workspace);
  for (size_t i = 0; i < model->network.output_count; i++) TRY(check_buffer(model, &b, false, i));
  for (size_t i = 0; i < model->network.input_count; i++) TRY(check_buffer(model, &b, true, i));
  const float_state before = hide_invalid_operations();
  const kern_status status = plan_run(&model->stored->plan, b);
  stop_hiding_invalid_operations(&before);
  return status;
}

kern_status kern_model_run(const kern_model *model, const void *const *inputs, void *const *outputs,
                           void *workspace) {
  return check_and_run(model, (plan_buffers){inputs, outputs, .workspace = workspace});
}

kern_status kern_model_time_steps(const kern_model *model, const void *const *inputs, void *const *outputs,
                                  void *workspace, double *seconds) {
  REQUIRE_POINTER(seconds);
  return check_and_run(model, (plan_buffers){inputs, outputs, workspace, .seconds = seconds});
}
