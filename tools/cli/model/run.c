/* `kern run`: one run of a model on a user's files. */
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/model/files.h"
#include "cli/model/labels.h"
#include "cli/replace_file.h"
#include "testkit/arithmetic.h"
#include "testkit/model_buffers.h"
#include "testkit/npy.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Whether element i comes before k. Of equal values the first does, and NaN comes last. */
static bool ranks_before(const kern_tensor_info *t, const void *data, size_t i, size_t k) {
  const double a = fmax(element_at(data, t->type, i), -INFINITY),
               b = fmax(element_at(data, t->type, k), -INFINITY);
  return a > b || (a == b && i < k);
}

static void print_top(const kern_tensor_info *t, const void *data, size_t top, const label_list *labels) {
  const size_t classes = tensor_elements(t);
  const char *const *names = labels_for(labels, classes);
  for (size_t shown = 0, last = SIZE_MAX; shown < top && shown < classes; shown++) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < classes; i++)
      if ((last == SIZE_MAX || ranks_before(t, data, last, i)) &&
          (best == SIZE_MAX || ranks_before(t, data, i, best)))
        best = i;
    const double value = element_at(data, t->type, best);
    printf("%10.4g %7zu", t->scale > 0 ? (value - t->zero_point) * t->scale : value, best);
    if (names && names[best]) printf("  %s", names[best]);
    putchar('\n');
    last = best;
  }
}

static void write_output(const char *folder, size_t index, const kern_tensor_info *t, const void *data) {
  char path[PATH_MAX + 32], *bytes = NULL;
  size_t size = 0;
  if (mkdir(folder, 0777) != 0 && errno != EEXIST)
    fatal("the folder %s cannot be made: %s", folder, strerror(errno));
  snprintf(path, sizeof path, "%s/output%zu.npy", folder, index);
  FILE *to = open_memstream(&bytes, &size);
  if (to) npy_write(to, t, data);
  if (to == NULL || fclose(to) != 0) fatal("out of memory");
  replace_file(path, bytes, size);
  printf("wrote %s\n", path);
  free(bytes);
}

static label_list checked_labels(const settings *s, const model_buffers *b) {
  if (s->labels == NULL) return (label_list){0};
  const label_list labels = read_labels(s->labels);
  for (size_t i = 0; i < b->output_count; i++)
    if (labels_for(&labels, tensor_elements(&b->results[i]))) return labels;
  fatal("%s has labels for %zu classes, counted from 0, but the model's first output has %zu", s->labels,
        labels.count, tensor_elements(&b->results[0]));
}

int command_run(const settings *s) {
  kern_context *ctx = open_context(&s->context, NULL);
  input_file *files = read_input_files(s);
  kern_model *model = open_model(s, ctx, files);
  model_buffers *b = model_buffers_create(model, PLACE_ALIGNED);
  feed_inputs(s, files, b);
  release_input_files(s, files);
  require(model_buffers_run(b));
  label_list labels = checked_labels(s, b);
  for (size_t i = 0; i < b->output_count; i++) {
    const kern_tensor_info *t = &b->results[i];
    if (s->output) write_output(s->output, i, t, b->outputs[i]);
    if (s->output && s->labels == NULL) continue;
    if (b->output_count > 1)
      printf("output %zu, %s, %s\n", i, t->name, describe_dims(t->shape, t->rank).text);
    print_top(t, b->outputs[i], s->top, &labels);
  }
  release_labels(&labels);
  model_buffers_destroy(b);
  kern_model_destroy(model);
  kern_context_destroy(ctx);
  return EXIT_SUCCESS;
}
