/* Loading goes one way: the file becomes a network, that is compiled, and the stored shapes get their
 * plan. */
#include "base/memory.h"
#include "base/validate.h"
#include "machine/files.h"
#include "machine/float_mode.h"
#include "machine/system.h"
#include "model/compile/compile.h"
#include "model/formats/formats.h"
#include "model/run/model.h"
#include "model/weights/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *bytes;
  size_t size;
  const char *path; /* or NULL */
  char **owner;     /* NULL, or the allocation that holds them, which the model may take */
} file_contents;

static kern_status keep_constants(kern_model *model, file_contents file) {
  bool needs_file = false;
  model->settings.keeps_constants = true;
  TRY(copy_out_of_file(&model->network, file.bytes, file.size, file.owner ? &needs_file : NULL));
  if (needs_file) model->file = *file.owner, *file.owner = NULL;
  return KERN_OK;
}

static kern_status make_room_for_programs(kern_model *model) {
  network *net = &model->network;
  shared_programs **programs = NULL;
  TRY(ARENA_NEW(&net->memory, programs, net->graph_count));
  for (size_t i = 0; i < net->graph_count; i++)
    TRY(ARENA_NEW(&net->memory, programs[i], net->graphs[i]->node_count + 1));
  model->programs = programs;
  return KERN_OK;
}

static kern_status plan_stored_shapes(kern_model *model) {
  const network *net = &model->network;
  const graph *g = main_graph(model);
  value *values = allocate(g->tensor_count, sizeof *values, "the model");
  if (values == NULL) return KERN_ERROR_MEMORY;
  for (size_t i = 0; i < g->input_count; i++)
    values[g->inputs[i]->id] = i < net->input_count
                                   ? (value){g->inputs[i]->shape, .open_axes = open_axes_of(&net->inputs[i])}
                                   : (value){.shape = net->start->outputs[i - net->input_count]->shape};
  const kern_status status =
      add_segment(&(program_request){&model->settings, model->outlines, 0, values, true},
                  &model->programs[0][0], &model->stored, &(cache_counts){0});
  free(values);
  return status;
}

/* The size that a file stores for an open axis may be a mere placeholder, so it may be one that cannot
 * run. */
static kern_status defer_plan_error(kern_model *model) {
  char reason[2100];
  snprintf(reason, sizeof reason, "it cannot run on the shapes that its file stores (%.2000s)",
           kern_last_error());
  return arena_copy(&model->network.memory, reason, strlen(reason) + 1, (void *)&model->needs_runner);
}

static kern_status describe_tensors(kern_model *model) {
  network *net = &model->network;
  const graph *g = main_graph(model);
  const bool has_output_shapes = model->stored && model->stored->end == g->node_count;
  for (size_t i = 0; i < net->input_count; i++)
    TRY(describe_tensor(&net->memory, g->inputs[i], &net->inputs[i]));
  for (size_t i = 0; i < net->output_count; i++) {
    tensor t = *g->outputs[i];
    if (has_output_shapes) t.shape = model->stored->outputs[i].shape;
    if (t.shape.rank != net->outputs[i].rank)
      net->outputs[i].open_axes = 0, net->outputs[i].axis_names = NULL;
    TRY(describe_tensor(&net->memory, &t, &net->outputs[i]));
  }
  for (size_t i = 0; i < net->state_count; i++)
    TRY(describe_tensor(&net->memory, net->start->outputs[i], &net->state[i]));
  return KERN_OK;
}

/* Whether more than the batch is open. The stored shapes are then mere placeholders. */
static bool has_open_sides(const network *net) {
  for (size_t i = 0; i < net->input_count; i++)
    if (net->inputs[i].open_axes > 1) return true;
  return false;
}

static kern_status build(kern_model *model, file_contents file, const kern_model_options *options) {
  network *net = &model->network;
  TRY(read_network((model_file){(const uint8_t *)file.bytes, file.size, file.path}, options, net));
  if (options->optional_input_count && !net->optional_input_count)
    return REFUSE("the model has no optional inputs");
  model->settings.rescales_in_floats = net->rescales_in_floats;
  model->settings.has_fixed_point = model->settings.is_exact && !net->rescales_in_floats;
  if (options->flags & KERN_MODEL_DESCRIBE) return KERN_OK;
  model->settings.stored_bytes = net->stored_bytes;
  TRY(compile_network(&model->settings,
                      &(constant_owner){net, file.bytes, .borrowed_bytes = file.owner ? 0 : file.size},
                      options, &model->outlines));
  model->needs_runner = net->state_count                   ? "it has state"
                        : !model->outlines->is_one_segment ? "values decide its shapes or its branches"
                                                           : NULL;
  model->settings.has_open_axes = has_open_axes(net);
  TRY(make_room_for_programs(model));
  const bool may_plan_again = !has_one_plan(net, model->outlines);
  model->settings.has_fixed_sizes = !may_plan_again;
  if (may_plan_again) TRY(keep_constants(model, file));
  model->shows_stored_only = model->settings.plans_placeholder =
      model->needs_runner && has_open_sides(net) && !options->input_shape_count;
  const kern_status status = plan_stored_shapes(model);
  model->settings.plans_placeholder = false;

  if (status != KERN_OK) {
    if (status == KERN_ERROR_MEMORY || !has_open_axes(net) || options->input_shape_count) return status;
    TRY(defer_plan_error(model));
  }
  if (!may_plan_again) arena_release(&net->constants);
  return describe_tensors(model);
}

static kern_status read_flags(size_t *flags) {
  if (*flags & ~(size_t)(KERN_MODEL_EXACT | KERN_MODEL_DESCRIBE | KERN_MODEL_FAST))
    return REFUSE(
        "options.flags is %#zx; it may have only KERN_MODEL_EXACT, KERN_MODEL_DESCRIBE and KERN_MODEL_FAST",
        *flags);
  if (*flags & KERN_MODEL_EXACT)
    return *flags & KERN_MODEL_FAST ? REFUSE("options.flags has KERN_MODEL_EXACT and KERN_MODEL_FAST; a "
                                             "model cannot be both exact and fast")
                                    : KERN_OK;
  const char *fast = trusted_variable("KERN_FAST");
  if (fast == NULL || strcmp(fast, "0") == 0) return KERN_OK;
  if (strcmp(fast, "1") != 0) return REFUSE("KERN_FAST is \"%.32s\"; it must be 0 or 1", fast);
  *flags |= KERN_MODEL_FAST;
  return KERN_OK;
}

static kern_status check_names(const char *list, const char *const *names, size_t count) {
  if (count > KERN_MAX_MODEL_EDGES)
    return REFUSE("options.%s_count is %zu; it must be from 0 to %d", list, count, KERN_MAX_MODEL_EDGES);
  if (count && names == NULL) return REFUSE("options.%ss is NULL; it must point to memory", list);
  for (size_t i = 0; i < count; i++)
    if (names[i] == NULL) return REFUSE("options.%ss[%zu] is NULL; it must be a name", list, i);
  return KERN_OK;
}

static kern_status read_options(const kern_model_options *given, kern_model_options *options) {
  *options = (kern_model_options){0};
  if (given) TRY(read_struct("options", given, options, sizeof *options));
  TRY(read_flags(&options->flags));
  TRY(check_names("output", options->outputs, options->output_count));
  TRY(check_names("optional_input", options->optional_inputs, options->optional_input_count));
  TRY(check_range("options.named_size_count", options->named_size_count, 0, KERN_MAX_MODEL_EDGES));
  if (options->named_size_count) REQUIRE_POINTER(options->named_sizes);
  for (size_t i = 0; i < options->named_size_count; i++) {
    REQUIRE_POINTER(options->named_sizes[i].name);
    TRY(check_range("a named size", options->named_sizes[i].size, 0, KERN_MAX_TENSOR_ELEMENTS));
  }
  if (options->input_shape_count) REQUIRE_POINTER(options->input_shapes);
  return KERN_OK;
}

static kern_status load(kern_context *ctx, file_contents file, const kern_model_options *given,
                        kern_model **model) {
  REQUIRE_POINTER(model);
  kern_model_options options;
  TRY(read_options(given, &options));
  TRY(context_resolve(&ctx));
  kern_model *made = allocate(1, sizeof *made, "the model");
  if (made == NULL) return KERN_ERROR_MEMORY;
  ctx->references++;
  made->settings.ctx = ctx;
  made->settings.is_exact = options.flags & KERN_MODEL_EXACT;
  made->settings.is_fast = options.flags & KERN_MODEL_FAST;
  made->references = 1;
  made->network.memory = made->network.constants = arena_for_file(file.size);
  made->network.stored_bytes = file.size;
  made->settings.most_memory =
      options.max_memory ? min_size(options.max_memory, MOST_WORKSPACE_BYTES) : KERN_DEFAULT_MAX_MEMORY;
  made->most_turns = options.max_turns ? options.max_turns : KERN_DEFAULT_MAX_TURNS;
  const float_state before = hide_invalid_operations(); /* a damaged file may hold NaNs */
  const kern_status status = build(made, file, &options);
  stop_hiding_invalid_operations(&before);
  if (status == KERN_OK)
    *model = made;
  else
    kern_model_destroy(made);
  return status;
}

kern_status kern_model_load_bytes(kern_context *ctx, const void *bytes, size_t size,
                                  const kern_model_options *options, kern_model **model) {
  REQUIRE_POINTER(bytes);
  TRY(check_range("the model's size", size, 0, KERN_MAX_MODEL_BYTES));
  return load(ctx, (file_contents){bytes, size, NULL, NULL}, options, model);
}

kern_status kern_model_load(kern_context *ctx, const char *path, const kern_model_options *options,
                            kern_model **model) {
  REQUIRE_POINTER(path);
  char *bytes = NULL;
  size_t size = 0;
  kern_status status = read_whole_file(path, KERN_MAX_MODEL_BYTES, &bytes, &size);
  if (status == KERN_OK) status = load(ctx, (file_contents){bytes, size, path, &bytes}, options, model);
  free(bytes);
  return failed_in(status, "%.256s", path);
}

void kern_model_destroy(kern_model *model) {
  if (model == NULL || --model->references > 0) return;
  destroy_segment(model->stored);
  for (size_t i = 0; model->programs && i < model->network.graph_count; i++)
    for (size_t position = 0; position <= model->network.graphs[i]->node_count; position++)
      destroy_programs(model->programs[i][position]);
  release_store(&model->settings.packed_weights);
  arena_release(&model->network.memory);
  arena_release(&model->network.constants);
  free(model->file);
  kern_context_destroy(model->settings.ctx);
  free(model);
}
