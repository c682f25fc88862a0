#include "model/operators/sequence/control.h"

const node_kind branch_kind = {
    .options_size = sizeof(branch_options), .types = BOOL_TYPE, .flags = RUNS_GRAPHS};
const node_kind loop_kind = {.options_size = sizeof(loop_options), .types = ANY_TYPE, .flags = RUNS_GRAPHS};

static kern_status check_types(const char *what, tensor *const *given, size_t count, tensor *const *wanted,
                               size_t wanted_count) {
  if (count != wanted_count)
    return REFUSE("it has %zu %ss, where a graph that it runs has %zu", count, what, wanted_count);
  for (size_t i = 0; i < count; i++)
    if (given[i]->type != wanted[i]->type)
      return REFUSE("its %s \"%s\" is %s, but that of a graph that it runs is %s", what, given[i]->name,
                    type_text(given[i]->type), type_text(wanted[i]->type));
  return KERN_OK;
}

static kern_status check_call(const node *n, size_t first_input, const graph *called) {
  TRY(check_types("input", n->inputs + first_input, n->input_count - first_input, called->inputs,
                  called->input_count));
  return check_types("output", n->outputs, n->output_count, called->outputs, called->output_count);
}

kern_status check_called_graphs(const node *n) {
  if (n->kind == &branch_kind) {
    const branch_options *o = n->options;
    TRY(check_call(n, 1, o->if_true));
    return check_call(n, 1, o->if_false);
  }
  const loop_options *o = n->options;
  TRY(check_call(n, 0, o->body));
  TRY(check_types("input", n->inputs, n->input_count, o->body->outputs,
                  min_size(o->body->output_count, n->input_count)));
  TRY(check_types("input", n->inputs, n->input_count, o->condition->inputs, o->condition->input_count));
  if (o->condition->output_count == 1 && o->condition->outputs[0]->type == KERN_TYPE_BOOL) return KERN_OK;
  return REFUSE("its condition must give one BOOL");
}
