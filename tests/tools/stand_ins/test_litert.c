/* libtensorflowlite_c.so. tests/runtimes/test_c_libraries.py compares it with the real one. */
#include "runtimes/litert/api.h"
#include "support/runs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define FILE_OF(name) MODEL_FIXTURE_FOLDER "/" name "/model.tflite"
#define ASSERT_DONE(call) assert_int_equal(call, kTfLiteOk)
#define ASSERT_REPORTED(condition, words)                                                                    \
  do {                                                                                                       \
    message[0] = '\0';                                                                                       \
    assert_true(condition);                                                                                  \
    ASSERT_CONTAINS(message, words);                                                                         \
  } while (0)

static _Thread_local char message[512];

__attribute__((format(printf, 2, 0))) static void keep_message(void *argument, const char *format,
                                                               va_list arguments) {
  (void)argument;
  vsnprintf(message, sizeof message, format, arguments);
}

/* It outlasts its model and its options, as interpreters may. */
static TfLiteInterpreter *open_interpreter(const char *path) {
  TfLiteModel *model = TfLiteModelCreateFromFileWithErrorReporter(path, keep_message, NULL);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteXNNPackDelegateOptions for_delegate = TfLiteXNNPackDelegateOptionsDefault();
  for_delegate.num_threads = 2;
  TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(&for_delegate));
  ASSERT_DONE(TfLiteInterpreterOptionsEnableCancellation(options, true));
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return interpreter;
}

static bool segments_like_a_runner(TfLiteInterpreter *interpreter, kern_runner *runner, int height,
                                   int width) {
  TfLiteTensor *x = TfLiteInterpreterGetInputTensor(interpreter, 0);
  const TfLiteTensor *y = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  kern_tensor expected;
  return !TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){1, height, width, 3}, 4) &&
         !TfLiteInterpreterAllocateTensors(interpreter) && y->dims[2] == height &&
         TfLiteTensorDim(y, 2) == width &&
         !TfLiteTensorCopyFromBuffer(x, test_pixels(), TfLiteTensorByteSize(x)) &&
         !TfLiteInterpreterInvoke(interpreter) &&
         !run_on_image(runner, (size_t)height, (size_t)width, &expected) &&
         memcmp(TfLiteTensorData(y), expected.data, y->bytes) == 0;
}

static void *segment_many_sizes(void *model) {
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, NULL);
  kern_model *own = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(own);
  bool is_right = true;
  for (int turn = 0; turn < 6; turn++)
    is_right &= segments_like_a_runner(interpreter, runner, 8 + turn % 3 * 4, 8 + turn % 2 * 8);
  kern_runner_destroy(runner);
  kern_model_destroy(own);
  TfLiteInterpreterDelete(interpreter);
  return is_right ? model : NULL;
}

TEST(many_threads_share_a_model_and_tensors_follow_their_resizes) {
  size_t size = 0;
  char *bytes = read_model_file(OPEN_MODEL, &size);
  TfLiteModel *model = TfLiteModelCreate(bytes, size);
  pthread_t threads[4];
  void *result = NULL;
  test_pixels();
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, segment_many_sizes, model), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_true(pthread_join(threads[i], &result) == 0 && result);
  TfLiteModelDelete(model);
  free(bytes);
}

TEST(an_output_whose_size_values_decide_follows_each_run) {
  TfLiteInterpreter *interpreter = open_interpreter(FILE_OF("stream-f32"));
  ASSERT_DONE(TfLiteInterpreterAllocateTensors(interpreter));
  const TfLiteTensor *y = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  *(float *)TfLiteInterpreterGetInputTensor(interpreter, 0)->data = 1;
  for (int32_t count = 0; count < 3; count++) {
    ASSERT_DONE(
        TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 2), &count, sizeof count));
    ASSERT_DONE(TfLiteInterpreterInvoke(interpreter));
    assert_true(y->bytes == (size_t)(count + 1) * 4 * sizeof(float) &&
                *(float *)y->data == (float)((2 + count) << count));
  }
  *(int32_t *)TfLiteInterpreterGetInputTensor(interpreter, 1)->data = 3;
  ASSERT_REPORTED(TfLiteInterpreterInvoke(interpreter) == kTfLiteError, "GATHER");
  assert_true(*(float *)y->data == 16);
  TfLiteInterpreterDelete(interpreter);
}

TEST(variables_show_the_state_and_can_be_reset) {
  TfLiteInterpreter *interpreter = open_interpreter(FILE_OF("lstm-s8"));
  ASSERT_DONE(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteTensor *x = TfLiteInterpreterGetInputTensor(interpreter, 0),
               *cells = TfLiteInterpreterGetVariableTensor(interpreter, 1);
  assert_true(TfLiteInterpreterGetVariableTensorCount(interpreter) == 2 && cells->is_variable &&
              cells->type == kTfLiteInt16);
  int16_t first[256] = {0}, later[256] = {0};
  memset(x->data, 50, x->bytes);
  for (int run = 0; run < 3; run++) {
    if (run == 2) ASSERT_DONE(TfLiteInterpreterResetVariableTensors(interpreter));
    ASSERT_DONE(TfLiteInterpreterInvoke(interpreter));
    assert_true(cells->bytes <= sizeof first);
    ASSERT_DONE(TfLiteTensorCopyToBuffer(cells, run ? later : first, cells->bytes));
    if (run) assert_true((memcmp(first, later, sizeof first) == 0) == (run == 2));
  }
  TfLiteInterpreterDelete(interpreter);
}

TEST(signatures_have_their_own_graphs) {
  TfLiteInterpreter *interpreter = open_interpreter(FILE_OF("signatures-f32"));
  assert_int_equal(TfLiteInterpreterGetSignatureCount(interpreter), 2);
  for (int32_t place = 0; place < 2; place++) {
    const char *key = TfLiteInterpreterGetSignatureKey(interpreter, place);
    TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, key);
    ASSERT_DONE(TfLiteSignatureRunnerAllocateTensors(runner));
    TfLiteTensor *x =
        TfLiteSignatureRunnerGetInputTensor(runner, TfLiteSignatureRunnerGetInputName(runner, 0));
    *(float *)x->data = 1;
    ASSERT_DONE(TfLiteSignatureRunnerInvoke(runner));
    const bool negates = strcmp(key, "second") == 0;
    assert_float_equal(*(float *)TfLiteSignatureRunnerGetOutputTensor(runner, "y")->data,
                       negates ? -1 : 2.718282f, 1e-5f);
    assert_true((x == TfLiteInterpreterGetInputTensor(interpreter, 0)) == negates);
    ASSERT_REPORTED(!TfLiteSignatureRunnerGetOutputTensor(runner, "x"), "no output \"x\"");
    ASSERT_REPORTED(TfLiteSignatureRunnerResizeInputTensor(runner, "x", (int[]){2}, 1), "only the open axes");
    assert_null(TfLiteSignatureRunnerGetOutputName(runner, 1));
    TfLiteSignatureRunnerDelete(runner);
  }
  ASSERT_REPORTED(!TfLiteInterpreterGetSignatureRunner(interpreter, "third"), "third");
  ASSERT_REPORTED(!TfLiteInterpreterGetSignatureRunner(interpreter, NULL), "NULL");
  TfLiteInterpreterDelete(interpreter);
}

static atomic_bool is_finished;

static void *keep_cancelling(void *interpreter) {
  while (!is_finished && TfLiteInterpreterCancel(interpreter) == kTfLiteOk) usleep(1000);
  return NULL;
}

TEST(cancelling_stops_only_the_run_under_way) {
  TfLiteInterpreter *interpreter = open_interpreter(FILE_OF("counting-f32"));
  ASSERT_DONE(TfLiteInterpreterAllocateTensors(interpreter));
  int32_t *count = TfLiteInterpreterGetInputTensor(interpreter, 1)->data;
  pthread_t thread;
  *count = 400000;
  assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, interpreter), 0);
  TfLiteStatus status = kTfLiteOk;
  for (int tries = 0; tries < 100 && status == kTfLiteOk; tries++)
    status = TfLiteInterpreterInvoke(interpreter);
  is_finished = true;
  pthread_join(thread, NULL);
  assert_int_equal(status, kTfLiteCancelled);
  *count = 5000;
  ASSERT_DONE(TfLiteInterpreterCancel(interpreter));
  ASSERT_DONE(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

TEST(wrong_arguments_are_reported) {
  ASSERT_REPORTED(!open_interpreter("absent.tflite"), "could not open absent.tflite");
  ASSERT_REPORTED(!open_interpreter("/"), "no regular file");
  ASSERT_REPORTED(!open_interpreter(NULL), "NULL");
  ASSERT_REPORTED(!open_interpreter(SESSION_MODEL "/model.onnx"), "an ONNX file");
  ASSERT_REPORTED(!open_interpreter(FILE_OF("unsupported-u16")), "SVDF");
  ASSERT_REPORTED(!TfLiteModelCreateWithErrorReporter("<html>", 6, keep_message, NULL), "a web page");
  ASSERT_REPORTED(!TfLiteModelCreateWithErrorReporter(NULL, 6, keep_message, NULL), "NULL");

  TfLiteInterpreter *interpreter = open_interpreter(FILE_OF("open-f32"));
  TfLiteTensor *x = TfLiteInterpreterGetInputTensor(interpreter, 0);
  ASSERT_REPORTED(TfLiteInterpreterInvoke(interpreter), "allocated first");
  ASSERT_REPORTED(TfLiteTensorCopyFromBuffer(x, test_pixels(), x->bytes), "allocated first");
  ASSERT_REPORTED(TfLiteInterpreterResizeInputTensor(interpreter, 1, (int[]){1}, 1), "no such input");
  ASSERT_REPORTED(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){-1}, 1), "negative");
  ASSERT_REPORTED(TfLiteInterpreterResizeInputTensor(interpreter, 0, NULL, 1), "NULL");
  ASSERT_REPORTED(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[9]){0}, 9), "9 axes");
  ASSERT_REPORTED(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){INT32_MAX, INT32_MAX}, 2),
                  "limit");
  ASSERT_DONE(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){1, 8, 8, 4}, 4));
  ASSERT_REPORTED(TfLiteInterpreterAllocateTensors(interpreter), "CONV_2D");
  ASSERT_DONE(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){1, 8, 8, 3}, 4));
  ASSERT_DONE(TfLiteInterpreterAllocateTensors(interpreter));
  ASSERT_REPORTED(TfLiteTensorCopyFromBuffer(x, test_pixels(), 4), "has 4 bytes");
  ASSERT_REPORTED(TfLiteTensorCopyToBuffer(x, NULL, x->bytes), "NULL");
  ASSERT_REPORTED(TfLiteTensorCopyToBuffer(TfLiteInterpreterGetTensor(interpreter, 3), message, 1),
                  "has no data");
  ASSERT_REPORTED(!TfLiteInterpreterGetTensor(interpreter, 1000), "no tensor 1000");
  assert_true(!TfLiteInterpreterGetOutputTensor(interpreter, 1) &&
              !TfLiteInterpreterGetInputTensor(interpreter, -1));
  assert_true(TfLiteTensorDim(x, 4) == -1 && TfLiteTensorDim(x, -1) == -1);
  assert_int_equal(TfLiteInterpreterModifyGraphWithDelegate(interpreter, (void *)message),
                   kTfLiteDelegateError);
  TfLiteInterpreterDelete(interpreter);
}

TEST(null_objects_fail_without_a_crash) {
  const TfLiteStatus statuses[] = {TfLiteInterpreterOptionsEnableCancellation(NULL, true),
                                   TfLiteInterpreterModifyGraphWithDelegate(NULL, NULL),
                                   TfLiteInterpreterResizeInputTensor(NULL, 0, NULL, 0),
                                   TfLiteInterpreterAllocateTensors(NULL),
                                   TfLiteInterpreterInvoke(NULL),
                                   TfLiteInterpreterCancel(NULL),
                                   TfLiteInterpreterResetVariableTensors(NULL),
                                   TfLiteSignatureRunnerResizeInputTensor(NULL, NULL, NULL, 0),
                                   TfLiteSignatureRunnerAllocateTensors(NULL),
                                   TfLiteSignatureRunnerInvoke(NULL),
                                   TfLiteSignatureRunnerCancel(NULL),
                                   TfLiteTensorCopyFromBuffer(NULL, NULL, 0),
                                   TfLiteTensorCopyToBuffer(NULL, NULL, 0)};
  for (size_t i = 0; i < COUNT_OF(statuses); i++) assert_int_equal(statuses[i], kTfLiteError);
  const void *const pointers[] = {TfLiteInterpreterCreate(NULL, NULL),
                                  TfLiteInterpreterOptionsCopy(NULL),
                                  TfLiteInterpreterInputTensorIndices(NULL),
                                  TfLiteInterpreterGetOutputTensor(NULL, 0),
                                  TfLiteInterpreterGetVariableTensor(NULL, 0),
                                  TfLiteInterpreterGetSignatureRunner(NULL, ""),
                                  TfLiteSignatureRunnerGetInputName(NULL, 0),
                                  TfLiteSignatureRunnerGetInputTensor(NULL, ""),
                                  TfLiteTensorData(NULL),
                                  TfLiteTensorName(NULL)};
  for (size_t i = 0; i < COUNT_OF(pointers); i++) assert_null(pointers[i]);
  assert_true(TfLiteTensorNumDims(NULL) == -1 && TfLiteTensorByteSize(NULL) == 0 &&
              !TfLiteInterpreterGetSignatureCount(NULL));
  TfLiteInterpreterOptionsSetNumThreads(NULL, 2);
  TfLiteSignatureRunnerDelete(NULL);
}

RUN_TESTS(CASE(many_threads_share_a_model_and_tensors_follow_their_resizes),
          CASE(an_output_whose_size_values_decide_follows_each_run),
          CASE(variables_show_the_state_and_can_be_reset), CASE(signatures_have_their_own_graphs),
          CASE(cancelling_stops_only_the_run_under_way), CASE(wrong_arguments_are_reported),
          CASE(null_objects_fail_without_a_crash))
