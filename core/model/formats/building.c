#include "model/formats/building.h"

#include <string.h>

kern_status add_graph(network *net, graph **made) {
  TRY(arena_copy(&net->memory, &(graph){&net->memory, &net->constants, .index = net->graph_count},
                 sizeof(graph), (void *)made));
  TRY(ARENA_APPEND(&net->memory, net->graphs, net->graph_count));
  net->graphs[(*made)->index] = *made;
  return KERN_OK;
}

static bool has_value(const tensor *t) { return t->data || t->producer || t->is_input; }

/* An empty constant needs no data in the file. What is lacking will be listed later. */
static bool can_be_read(tensor *t) {
  if (!has_value(t) && !t->lacking && has_no_elements(t)) make_empty_constant(t);
  return has_value(t) || t->lacking;
}

kern_status append_checked_node(graph *g, const node *description) {
  for (size_t i = 0; i < description->input_count; i++)
    if (description->inputs[i] && !can_be_read(description->inputs[i]))
      return REFUSE(
          "it reads tensor \"%s\" before anything writes it; the graph has a cycle, or is out of order",
          description->inputs[i]->name);
  node *n = NULL;
  TRY(new_node(g, description, &n));
  for (size_t i = 0; i < n->output_count; i++) {
    if (has_value(n->outputs[i]))
      return REFUSE("it writes tensor \"%s\", which has a value already", n->outputs[i]->name);
    n->outputs[i]->producer = n; /* now, in case the list has it twice */
  }
  insert_node(g, n, NULL);
  return KERN_OK;
}

kern_status add_checked_input(graph *g, tensor *t) {
  if (t->is_input) return REFUSE("input %zu, \"%s\", is listed twice", g->input_count, t->name);
  return add_input(g, t);
}

kern_status add_checked_output(graph *g, tensor *t) {
  if (!can_be_read(t)) return REFUSE("nothing writes output %zu, \"%s\"", g->output_count, t->name);
  return add_output(g, t);
}

kern_status add_to_state(network *net, state_tensors t) {
  TRY(add_output(net->start, t.first));
  TRY(add_input(net->graphs[0], t.before));
  TRY(add_output(net->graphs[0], t.after));
  TRY(ARENA_APPEND(&net->memory, net->state, net->state_count));
  net->state[net->state_count - 1] = (kern_tensor_info){t.before->name, .index = t.file_index};
  return KERN_OK;
}

kern_status copy_name(arena *memory, const char *prefix, const uint8_t *name, size_t length,
                      const char **text) {
  enum { LONGEST = 1023 };
  const size_t start = strlen(prefix);
  length = min_size(length, LONGEST);
  char *copy = NULL;
  TRY(ARENA_NEW(memory, copy, start + length + 1));
  memcpy(copy, prefix, start + 1);
  for (size_t i = 0; i < length; i++)
    copy[start + i] = (char)(name[i] < ' ' || name[i] == 0x7F ? '?' : name[i]);
  *text = copy;
  return KERN_OK;
}

static kern_status add_without_shapes(const formula *f, const node *description) {
  return append_checked_node(f->graph, description);
}

formula formula_without_shapes(graph *g, node_origin origin, const char *name) {
  return (formula){g, NULL, add_without_shapes, origin, .name = name};
}
