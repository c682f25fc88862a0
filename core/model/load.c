#include "base/validate.h"
#include "machine/float_mode.h"
#include "machine/system.h"
#include "model/phases.h"
#include "model/tflite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static kern_status describe_edge(arena *memory, const tensor *t, kern_tensor_info *info) {
  TRY(describe_tensor(memory, t, info));
  TRY(arena_copy(memory, t->name, strlen(t->name) + 1, (void *)&info->name));
  info->index = t->index;
  info->open_axes = t->open_rank == t->shape.rank ? t->open_axes : 0;
  info->normalization_count = t->pixels.count;
  if (t->pixels.count == 0) return KERN_OK;
  TRY(arena_copy(memory, t->pixels.means, t->pixels.count * sizeof(float), (void *)&info->means));
  return arena_copy(memory, t->pixels.deviations, t->pixels.count * sizeof(float), (void *)&info->deviations);
}

static kern_status describe_edges(arena *memory, tensor *const *tensors, size_t count,
                                  kern_tensor_info **infos) {
  TRY(ARENA_NEW(memory, *infos, count));
  for (size_t i = 0; i < count; i++) TRY(describe_edge(memory, tensors[i], &(*infos)[i]));
  return KERN_OK;
}

static kern_status build(const void *bytes, size_t size, planner *p) {
  graph *g = p->graph;
  TRY(tflite_read(bytes, size, g));
  TRY(check_support(g));
  TRY(resolve_graph(p));
  TRY(simplify_graph(p));
  TRY(lower_graph(p));
  TRY(place_edges(p));
  TRY(arrange_steps(p));
  TRY(schedule_calls(p));
  TRY(place_tensors(p));
  kern_model *m = p->model;
  m->input_count = g->input_count;
  m->output_count = g->output_count;
  TRY(describe_edges(&m->memory, g->inputs, g->input_count, &m->inputs));
  return describe_edges(&m->memory, g->outputs, g->output_count, &m->outputs);
}

kern_status kern_model_load_bytes(kern_context *ctx, const void *bytes, size_t size,
                                  const kern_model_options *options, kern_model **model) {
  REQUIRE_POINTER(bytes);
  REQUIRE_POINTER(model);
  kern_model_options o = {0};
  if (options) TRY(read_struct("options", options, &o, sizeof o));
  if (o.flags & ~(size_t)KERN_MODEL_EXACT)
    return REFUSE("options.flags is %#zx; it must be 0 or KERN_MODEL_EXACT", o.flags);
  TRY(check_range("the model's size", size, 0, KERN_MAX_MODEL_BYTES));
  TRY(context_resolve(&ctx));
  kern_model *m = allocate(1, sizeof *m, "the model");
  if (m == NULL) return KERN_ERROR_MEMORY;
  ctx->references++;
  *m = (kern_model){.ctx = ctx, .memory = arena_for_file(size)};
  graph g = {.memory = arena_for_file(size)};
  const float_state before = hide_invalid_operations(); /* a damaged file may hold NaNs */
  const kern_status status = build(
      bytes, size,
      &(planner){.model = m, .graph = &g, .scratch = &g.memory, .is_exact = o.flags & KERN_MODEL_EXACT});
  stop_hiding_invalid_operations(&before);
  arena_release(&g.memory);
  if (status == KERN_OK)
    *model = m;
  else
    kern_model_destroy(m);
  return status;
}

static kern_status fail_to_read(void) {
  return FAIL(is_shortage(errno) ? KERN_ERROR_MEMORY : KERN_ERROR_ARGUMENT, "it cannot be read: %s",
              strerror(errno));
}

/* Mapping the file would save a copy, but would kill the process if someone cut the file meanwhile. */
static kern_status read_whole(int fd, char **bytes, size_t *size) {
  struct stat file;
  if (fd < 0 || fstat(fd, &file) != 0) return fail_to_read();
  if (!S_ISREG(file.st_mode))
    return REFUSE("it is %s", S_ISDIR(file.st_mode) ? "a folder, not a .tflite file" : "not a regular file");
  TRY(check_range("the model's size", (uint64_t)file.st_size, 0, KERN_MAX_MODEL_BYTES));
  *bytes = allocate(1, (size_t)file.st_size, "the model's file");
  if (*bytes == NULL) return KERN_ERROR_MEMORY;
  for (ssize_t count = 1; count != 0 && *size < (size_t)file.st_size;) {
    count = read(fd, *bytes + *size, (size_t)file.st_size - *size);
    if (count < 0 && errno != EINTR) return fail_to_read();
    *size += count > 0 ? (size_t)count : 0;
  }
  return KERN_OK;
}

kern_status kern_model_load(kern_context *ctx, const char *path, const kern_model_options *options,
                            kern_model **model) {
  REQUIRE_POINTER(path);
  char *bytes = NULL, cause[ERROR_BYTES];
  size_t size = 0;
  const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  kern_status status = read_whole(fd, &bytes, &size);
  if (fd >= 0) close(fd);
  if (status == KERN_OK) status = kern_model_load_bytes(ctx, bytes, size, options, model);
  free(bytes);
  if (status == KERN_OK) return status;
  snprintf(cause, sizeof cause, "%s", kern_last_error());
  return FAIL(status, "%.256s: %s", path, cause);
}

void kern_model_destroy(kern_model *model) {
  if (model == NULL) return;
  for (const step *s = model->first; s; s = s->next)
    if (s->owned.op) s->owned.destroy(s->owned.op);
  arena_release(&model->memory);
  kern_context_destroy(model->ctx);
  free(model);
}
