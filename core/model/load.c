#include "base/validate.h"
#include "machine/files.h"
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

kern_status kern_model_load(kern_context *ctx, const char *path, const kern_model_options *options,
                            kern_model **model) {
  REQUIRE_POINTER(path);
  char *bytes = NULL;
  size_t size = 0;
  kern_status status = read_whole_file(path, KERN_MAX_MODEL_BYTES, &bytes, &size);
  if (status == KERN_OK) status = kern_model_load_bytes(ctx, bytes, size, options, model);
  free(bytes);
  return failed_in(status, "%.256s", path);
}

void kern_model_destroy(kern_model *model) {
  if (model == NULL) return;
  for (const step *s = model->first; s; s = s->next)
    if (s->owned.op) s->owned.destroy(s->owned.op);
  arena_release(&model->memory);
  kern_context_destroy(model->ctx);
  free(model);
}
