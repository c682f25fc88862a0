/* libonnxruntime.so as a program sees it. tests/runtimes/test_c_libraries.py holds these declarations to the
 * real header. */
#pragma once

#include "runtimes/onnxruntime/types.h"
#include "support/runs.h"

// NOLINTBEGIN(bugprone-macro-parentheses): these declare
#define HAS(name, parameters) OrtStatus *(*name)parameters;
#define GIVES(type, name, parameters) type(*name) parameters;
#define IGNORES(name) OrtStatus *(*name)(const void *object);
#define LACKS(name) OrtStatus *(*name)(void);
#define ZERO(name) uint64_t (*name)(void);
// NOLINTEND(bugprone-macro-parentheses)
typedef struct {
#include "runtimes/onnxruntime/members.inc"
  LACKS(from_a_later_version)
} OrtApi;
#undef HAS
#undef GIVES
#undef IGNORES
#undef LACKS
#undef ZERO

typedef struct {
  const void *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} OrtApiBase;
const OrtApiBase *OrtGetApiBase(void);

#define ORT ((const OrtApi *)OrtGetApiBase()->GetApi(24))
#define NAMES(...) ((const char *const[]){__VA_ARGS__})

#define ASSERT_DONE(call)                                                                                    \
  do {                                                                                                       \
    const OrtStatus *failure = ORT->call;                                                                    \
    if (failure) FAIL_TEST("%s: %s", #call, ORT->GetErrorMessage(failure));                                  \
  } while (0)

#define ASSERT_STATUS(call, code, words)                                                                     \
  do {                                                                                                       \
    OrtStatus *failure = ORT->call;                                                                          \
    ASSERT_CONTAINS(ORT->GetErrorMessage(failure), words);                                                   \
    assert_int_equal(ORT->GetErrorCode(failure), code);                                                      \
    ORT->ReleaseStatus(failure);                                                                             \
  } while (0)
#define ASSERT_INVALID(call, words) ASSERT_STATUS(call, ORT_INVALID_ARGUMENT, words)

static inline OrtAllocator *default_allocator(void) {
  OrtAllocator *allocator = NULL;
  ASSERT_DONE(GetAllocatorWithDefaultOptions(&allocator));
  return allocator;
}

/* It outlasts its environment and its options, as sessions may. */
static inline OrtSession *open_session(const char *path, int threads) {
  OrtEnv *env = NULL;
  OrtSessionOptions *options = NULL;
  OrtSession *session = NULL;
  ASSERT_DONE(CreateEnv(ORT_LOGGING_LEVEL_WARNING, "test", &env));
  ASSERT_DONE(CreateSessionOptions(&options));
  ASSERT_DONE(SetIntraOpNumThreads(options, threads));
  ASSERT_DONE(CreateSession(env, path, options, &session));
  ORT->ReleaseSessionOptions(options);
  ORT->ReleaseEnv(env);
  return session;
}

static inline float *floats_of(OrtValue *value) {
  void *data = NULL;
  ASSERT_DONE(GetTensorMutableData(value, &data));
  return data;
}

/* They count up from `first`. */
static inline OrtValue *make_floats(size_t rank, const int64_t *sizes, float first) {
  OrtValue *value = NULL;
  size_t bytes = 0;
  ASSERT_DONE(
      CreateTensorAsOrtValue(default_allocator(), sizes, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
  ASSERT_DONE(GetTensorSizeInBytes(value, &bytes));
  for (size_t i = 0; i < bytes / sizeof(float); i++) floats_of(value)[i] = first + (float)i;
  return value;
}

static inline OrtValue *make_rows(int64_t count, float first) {
  return make_floats(2, (int64_t[]){count, 2}, first);
}

static inline void release_values(OrtValue *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) ORT->ReleaseValue(values[i]);
}
#define RELEASE(...)                                                                                         \
  release_values((OrtValue *[]){__VA_ARGS__}, sizeof((OrtValue *[]){__VA_ARGS__}) / sizeof(OrtValue *))
#define VALUES(...) ((const OrtValue *const[]){__VA_ARGS__})
