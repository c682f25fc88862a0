#include "runtimes/shared/subgraph.h"

#include "runtimes/shared/failure.h"
#include "runtimes/shared/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Held tensors ---- */

held_tensor *find_held(const held_list *list, size_t index) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].stored->index == index) return &list->items[i];
  return NULL;
}

static void release_list(held_list *list) {
  for (size_t i = 0; i < list->count; i++) release_block(list->items[i].memory);
  free(list->items);
}

static bool has_shape(const held_tensor *t, size_t rank, const size_t *shape) {
  return have_same_shape(&(kern_tensor){.rank = t->rank, t->shape}, &(kern_tensor){.rank = rank, shape});
}

/* Memory that no longer fits is let go. */
static void set_shape(held_tensor *t, size_t rank, const size_t *shape) {
  const size_t bytes = tensor_bytes(&(kern_tensor){t->type, rank, shape, NULL});
  if (bytes != t->bytes) release_block(t->memory), t->memory = NULL;
  t->rank = rank, t->bytes = bytes;
  for (size_t axis = 0; axis < rank; axis++) t->shape[axis] = shape[axis];
}

static kern_status allocate_zeros(held_tensor *t) {
  if (t->memory) return KERN_OK;
  if ((t->memory = create_block(t->bytes)) == NULL) return OUT_OF_MEMORY;
  memset(t->memory->data, 0, t->bytes);
  return KERN_OK;
}

static kern_status allocate_list(const held_list *list) {
  for (size_t i = 0; i < list->count; i++) TRY(allocate_zeros(&list->items[i]));
  return KERN_OK;
}

/* It leaves out resource variables, which are no tensors of the graph. */
static kern_status hold_tensors(const subgraph *g, tensor_list *source, held_list *list) {
  const size_t count = count_tensors(source, g->model);
  *list = (held_list){.items = calloc(count + 1, sizeof *list->items)};
  if (list->items == NULL) return OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) {
    const kern_tensor_info *t = source(g->model, i),
                           *stored = stored_tensor(g->file->catalogue, g->graph, t->index);
    if (stored == NULL) continue;
    held_tensor *held = &list->items[list->count++];
    *held = (held_tensor){stored, source == kern_model_state ? stored->type : t->type, .state_index = i};
    set_shape(held, t->rank, t->shape);
  }
  return KERN_OK;
}

/* ---- Variable tensors. kern keeps an LSTM's int16 cells as int32 ---- */

static void read_variable(const subgraph *g, const held_tensor *t) {
  kern_tensor state;
  if (t->memory == NULL || kern_runner_get_state(g->runner, t->state_index, &state) != KERN_OK) return;
  if (state.type == t->type) memcpy(t->memory->data, state.data, t->bytes);
  for (size_t i = 0; state.type != t->type && i < t->bytes / sizeof(int16_t); i++)
    ((int16_t *)t->memory->data)[i] = (int16_t)((const int32_t *)state.data)[i];
}

static kern_status write_variable(const subgraph *g, const held_tensor *t) {
  if (t->memory == NULL) return KERN_OK;
  kern_tensor state = tensor_of(t);
  int32_t *wide = NULL;
  state.type = kern_model_state(g->model, t->state_index)->type;
  if (state.type != t->type && (state.data = wide = malloc(2 * t->bytes + 1)) == NULL) return OUT_OF_MEMORY;
  for (size_t i = 0; wide && i < t->bytes / sizeof(int16_t); i++)
    wide[i] = ((const int16_t *)t->memory->data)[i];
  const kern_status status = from_kern(kern_runner_set_state(g->runner, t->state_index, &state));
  free(wide);
  return status;
}

kern_status show_variable(subgraph *g, held_tensor *variable) {
  if (variable->memory) return KERN_OK;
  TRY(allocate_zeros(variable));
  read_variable(g, variable);
  return KERN_OK;
}

void reset_variables(subgraph *g) {
  for (size_t i = 0; i < g->variables.count; i++) {
    kern_runner_set_state(g->runner, g->variables.items[i].state_index, NULL);
    read_variable(g, &g->variables.items[i]);
  }
}

/* ---- Loading ---- */

static void describe_inputs(const subgraph *g, kern_tensor *inputs) {
  for (size_t i = 0; i < g->inputs.count; i++) inputs[i] = tensor_of(&g->inputs.items[i]);
}

static kern_status copy_state(const kern_runner *from, kern_runner *to, size_t count) {
  kern_tensor state;
  for (size_t i = 0; i < count; i++) {
    TRY(kern_runner_get_state(from, i, &state));
    TRY(kern_runner_set_state(to, i, &state));
  }
  return KERN_OK;
}

/* For the inputs' present shapes, and with the state that it has by now. Without `outputs` it has the file's.
 */
static kern_status load(subgraph *g, const size_t *outputs, size_t output_count) {
  kern_tensor inputs[KERN_MAX_MODEL_EDGES];
  char texts[KERN_MAX_MODEL_EDGES][24];
  const char *names[KERN_MAX_MODEL_EDGES];
  describe_inputs(g, inputs);
  for (size_t i = 0; i < output_count; i++)
    snprintf(texts[i], sizeof *texts, "#%zu", outputs[i]), names[i] = texts[i];
  const kern_model_options options = {sizeof options,
                                      g->file->flags,
                                      g->signature,
                                      names,
                                      output_count,
                                      inputs,
                                      .input_shape_count = g->inputs.count};
  kern_model *model = NULL;
  kern_runner *runner = NULL;
  kern_status status = kern_model_load_bytes(g->file->ctx, g->file->bytes, g->file->size, &options, &model);
  if (status == KERN_OK) status = kern_runner_create(model, &runner);
  if (status == KERN_OK) status = copy_state(g->runner, runner, count_tensors(kern_model_state, g->model));
  kern_runner_destroy(status == KERN_OK ? g->runner : runner);
  kern_model_destroy(status == KERN_OK ? g->model : model);
  if (status == KERN_OK) g->model = model, g->runner = runner;
  return from_kern(status);
}

static kern_status load_for_new_shapes(subgraph *g) {
  size_t outputs[KERN_MAX_MODEL_EDGES];
  const size_t count = g->has_chosen_outputs ? g->outputs.count : 0;
  for (size_t i = 0; i < count; i++) outputs[i] = g->outputs.items[i].stored->index;
  return load(g, outputs, count);
}

static kern_status build(subgraph *g, const char *signature) {
  if (signature && (g->signature = strdup(signature)) == NULL) return OUT_OF_MEMORY;
  if (is_onnx(g->file->catalogue)) return REFUSE("the model is an ONNX file, and not a .tflite one");
  TRY(load(g, NULL, 0));
  TRY(hold_tensors(g, kern_model_input, &g->inputs));
  TRY(hold_tensors(g, kern_model_output, &g->outputs));
  return hold_tensors(g, kern_model_state, &g->variables);
}

kern_status create_subgraph(tflite_file *file, size_t graph, const char *signature, subgraph **made) {
  subgraph *g = malloc(sizeof *g);
  if (g == NULL) return OUT_OF_MEMORY;
  *g = (subgraph){file, graph, .uses_resource_variables = uses_resource_variables(file->catalogue, graph)};
  const kern_status status = build(g, signature);
  if (status == KERN_OK)
    *made = g;
  else
    destroy_subgraph(g);
  return status;
}

void destroy_subgraph(subgraph *g) {
  if (g == NULL) return;
  release_list(&g->inputs);
  release_list(&g->outputs);
  release_list(&g->variables);
  kern_runner_destroy(g->runner);
  kern_model_destroy(g->model);
  free(g->signature);
  free(g);
}

kern_status choose_outputs(subgraph *g, const size_t *indices, size_t count) {
  if (count > KERN_MAX_MODEL_EDGES)
    return REFUSE("a model may give at most %d tensors", KERN_MAX_MODEL_EDGES);
  TRY(load(g, indices, count));
  held_list before = g->outputs;
  const kern_status status = hold_tensors(g, kern_model_output, &g->outputs);
  for (size_t i = 0; i < g->outputs.count; i++) {
    held_tensor *t = &g->outputs.items[i];
    const held_tensor *kept = find_held(&before, t->stored->index);
    if (kept && kept->memory) *t = *kept, share_block(t->memory);
  }
  release_list(&before);
  g->has_chosen_outputs = true;
  return status == KERN_OK && g->is_allocated ? allocate_list(&g->outputs) : status;
}

/* ---- Shapes ---- */

/* In LiteRT, a scalar that is resized to [1] gains that axis, so the rank must be the same. */
static bool differs_only_on(uint32_t open_axes, const kern_tensor_info *t, size_t rank, const size_t *shape) {
  bool fits = rank == t->rank;
  for (size_t axis = 0; fits && axis < rank; axis++)
    fits = shape[axis] == t->shape[axis] || open_axes >> axis & 1;
  return fits;
}

kern_status resize_input(subgraph *g, held_tensor *input, size_t rank, const size_t *shape, bool strict) {
  if (strict && !differs_only_on(input->stored->open_axes, input->stored, rank, shape))
    return REFUSE("with strict, only the open axes of \"%.128s\" may change", input->stored->name);
  TRY(check_shape(rank, shape));
  if (has_shape(input, rank, shape)) return KERN_OK;
  set_shape(input, rank, shape);
  g->is_allocated = false;
  return KERN_OK;
}

static void set_output_shapes(subgraph *g, const kern_tensor *outputs) {
  for (size_t i = 0; i < g->outputs.count; i++)
    set_shape(&g->outputs.items[i], outputs[i].rank, outputs[i].shape);
  g->needs_trial = false;
}

static kern_status plan(subgraph *g) {
  bool fits_model = true, is_as_stored = true;
  for (size_t i = 0; i < g->inputs.count; i++) {
    const kern_tensor_info *loaded = kern_model_input(g->model, i);
    const held_tensor *input = &g->inputs.items[i];
    fits_model &= differs_only_on(loaded->open_axes, loaded, input->rank, input->shape);
    is_as_stored &= has_shape(input, input->stored->rank, input->stored->shape);
  }
  if (!fits_model) TRY(load_for_new_shapes(g));
  kern_tensor inputs[KERN_MAX_MODEL_EDGES], outputs[KERN_MAX_MODEL_EDGES];
  describe_inputs(g, inputs);
  const kern_status status = kern_runner_prepare(g->runner, inputs, outputs);
  if (status != KERN_OK && !is_as_stored) {
    g->needs_trial = status == KERN_ERROR_UNSUPPORTED;
    return g->needs_trial ? KERN_OK : from_kern(status);
  }
  /* The shapes that the file stores are allocated even if they are placeholders that cannot run. */
  for (size_t i = 0; status != KERN_OK && i < g->outputs.count; i++)
    outputs[i] =
        (kern_tensor){.rank = kern_model_output(g->model, i)->rank, kern_model_output(g->model, i)->shape};
  set_output_shapes(g, outputs);
  return KERN_OK;
}

kern_status allocate_tensors(subgraph *g) {
  if (g->is_allocated) return KERN_OK;
  TRY(plan(g));
  TRY(allocate_list(&g->inputs));
  TRY(allocate_list(&g->outputs));
  reset_variables(g);
  g->is_allocated = true;
  return KERN_OK;
}

void find_output_shapes(subgraph *g) {
  if (!g->needs_trial || !g->is_allocated) return;
  kern_tensor inputs[KERN_MAX_MODEL_EDGES], outputs[KERN_MAX_MODEL_EDGES];
  size_t most_bytes = 1;
  for (size_t i = 0; i < g->inputs.count; i++)
    if (g->inputs.items[i].bytes > most_bytes) most_bytes = g->inputs.items[i].bytes;
  void *zeros = calloc(most_bytes, 1);
  describe_inputs(g, inputs);
  for (size_t i = 0; i < g->inputs.count; i++) inputs[i].data = zeros;
  kern_runner *trial = NULL;
  if (kern_runner_create(g->model, &trial) == KERN_OK && kern_runner_run(trial, inputs, outputs) == KERN_OK)
    set_output_shapes(g, outputs);
  kern_runner_destroy(trial);
  free(zeros);
  g->needs_trial = false;
  g->is_allocated = allocate_list(&g->outputs) == KERN_OK;
}

/* ---- Running ---- */

typedef struct {
  subgraph *graph;
  invocation how;
} run;

static void *place_output(void *argument, size_t index, const kern_tensor *form, size_t bytes) {
  held_tensor *output = &((const run *)argument)->graph->outputs.items[index];
  if (bytes != output->bytes) set_shape(output, form->rank, form->shape);
  return allocate_zeros(output) == KERN_OK ? output->memory->data : NULL;
}

static void before_long_work(void *argument) {
  const invocation *how = &((const run *)argument)->how;
  if (how->before_long_work) how->before_long_work(how->argument);
}

/* Each graph has a state of its own, so a second one would miss what the first has assigned. */
static kern_status claim_resource_variables(const subgraph *g) {
  if (!g->uses_resource_variables) return KERN_OK;
  if (g->file->graph_with_variables == 0) g->file->graph_with_variables = 1 + g->graph;
  if (g->file->graph_with_variables == 1 + g->graph) return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks variables that several signatures share");
}

kern_status invoke(subgraph *g, invocation how) {
  if (!g->is_allocated) return REFUSE("the tensors must be allocated first");
  TRY(claim_resource_variables(g));
  for (size_t i = 0; i < g->variables.count; i++) TRY(write_variable(g, &g->variables.items[i]));
  kern_tensor inputs[KERN_MAX_MODEL_EDGES], outputs[KERN_MAX_MODEL_EDGES];
  describe_inputs(g, inputs);
  for (size_t i = 0; how.inputs && i < g->inputs.count; i++) inputs[i].data = how.inputs[i]->data;
  const kern_run_options options = {sizeof options, .place_output = place_output, .argument = &(run){g, how},
                                    .before_long_work = before_long_work};
  const kern_status status = from_kern(kern_runner_run_with(g->runner, inputs, outputs, &options));
  if (status == KERN_OK) set_output_shapes(g, outputs);
  for (size_t i = 0; i < g->variables.count; i++) read_variable(g, &g->variables.items[i]);
  for (size_t i = 0; i < g->outputs.count; i++) {
    held_tensor *output = &g->outputs.items[i];
    if (output->memory) continue;
    g->is_allocated = output->bytes == 0 && allocate_zeros(output) == KERN_OK;
    if (!g->is_allocated) return OUT_OF_MEMORY;
  }
  return status;
}
