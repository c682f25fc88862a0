/* If and Loop. Their graphs may read any tensor around them, and each that they do becomes one more input. */
#include "model/operators/sequence/control.h"
#include "model/formats/onnx/reader.h"

/* Opens the graph that the attribute holds. */
static kern_status open_graph(const node_reader *r, const char *name, message *m, scope **made) {
  scope inner = *r->scope;
  *m = child_of(attribute_named(r, name), ATTRIBUTE_GRAPH);
  if (m->bytes == NULL) return REFUSE("it has no %s", name);
  TRY(arena_charge(inner.graph->memory, m->size)); /* a function may read it many times */
  inner = (scope){inner.file,      NULL,       r->scope,       inner.opset,
                  inner.depth + 1, inner.call, inner.function, .caller = inner.caller};
  TRY(add_graph(inner.file->net, &inner.graph));
  TRY(new_scope(inner, made));
  return read_initializers(*made, *m);
}

static kern_status add_input_like(graph *g, const tensor *like, tensor **made) {
  TRY(new_tensor(g, like, (extents){0}, made));
  (*made)->lacking = like->lacking;
  return add_input(g, *made);
}

/* Into a new list, after `spare` empty places. */
static kern_status look_up_outputs(scope *s, message m, size_t spare, tensor ***outputs, size_t *count) {
  *count = spare;
  TRY(ARENA_NEW(s->graph->memory, *outputs, spare + count_fields(m, GRAPH_OUTPUT)));
  FOR_EACH_FIELD (c, m, GRAPH_OUTPUT) {
    TRY(look_up(s, child_of(c.contents, VALUE_NAME), &(*outputs)[*count]));
    if ((*outputs)[(*count)++] == NULL) return REFUSE("an output of its graph has no name");
  }
  return KERN_OK;
}

static void take_type(tensor *t, const tensor *like) {
  t->type = like->type, t->is_float16 = like->is_float16, t->lacking = like->lacking;
}

/* ---- If ---- */

static kern_status read_branch(node_reader *r, const char *name, scope **s) {
  message m;
  tensor **outputs = NULL;
  size_t count = 0;
  TRY(open_graph(r, name, &m, s));
  TRY(read_nodes(*s, m, GRAPH_NODE));
  TRY(look_up_outputs(*s, m, 0, &outputs, &count));
  if (count != r->node.output_count)
    return REFUSE("it has %zu outputs, but its %s has %zu", r->node.output_count, name, count);
  for (size_t i = 0; i < count; i++) {
    TRY(add_checked_output((*s)->graph, outputs[i]));
    if (r->node.outputs[i]->lacking == NULL) take_type(r->node.outputs[i], outputs[i]);
  }
  return complete_graph(*s);
}

kern_status read_branches(node_reader *r) {
  node *n = &r->node;
  scope *branches[2] = {0};
  tensor *condition = optional_input(n, 0), *unused = NULL;
  if (condition == NULL || n->input_count != 1) return REFUSE("it must have one input");
  TRY(read_attributes(r, "then_branch:g else_branch:g", &(onnx_options){0}));
  TRY(read_branch(r, "then_branch", &branches[0]));
  TRY(read_branch(r, "else_branch", &branches[1]));
  TRY(ARENA_NEW(r->scope->graph->memory, n->inputs,
                1 + branches[0]->capture_count + branches[1]->capture_count));
  n->inputs[0] = condition;
  for (size_t k = 0; k < 2; k++)
    for (size_t i = 0; i < branches[k]->capture_count; i++) {
      const struct capture *c = &branches[k]->captures[i];
      n->inputs[n->input_count++] = c->outer;
      TRY(add_input(branches[k]->graph, c->inner));
      TRY(add_input_like(branches[!k]->graph, c->outer, &unused));
    }
  n->kind = &branch_kind;
  return add_read_node(r, &(branch_options){branches[0]->graph, branches[1]->graph});
}

/* ---- Loop. From turn to turn go these, the file's own values, and what the body reads from outside ---- */

enum { LIMIT, TURN, GOES_ON, OWN_VALUES };

static kern_status make_condition(const node *loop, network *net, graph **g) {
  tensor *given = NULL;
  TRY(add_graph(net, g));
  for (size_t i = 0; i < loop->input_count; i++) TRY(add_input_like(*g, loop->inputs[i], &given));
  START_FORMULA(f, formula_without_shapes(*g, loop->origin, "the loop's condition"));
  tensor *const *values = (*g)->inputs,
                *holds = binary_of(f, KERN_FUNCTION_MINIMUM, values[GOES_ON],
                                   binary_of(f, KERN_FUNCTION_LESS, values[TURN], values[LIMIT]));
  return add_output(*g, holds);
}

static kern_status define_body_inputs(const node *loop, scope *s, message m) {
  tensor *t = NULL;
  cursor names = {.rest = m};
  for (size_t i = 0; i < loop->input_count; i++) {
    TRY(add_input_like(s->graph, loop->inputs[i], &t));
    if (i == LIMIT) continue;
    if (!next_field(&names, GRAPH_INPUT)) return REFUSE("its body has too few inputs");
    TRY(define_name(s, child_of(names.contents, VALUE_NAME), t));
  }
  s->turn = s->graph->inputs[TURN];
  return KERN_OK;
}

/* If there are no turns, a stack has its items' declared shape, with 0 for what is open. */
static kern_status shape_empty_stack(const scope *s, message value, tensor *stack) {
  kern_tensor_info info = {0};
  const char *lacking = NULL;
  extents shape = {.rank = 1};
  TRY(read_value_info(s, value, &info, &lacking));
  for (size_t i = 0; i < info.rank && info.rank < KERN_MAX_RANK; i++)
    shape.dims[shape.rank++] = info.open_axes >> i & 1 ? 0 : info.shape[i];
  return set_shape(stack, shape);
}

/* Gives the body all its outputs, and the node all its tensors. Those of the file keep their names. */
static kern_status connect_loop(node_reader *r, scope *s, message m, node *loop) {
  graph *outer = r->scope->graph, *g = s->graph;
  const size_t carried = loop->input_count;
  tensor **results = NULL, **inputs = NULL;
  size_t count = 0;
  TRY(look_up_outputs(s, m, GOES_ON, &results, &count));
  if (count < carried || r->node.output_count > count - OWN_VALUES)
    return REFUSE("its body has too few outputs");
  START_FORMULA(f, formula_without_shapes(g, loop->origin, "the loop's turn"));
  results[LIMIT] = g->inputs[LIMIT];
  results[TURN] = plus(f, g->inputs[TURN], constant_of(f, g->inputs[TURN], (extents){0}, &(int64_t){1}));
  cursor declared = {.rest = m};
  loop->input_count = carried + s->capture_count, loop->output_count = count + s->capture_count;
  TRY(ARENA_NEW(outer->memory, inputs, loop->input_count));
  TRY(ARENA_NEW(outer->memory, loop->outputs, loop->output_count));
  for (size_t i = 0; i < loop->output_count; i++) {
    const bool is_captured = i >= carried && i < loop->input_count;
    const size_t own = i < carried ? i : i - s->capture_count;
    tensor *result = is_captured ? s->captures[i - carried].inner : results[own],
           **output = &loop->outputs[i];
    if (i < loop->input_count) inputs[i] = is_captured ? s->captures[i - carried].outer : loop->inputs[i];
    if (is_captured) TRY(add_input(g, result));
    TRY(add_checked_output(g, result));
    if (!is_captured && own - OWN_VALUES < r->node.output_count)
      *output = r->node.outputs[own - OWN_VALUES];
    else
      TRY(new_tensor(outer, result, (extents){0}, output));
    take_type(*output, result);
    if (!is_captured && own >= GOES_ON && next_field(&declared, GRAPH_OUTPUT) && own >= carried)
      TRY(shape_empty_stack(s, declared.contents, *output));
  }
  loop->inputs = inputs;
  return KERN_OK;
}

kern_status read_loop(node_reader *r) {
  const node *given = &r->node;
  node loop = {&loop_kind, .origin = given->origin, .input_count = max_size(given->input_count, 2) + 1};
  START_FORMULA(f, formula_without_shapes(r->scope->graph, given->origin, "the loop's bounds"));
  TRY(read_attributes(r, "body:g", &(onnx_options){0}));
  TRY(ARENA_NEW(r->scope->graph->memory, loop.inputs, loop.input_count));
  const tensor *wide = OF_TYPE(KERN_TYPE_I64);
  loop.inputs[LIMIT] =
      optional_input(given, 0) ? given->inputs[0] : constant_of(f, wide, (extents){0}, &(int64_t){INT64_MAX});
  loop.inputs[TURN] = constant_of(f, wide, (extents){0}, &(int64_t){0});
  loop.inputs[GOES_ON] = optional_input(given, 1)
                             ? given->inputs[1]
                             : constant_of(f, OF_TYPE(KERN_TYPE_BOOL), (extents){0}, &(uint8_t){1});
  for (size_t i = OWN_VALUES; i < loop.input_count; i++)
    if ((loop.inputs[i] = given->inputs[i - 1]) == NULL) return REFUSE("its input %zu is left out", i - 1);
  message m;
  scope *body = NULL;
  graph *condition = NULL;
  TRY(open_graph(r, "body", &m, &body));
  TRY(define_body_inputs(&loop, body, m));
  TRY(read_nodes(body, m, GRAPH_NODE));
  TRY(connect_loop(r, body, m, &loop));
  TRY(complete_graph(body));
  TRY(make_condition(&loop, body->file->net, &condition));
  if (r->lacking) return add_read_node(r, NULL);
  loop.options = &(loop_options){condition, body->graph};
  TRY(append_checked_node(r->scope->graph, &loop));
  return define_outputs(r);
}
