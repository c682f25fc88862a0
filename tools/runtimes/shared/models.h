/* Small things that every stand-in needs of kern's models. */
#pragma once

#include <kern/model.h>

typedef const kern_tensor_info *tensor_list(const kern_model *model, size_t index);
size_t count_tensors(tensor_list *list, const kern_model *model);

static inline bool is_onnx(const kern_model *model) { return kern_model_metadata(model, 0) != NULL; }

size_t element_bytes(kern_type type);
size_t tensor_bytes(const kern_tensor *t);
bool have_same_shape(const kern_tensor *a, const kern_tensor *b);
/* Fails for one that has more elements than a model can take. */
kern_status check_shape(size_t rank, const size_t *shape);

/* All the state that an ONNX model can have is the count of its runs, which its random numbers go by. If each
 * run is told its number, they need not wait for each other to share one runner. */
bool counts_its_runs(const kern_model *model);
kern_status number_next_run(kern_runner *runner, int64_t number);

/* One thread needs only the default context, which is NULL. */
kern_status context_with_threads(size_t threads, kern_context **ctx);

/* For `kern exec --verbose`: says on stderr that a model has loaded. Without a path it came from memory. */
void announce_model(const char *path, size_t size);
