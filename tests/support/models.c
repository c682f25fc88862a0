#include "support/models.h"

#include "testkit/npy.h"

#include <limits.h>
#include <unistd.h>

static char *read_from(const char *folder, const char *name, size_t *size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  char *bytes = read_file(path, size);
  if (bytes == NULL) FAIL_TEST("%s cannot be read", path);
  return bytes;
}

static const char *model_in(const char *folder) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/model.onnx", folder);
  return access(path, F_OK) == 0 ? "model.onnx" : "model.tflite";
}

char *read_model_file(const char *folder, size_t *size) { return read_from(folder, model_in(folder), size); }

kern_model *load_model(const char *folder, kern_context *ctx, size_t flags) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, model_in(folder));
  kern_model *model = NULL;
  ASSERT_OK(
      kern_model_load(ctx, path, &(kern_model_options){sizeof(kern_model_options), .flags = flags}, &model));
  return model;
}

void read_npy(const char *folder, const char *name, const kern_tensor_info *t, void *data) {
  size_t size = 0;
  char *bytes = read_from(folder, name, &size), complaint[512];
  if (!npy_read(bytes, size, t, data, complaint, sizeof complaint))
    FAIL_TEST("%s/%s: %s", folder, name, complaint);
  free(bytes);
}

model_buffers *buffers_with_input(const char *folder, const kern_model *model) {
  model_buffers *b = model_buffers_create(model, PLACE_BEFORE_GUARD);
  read_npy(folder, "input.npy", kern_model_input(model, 0), b->inputs[0]);
  if (b->workspace) memset(b->workspace, 0xFF, kern_model_workspace_size(model));
  return b;
}

void assert_same_outputs(const model_buffers *a, const model_buffers *b) {
  for (size_t i = 0; i < a->output_count; i++)
    assert_memory_equal(a->outputs[i], b->outputs[i], a->results[i].bytes);
}

void release_model(model_buffers *b) {
  kern_model_destroy((kern_model *)b->model);
  model_buffers_destroy(b);
}

void require_trained_models(void) {
  if (access(TRAINED_MODEL_FOLDER, R_OK) == 0) return;
  print_error("SKIPPED: the trained models, since %s is absent\n", TRAINED_MODEL_FOLDER);
  skip();
}
