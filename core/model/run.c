/* Using a loaded model. */
#include "base/validate.h"
#include "machine/float_mode.h"
#include "model/plan.h"

#include <string.h>
#include <time.h>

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
  const kern_model *model;
  const void *const *inputs;
  void *const *outputs;
  char *workspace;
  double *seconds; /* NULL, or each step's time so far */
} model_run;

static kern_status check_edge(const model_run *b, bool is_input, size_t index) {
  const kern_model *m = b->model;
  const char *list = is_input ? "inputs" : "outputs";
  const void *data = is_input ? b->inputs[index] : b->outputs[index];
  const kern_tensor_info *t = is_input ? &m->inputs[index] : &m->outputs[index];
  if (t->bytes == 0) return KERN_OK;
  if (data == NULL) return REFUSE("%s[%zu] is NULL; it must point to %zu bytes", list, index, t->bytes);
  if ((uintptr_t)data % type_size(t->type)) return REFUSE("%s[%zu] is not aligned for floats", list, index);
  if (m->workspace_size && overlaps(data, t->bytes, b->workspace, m->workspace_size))
    return REFUSE("workspace overlaps %s[%zu]; they must be apart", list, index);
  for (size_t i = 0; i < (is_input ? m->output_count : index); i++)
    if (m->outputs[i].bytes && overlaps(data, t->bytes, b->outputs[i], m->outputs[i].bytes))
      return REFUSE("outputs[%zu] overlaps %s[%zu]; they must be apart", i, list, index);
  return KERN_OK;
}

/* A shift may lead outside the workspace, so the sum is of integers. */
static char *address_of(const model_run *r, const call *c, size_t index) {
  const location *place = &c->step->operands[index].place;
  const void *start = place->area == IN_WORKSPACE ? r->workspace
                      : place->area == IN_INPUT   ? r->inputs[place->index]
                      : place->area == IN_OUTPUT  ? r->outputs[place->index]
                                                  : place->constant;
  return (char *)((uintptr_t)start + place->offset + c->shifts[index]); // NOLINT(performance-no-int-to-ptr)
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_part(void *argument, size_t part, size_t member) {
  const model_run *r = argument;
  const kern_model *m = r->model;
  double *seconds = member == 0 ? r->seconds : NULL, before = seconds ? seconds_now() : 0;
  for (const call *c = m->calls + m->first_calls[part], *end = m->calls + m->first_calls[part + 1]; c < end;
       c++) {
    const step_args args = {address_of(r, c, OPERAND_A), address_of(r, c, OPERAND_B),
                            address_of(r, c, OPERAND_Y), c->items};
    if (c->kept_bytes) memmove(args.y + c->kept_offset, args.y + c->kept_offset + c->distance, c->kept_bytes);
    c->step->run(c->step, &args);
    if (seconds == NULL) continue;
    const double now = seconds_now();
    seconds[c->step->index] += now - before;
    before = now;
  }
}

static kern_status check_and_run(model_run r) {
  const kern_model *model = r.model;
  const void *inputs = r.inputs, *outputs = r.outputs, *workspace = r.workspace;
  REQUIRE_POINTER(model);
  if (model->input_count) REQUIRE_POINTER(inputs);
  REQUIRE_POINTER(outputs);
  if (model->workspace_size) REQUIRE_POINTER(workspace);
  for (size_t i = 0; i < model->output_count; i++) TRY(check_edge(&r, false, i));
  for (size_t i = 0; i < model->input_count; i++) TRY(check_edge(&r, true, i));
  if (model->workspace_size) r.workspace += -(uintptr_t)workspace % WORKSPACE_ALIGNMENT;
  if (r.seconds) memset(r.seconds, 0, model->step_count * sizeof *r.seconds);
  const float_state before = hide_invalid_operations();
  if (model->team.members > 1)
    team_run(&model->ctx->threads, &model->team, run_part, &r);
  else if (model->team.members == 1)
    run_part(&r, 0, 0);
  stop_hiding_invalid_operations(&before);
  return KERN_OK;
}

kern_status kern_model_run(const kern_model *model, const void *const *inputs, void *const *outputs,
                           void *workspace) {
  return check_and_run((model_run){model, inputs, outputs, workspace, NULL});
}

kern_status kern_model_time_steps(const kern_model *model, const void *const *inputs, void *const *outputs,
                                  void *workspace, double *seconds) {
  REQUIRE_POINTER(seconds);
  return check_and_run((model_run){model, inputs, outputs, workspace, seconds});
}
