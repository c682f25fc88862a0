/* libonnxruntime.so, used as it should be. */
#include "tools/stand_ins/onnxruntime_calls.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

static void assert_text(char *text, const char *expected) {
  assert_string_equal(text, expected);
  ASSERT_DONE(AllocatorFree(default_allocator(), text));
}

static void assert_rows(OrtTypeInfo *info, int64_t count, const char *name) {
  const OrtTensorTypeAndShapeInfo *form = NULL;
  ONNXTensorElementDataType type = 0;
  int64_t sizes[3] = {0};
  const char *names[2] = {0};
  ASSERT_DONE(CastTypeInfoToTensorInfo(info, &form));
  ASSERT_DONE(GetTensorElementType(form, &type));
  ASSERT_DONE(GetDimensions(form, sizes, 3));
  ASSERT_DONE(GetSymbolicDimensions(form, names, 2));
  assert_true(type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT && sizes[0] == count && sizes[1] == 2 &&
              sizes[2] == 0);
  assert_string_equal(names[0], name);
  ORT->ReleaseTypeInfo(info);
}

TEST(descriptions_outlast_their_session) {
  OrtSession *session = open_session(SESSION_MODEL "/model.onnx", 1);
  OrtModelMetadata *metadata = NULL;
  OrtTypeInfo *input = NULL, *output = NULL;
  char *text = NULL, **keys = NULL;
  size_t count = 0;
  int64_t number = 0;
  ASSERT_DONE(SessionGetOverridableInitializerCount(session, &count));
  assert_int_equal(count, 2);
  ASSERT_DONE(SessionGetOutputName(session, 1, default_allocator(), &text));
  assert_text(text, "total");
  ASSERT_DONE(SessionGetInputTypeInfo(session, 0, &input));
  ASSERT_DONE(SessionGetOutputTypeInfo(session, 0, &output));
  ASSERT_DONE(SessionGetModelMetadata(session, &metadata));
  ORT->ReleaseSession(session);

  ASSERT_DONE(ModelMetadataGetProducerName(metadata, default_allocator(), &text));
  assert_text(text, "tests");
  ASSERT_DONE(ModelMetadataGetVersion(metadata, &number));
  assert_int_equal(number, 7);
  ASSERT_DONE(ModelMetadataLookupCustomMetadataMap(metadata, default_allocator(), "rate", &text));
  assert_text(text, "16000");
  ASSERT_DONE(ModelMetadataLookupCustomMetadataMap(metadata, default_allocator(), "version", &text));
  assert_null(text);
  ASSERT_DONE(ModelMetadataGetCustomMetadataMapKeys(metadata, default_allocator(), &keys, &number));
  assert_int_equal(number, 2);
  assert_text(keys[0], "language");
  assert_text(keys[1], "rate");
  ASSERT_DONE(AllocatorFree(default_allocator(), (void *)keys));
  ORT->ReleaseModelMetadata(metadata);
  assert_rows(input, -1, "batch");
  assert_rows(output, -1, "batch");
}

TEST(outputs_are_new_or_given_and_outlast_their_session) {
  OrtSession *session = open_session(SESSION_MODEL "/model.onnx", 1);
  OrtValue *x = make_rows(2, 1), *none = make_rows(0, 0), *y[3] = {0}, *given = make_rows(2, 0),
           *empty = NULL;
  OrtTypeInfo *info = NULL;
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(x), 1, NAMES("total", "y", "total"), 3, y));
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(y[1]), 1, NAMES("y"), 1, &given));
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(x), 1, NAMES("y"), 1, &x));
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(none), 1, NAMES("y"), 1, &empty));
  ORT->ReleaseSession(session);
  assert_true(*floats_of(y[0]) == 10 && *floats_of(y[2]) == 10);
  assert_memory_equal(floats_of(y[1]), ((float[]){11, 22, 13, 24}), 4 * sizeof(float));
  assert_memory_equal(floats_of(x), floats_of(y[1]), 4 * sizeof(float));
  assert_memory_equal(floats_of(given), ((float[]){21, 42, 23, 44}), 4 * sizeof(float));
  ASSERT_DONE(GetTypeInfo(empty, &info));
  assert_rows(info, 0, "");
  RELEASE(x, none, y[0], y[1], y[2], given, empty);
}

TEST(options_and_bytes_may_go_before_initializers_are_fed) {
  OrtThreadingOptions *threading = NULL;
  OrtEnv *env = NULL;
  OrtSessionOptions *options = NULL;
  OrtSession *session = NULL;
  OrtTypeInfo *info = NULL;
  size_t size = 0;
  char *bytes = read_model_file(SESSION_MODEL, &size);
  ASSERT_DONE(CreateThreadingOptions(&threading));
  ASSERT_DONE(SetGlobalIntraOpNumThreads(threading, 2));
  ASSERT_DONE(CreateEnvWithGlobalThreadPools(ORT_LOGGING_LEVEL_WARNING, "", threading, &env));
  ASSERT_DONE(CreateSessionOptions(&options));
  ASSERT_DONE(DisablePerSessionThreads(options));
  ASSERT_DONE(AddFreeDimensionOverride(options, "DATA_BATCH", 1));
  ASSERT_DONE(AddSessionConfigEntry(options, "session.intra_op.allow_spinning", "0"));
  ASSERT_DONE(CreateSessionFromArray(env, bytes, size, options, &session));
  free(bytes);
  ORT->ReleaseSessionOptions(options);
  ORT->ReleaseThreadingOptions(threading);
  ORT->ReleaseEnv(env);

  ASSERT_DONE(SessionGetOutputTypeInfo(session, 0, &info));
  assert_rows(info, 1, "");
  OrtValue *x = make_rows(1, 1), *scale = make_floats(0, NULL, 3),
           *bias = make_floats(1, (int64_t[]){2}, 100), *y[3] = {0};
  ASSERT_DONE(
      Run(session, NULL, NAMES("scale", "x", "bias"), VALUES(scale, x, bias), 3, NAMES("y"), 1, &y[0]));
  ASSERT_DONE(Run(session, NULL, NAMES("x", "scale"), VALUES(x, scale), 2, NAMES("y"), 1, &y[1]));
  ASSERT_DONE(Run(session, NULL, NAMES("x"), VALUES(x), 1, NAMES("y"), 1, &y[2]));
  assert_true(floats_of(y[0])[1] == 107 && floats_of(y[1])[1] == 26 && floats_of(y[2])[1] == 22);
  RELEASE(x, scale, bias, y[0], y[1], y[2]);
  ORT->ReleaseSession(session);
}

TEST(a_binding_keeps_its_values_and_their_order) {
  OrtSession *session = open_session(SESSION_MODEL "/model.onnx", 1);
  OrtIoBinding *binding = NULL;
  const OrtMemoryInfo *memory = NULL;
  OrtValue *total = make_floats(0, NULL, 0), **values[2] = {0};
  size_t count = 0, *lengths = NULL;
  char *names = NULL;
  ASSERT_DONE(AllocatorGetInfo(default_allocator(), &memory));
  ASSERT_DONE(CreateIoBinding(session, &binding));
  ASSERT_DONE(BindOutputToDevice(binding, "total", memory));
  ASSERT_DONE(BindOutputToDevice(binding, "y", memory));
  ASSERT_DONE(BindOutput(binding, "total", total));
  for (int rows = 1; rows <= 2; rows++) {
    OrtValue *x = make_rows(rows, (float)rows);
    ASSERT_DONE(BindInput(binding, "x", x));
    ORT->ReleaseValue(x);
    ASSERT_DONE(RunWithBinding(session, NULL, binding));
    ASSERT_DONE(GetBoundOutputValues(binding, default_allocator(), &values[rows - 1], &count));
  }
  ASSERT_DONE(GetBoundOutputNames(binding, default_allocator(), &names, &lengths, &count));
  assert_true(count == 2 && lengths[0] == 5 && lengths[1] == 1 && memcmp(names, "totaly", 6) == 0);
  ORT->ClearBoundInputs(binding);
  ASSERT_INVALID(RunWithBinding(session, NULL, binding), "\"x\" is missing");
  ORT->ReleaseSession(session);
  ORT->ReleaseIoBinding(binding);

  assert_true(*floats_of(total) == 14 && floats_of(values[0][1])[1] == 22 &&
              floats_of(values[1][1])[3] == 25);
  RELEASE(total, values[0][0], values[0][1], values[1][0], values[1][1]);
  void *const parts[] = {names, lengths, (void *)values[0], (void *)values[1]};
  for (size_t i = 0; i < COUNT_OF(parts); i++) ASSERT_DONE(AllocatorFree(default_allocator(), parts[i]));
}

/* ---- Threads ---- */

enum { THREADS = 8 };

typedef struct {
  OrtSession *session;
  OrtRunOptions *options;
  atomic_int next_number, successes;
  sem_t finished;
} shared_work;

static void on_all_threads(void *(*task)(void *work), shared_work *work,
                           void (*meanwhile)(shared_work *work)) {
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, task, work), 0);
  if (meanwhile) meanwhile(work);
  for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  assert_int_equal(work->successes, THREADS);
}

static void *run_many_shapes(void *argument) {
  shared_work *work = argument;
  const int number = work->next_number++;
  OrtTypeInfo *info = NULL;
  bool is_right = ORT->SessionGetOutputTypeInfo(work->session, 0, &info) == NULL;
  ORT->ReleaseTypeInfo(info);
  for (int turn = 0; turn < 60; turn++) {
    const int rows = 1 + (turn * 7 + number) % 11 * (turn % 9 ? 1 : 3000), feeds_scale = turn % 3 == 0;
    OrtValue *x = make_rows(rows, (float)number), *scale = make_floats(0, NULL, 2), *y = NULL;
    is_right &= !ORT->Run(work->session, work->options, NAMES("x", "scale"), VALUES(x, scale),
                          1 + feeds_scale, NAMES("y"), 1, &y) &&
                floats_of(y)[2 * rows - 1] == floats_of(x)[2 * rows - 1] * (float)(1 + feeds_scale) + 20;
    RELEASE(x, scale, y);
  }
  work->successes += is_right;
  return NULL;
}

TEST(many_threads_share_a_session) {
  shared_work work = {.session = open_session(SESSION_MODEL "/model.onnx", 2)};
  ASSERT_DONE(CreateRunOptions(&work.options));
  on_all_threads(run_many_shapes, &work, NULL);
  ORT->ReleaseRunOptions(work.options);
  ORT->ReleaseSession(work.session);
}

static OrtStatus *take_tanh(const shared_work *work, int64_t size, int64_t times, OrtValue **y) {
  const OrtMemoryInfo *memory = NULL;
  OrtValue *x = make_floats(1, &size, 0), *count = NULL;
  ASSERT_DONE(GetTensorMemoryInfo(x, &memory));
  ASSERT_DONE(CreateTensorWithDataAsOrtValue(memory, &times, sizeof times, NULL, 0,
                                             ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, &count));
  OrtStatus *status =
      ORT->Run(work->session, work->options, NAMES("t0", "t1"), VALUES(x, count), 2, NAMES("t2"), 1, y);
  RELEASE(x, count);
  return status;
}

static void *run_for_hours(void *argument) {
  shared_work *work = argument;
  OrtValue *y = NULL;
  OrtStatus *status = take_tanh(work, 1 << 16, 1000000, &y);
  work->successes += y == NULL && strstr(ORT->GetErrorMessage(status), "terminate flag") != NULL;
  ORT->ReleaseStatus(status);
  return NULL;
}

static void terminate_soon(shared_work *work) {
  usleep(20000);
  ASSERT_DONE(RunOptionsSetTerminate(work->options));
}

TEST(terminating_stops_the_runs_under_way_and_those_that_wait) {
  shared_work work = {.session = open_session(LONG_MODEL "/model.onnx", 1)};
  OrtValue *y = NULL;
  ASSERT_DONE(CreateRunOptions(&work.options));
  on_all_threads(run_for_hours, &work, terminate_soon);
  ASSERT_DONE(RunOptionsUnsetTerminate(work.options));
  assert_null(take_tanh(&work, 2, 1, &y));
  assert_float_equal(floats_of(y)[1], 0.761594f, 1e-5f);
  ORT->ReleaseValue(y);
  ORT->ReleaseRunOptions(work.options);
  ORT->ReleaseSession(work.session);
}

static void note_outcome(void *argument, OrtValue **outputs, size_t count, OrtStatus *status) {
  shared_work *work = argument;
  work->successes += status ? count == 0 && outputs[0] == NULL : count == 1 && *floats_of(outputs[0]) == 3;
  ORT->ReleaseStatus(status);
  sem_post(&work->finished);
}

TEST(a_run_in_the_background_calls_back) {
  shared_work work = {.session = open_session(SESSION_MODEL "/model.onnx", 1)};
  OrtValue *x = make_rows(1, 1), *y[2] = {0};
  const char *const *input = NAMES("x"), *const *outputs = NAMES("total", "absent");
  sem_init(&work.finished, 0, 0);
  for (size_t i = 0; i < 2; i++)
    ASSERT_DONE(RunAsync(work.session, NULL, input, (const OrtValue **)&x, 1, &outputs[i], 1, &y[i],
                         note_outcome, &work));
  for (size_t i = 0; i < 2; i++) sem_wait(&work.finished);
  assert_true(work.successes == 2 && y[0] != NULL);
  RELEASE(x, y[0]);
  ORT->ReleaseSession(work.session);
}

RUN_TESTS(CASE(descriptions_outlast_their_session), CASE(outputs_are_new_or_given_and_outlast_their_session),
          CASE(options_and_bytes_may_go_before_initializers_are_fed),
          CASE(a_binding_keeps_its_values_and_their_order), CASE(many_threads_share_a_session),
          CASE(terminating_stops_the_runs_under_way_and_those_that_wait),
          CASE(a_run_in_the_background_calls_back))
