#include "base/validate.h"
#include "model/formats/tflite/reader.h"

kern_status tensor_at(const subgraph_reader *r, int64_t index, tensor **found) {
  if (index < 0 || index >= (int64_t)r->tensor_count)
    return REFUSE("the model names tensor %lld, but has %zu", (long long)index, r->tensor_count);
  *found = r->tensors[index];
  return KERN_OK;
}

flat_table tensor_table(const subgraph_reader *r, int64_t checked_index) {
  return flat_table_at(flat_list(r->table, SUBGRAPH_TENSORS, 4), (size_t)checked_index);
}

kern_status find_subgraph(const file_reader *file, int64_t index, flat_table *found) {
  if (index >= 0 && index < (int64_t)file->subgraphs.count)
    return *found = flat_table_at(file->subgraphs, (size_t)index), KERN_OK;
  return REFUSE("the model names subgraph %lld, but has %zu", (long long)index, file->subgraphs.count);
}

static bool is_listed(flat_vector indices, size_t index) {
  for (size_t i = 0; i < indices.count; i++)
    if (flat_integer_at(indices, i) == (int64_t)index) return true;
  return false;
}

static kern_status read_tensors(subgraph_reader *r) {
  const flat_vector tensors = flat_list(r->table, SUBGRAPH_TENSORS, 4),
                    inputs = flat_list(r->table, SUBGRAPH_INPUTS, 4);
  TRY(check_range("the number of tensors", r->file->tensor_count += tensors.count, 0,
                  KERN_MAX_MODEL_TENSORS));
  TRY(check_range("the number of inputs", inputs.count, 0, r->role == AS_START ? 0 : KERN_MAX_MODEL_EDGES));
  TRY(ARENA_NEW(r->graph->memory, r->tensors, tensors.count));
  r->tensor_count = tensors.count;
  for (size_t i = 0; i < tensors.count; i++)
    TRY(read_tensor(r->file, flat_table_at(tensors, i), is_listed(inputs, i), r->graph, &r->tensors[i]));
  for (size_t i = 0; i < inputs.count; i++) {
    tensor *t = NULL;
    TRY(tensor_at(r, flat_integer_at(inputs, i), &t));
    TRY(add_checked_input(r->graph, t));
    if (r->role == AS_MAIN &&
        flat_integer(tensor_table(r, flat_integer_at(inputs, i)), TENSOR_TYPE, 1, 0) == FILE_RESOURCE)
      t->lacking = "the type RESOURCE as an input";
  }
  return KERN_OK;
}

static kern_status open_subgraph(subgraph_reader *r, int64_t index) {
  TRY(find_subgraph(r->file, index, &r->table));
  return read_tensors(r);
}

static kern_status read_operators(subgraph_reader *r) {
  const flat_vector operators = flat_list(r->table, SUBGRAPH_OPERATORS, 4);
  TRY(check_range("the number of operators", r->file->operator_count += operators.count, 0,
                  KERN_MAX_MODEL_OPERATORS));
  for (size_t i = 0; i < operators.count; i++) TRY(read_operator(r, flat_table_at(operators, i), i));
  return KERN_OK;
}

kern_status read_subgraph(subgraph_reader *r, int64_t index) {
  TRY(open_subgraph(r, index));
  return read_operators(r);
}

static kern_status read_called_operators(subgraph_reader *r) {
  TRY(read_operators(r));
  const flat_vector outputs = flat_list(r->table, SUBGRAPH_OUTPUTS, 4);
  TRY(check_range("the number of outputs", outputs.count, 0, KERN_MAX_MODEL_EDGES));
  for (size_t i = 0; i < outputs.count; i++) {
    tensor *t = NULL;
    TRY(tensor_at(r, flat_integer_at(outputs, i), &t));
    TRY(add_checked_output(r->graph, t));
  }
  r->is_complete = true;
  return KERN_OK;
}

kern_status read_called_graph(operator_reader *op, int64_t index, size_t first_argument,
                              subgraph_reader **found) {
  subgraph_reader *caller = op->subgraph;
  file_reader *file = caller->file;
  TRY(find_subgraph(file, index, &(flat_table){0}));
  if (file->called == NULL) TRY(ARENA_NEW(&file->net->memory, file->called, file->subgraphs.count));
  subgraph_reader *r = file->called[index];
  if (r && !r->is_complete) return REFUSE("subgraph %lld calls itself", (long long)index);
  if (caller->depth + (r ? r->height : 0) >= KERN_MAX_NESTING)
    return REFUSE("branches and loops lie within each other more than the limit of %d deep",
                  KERN_MAX_NESTING);
  if (r == NULL) {
    TRY(ARENA_NEW(&file->net->memory, r, 1));
    *r = (subgraph_reader){file, .role = AS_CALLED, .depth = caller->depth + 1};
    file->called[index] = r;
    TRY(add_graph(file->net, &r->graph));
    TRY(open_subgraph(r, index));
  }
  TRY(pass_handles(op, first_argument, r));
  if (!r->is_complete) TRY(read_called_operators(r));
  caller->height = max_size(caller->height, r->height + 1);
  *found = r;
  return KERN_OK;
}
