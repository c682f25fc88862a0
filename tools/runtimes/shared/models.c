#include "runtimes/shared/models.h"

#include "runtimes/shared/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t count_tensors(tensor_list *list, const kern_model *model) {
  size_t count = 0;
  while (list(model, count)) count++;
  return count;
}

size_t element_bytes(kern_type type) {
  static const size_t sizes[] = {[KERN_TYPE_F32] = 4, [KERN_TYPE_S8] = 1,  [KERN_TYPE_U8] = 1,
                                 [KERN_TYPE_I32] = 4, [KERN_TYPE_I64] = 8, [KERN_TYPE_BOOL] = 1,
                                 [KERN_TYPE_F64] = 8, [KERN_TYPE_F16] = 2, [KERN_TYPE_S16] = 2};
  return sizes[type];
}

size_t tensor_bytes(const kern_tensor *t) {
  size_t bytes = element_bytes(t->type);
  for (size_t axis = 0; axis < t->rank; axis++) bytes *= t->shape[axis];
  return bytes;
}

bool have_same_shape(const kern_tensor *a, const kern_tensor *b) {
  bool is_same = a->rank == b->rank;
  for (size_t axis = 0; is_same && axis < a->rank; axis++) is_same = a->shape[axis] == b->shape[axis];
  return is_same;
}

kern_status check_shape(size_t rank, const size_t *shape) {
  double elements = 1;
  for (size_t axis = 0; axis < rank; axis++) elements *= shape[axis] ? (double)shape[axis] : 1;
  if (elements <= KERN_MAX_TENSOR_ELEMENTS) return KERN_OK;
  return REFUSE("a tensor would have more than kern's limit of %zu elements", KERN_MAX_TENSOR_ELEMENTS);
}

bool counts_its_runs(const kern_model *model) { return kern_model_has_state(model) && is_onnx(model); }

kern_status number_next_run(kern_runner *runner, int64_t number) {
  return from_kern(kern_runner_set_state(runner, 0, &(kern_tensor){KERN_TYPE_I64, .data = &number}));
}

kern_status context_with_threads(size_t threads, kern_context **ctx) {
  const kern_context_options options = {sizeof options, .threads = threads};
  *ctx = NULL;
  return threads == 1 ? KERN_OK : from_kern(kern_context_create(&options, ctx));
}

void announce_model(const char *path, size_t size) {
  const char *verbose = getenv("KERN_VERBOSE");
  if (verbose == NULL || strcmp(verbose, "1") != 0) return;
  if (path)
    fprintf(stderr, "kern: %s runs on kern\n", path);
  else
    fprintf(stderr, "kern: a model of %zu bytes in memory runs on kern\n", size);
}
