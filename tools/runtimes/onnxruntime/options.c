/* The options of sessions and of runs. */
#include "runtimes/onnxruntime/objects.h"
#include "runtimes/shared/session_entries.h"

#include <stdlib.h>
#include <string.h>

/* ---- Configuration entries ---- */

static const char *find_entry(const entry *list, const char *key) {
  while (list && strcmp(list->key, key) != 0) list = list->next;
  return list ? list->value : NULL;
}

static OrtStatus *set_entry(entry **link, const char *key, const char *value) {
  NEED(key);
  NEED(value);
  const size_t key_bytes = strlen(key) + 1, value_bytes = strlen(value) + 1;
  entry *made = malloc(sizeof *made + key_bytes + value_bytes);
  if (made == NULL) return out_of_memory();
  memcpy(made->key, key, key_bytes);
  made->value = memcpy(made->key + key_bytes, value, value_bytes);
  while (*link && strcmp((*link)->key, key) != 0) link = &(*link)->next;
  made->next = *link ? (*link)->next : NULL;
  free(*link);
  *link = made;
  return NULL;
}

static void release_entries(entry *list) {
  for (entry *e; (e = list) != NULL; free(e)) list = e->next;
}

/* ---- Sessions ---- */

OrtStatus *CreateSessionOptions(OrtSessionOptions **made) {
  return give_copy(&(OrtSessionOptions){0}, sizeof **made, (void *)made);
}

void ReleaseSessionOptions(OrtSessionOptions *options) {
  if (options == NULL) return;
  release_entries(options->entries);
  for (size_t i = 0; i < options->named_size_count; i++) free((void *)options->named_sizes[i].name);
  free(options->named_sizes);
  free(options);
}

static OrtStatus *add_named_size(OrtSessionOptions *options, const char *name, int64_t size,
                                 bool is_denotation) {
  NEED(options);
  NEED(name);
  if (size < 0 || (uint64_t)size > KERN_MAX_TENSOR_ELEMENTS)
    return INVALID("the size for \"%.128s\" is %lld; it must be from 0 to %zu", name, (long long)size,
                   KERN_MAX_TENSOR_ELEMENTS);
  kern_named_size *sizes = realloc(options->named_sizes, (options->named_size_count + 1) * sizeof *sizes);
  if (sizes) options->named_sizes = sizes;
  const char *copy = sizes ? strdup(name) : NULL;
  if (copy == NULL) return out_of_memory();
  sizes[options->named_size_count++] = (kern_named_size){copy, (size_t)size, is_denotation};
  return NULL;
}

OrtStatus *AddFreeDimensionOverride(OrtSessionOptions *options, const char *denotation, int64_t size) {
  return add_named_size(options, denotation, size, true);
}

OrtStatus *AddFreeDimensionOverrideByName(OrtSessionOptions *options, const char *name, int64_t size) {
  return add_named_size(options, name, size, false);
}

static OrtStatus *copy_lists(const OrtSessionOptions *from, OrtSessionOptions *to) {
  for (const entry *e = from->entries; e; e = e->next) CHECK(set_entry(&to->entries, e->key, e->value));
  for (size_t i = 0; i < from->named_size_count; i++) {
    const kern_named_size *s = &from->named_sizes[i];
    CHECK(add_named_size(to, s->name, (int64_t)s->size, s->is_denotation));
  }
  return NULL;
}

OrtStatus *CloneSessionOptions(const OrtSessionOptions *options, OrtSessionOptions **made) {
  NEED(options);
  NEED(made);
  OrtSessionOptions *copy = malloc(sizeof *copy);
  if (copy == NULL) return out_of_memory();
  *copy = (OrtSessionOptions){options->threads, options->is_exact, .shares_threads = options->shares_threads};
  OrtStatus *status = copy_lists(options, copy);
  if (status) return ReleaseSessionOptions(copy), status;
  *made = copy;
  return NULL;
}

OrtStatus *SetSessionGraphOptimizationLevel(OrtSessionOptions *options, GraphOptimizationLevel level) {
  NEED(options);
  options->is_exact = level == ORT_DISABLE_ALL;
  return NULL;
}

OrtStatus *SetIntraOpNumThreads(OrtSessionOptions *options, int count) {
  NEED(options);
  options->threads = count;
  return NULL;
}

OrtStatus *DisablePerSessionThreads(OrtSessionOptions *options) {
  NEED(options);
  options->shares_threads = true;
  return NULL;
}

OrtStatus *AddSessionConfigEntry(OrtSessionOptions *options, const char *key, const char *value) {
  NEED(options);
  if (key && value) CHECK(status_of(check_session_entry(key, value)));
  return set_entry(&options->entries, key, value);
}

OrtStatus *HasSessionConfigEntry(const OrtSessionOptions *options, const char *key, int *has) {
  NEED(key);
  ANSWER(options, has, find_entry(options->entries, key) != NULL);
}

/* Without a buffer it tells only the size. */
OrtStatus *GetSessionConfigEntry(const OrtSessionOptions *options, const char *key, char *value,
                                 size_t *size) {
  NEED(options);
  NEED(key);
  NEED(size);
  const char *found = find_entry(options->entries, key);
  if (found == NULL) return INVALID("the options have no entry \"%.128s\"", key);
  const size_t room = *size;
  *size = strlen(found) + 1;
  if (value && room < *size) return INVALID("the buffer has %zu bytes, but the entry needs %zu", room, *size);
  if (value) memcpy(value, found, *size);
  return NULL;
}

/* ---- Runs. No entry changes a result on the CPU ---- */

OrtStatus *CreateRunOptions(OrtRunOptions **made) {
  return give_copy(&(OrtRunOptions){.stop = LOWERED_FLAG}, sizeof **made, (void *)made);
}

void ReleaseRunOptions(OrtRunOptions *options) {
  if (options) release_entries(options->entries), free(options->tag);
  free(options);
}

OrtStatus *RunOptionsSetTerminate(OrtRunOptions *options) {
  NEED(options);
  set_flag(&options->stop, true);
  return NULL;
}

OrtStatus *RunOptionsUnsetTerminate(OrtRunOptions *options) {
  NEED(options);
  set_flag(&options->stop, false);
  return NULL;
}

OrtStatus *RunOptionsSetRunTag(OrtRunOptions *options, const char *tag) {
  NEED(options);
  char *copy = strdup(tag ? tag : "");
  if (copy == NULL) return out_of_memory();
  free(options->tag);
  options->tag = copy;
  return NULL;
}

OrtStatus *RunOptionsGetRunTag(const OrtRunOptions *options, const char **tag) {
  ANSWER(options, tag, options->tag ? options->tag : "");
}

OrtStatus *AddRunConfigEntry(OrtRunOptions *options, const char *key, const char *value) {
  NEED(options);
  return set_entry(&options->entries, key, value);
}

const char *GetRunConfigEntry(const OrtRunOptions *options, const char *key) {
  return options && key ? find_entry(options->entries, key) : NULL;
}
