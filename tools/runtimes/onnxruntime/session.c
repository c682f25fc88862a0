/* Loads a session's model, and lends its runners to runs. */
#include "runtimes/onnxruntime/objects.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* -1 if there is no such file. */
static int64_t change_time(const char *path) {
  struct stat facts;
  return stat(path, &facts) == 0 ? facts.st_mtim.tv_sec * INT64_C(1000000000) + facts.st_mtim.tv_nsec : -1;
}

/* The program may change its folder later. Links are not resolved, since the weights may lie beside one. */
static char *absolute_path(const char *path) {
  char folder[PATH_MAX], *whole = NULL;
  if (path[0] == '/' || getcwd(folder, sizeof folder) == NULL) return strdup(path);
  return asprintf(&whole, "%s/%s", folder, path) < 0 ? NULL : whole;
}

/* ---- Variants ---- */

static void destroy_variant(variant *v) {
  while (v->idle_count) kern_runner_destroy(v->idle[--v->idle_count]);
  kern_model_destroy(v->model);
  free((void *)v->idle);
  free(v);
}

static OrtStatus *load_variant(const OrtSession *session, const void *bytes, variant *v) {
  const char *names[KERN_MAX_MODEL_EDGES];
  for (size_t i = 0; i < v->fed_count; i++)
    names[i] = kern_model_optional_input(session->model, v->fed[i])->name;
  const kern_model_options options = {sizeof options,
                                      session->options->is_exact ? KERN_MODEL_EXACT : 0,
                                      .named_sizes = session->options->named_sizes,
                                      session->options->named_size_count,
                                      names,
                                      v->fed_count};
  if (session->path && change_time(session->path) != session->change_time)
    return FAILURE(ORT_FAIL, "%s has changed, and kern must read it again to feed its initializers",
                   session->path);
  const kern_status status =
      session->path ? kern_model_load(session->ctx, session->path, &options, &v->model)
                    : kern_model_load_bytes(session->ctx, bytes, session->size, &options, &v->model);
  return status == KERN_ERROR_ARGUMENT ? FAILURE(ORT_INVALID_PROTOBUF, "%s", kern_last_error())
                                       : status_of(from_kern(status));
}

static OrtStatus *add_variant(OrtSession *session, const void *bytes, const size_t *fed, size_t fed_count) {
  variant *v = malloc(sizeof *v + fed_count * sizeof *fed);
  if (v == NULL) return out_of_memory();
  *v = (variant){.fed_count = fed_count, (size_t *)(v + 1), .next = session->variants};
  for (size_t i = 0; i < fed_count; i++) v->fed[i] = fed[i];
  OrtStatus *status = load_variant(session, bytes, v);
  if (status) return free(v), status;
  session->variants = v;
  return NULL;
}

static OrtStatus *take_runner(OrtSession *session, const size_t *fed, size_t fed_count, variant **owner,
                              kern_runner **runner) {
  variant *v = session->variants;
  while (v && (v->fed_count != fed_count || memcmp(v->fed, fed, fed_count * sizeof *fed) != 0)) v = v->next;
  if (v == NULL) CHECK(add_variant(session, session->bytes, fed, fed_count));
  *owner = v = v ? v : session->variants;
  if (v->idle_count > 0) return *runner = v->idle[--v->idle_count], NULL;
  kern_runner **idle = (kern_runner **)realloc((void *)v->idle, (v->idle_room + 1) * sizeof(kern_runner *));
  if (idle == NULL) return out_of_memory();
  v->idle = idle, v->idle_room++;
  return status_of(from_kern(kern_runner_create(v->model, runner)));
}

OrtStatus *borrow_runner(OrtSession *session, const size_t *fed, size_t fed_count, variant **owner,
                         kern_runner **runner) {
  pthread_mutex_lock(&session->lock);
  OrtStatus *status = take_runner(session, fed, fed_count, owner, runner);
  pthread_mutex_unlock(&session->lock);
  return status;
}

void return_runner(OrtSession *session, variant *owner, kern_runner *runner) {
  pthread_mutex_lock(&session->lock);
  owner->idle[owner->idle_count++] = runner;
  pthread_mutex_unlock(&session->lock);
}

/* ---- Sessions ---- */

static OrtStatus *load_first_variant(OrtSession *session, const OrtEnv *env, const void *bytes) {
  kern_context *own = NULL;
  const bool shares_threads = session->options->shares_threads && env->has_threads;
  if (!shares_threads) CHECK(status_of(context_with_threads(thread_count(session->options->threads), &own)));
  session->ctx = shares_threads ? env->ctx : own;
  OrtStatus *status = add_variant(session, bytes, NULL, 0);
  kern_context_destroy(own); /* the model keeps it alive */
  return status;
}

static OrtStatus *open_session(OrtSession *session, const OrtEnv *env, const char *path, const void *bytes,
                               const OrtSessionOptions *options) {
  CHECK(options ? CloneSessionOptions(options, &session->options) : CreateSessionOptions(&session->options));
  if (path && (session->change_time = change_time(path)) < 0)
    return FAILURE(ORT_NO_SUCHFILE, "could not open %.256s: %s", path, strerror(errno));
  if (path && (session->path = absolute_path(path)) == NULL) return out_of_memory();
  CHECK(load_first_variant(session, env, bytes));
  const kern_model *model = session->model = session->variants->model;
  if (!is_onnx(model))
    return FAILURE(ORT_INVALID_PROTOBUF, "the model is a .tflite file, and not an ONNX one");
  session->input_count = count_tensors(kern_model_input, model);
  session->output_count = count_tensors(kern_model_output, model);
  if ((session->spares = create_spares(session->output_count)) == NULL) return out_of_memory();
  if (path == NULL && kern_model_optional_input(model, 0))
    CHECK(give_copy(bytes, session->size, (void *)&session->bytes));
  announce_model(path, session->size);
  return NULL;
}

static OrtStatus *create_session(const OrtEnv *env, const char *path, const void *bytes, size_t size,
                                 const OrtSessionOptions *options, OrtSession **made) {
  NEED(env);
  NEED(made);
  OrtSession *session = malloc(sizeof *session);
  if (session == NULL) return out_of_memory();
  *session = (OrtSession){1, .size = size, .lock = PTHREAD_MUTEX_INITIALIZER};
  OrtStatus *status = open_session(session, env, path, bytes, options);
  if (status) return ReleaseSession(session), status;
  *made = session;
  return NULL;
}

OrtStatus *CreateSession(const OrtEnv *env, const char *path, const OrtSessionOptions *options,
                         OrtSession **made) {
  NEED(path);
  return create_session(env, path, NULL, 0, options, made);
}

OrtStatus *CreateSessionFromArray(const OrtEnv *env, const void *bytes, size_t size,
                                  const OrtSessionOptions *options, OrtSession **made) {
  NEED(bytes);
  return create_session(env, NULL, bytes, size, options, made);
}

void ReleaseSession(OrtSession *session) {
  if (session == NULL || --session->references > 0) return;
  for (variant *v; (v = session->variants) != NULL; destroy_variant(v)) session->variants = v->next;
  release_spares(session->spares);
  ReleaseSessionOptions(session->options);
  free(session->path);
  free(session->bytes);
  free(session->output_shapes);
  free(session);
}

/* ---- Sessions that were to share packed weights each have their own ---- */

struct OrtPrepackedWeightsContainer {
  char unused;
};

OrtStatus *CreatePrepackedWeightsContainer(OrtPrepackedWeightsContainer **made) {
  static OrtPrepackedWeightsContainer empty;
  NEED(made);
  *made = &empty;
  return NULL;
}

OrtStatus *CreateSessionWithPrepackedWeightsContainer(const OrtEnv *env, const char *path,
                                                      const OrtSessionOptions *options,
                                                      OrtPrepackedWeightsContainer *container,
                                                      OrtSession **made) {
  (void)container;
  return CreateSession(env, path, options, made);
}

OrtStatus *CreateSessionFromArrayWithPrepackedWeightsContainer(const OrtEnv *env, const void *bytes,
                                                               size_t size, const OrtSessionOptions *options,
                                                               OrtPrepackedWeightsContainer *container,
                                                               OrtSession **made) {
  (void)container;
  return CreateSessionFromArray(env, bytes, size, options, made);
}
