/* Resource variables. Reading one gives the tensor that was last assigned to it. Where a run reads one before
 * assigning to it, that value is state: an input of the main graph, whose next value is an output. */
#include "base/validate.h"
#include "model/formats/tflite/reader.h"

#include <string.h>

typedef struct variable {
  const char *container, *name;
  tensor *first;          /* in the start graph */
  tensor *state, *latest; /* in the main graph */
} variable;

/* A node that only has an effect can look unused, so this is noted for the whole network. */
static kern_status lack(operator_reader *op, const char *what) {
  op->lacking = op->subgraph->file->net->lacking = what;
  return emit(op, NULL);
}

kern_status read_call_once(operator_reader *op) {
  file_reader *file = op->subgraph->file;
  bool is_early = op->subgraph->role == AS_MAIN;
  for (size_t i = 0; i < file->variable_count; i++) is_early &= file->variables[i].latest == NULL;
  if (!is_early) return lack(op, "CALL_ONCE anywhere but before the main graph's use of variables");
  return read_subgraph(&(subgraph_reader){file, file->net->start, .role = AS_START},
                       flat_integer(op->options, 0, 4, 0));
}

kern_status read_variable_handle(operator_reader *op) {
  subgraph_reader *r = op->subgraph;
  file_reader *file = r->file;
  arena *memory = r->graph->memory;
  variable wanted = {0};
  TRY(read_name(memory, "", flat_list(op->options, 0, 1), &wanted.container));
  TRY(read_name(memory, "", flat_list(op->options, 1, 1), &wanted.name));
  size_t i = 0;
  while (i < file->variable_count && (strcmp(file->variables[i].name, wanted.name) != 0 ||
                                      strcmp(file->variables[i].container, wanted.container) != 0))
    i++;
  if (i == file->variable_count) {
    TRY(check_range("the number of variables", i + 1, 0, KERN_MAX_MODEL_VARIABLES));
    TRY(ARENA_APPEND(memory, file->variables, file->variable_count));
    file->variables[i] = wanted;
  }
  while (r->handle_count <= output_of(&op->node)->id)
    TRY(ARENA_APPEND(memory, r->variable_numbers, r->handle_count));
  r->variable_numbers[output_of(&op->node)->id] = i + 1;
  return KERN_OK;
}

/* NULL unless the first input is the handle of one, in a graph that may use them. */
static variable *variable_of(const operator_reader *op) {
  const subgraph_reader *r = op->subgraph;
  const size_t id = op->node.inputs[0]->id,
               number = id < r->handle_count && r->role != AS_CALLED ? r->variable_numbers[id] : 0;
  return number ? &r->file->variables[number - 1] : NULL;
}

#define INSIDE_CALLED_GRAPHS "variables inside IF or WHILE"

static kern_status emit_copy(operator_reader *op, tensor *from, tensor *to) {
  operator_reader copy = *op;
  copy.node.inputs = &from, copy.node.outputs = &to;
  copy.node.input_count = copy.node.output_count = 1;
  return emit(&copy, NULL);
}

kern_status read_variable_value(operator_reader *op) {
  variable *v = variable_of(op);
  if (v == NULL) return lack(op, INSIDE_CALLED_GRAPHS);
  tensor *y = output_of(&op->node);
  const bool is_start = op->subgraph->role == AS_START;
  if (v->first == NULL && (is_start || v->latest == NULL))
    return REFUSE("it reads the variable \"%s\", which has no value yet", v->name);
  if (!is_start && v->latest == NULL) {
    TRY(new_tensor(op->subgraph->graph, v->first, v->first->shape, &v->state));
    v->state->is_input = true;
    v->state->lacking = v->first->lacking;
    v->latest = v->state;
  }
  return emit_copy(op, is_start ? v->first : v->latest, y);
}

kern_status read_assignment(operator_reader *op) {
  variable *v = variable_of(op);
  if (v == NULL) return lack(op, INSIDE_CALLED_GRAPHS);
  tensor *value = op->node.inputs[1], *copy = NULL;
  if (v->first && !v->first->lacking && !value->lacking && v->first->type != value->type)
    return REFUSE("it assigns %s to the variable \"%s\", which holds %s", type_text(value->type), v->name,
                  type_text(v->first->type));
  TRY(new_tensor(op->subgraph->graph, value, value->shape, &copy));
  copy->lacking = value->lacking;
  *(op->subgraph->role == AS_START ? &v->first : &v->latest) = copy;
  return emit_copy(op, value, copy);
}

kern_status add_state(subgraph_reader *main_reader) {
  const file_reader *file = main_reader->file;
  for (size_t i = 0; i < file->variable_count; i++) {
    const variable *v = &file->variables[i];
    if (v->state == NULL) continue;
    TRY(add_output(file->net->start, v->first));
    TRY(add_input(main_reader->graph, v->state));
    TRY(add_output(main_reader->graph, v->latest));
    file->net->state_count++;
  }
  return KERN_OK;
}
