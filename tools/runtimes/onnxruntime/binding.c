/* I/O binding: the arguments of Run(), kept between calls. */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t count;
  const char *names[KERN_MAX_MODEL_EDGES]; /* the model's own */
  OrtValue *values[KERN_MAX_MODEL_EDGES];
} bound_values;

struct OrtIoBinding {
  OrtSession *session;
  bound_values inputs, outputs;
  bool is_made_by_run[KERN_MAX_MODEL_EDGES]; /* for each bound output */
};

OrtStatus *CreateIoBinding(OrtSession *session, OrtIoBinding **made) {
  NEED(session);
  CHECK(give_copy(&(OrtIoBinding){.session = session}, sizeof **made, (void *)made));
  share_session(session);
  return NULL;
}

static void clear(bound_values *bound) {
  while (bound->count > 0) ReleaseValue(bound->values[--bound->count]);
}

void ClearBoundInputs(OrtIoBinding *binding) {
  if (binding) clear(&binding->inputs);
}

void ClearBoundOutputs(OrtIoBinding *binding) {
  if (binding) clear(&binding->outputs);
}

void ReleaseIoBinding(OrtIoBinding *binding) {
  if (binding) clear(&binding->inputs), clear(&binding->outputs), ReleaseSession(binding->session);
  free(binding);
}

static const char *own_name(const OrtSession *session, tensor_list *list, const char *name, size_t guess) {
  const kern_tensor_info *t = list(session->model, place_of_name(session, list, name, guess));
  return t ? t->name : NULL;
}

/* A name that is bound again keeps its place. */
static OrtStatus *bind(bound_values *bound, const char *name, const OrtValue *value, size_t *place) {
  size_t at = 0;
  while (at < bound->count && bound->names[at] != name) at++;
  if (at == KERN_MAX_MODEL_EDGES)
    return FAILURE(ORT_NOT_IMPLEMENTED, "a binding has more than kern's limit of %d inputs",
                   KERN_MAX_MODEL_EDGES);
  OrtValue *before = at < bound->count ? bound->values[at] : NULL;
  bound->count += at == bound->count;
  bound->names[at] = name, bound->values[at] = value ? share_value(value) : NULL, *place = at;
  ReleaseValue(before);
  return NULL;
}

OrtStatus *BindInput(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  NEED(binding);
  NEED(name);
  NEED(value);
  size_t place = 0;
  const char *own = own_name(binding->session, kern_model_input, name, binding->inputs.count);
  if (own == NULL) own = own_name(binding->session, kern_model_optional_input, name, 0);
  return own ? bind(&binding->inputs, own, value, &place)
             : INVALID("the model has no input \"%.128s\"", name);
}

static OrtStatus *bind_output(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  NEED(binding);
  NEED(name);
  size_t place = 0;
  const char *own = own_name(binding->session, kern_model_output, name, binding->outputs.count);
  if (own == NULL) return INVALID("the model has no output \"%.128s\"", name);
  CHECK(bind(&binding->outputs, own, value, &place));
  binding->is_made_by_run[place] = value == NULL;
  return NULL;
}

OrtStatus *BindOutput(OrtIoBinding *binding, const char *name, const OrtValue *value) {
  NEED(value);
  return bind_output(binding, name, value);
}

OrtStatus *BindOutputToDevice(OrtIoBinding *binding, const char *name, const OrtMemoryInfo *memory) {
  NEED(memory);
  return bind_output(binding, name, NULL);
}

/* Each run makes new values, so the caller may keep those of the last one, and the shapes may change. */
OrtStatus *RunWithBinding(OrtSession *session, const OrtRunOptions *options, const OrtIoBinding *binding) {
  NEED(binding);
  if (binding->session != session) return INVALID("the binding is another session's");
  const bound_values *inputs = &binding->inputs;
  bound_values *outputs = (bound_values *)&binding->outputs;
  OrtValue *values[KERN_MAX_MODEL_EDGES];
  for (size_t i = 0; i < outputs->count; i++)
    values[i] = binding->is_made_by_run[i] ? NULL : outputs->values[i];
  CHECK(Run(session, options, inputs->names, (const OrtValue *const *)inputs->values, inputs->count,
            outputs->names, outputs->count, values));
  for (size_t i = 0; i < outputs->count; i++)
    if (binding->is_made_by_run[i]) ReleaseValue(outputs->values[i]), outputs->values[i] = values[i];
  return NULL;
}

/* The names follow each other, without NULs. */
OrtStatus *GetBoundOutputNames(const OrtIoBinding *binding, OrtAllocator *allocator, char **text,
                               size_t **lengths, size_t *count) {
  NEED(binding);
  NEED(text);
  NEED(count);
  const bound_values *outputs = &binding->outputs;
  size_t bytes = 0;
  for (size_t i = 0; i < outputs->count; i++) bytes += strlen(outputs->names[i]);
  char *joined = NULL;
  CHECK(allocate_with(allocator, bytes, (void *)&joined));
  OrtStatus *status = allocate_with(allocator, outputs->count * sizeof **lengths, (void *)lengths);
  if (status) return allocator->Free(allocator, joined), status;
  *text = joined, *count = outputs->count;
  for (size_t i = 0; i < outputs->count; i++)
    joined = mempcpy(joined, outputs->names[i], (*lengths)[i] = strlen(outputs->names[i]));
  return NULL;
}

OrtStatus *GetBoundOutputValues(const OrtIoBinding *binding, OrtAllocator *allocator, OrtValue ***values,
                                size_t *count) {
  NEED(binding);
  NEED(count);
  const bound_values *outputs = &binding->outputs;
  for (size_t i = 0; i < outputs->count; i++)
    if (outputs->values[i] == NULL)
      return FAILURE(ORT_FAIL, "output \"%.128s\" has no value before a run", outputs->names[i]);
  CHECK(allocate_with(allocator, outputs->count * sizeof(OrtValue *), (void *)values));
  for (size_t i = 0; i < outputs->count; i++) (*values)[i] = share_value(outputs->values[i]);
  *count = outputs->count;
  return NULL;
}
