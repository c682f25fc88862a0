/* What a session tells of its model: the inputs and outputs, and the metadata. */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>
#include <string.h>

/* ---- Inputs and outputs ---- */

static OrtStatus *find_tensor(const OrtSession *session, tensor_list *list, size_t index,
                              const kern_tensor_info **found) {
  NEED(session);
  if ((*found = list(session->model, index)) != NULL) return NULL;
  return INVALID("the index is %zu, but the model has only %zu", index, count_tensors(list, session->model));
}

static OrtStatus *name_in(tensor_list *list, const OrtSession *session, size_t index, OrtAllocator *allocator,
                          char **name) {
  const kern_tensor_info *t = NULL;
  CHECK(find_tensor(session, list, index, &t));
  return copy_text(allocator, t->name, name);
}

static OrtStatus *infer_once(OrtSession *session) {
  if (session->output_shapes) return NULL;
  shown_shape *shapes = calloc(session->output_count, sizeof *shapes);
  OrtStatus *status = shapes ? status_of(infer_output_shapes(session->model, shapes)) : out_of_memory();
  if (status) return free(shapes), status;
  session->output_shapes = shapes;
  return NULL;
}

static OrtStatus *type_info_in(tensor_list *list, const OrtSession *session, size_t index,
                               OrtTypeInfo **made) {
  const kern_tensor_info *t = NULL;
  CHECK(find_tensor(session, list, index, &t));
  if (list != kern_model_output)
    return create_type_info((OrtTensorTypeAndShapeInfo){t->type, declared_shape(t)}, made);
  OrtSession *changing = (OrtSession *)session;
  pthread_mutex_lock(&changing->lock);
  OrtStatus *status = infer_once(changing);
  pthread_mutex_unlock(&changing->lock);
  return status ? status
                : create_type_info((OrtTensorTypeAndShapeInfo){t->type, session->output_shapes[index]}, made);
}

#define MEMBERS_FOR(kind, list)                                                                              \
  OrtStatus *SessionGet##kind##Count(const OrtSession *session, size_t *count) {                             \
    ANSWER(session, count, count_tensors(list, session->model));                                             \
  }                                                                                                          \
  OrtStatus *SessionGet##kind##Name(const OrtSession *session, size_t index, OrtAllocator *allocator,        \
                                    char **name) {                                                           \
    return name_in(list, session, index, allocator, name);                                                   \
  }                                                                                                          \
  OrtStatus *SessionGet##kind##TypeInfo(const OrtSession *session, size_t index, OrtTypeInfo **made) {       \
    return type_info_in(list, session, index, made);                                                         \
  }
MEMBERS_FOR(Input, kern_model_input)
MEMBERS_FOR(Output, kern_model_output)
MEMBERS_FOR(OverridableInitializer, kern_model_optional_input)

static OrtStatus *list_memories(tensor_list *list, const OrtSession *session, const OrtMemoryInfo **memories,
                                size_t count) {
  NEED(session);
  NEED(memories);
  const size_t needed = count_tensors(list, session->model);
  if (count < needed) return INVALID("there is room for %zu, but the model has %zu", count, needed);
  for (size_t i = 0; i < needed; i++) memories[i] = cpu_memory();
  return NULL;
}

OrtStatus *SessionGetMemoryInfoForInputs(const OrtSession *session, const OrtMemoryInfo **memories,
                                         size_t count) {
  return list_memories(kern_model_input, session, memories, count);
}

OrtStatus *SessionGetMemoryInfoForOutputs(const OrtSession *session, const OrtMemoryInfo **memories,
                                          size_t count) {
  return list_memories(kern_model_output, session, memories, count);
}

/* ---- Metadata ---- */

struct OrtModelMetadata {
  OrtSession *session;
};

OrtStatus *SessionGetModelMetadata(const OrtSession *session, OrtModelMetadata **made) {
  NEED(session);
  CHECK(give_copy(&(OrtModelMetadata){(OrtSession *)session}, sizeof **made, (void *)made));
  share_session(session);
  return NULL;
}

void ReleaseModelMetadata(OrtModelMetadata *metadata) {
  if (metadata) ReleaseSession(metadata->session);
  free(metadata);
}

static const kern_metadata *entry_at(const OrtModelMetadata *metadata, size_t index) {
  return kern_model_metadata(metadata->session->model, index);
}

/* Of two with one key, the later counts. */
static const char *look_up(const OrtModelMetadata *metadata, const char *key, bool is_custom) {
  const char *value = NULL;
  const kern_metadata *e = NULL;
  for (size_t i = 0; (e = entry_at(metadata, i)) != NULL; i++)
    if (e->is_custom == is_custom && strcmp(e->key, key) == 0) value = e->value;
  return value;
}

#define TEXT_MEMBER(name, key)                                                                               \
  OrtStatus *name(const OrtModelMetadata *metadata, OrtAllocator *allocator, char **text) {                  \
    NEED(metadata);                                                                                          \
    return copy_text(allocator, look_up(metadata, key, false), text);                                        \
  }
TEXT_MEMBER(ModelMetadataGetProducerName, "producer_name")
TEXT_MEMBER(ModelMetadataGetGraphName, "graph_name")
TEXT_MEMBER(ModelMetadataGetDomain, "domain")
TEXT_MEMBER(ModelMetadataGetDescription, "description")
TEXT_MEMBER(ModelMetadataGetGraphDescription, "graph_description")

OrtStatus *ModelMetadataGetVersion(const OrtModelMetadata *metadata, int64_t *version) {
  NEED(metadata);
  const char *text = look_up(metadata, "version", false);
  ANSWER(text, version, *text ? strtoll(text, NULL, 10) : INT64_MAX);
}

OrtStatus *ModelMetadataLookupCustomMetadataMap(const OrtModelMetadata *metadata, OrtAllocator *allocator,
                                                const char *key, char **text) {
  NEED(metadata);
  NEED(key);
  const char *value = look_up(metadata, key, true);
  if (value) return copy_text(allocator, value, text);
  ANSWER(allocator, text, NULL);
}

OrtStatus *ModelMetadataGetCustomMetadataMapKeys(const OrtModelMetadata *metadata, OrtAllocator *allocator,
                                                 char ***keys, int64_t *count) {
  NEED(metadata);
  NEED(keys);
  NEED(count);
  size_t first = 0, total = 0, copied = 0;
  for (const kern_metadata *e; (e = entry_at(metadata, first + total)) != NULL;)
    *(e->is_custom ? &total : &first) += 1;
  char **copies = NULL;
  CHECK(allocate_with(allocator, total * sizeof *copies, (void *)&copies));
  for (; copied < total; copied++) {
    OrtStatus *status = copy_text(allocator, entry_at(metadata, first + copied)->key, &copies[copied]);
    if (status == NULL) continue;
    while (copied > 0) allocator->Free(allocator, copies[--copied]);
    allocator->Free(allocator, (void *)copies);
    return status;
  }
  *keys = copies, *count = (int64_t)total;
  return NULL;
}
