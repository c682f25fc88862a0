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

/* So that the sanitizer sees a read of each byte. */
static void read_bytes(const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) (void)((const volatile char *)bytes)[i];
}

static void read_text(const char *text) {
  if (text) read_bytes(text, strlen(text) + 1);
}

static void read_tensor(const kern_tensor_info *t) {
  EXPECT(t->name != NULL && t->type <= KERN_TYPE_S16);
  const char *const texts[] = {t->name, t->signature_name, t->stored_type, t->meaning.label_file};
  for (size_t i = 0; i < COUNT_OF(texts); i++) read_text(texts[i]);
  for (size_t axis = 0; t->axis_names && axis < t->rank; axis++) read_text(t->axis_names[axis]);
  EXPECT(t->rank >= KERN_MAX_RANK || t->open_axes >> t->rank == 0);
  if (t->declared) read_bytes(t->declared->shape, t->declared->rank * sizeof *t->shape);
  read_bytes(t->shape, t->rank * sizeof *t->shape);
  read_bytes(t->scales, t->scale_count * sizeof *t->scales);
  read_bytes(t->zero_points, t->scale_count * sizeof *t->zero_points);
  read_bytes(t->means, t->normalization_count * sizeof *t->means);
  read_bytes(t->deviations, t->normalization_count * sizeof *t->deviations);
}

/* All that the Python package and the command read of a model. */
static void read_descriptions(const kern_model *model) {
  static const kern_tensor_info *(*const lists[])(const kern_model *, size_t) = {
      kern_model_input, kern_model_output, kern_model_optional_input, kern_model_state, kern_model_tensor};
  for (size_t k = 0; k < COUNT_OF(lists); k++)
    for (size_t i = 0; lists[k](model, i); i++) read_tensor(lists[k](model, i));
  for (size_t i = 0; kern_model_signature(model, i); i++) read_text(kern_model_signature(model, i));
  const kern_metadata *entry = NULL;
  for (size_t i = 0; (entry = kern_model_metadata(model, i)) != NULL; i++) {
    read_bytes(entry->key, entry->key_bytes + 1);
    read_bytes(entry->value, entry->value_bytes + 1);
  }
  read_text(kern_model_needs_runner(model));
}

static void read_results(const model_buffers *b) {
  kern_tensor state;
  for (size_t i = 0; i < b->output_count; i++) read_bytes(b->outputs[i], b->results[i].bytes);
  for (size_t i = 0; b->runner && kern_model_state(b->model, i); i++)
    EXPECT(kern_runner_get_state(b->runner, i, &state) == KERN_OK &&
           kern_runner_set_state(b->runner, i, &state) == KERN_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  kern_model *model = NULL;
  const unsigned choices = size ? data[size - 1] : 0;
  const kern_model_options options = {sizeof options, choices & 1 ? KERN_MODEL_EXACT : 0, .max_turns = 8,
                                      .max_memory = 16 << 20};
  setenv("KERN_CHAIN_BYTES", choices & 2 ? "300" : "", 1); /* or small models would form no chains */
  const kern_status status = kern_model_load_bytes(NULL, data, size, &options, &model);
  EXPECT(status == KERN_OK ? model != NULL : model == NULL && kern_last_error()[0]);
  if (model) read_descriptions(model);
  if (model && is_quick(model)) {
    model_buffers *b = model_buffers_create(model, PLACE_BEFORE_GUARD);
    rng r = {size};
    for (int runs = kern_model_needs_runner(model) ? 3 : 1; runs > 0; runs--) {
      model_buffers_fill_inputs(b, &r);
      const kern_status ran = model_buffers_run(b);
      EXPECT(ran == KERN_OK || kern_model_needs_runner(model) ||
             strncmp(kern_last_error(), "operator ", 9) == 0);
      if (ran == KERN_OK) read_results(b);
    }
    model_buffers_destroy(b);
  }
  kern_model_destroy(model);
  const kern_model_options describing = {sizeof describing, .flags = KERN_MODEL_DESCRIBE};
  if (choices & 4 && kern_model_load_bytes(NULL, data, size, &describing, &model) == KERN_OK) {
    read_descriptions(model);
    kern_model_destroy(model);
  }
  return 0;
}
