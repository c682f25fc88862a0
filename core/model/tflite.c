#include "model/tflite.h"

#include "base/validate.h"
#include "model/tflite_names.h"

/* Fields of the schema's tables. */
enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_METADATA = 6 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { CODE_SMALL_NUMBER, CODE_CUSTOM_NAME, CODE_VERSION, CODE_NUMBER };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS };

typedef struct {
  arena *memory;
  flat_vector codes;
  tensor *tensors;
  size_t tensor_count;
} reader;

/* An index of -1 stands for an input that is left out. */
static kern_status read_tensor_list(const reader *r, flat_vector indices, bool allows_gaps, tensor ***list,
                                    size_t *count) {
  TRY(ARENA_NEW(r->memory, *list, indices.count));
  *count = indices.count;
  for (size_t i = 0; i < indices.count; i++) {
    const int64_t index = flat_integer_at(indices, i);
    if (index == -1 && allows_gaps) continue;
    if (index < 0 || index >= (int64_t)r->tensor_count)
      return REFUSE("the model names tensor %lld, but has %zu", (long long)index, r->tensor_count);
    (*list)[i] = &r->tensors[index];
  }
  return KERN_OK;
}

static kern_status read_node(const reader *r, flat_table from, node *n) {
  const uint32_t index = (uint32_t)flat_integer(from, OPERATOR_CODE, 4, 0);
  if (index >= r->codes.count)
    return REFUSE("operator %zu names operator code %u, but there are %zu", n->index, index, r->codes.count);
  /* Old files have only the one-byte number, and some new ones only the other. */
  const flat_table code = flat_table_at(r->codes, index);
  const int64_t small = flat_integer(code, CODE_SMALL_NUMBER, 1, 0),
                large = flat_integer(code, CODE_NUMBER, 4, 0);
  n->code = (int32_t)(small > large ? small : large);
  if (n->code == OP_CUSTOM)
    TRY(tflite_read_text("the custom operator ", flat_list(code, CODE_CUSTOM_NAME, 1), r->memory,
                         &n->lacking));
  TRY(tflite_check_version(flat_integer(code, CODE_VERSION, 4, 1), r->memory, n));
  TRY(read_tensor_list(r, flat_list(from, OPERATOR_INPUTS, 4), true, &n->inputs, &n->input_count));
  TRY(read_tensor_list(r, flat_list(from, OPERATOR_OUTPUTS, 4), false, &n->outputs, &n->output_count));
  n->output = n->output_count ? n->outputs[0] : NULL;
  return tflite_read_options(from, r->memory, n);
}

static kern_status read_graph(flat_table model, graph *g) {
  const flat_vector subgraphs = flat_list(model, MODEL_SUBGRAPHS, 4);
  const int64_t version = flat_integer(model, MODEL_VERSION, 4, 0);
  if (version == 0 || subgraphs.count == 0)
    return REFUSE(
        "the model is damaged: it has zeros for its graph or version, as an unfinished download would");
  if (version != 3)
    return FAIL(KERN_ERROR_UNSUPPORTED, "the model has schema version %lld; kern reads version 3",
                (long long)version);
  const flat_table first = flat_table_at(subgraphs, 0);
  const flat_vector tensors = flat_list(first, SUBGRAPH_TENSORS, 4),
                    operators = flat_list(first, SUBGRAPH_OPERATORS, 4);
  const flat_vector inputs = flat_list(first, SUBGRAPH_INPUTS, 4),
                    outputs = flat_list(first, SUBGRAPH_OUTPUTS, 4);
  TRY(check_range("the number of tensors", tensors.count, 1, KERN_MAX_MODEL_TENSORS));
  TRY(check_range("the number of operators", operators.count, 0, KERN_MAX_MODEL_OPERATORS));
  TRY(check_range("the number of inputs", inputs.count, 0, KERN_MAX_MODEL_EDGES));
  TRY(check_range("the number of outputs", outputs.count, 1, KERN_MAX_MODEL_EDGES));

  reader r = {&g->memory, flat_list(model, MODEL_CODES, 4), NULL, tensors.count};
  TRY(ARENA_NEW(r.memory, r.tensors, tensors.count));
  TRY(read_tensor_list(&r, inputs, false, &g->inputs, &g->input_count));
  TRY(read_tensor_list(&r, outputs, false, &g->outputs, &g->output_count));
  for (size_t i = 0; i < g->input_count; i++) g->inputs[i]->is_input = true;
  const flat_vector buffers = flat_list(model, MODEL_BUFFERS, 4);
  for (size_t i = 0; i < tensors.count; i++) {
    r.tensors[i].index = i;
    TRY(tflite_read_tensor(flat_table_at(tensors, i), buffers, r.memory, &r.tensors[i]));
  }
  TRY(tflite_read_metadata(flat_list(model, MODEL_METADATA, 4), buffers, g));
  TRY(ARENA_NEW(r.memory, g->nodes, operators.count));
  g->node_count = operators.count;
  for (size_t i = 0; i < operators.count; i++) {
    g->nodes[i].index = i;
    TRY(read_node(&r, flat_table_at(operators, i), &g->nodes[i]));
  }
  return KERN_OK;
}

kern_status tflite_read(const void *bytes, size_t size, graph *g) {
  if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
    return FAIL(KERN_ERROR_UNSUPPORTED, "models need a little-endian CPU");
  TRY(tflite_check_format(bytes, size));
  flat_file file = {bytes, size, false, 0};
  const kern_status status = read_graph(flat_root(&file), g);
  if (!file.is_damaged) return status; /* after a bad offset, other complaints would mislead */
  if (file.wanted < size)
    return REFUSE("the model is damaged: it has zeros at byte %llu of %zu, as an unfinished download would",
                  (unsigned long long)file.wanted, size);
  return REFUSE("the model is cut short or damaged: it has %zu bytes, but refers to byte %llu", size,
                (unsigned long long)file.wanted);
}
