/* Any bytes as a model. What loads must run within its buffers, or be refused with a message. */
#include "fuzz.h"

#include "testkit/model_buffers.h"

#include <stdlib.h>
#include <string.h>

#define QUICK_WORK 2e6

static double work_of_step(const kern_step_info *step) {
  const bool is_pool =
      step->kernel && step->kernel->op >= KERN_OPERATOR_MAX_POOL && step->kernel->op <= KERN_OPERATOR_MEAN;
  return (double)step->multiply_adds +
         (double)step->output->bytes * (is_pool ? 1 + (double)step->input->bytes / 256 : 1);
}

/* As far as its first plan shows. */
static bool is_quick(const kern_model *model) {
  double work = (double)kern_model_workspace_size(model);
  for (size_t i = 0; kern_model_input(model, i); i++) work += (double)kern_model_input(model, i)->bytes;
  for (size_t i = 0; kern_model_output(model, i); i++) work += (double)kern_model_output(model, i)->bytes;
  for (size_t i = 0; kern_model_step(model, i); i++) work += work_of_step(kern_model_step(model, i));
  return work < QUICK_WORK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kern_model *model = NULL;
  const unsigned choices = size ? data[size - 1] : 0;
  const kern_model_options options = {sizeof options, choices & 1 ? KERN_MODEL_EXACT : 0, .max_turns = 8};
  setenv("KERN_CHAIN_BYTES", choices & 2 ? "300" : "", 1); /* or small models would form no chains */
  const kern_status status = kern_model_load_bytes(NULL, data, size, &options, &model);
  EXPECT(status == KERN_OK ? model != NULL : model == NULL && kern_last_error()[0]);
  if (model && is_quick(model)) {
    model_buffers *b = model_buffers_create(model, PLACE_BEFORE_GUARD);
    rng r = {size};
    for (int runs = kern_model_needs_runner(model) ? 3 : 1; runs > 0; runs--) {
      model_buffers_fill_inputs(b, &r);
      const kern_status ran = model_buffers_run(b);
      EXPECT(ran == KERN_OK || kern_model_needs_runner(model) ||
             strncmp(kern_last_error(), "operator ", 9) == 0);
    }
    model_buffers_destroy(b);
  }
  kern_model_destroy(model);
  const kern_model_options describing = {sizeof describing, .flags = KERN_MODEL_DESCRIBE};
  if (choices & 4 && kern_model_load_bytes(NULL, data, size, &describing, &model) == KERN_OK)
    kern_model_destroy(model);
  return 0;
}
