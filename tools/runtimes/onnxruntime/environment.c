/* kern logs nothing and has one provider, so an environment holds only the threads that sessions may share.
 */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>

struct OrtThreadingOptions {
  int count;
};

OrtStatus *CreateThreadingOptions(OrtThreadingOptions **made) {
  return give_copy(&(OrtThreadingOptions){0}, sizeof **made, (void *)made);
}

OrtStatus *SetGlobalIntraOpNumThreads(OrtThreadingOptions *threading, int count) {
  NEED(threading);
  threading->count = count;
  return NULL;
}

void ReleaseThreadingOptions(OrtThreadingOptions *threading) { free(threading); }

OrtStatus *CreateEnv(OrtLoggingLevel level, const char *log_id, OrtEnv **made) {
  (void)level, (void)log_id;
  return give_copy(&(OrtEnv){0}, sizeof **made, (void *)made);
}

OrtStatus *CreateEnvWithGlobalThreadPools(OrtLoggingLevel level, const char *log_id,
                                          const OrtThreadingOptions *threading, OrtEnv **made) {
  (void)level, (void)log_id;
  NEED(threading);
  OrtEnv env = {.has_threads = true};
  CHECK(status_of(context_with_threads(thread_count(threading->count), &env.ctx)));
  OrtStatus *status = give_copy(&env, sizeof env, (void *)made);
  if (status) kern_context_destroy(env.ctx);
  return status;
}

OrtStatus *CreateEnvWithCustomLogger(OrtLoggingFunction log, void *argument, OrtLoggingLevel level,
                                     const char *log_id, OrtEnv **made) {
  (void)log, (void)argument;
  return CreateEnv(level, log_id, made);
}

OrtStatus *CreateEnvWithCustomLoggerAndGlobalThreadPools(OrtLoggingFunction log, void *argument,
                                                         OrtLoggingLevel level, const char *log_id,
                                                         const OrtThreadingOptions *threading,
                                                         OrtEnv **made) {
  (void)log, (void)argument;
  return CreateEnvWithGlobalThreadPools(level, log_id, threading, made);
}

void ReleaseEnv(OrtEnv *env) {
  if (env) kern_context_destroy(env->ctx);
  free(env);
}

static char provider[] = "CPUExecutionProvider", *providers[] = {provider};

OrtStatus *GetAvailableProviders(char ***names, int *count) {
  NEED(names);
  NEED(count);
  *names = providers, *count = 1;
  return NULL;
}

OrtStatus *ReleaseAvailableProviders(char **names, int count) {
  (void)names, (void)count;
  return NULL;
}
