/* Any bytes as a model. What loads must run, within its buffers. */
#include "fuzz.h"

#include "testkit/model_buffers.h"

#include <stdlib.h>

static bool is_quick(const kern_model *model) {
  double work = (double)kern_model_workspace_size(model);
  const kern_step_info *step = NULL;
  for (size_t i = 0; kern_model_input(model, i); i++) work += (double)kern_model_input(model, i)->bytes;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    const bool is_pool =
        step->kernel && step->kernel->op >= KERN_OPERATOR_MAX_POOL && step->kernel->op <= KERN_OPERATOR_MEAN;
    work += (double)step->multiply_adds +
            (double)step->output->bytes * (is_pool ? 1 + (double)step->input->bytes / 256 : 1);
  }
  return work < 2e6;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kern_model *model = NULL;
  const kern_model_options options = {sizeof options, size && data[size - 1] % 2 ? KERN_MODEL_EXACT : 0};
  setenv("KERN_CHAIN_BYTES", size && data[size - 1] & 2 ? "300" : "",
         1); /* or small models would form no chains */
  const kern_status status = kern_model_load_bytes(NULL, data, size, &options, &model);
  EXPECT(status == KERN_OK ? model != NULL : model == NULL && kern_last_error()[0]);
  if (model && is_quick(model)) {
    model_buffers *b = model_buffers_create(model, PLACE_BEFORE_GUARD);
    model_buffers_fill_inputs(b, &(rng){size});
    EXPECT(model_buffers_run(b) == KERN_OK);
    model_buffers_destroy(b);
  }
  kern_model_destroy(model);
  return 0;
}
