/* A TfLiteModel is only the file. Each interpreter loads it for its own threads and shapes. */
#include "runtimes/litert/objects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *TfLiteVersion(void) { return "2.17.1"; } /* the release whose calls this is tested beside */
int TfLiteSchemaVersion(void) { return 3; }

/* A mapping would not do: a resize loads the model again, and by then the file may be another. */
static kern_status read_file(TfLiteModel *model, const char *path) {
  struct stat facts;
  if (path == NULL) return REFUSE("the model's path is NULL");
  if (stat(path, &facts) != 0) return REFUSE("could not open %.256s: %s", path, strerror(errno));
  if (!S_ISREG(facts.st_mode) || facts.st_size > INT32_MAX)
    return REFUSE("could not open %.256s: it is no regular file of less than 2 GiB", path);
  if ((model->path = strdup(path)) == NULL) return OUT_OF_MEMORY;
  if ((model->bytes = malloc((size_t)facts.st_size + 1)) == NULL) return OUT_OF_MEMORY;
  FILE *file = fopen(path, "rbe");
  if (file == NULL) return REFUSE("could not open %.256s: %s", path, strerror(errno));
  model->size = fread((void *)model->bytes, 1, (size_t)facts.st_size, file);
  fclose(file);
  return KERN_OK;
}

static kern_status describe(TfLiteModel *model) {
  const kern_model_options options = {sizeof options, .flags = KERN_MODEL_DESCRIBE};
  const kern_status status =
      kern_model_load_bytes(NULL, model->bytes, model->size, &options, &model->catalogue);
  if (status == KERN_OK || model->path == NULL) return from_kern(status);
  return FAIL(status, "%.256s: %s", model->path, kern_last_error());
}

static void destroy_model(TfLiteModel *model) {
  kern_model_destroy(model->catalogue);
  if (model->path) free((void *)model->bytes);
  free(model->path);
  free(model);
}

static TfLiteModel *create_model(TfLiteModel given, bool is_file, const char *path) {
  TfLiteModel *model = malloc(sizeof *model);
  given.references = 1;
  if (model) *model = given;
  kern_status status = model == NULL ? OUT_OF_MEMORY : is_file ? read_file(model, path) : KERN_OK;
  if (status == KERN_OK) status = describe(model);
  if (status == KERN_OK) return model;
  reported(given.reporter, status);
  if (model) destroy_model(model);
  return NULL;
}

TfLiteModel *TfLiteModelCreateWithErrorReporter(const void *bytes, size_t size, TfLiteErrorReporter *report,
                                                void *user_data) {
  return create_model((TfLiteModel){.bytes = bytes, size, .reporter = {report, user_data}}, false, NULL);
}

TfLiteModel *TfLiteModelCreateFromFileWithErrorReporter(const char *path, TfLiteErrorReporter *report,
                                                        void *user_data) {
  return create_model((TfLiteModel){.reporter = {report, user_data}}, true, path);
}

TfLiteModel *TfLiteModelCreate(const void *bytes, size_t size) {
  return TfLiteModelCreateWithErrorReporter(bytes, size, NULL, NULL);
}

TfLiteModel *TfLiteModelCreateFromFile(const char *path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL);
}

void TfLiteModelDelete(TfLiteModel *model) {
  if (model && --model->references == 0) destroy_model(model);
}
