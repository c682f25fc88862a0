/* What model.h promises of files, buffers and arguments. */
#include "support/models.h"

#include <pthread.h>
#include <sys/stat.h>

#define MODEL FIXTURE_MODEL("s8")

static void refused(const char *bytes, size_t size, const char *words) {
  kern_model *model = NULL;
  ASSERT_REFUSED(kern_model_load_bytes(NULL, bytes, size, NULL, &model), words);
  assert_null(model);
}
#define REFUSED(text, words) refused(text, sizeof(text) - 1, words)

TEST(foreign_files_are_named) {
  REFUSED("", "empty");
  REFUSED("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
  REFUSED("PK\3\4....", "zip");
  REFUSED("\0\0PK\3\4..", "zip");
  REFUSED("\x08\x07\x12\x07pytorch", "ONNX");
  REFUSED("hello, world", "TFL3");
  kern_model *model = NULL;
  ASSERT_REFUSED(kern_model_load(NULL, "/absent/model.tflite", NULL, &model),
                 "/absent/model.tflite: it cannot be read");
  ASSERT_REFUSED(kern_model_load(NULL, MODEL, NULL, &model), "a folder");
  assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
  ASSERT_REFUSED(kern_model_load(NULL, scratch_path("pipe"), NULL, &model), "not a regular file");
}

TEST(a_file_that_is_cut_is_refused_and_not_read_past) {
  size_t size = 0;
  char *bytes = read_model_file(MODEL, &size);
  for (size_t cut = 8; cut + 16 < size; cut += is_quick_run() ? 499 : 7) {
    buffer part = buffer_create(cut, PLACE_BEFORE_GUARD);
    refused(memcpy(part.data, bytes, cut), cut, "cut short");
    buffer_destroy(&part);
  }
  free(bytes);
}

TEST(the_bytes_may_be_unaligned_followed_by_more_and_gone_after_loading) {
  kern_model *usual = load_model(MODEL, NULL, 0), *model = NULL;
  model_buffers *expected = buffers_with_input(MODEL, usual);
  ASSERT_OK(model_buffers_run(expected));
  size_t size = 0;
  char *bytes = read_model_file(MODEL, &size), *copy = checked_calloc(size + 32, 1);
  memcpy(copy + 1, bytes, size);
  memcpy(copy + 1 + size, "PK\3\4labels", 11);
  kern_context *ctx = make_context(NULL);
  ASSERT_OK(kern_model_load_bytes(ctx, copy + 1, size + 11, NULL, &model));
  kern_context_destroy(ctx);
  memset(copy, 0xFF, size);
  model_buffers *b = buffers_with_input(MODEL, model);
  ASSERT_OK(model_buffers_run(b));
  assert_same_outputs(b, expected);
  assert_memory_equal(b->inputs[0], expected->inputs[0], kern_model_input(model, 0)->bytes);
  assert_string_equal(kern_model_input(model, 0)->name, "t0");
  assert_null(kern_model_input(model, 1));
  assert_null(kern_model_output(model, 1));
  model_buffers_destroy(b);
  model_buffers_destroy(expected);
  kern_model_destroy(model);
  kern_model_destroy(usual);
  free(copy);
  free(bytes);
}

TEST(arguments_are_checked) {
  kern_model *model = load_model(MODEL, NULL, 0), *other = NULL;
  ASSERT_REFUSED(kern_model_load(NULL, NULL, NULL, &other), "path is NULL");
  ASSERT_REFUSED(kern_model_load_bytes(NULL, "", 0, NULL, NULL), "model is NULL");
  ASSERT_REFUSED(kern_model_load_bytes(NULL, "", KERN_MAX_MODEL_BYTES + 1, NULL, &other), "size");
  ASSERT_REFUSED(kern_model_load_bytes(NULL, "", 0,
                                       &(kern_model_options){sizeof(kern_model_options), .flags = 8}, &other),
                 "flags");
  model_buffers *b = buffers_with_input(MODEL, model);
  const void *const *inputs = (const void *const *)b->inputs;
  char *output = b->outputs[0];
  ASSERT_REFUSED(kern_model_run(NULL, inputs, b->outputs, b->workspace), "model is NULL");
  ASSERT_REFUSED(kern_model_run(model, NULL, b->outputs, b->workspace), "inputs is NULL");
  ASSERT_REFUSED(kern_model_run(model, (const void *[]){NULL}, b->outputs, b->workspace),
                 "inputs[0] is NULL");
  ASSERT_REFUSED(kern_model_run(model, inputs, b->outputs, NULL), "workspace is NULL");
  ASSERT_REFUSED(kern_model_run(model, inputs, b->outputs, output + 8), "workspace overlaps outputs[0]");
  ASSERT_REFUSED(kern_model_run(model, (const void *[]){output + 4}, b->outputs, b->workspace),
                 "outputs[0] overlaps inputs[0]");
  ASSERT_REFUSED(kern_model_run(model, inputs, (void *[]){output - 1}, b->workspace), "not aligned");
  ASSERT_REFUSED(kern_model_time_steps(model, inputs, b->outputs, b->workspace, NULL), "seconds is NULL");
  for (size_t i = 0; i < kern_model_output(model, 0)->bytes; i++) assert_int_equal(output[i], 0);
  model_buffers_destroy(b);
  kern_model_destroy(model);
}

static void *run_often(void *buffers) {
  for (int i = 0; i < 20; i++)
    if (model_buffers_run(buffers) != KERN_OK) return buffers;
  return NULL;
}

TEST(eight_threads_share_a_model) {
  enum { THREADS = 8 };
  static const char *const folders[] = {FIXTURE_MODEL("f32"), MODEL};
  for (size_t k = 0; k < COUNT_OF(folders); k++) {
    kern_context *ctx = make_context(OPTIONS(.threads = 2));
    kern_model *model = load_model(folders[k], ctx, 0);
    model_buffers *b[THREADS + 1];
    pthread_t threads[THREADS];
    for (size_t i = 0; i <= THREADS; i++) b[i] = buffers_with_input(folders[k], model);
    ASSERT_OK(model_buffers_run(b[THREADS]));
    for (size_t i = 0; i < THREADS; i++)
      assert_int_equal(pthread_create(&threads[i], NULL, run_often, b[i]), 0);
    for (size_t i = 0; i < THREADS; i++) {
      void *failed = NULL;
      pthread_join(threads[i], &failed);
      assert_null(failed);
      assert_same_outputs(b[i], b[THREADS]);
    }
    for (size_t i = 0; i <= THREADS; i++) model_buffers_destroy(b[i]);
    kern_model_destroy(model);
    kern_context_destroy(ctx);
  }
}

TEST(a_model_that_is_only_described_tells_its_tensors_and_cannot_run) {
  kern_model *model = load_model(MODEL_FIXTURE_FOLDER "/unsupported-u16", NULL, KERN_MODEL_DESCRIBE);
  const kern_tensor_info *x = kern_model_input(model, 0), *y = kern_model_tensor(model, 1);
  assert_string_equal(x->stored_type, "UINT16");
  assert_true(x->rank == 2 && x->shape[1] == 7 && x->bytes == 0 && x->scales[0] == 0.5f && !x->is_computed);
  assert_true(y->type == KERN_TYPE_F32 && y->bytes == 24 && y->index == 1 && y->is_computed);
  assert_null(kern_model_tensor(model, 2));
  assert_null(kern_model_step(model, 0));
  kern_runner *runner = NULL;
  ASSERT_REFUSED(kern_runner_create(model, &runner), "KERN_MODEL_DESCRIBE");
  ASSERT_REFUSED(kern_model_run(model, NULL, NULL, NULL), "KERN_MODEL_DESCRIBE");
  kern_model_destroy(model);
}

TEST(an_onnx_file_tells_its_metadata) {
  kern_model *model = load_model(MODEL_FIXTURE_FOLDER "/onnx-f32", NULL, 0),
             *other = load_model(MODEL, NULL, 0);
  const kern_metadata *entry = NULL;
  for (size_t i = 0; (entry = kern_model_metadata(model, i)) && strcmp(entry->key, "graph_name") != 0;) i++;
  assert_true(entry && strcmp(entry->value, "main") == 0 && entry->value_bytes == 4 && !entry->is_custom);
  assert_null(kern_model_metadata(model, 100));
  assert_null(kern_model_metadata(other, 0));
  assert_null(kern_model_metadata(NULL, 0));
  kern_model_destroy(model);
  kern_model_destroy(other);
}

TEST(inputs_and_outputs_are_found_by_either_name) {
  kern_model *model = load_model(MODEL_FIXTURE_FOLDER "/signatures-f32", NULL, 0),
             *several = load_model(MODEL_FIXTURE_FOLDER "/decoder-f32", NULL, 0);
  size_t index = 9;
  ASSERT_REFUSED(kern_model_find_input(model, "y", &index), "no input named \"y\"; it has \"x\"");
  ASSERT_REFUSED(kern_model_find_output(several, "", &index), "it has \"t18\", \"t9\", \"t19\", \"t20\"");
  ASSERT_REFUSED(kern_model_find_input(NULL, "x", &index), "model is NULL");
  ASSERT_REFUSED(kern_model_find_output(model, NULL, &index), "name is NULL");
  ASSERT_REFUSED(kern_model_find_input(model, "x", NULL), "index is NULL");
  assert_int_equal(index, 9);
  ASSERT_OK(kern_model_find_input(model, "x", &index));
  assert_int_equal(index, 0);
  ASSERT_OK(kern_model_find_input(several, "t4", &index));
  assert_int_equal(index, 4);
  ASSERT_OK(kern_model_find_output(model, "t1", &index));
  assert_int_equal(index, 0);
  ASSERT_OK(kern_model_find_output(several, "t19", &index));
  assert_int_equal(index, 2);
  kern_model_destroy(model);
  kern_model_destroy(several);
}

RUN_TESTS(CASE(inputs_and_outputs_are_found_by_either_name), CASE(an_onnx_file_tells_its_metadata),
          CASE(a_model_that_is_only_described_tells_its_tensors_and_cannot_run),
          CASE(foreign_files_are_named), CASE(a_file_that_is_cut_is_refused_and_not_read_past),
          CASE(the_bytes_may_be_unaligned_followed_by_more_and_gone_after_loading),
          CASE(arguments_are_checked), CASE(eight_threads_share_a_model))
