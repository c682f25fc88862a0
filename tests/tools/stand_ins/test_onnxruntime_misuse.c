/* libonnxruntime.so, with wrong arguments and with members that kern lacks. */
#include "tools/stand_ins/onnxruntime_calls.h"

#include <fcntl.h>
#include <sys/stat.h>

TEST(every_version_gets_the_table_and_other_members_say_their_names) {
  const OrtApiBase *base = OrtGetApiBase();
  assert_true(base->GetApi(1) == ORT && base->GetApi(40) == ORT && !base->GetApi(0) && !base->GetApi(1000));
#define HAS(name, parameters)
#define GIVES(type, name, parameters)
#define LACKS(name) {ORT->name, #name " is not implemented"},
#define ZERO(name)
#define IGNORES(name)
  const struct {
    OrtStatus *(*call)(void);
    const char *message;
  } lacking[] = {
#include "runtimes/onnxruntime/members.inc"
      {ORT->from_a_later_version, "is not implemented"}};
  for (size_t i = 0; i < COUNT_OF(lacking); i++) {
    OrtStatus *status = lacking[i].call();
    assert_int_equal(ORT->GetErrorCode(status), ORT_NOT_IMPLEMENTED);
    ASSERT_CONTAINS(ORT->GetErrorMessage(status), lacking[i].message);
    ORT->ReleaseStatus(status);
  }
  assert_true(ORT->GetTrainingApi() == 0);
  assert_null(ORT->EnableMemPattern(base));
}

/* Each member is called as if it had the most arguments that any has, all 0. */
TEST(no_member_crashes_on_null) {
  typedef OrtStatus *any_member(void *, void *, void *, void *, void *, void *, void *, void *, void *,
                                void *);
#undef HAS
#undef GIVES
#undef IGNORES
#undef LACKS
#define HAS(name, parameters) {(void (*)(void))ORT->name, #name, true},
#define GIVES(type, name, parameters) {(void (*)(void))ORT->name, #name, false},
#define IGNORES(name) HAS(name, ())
#define LACKS(name)
  const struct {
    void (*call)(void);
    const char *name;
    bool gives_status;
  } members[] = {
#include "runtimes/onnxruntime/members.inc"
  };
  for (size_t i = 1; i < COUNT_OF(members); i++) { /* the first makes a status */
    OrtStatus *status = ((any_member *)members[i].call)(0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    if (!members[i].gives_status || strcmp(members[i].name, "ReleaseAvailableProviders") == 0) continue;
    if (ORT->GetErrorCode(status) != ORT_INVALID_ARGUMENT) FAIL_TEST("%s accepts NULL", members[i].name);
    ASSERT_CONTAINS(ORT->GetErrorMessage(status), "NULL");
    ORT->ReleaseStatus(status);
  }
}

TEST(a_model_that_cannot_load_says_why) {
  OrtEnv *env = NULL;
  OrtSession *session = NULL;
  OrtSessionOptions *options = NULL;
  ASSERT_DONE(CreateEnv(ORT_LOGGING_LEVEL_WARNING, NULL, &env));
  ASSERT_STATUS(CreateSession(env, "absent.onnx", NULL, &session), ORT_NO_SUCHFILE, "absent.onnx");
  ASSERT_STATUS(CreateSession(env, OPEN_MODEL "/model.tflite", NULL, &session), ORT_INVALID_PROTOBUF,
                ".tflite file");
  ASSERT_STATUS(CreateSessionFromArray(env, "<html>", 6, NULL, &session), ORT_INVALID_PROTOBUF, "a web page");
  size_t size = 0;
  char *bytes = read_model_file(SESSION_MODEL, &size);
  for (size_t cut = 0; cut < size / 2; cut += 7)
    ASSERT_STATUS(CreateSessionFromArray(env, bytes, cut, NULL, &session), ORT_INVALID_PROTOBUF, "model");
  *(char *)memmem(bytes, size, "Mul", 3) = 'N';
  ASSERT_STATUS(CreateSessionFromArray(env, bytes, size, NULL, &session), ORT_NOT_IMPLEMENTED,
                "the operator Nul");
  assert_null(session);
  free(bytes);

  ASSERT_DONE(CreateSessionOptions(&options));
  ASSERT_INVALID(AddFreeDimensionOverrideByName(options, "batch", -1), "is -1");
  ASSERT_STATUS(AddSessionConfigEntry(options, "ep.context_enable", "1"), ORT_NOT_IMPLEMENTED,
                "ep.context_enable=1");
  ASSERT_DONE(AddSessionConfigEntry(options, "key", "first"));
  ASSERT_DONE(AddSessionConfigEntry(options, "key", "second"));
  char value[7];
  size = sizeof value - 1;
  ASSERT_INVALID(GetSessionConfigEntry(options, "key", value, &size), "needs 7");
  ASSERT_DONE(GetSessionConfigEntry(options, "key", value, &size));
  assert_string_equal(value, "second");
  ORT->ReleaseSessionOptions(options);
  ORT->ReleaseEnv(env);
}

TEST(a_tensor_that_cannot_be_is_refused) {
  const ONNXTensorElementDataType floats = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, strings = 8;
  OrtAllocator *allocator = default_allocator();
  OrtMemoryInfo *other = NULL;
  OrtValue *value = NULL;
  float data[3];
  void *element = NULL;
  ASSERT_INVALID(CreateTensorAsOrtValue(allocator, (int64_t[]){-1}, 1, floats, &value), "negative");
  ASSERT_INVALID(CreateTensorAsOrtValue(allocator, (int64_t[]){INT64_MAX, 4}, 2, floats, &value), "limit");
  ASSERT_INVALID(CreateTensorAsOrtValue(allocator, NULL, 1, floats, &value), "NULL");
  ASSERT_INVALID(CreateTensorAsOrtValue(NULL, NULL, 0, floats, &value), "NULL");
  ASSERT_STATUS(CreateTensorAsOrtValue(allocator, (int64_t[9]){0}, 9, floats, &value), ORT_NOT_IMPLEMENTED,
                "9 axes");
  ASSERT_STATUS(CreateTensorAsOrtValue(allocator, NULL, 0, strings, &value), ORT_NOT_IMPLEMENTED, "type 8");
  const OrtMemoryInfo *memory = allocator->Info(allocator);
  ASSERT_INVALID(CreateTensorWithDataAsOrtValue(memory, data, sizeof data, (int64_t[]){4}, 1, floats, &value),
                 "needs 16");
  ASSERT_INVALID(CreateTensorWithDataAsOrtValue(memory, NULL, 16, (int64_t[]){4}, 1, floats, &value),
                 "has 0");
  ASSERT_INVALID(CreateMemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault, &other),
                 "no device \"Cuda\"");
  assert_true(value == NULL && other == NULL);

  value = make_rows(2, 0);
  ASSERT_INVALID(TensorAt(value, (int64_t[]){0, 2}, 2, &element), "outside axis 1");
  ASSERT_INVALID(TensorAt(value, (int64_t[]){0}, 1, &element), "1 indices for 2 axes");
  ASSERT_DONE(TensorAt(value, (int64_t[]){1, 0}, 2, &element));
  assert_true(*(float *)element == 2);
  ORT->ReleaseValue(value);
}

TEST(a_run_that_is_refused_leaves_the_outputs_untouched) {
  OrtSession *session = open_session(SESSION_MODEL "/model.onnx", 1),
             *other = open_session(LONG_MODEL "/model.onnx", 1);
  OrtValue *x = make_rows(2, 1), *flat = make_floats(1, (int64_t[]){2}, 0), *short_y = make_rows(1, 7),
           *y[2] = {0};
  const char *const *both = NAMES("total", "y");
  ASSERT_INVALID(Run(session, NULL, NULL, NULL, 0, both, 2, y), "\"x\" is missing");
  ASSERT_INVALID(Run(session, NULL, NAMES("z"), VALUES(x), 1, both, 2, y), "no input \"z\"");
  ASSERT_INVALID(Run(session, NULL, NAMES("x", "x"), VALUES(x, x), 2, both, 2, y), "twice");
  ASSERT_INVALID(Run(session, NULL, NAMES("bias", "bias"), VALUES(flat, flat), 2, both, 2, y), "twice");
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(NULL), 1, both, 2, y), "NULL");
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(flat), 1, both, 2, y), "takes ?x2");
  ASSERT_INVALID(Run(session, NULL, NAMES("x", "bias"), VALUES(x, x), 2, both, 2, y), "\"bias\"");
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(x), 1, NAMES("y", "z"), 2, y), "no output \"z\"");
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(x), 1, both, 0, y), "at least one");
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(x), 1, both, 2, NULL), "NULL");
  ASSERT_INVALID(Run(other, NULL, NAMES("t0", "t1"), VALUES(flat, flat), 2, NAMES("t2"), 1, y), "FLOAT32");
  OrtValue *given[] = {make_floats(0, NULL, 5), short_y};
  ASSERT_INVALID(Run(session, NULL, NAMES("x"), VALUES(x), 1, both, 2, given), "another type or shape");
  assert_true(!y[0] && !y[1] && *floats_of(given[0]) == 5 && *floats_of(short_y) == 7);

  OrtIoBinding *binding = NULL;
  OrtValue **values = NULL;
  size_t count = 0;
  ASSERT_DONE(CreateIoBinding(session, &binding));
  ASSERT_INVALID(BindInput(binding, "y", x), "no input");
  ASSERT_INVALID(BindOutput(binding, "x", x), "no output");
  ASSERT_INVALID(RunWithBinding(other, NULL, binding), "another session");
  ASSERT_DONE(BindOutputToDevice(binding, "y", default_allocator()->Info(default_allocator())));
  ASSERT_STATUS(GetBoundOutputValues(binding, default_allocator(), &values, &count), ORT_FAIL,
                "before a run");
  ASSERT_INVALID(SessionGetInputTypeInfo(session, 1, NULL), "only 1");
  ORT->ReleaseIoBinding(binding);
  RELEASE(x, flat, short_y, given[0]);
  ORT->ReleaseSession(session);
  ORT->ReleaseSession(other);
}

TEST(initializers_are_not_fed_to_a_file_that_has_changed) {
  size_t size = 0;
  char *bytes = read_model_file(SESSION_MODEL, &size);
  const char *path = scratch_path("model.onnx");
  write_file(path, bytes, size);
  OrtSession *session = open_session(path, 1);
  assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
  OrtValue *x = make_rows(1, 1), *scale = make_floats(0, NULL, 3), *y = NULL;
  ASSERT_STATUS(Run(session, NULL, NAMES("x", "scale"), VALUES(x, scale), 2, NAMES("y"), 1, &y), ORT_FAIL,
                "has changed");
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(x), 1, NAMES("y"), 1, &y));
  RELEASE(x, scale, y);
  ORT->ReleaseSession(session);
  free(bytes);
}

RUN_TESTS(CASE(every_version_gets_the_table_and_other_members_say_their_names),
          CASE(no_member_crashes_on_null), CASE(a_model_that_cannot_load_says_why),
          CASE(a_tensor_that_cannot_be_is_refused), CASE(a_run_that_is_refused_leaves_the_outputs_untouched),
          CASE(initializers_are_not_fed_to_a_file_that_has_changed))
