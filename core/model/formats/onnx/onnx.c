/* The file as a whole: its metadata, and the inputs and outputs of its main graph. */
#include "model/formats/onnx/onnx.h"

#include "base/validate.h"
#include "model/formats/onnx/reader.h"

#include <stdio.h>
#include <string.h>

enum {
  MODEL_IR_VERSION = 1,
  MODEL_PRODUCER,
  MODEL_DOMAIN = 4,
  MODEL_VERSION,
  MODEL_DOC,
  MODEL_GRAPH,
  MODEL_OPSET,
  MODEL_METADATA = 14,
  MODEL_FUNCTION = 25
};

/* ---- Metadata ---- */

static kern_status copy_text(arena *memory, message text, const char **copy, size_t *size) {
  char *bytes = NULL;
  TRY(ARENA_NEW(memory, bytes, text.size + 1));
  if (text.size) memcpy(bytes, text.bytes, text.size);
  *copy = bytes, *size = text.size;
  return KERN_OK;
}

static kern_status add_metadata(network *net, message key, message value, bool is_custom) {
  TRY(ARENA_APPEND(&net->memory, net->metadata, net->metadata_count));
  kern_metadata *entry = &net->metadata[net->metadata_count - 1];
  entry->is_custom = is_custom;
  TRY(copy_text(&net->memory, key, &entry->key, &entry->key_bytes));
  return copy_text(&net->memory, value, &entry->value, &entry->value_bytes);
}

static kern_status read_metadata(message model, message main_graph, network *net) {
  char version[24] = "";
  if (count_fields(model, MODEL_VERSION))
    snprintf(version, sizeof version, "%lld", (long long)integer_field(model, MODEL_VERSION, 0));
  const struct {
    const char *key;
    message value;
  } entries[] = {{"producer_name", child_of(model, MODEL_PRODUCER)},
                 {"domain", child_of(model, MODEL_DOMAIN)},
                 {"version", text_of(version)},
                 {"description", child_of(model, MODEL_DOC)},
                 {"graph_name", child_of(main_graph, GRAPH_NAME)},
                 {"graph_description", child_of(main_graph, GRAPH_DOC)}};
  for (size_t i = 0; i < COUNT_OF(entries); i++)
    TRY(add_metadata(net, text_of(entries[i].key), entries[i].value, false));
  FOR_EACH_FIELD (c, model, MODEL_METADATA)
    TRY(add_metadata(net, child_of(c.contents, ENTRY_KEY), child_of(c.contents, ENTRY_VALUE), true));
  return KERN_OK;
}

/* ---- Inputs and outputs ---- */

static extents shape_in(const kern_tensor_info *info) {
  extents shape = {.rank = min_size(info->rank, KERN_MAX_RANK)};
  for (size_t i = 0; i < shape.rank; i++) shape.dims[i] = info->shape[i];
  return shape;
}

static kern_status add_info(const scope *s, message value, kern_tensor_info **infos, size_t *count,
                            const char **lacking) {
  TRY(check_range("the number of inputs or outputs", *count + 1, 0, KERN_MAX_MODEL_EDGES));
  TRY(arena_append(&s->file->net->memory, (void *)infos, count, sizeof **infos));
  kern_tensor_info *info = &(*infos)[*count - 1];
  TRY(read_value_info(s, value, info, lacking));
  const extents shape = shape_in(info);
  if (*lacking == NULL && info->stored_type && is_within_limit(&shape))
    info->bytes = elements_in(&shape) * type_size(info->type);
  return KERN_OK;
}

/* Within a graph, float16 is held as floats. */
static kern_status widen_input(const scope *s, tensor **t) {
  START_FORMULA(f, formula_without_shapes(
                       s->graph, (node_origin){s->graph->input_count - 1, .name = "an input"}, (*t)->name));
  *t = cast_to(f, KERN_TYPE_F32, *t);
  (*t)->is_float16 = true;
  return KERN_OK;
}

static kern_status read_input(scope *s, message value) {
  network *net = s->file->net;
  const message name = child_of(value, VALUE_NAME);
  tensor *t = NULL;
  TRY(new_named_tensor(s, name, &t));
  TRY(add_info(s, value, &net->inputs, &net->input_count, &t->lacking));
  kern_tensor_info *info = &net->inputs[net->input_count - 1];
  if (info->stored_type == NULL && t->lacking == NULL) return REFUSE("input \"%s\" has no type", t->name);
  info->index = t->id, t->type = info->type;
  TRY(set_shape(t, shape_in(info)));
  TRY(add_input(s->graph, t));
  if (t->type == KERN_TYPE_F16) TRY(widen_input(s, &t));
  return define_constant(s, name, t); /* which replaces a default value */
}

static kern_status list_optional_input(const scope *s, message value) {
  network *net = s->file->net;
  const char *lacking = NULL;
  kern_tensor_info info = {0};
  TRY(read_value_info(s, value, &info, &lacking));
  if (lacking) return KERN_OK;
  TRY(ARENA_APPEND(&net->memory, net->optional_inputs, net->optional_input_count));
  net->optional_inputs[net->optional_input_count - 1] = info;
  return KERN_OK;
}

static kern_status read_optional_input(scope *s, message main_graph, const char *name) {
  FOR_EACH_FIELD (c, main_graph, GRAPH_INPUT)
    if (is_text(child_of(c.contents, VALUE_NAME), name)) return read_input(s, c.contents);
  return REFUSE("the model has no optional input \"%.128s\"", name);
}

/* An input that is an initializer too has that as its default. Older files had to list all their weights so.
 */
static kern_status read_inputs(scope *s, message model, message main_graph) {
  enum { FIRST_IR_WITH_DEFAULTS = 4 };
  const bool has_defaults = integer_field(model, MODEL_IR_VERSION, 0) >= FIRST_IR_WITH_DEFAULTS;
  FOR_EACH_FIELD (c, main_graph, GRAPH_INPUT) {
    if (!is_defined_in(s, child_of(c.contents, VALUE_NAME)))
      TRY(read_input(s, c.contents));
    else if (has_defaults)
      TRY(list_optional_input(s, c.contents));
  }
  for (size_t i = 0; i < s->file->options->optional_input_count; i++)
    TRY(read_optional_input(s, main_graph, s->file->options->optional_inputs[i]));
  return KERN_OK;
}

/* The output is a view, so that it can have the declared shape until a plan gives it the real one. */
static kern_status add_named_output(scope *s, message name, kern_tensor_info *info, const char *lacking) {
  tensor *t = NULL, *y = NULL;
  if (!is_defined_in(s, name))
    return REFUSE("the model has no tensor \"%.128s\" to give as an output", info->name);
  TRY(look_up(s, name, &t));
  if (t == NULL) return REFUSE("nothing writes output \"%.128s\"", info->name);
  const kern_type type = t->type == KERN_TYPE_F32 && info->type == KERN_TYPE_F16 ? KERN_TYPE_F16 : t->type;
  if (info->stored_type && !lacking && !t->lacking && type != info->type)
    return REFUSE("output \"%.128s\" is declared as %s, but is %s", info->name, info->stored_type,
                  type_text(t->type));
  const extents declared = shape_in(info);
  TRY(new_tensor(s->graph, t, is_within_limit(&declared) ? declared : (extents){0}, &y));
  y->type = type;
  y->lacking = lacking ? lacking : t->companion ? NOT_A_TENSOR : t->lacking;
  info->index = t->id;
  START_FORMULA(f, formula_without_shapes(
                       s->graph, (node_origin){s->graph->output_count, .name = "an output"}, t->name));
  finish(f, cast_to(f, type, t), y);
  return add_output(s->graph, y);
}

static kern_status read_outputs(scope *s, message main_graph) {
  const kern_model_options *options = s->file->options;
  const bool only_describes = options->flags & KERN_MODEL_DESCRIBE;
  network *net = s->file->net;
  const char *lacking = NULL;
  for (size_t i = 0; i < options->output_count && !only_describes; i++) {
    const message name = text_of(options->outputs[i]);
    TRY(ARENA_APPEND(&net->memory, net->outputs, net->output_count));
    TRY(name_as_text(s, "", name, &net->outputs[i].name));
    TRY(add_named_output(s, name, &net->outputs[i], NULL));
  }
  if (net->output_count > 0) return KERN_OK;
  FOR_EACH_FIELD (c, main_graph, GRAPH_OUTPUT) {
    TRY(add_info(s, c.contents, &net->outputs, &net->output_count, &lacking));
    kern_tensor_info *info = &net->outputs[net->output_count - 1];
    TRY(arena_copy(&net->memory, info, sizeof *info, (void *)&info->declared));
    if (!only_describes) TRY(add_named_output(s, child_of(c.contents, VALUE_NAME), info, lacking));
  }
  return check_range("the number of outputs", net->output_count, 1, KERN_MAX_MODEL_EDGES);
}

/* Random numbers go by the count of runs, which is the model's state. */
static kern_status add_count_of_runs(const scope *s, tensor *count) {
  network *net = s->file->net;
  tensor *first = NULL;
  START_FORMULA(f,
                formula_without_shapes(s->graph, (node_origin){0, .name = "the count of runs"}, count->name));
  tensor *next = plus(f, count, constant_of(f, count, (extents){0}, &(int64_t){1}));
  TRY(new_constant(net->start, count, (extents){0}, &(int64_t){0}, &first));
  return add_to_state(net, (state_tensors){first, count, next, SIZE_MAX});
}

static kern_status only_describe(scope *s, message model, message main_graph) {
  FOR_EACH_FIELD (c, main_graph, GRAPH_INITIALIZER)
    TRY(define_constant(s, child_of(c.contents, TENSOR_NAME), NULL));
  TRY(read_inputs(s, model, main_graph));
  return read_outputs(s, main_graph);
}

static kern_status read_model(file_reader *file, message model) {
  const kern_model_options *options = file->options;
  network *net = file->net;
  const message main_graph = child_of(model, MODEL_GRAPH);
  scope *s = NULL;
  if (main_graph.bytes == NULL || count_fields(model, MODEL_OPSET) == 0)
    return REFUSE(
        "the model is cut short or damaged: it starts as ONNX does, but lacks its graph or its opsets");
  if (options->signature)
    return REFUSE("the model has no signature \"%.128s\"; ONNX files have none", options->signature);
  TRY(new_scope((scope){file, .opset = read_opset(model, MODEL_OPSET)}, &s));
  TRY(add_graph(net, &s->graph));
  TRY(add_graph(net, &net->start));
  TRY(read_metadata(model, main_graph, net));
  if (options->flags & KERN_MODEL_DESCRIBE) return only_describe(s, model, main_graph);
  FOR_EACH_FIELD (c, model, MODEL_FUNCTION) TRY(define_function(file, c.contents));
  TRY(read_initializers(s, main_graph));
  TRY(read_inputs(s, model, main_graph));
  TRY(read_nodes(s, main_graph, GRAPH_NODE));
  TRY(read_outputs(s, main_graph));
  if (file->draw) TRY(add_count_of_runs(s, file->draw));
  return complete_graph(s);
}

kern_status onnx_read(model_file given, const kern_model_options *options, network *net) {
  bool is_damaged = false;
  file_reader file = {net, given, .options = options};
  net->rescales_in_floats = true;
  const kern_status status = read_model(&file, (message){given.bytes, given.size, &is_damaged});
  release_trees(&file);
  if (!is_damaged) return status; /* after bad bytes, other complaints would mislead */
  return REFUSE("the model is cut short or damaged: it starts as ONNX does, but its %zu bytes are no whole "
                "protocol buffer",
                given.size);
}
