/* Loop, Scan and SequenceMap. Whatever the body takes from outside goes from turn to turn, changed or not. */
#include "model/formats/onnx/reader.h"
#include "model/operators/sequence/control.h"

enum { LIMIT, TURN, GOES_ON }; /* the first that it takes */

typedef struct {
  node_reader *reader;
  scope *body;
  message graph;
  cursor inputs;    /* those of the body that have no tensor yet */
  tensor **results; /* the outputs that the file gives the body */
  size_t result_count;
  tensor **stacks; /* in the graph around: one for each of the last results */
  size_t stack_count;
} loop_draft;

static formula formula_in(const scope *s, const node_reader *r) {
  return formula_without_shapes(s->graph, r->node.origin, "the loop");
}

/* Either bound may be NULL. */
static kern_status open_loop(formula *outer, node_reader *r, tensor *limit, tensor *goes_on, loop_draft *d) {
  tensor *taken = NULL;
  *d = (loop_draft){.reader = r};
  TRY(open_graph(r, "body", &d->graph, &d->body));
  d->inputs.rest = d->graph;
  if ((limit && limit->companion) || (goes_on && goes_on->companion))
    return REFUSE("its bounds must be tensors");
  TRY(take_in(d->body, limit ? limit : sym_integer_of(outer, fixed(INT64_MAX)), &taken));
  TRY(take_in(d->body, sym_integer_of(outer, fixed(0)), &d->body->turn));
  return take_in(d->body, goes_on ? goes_on : truth_of(outer, true), &taken);
}

static kern_status define_next_input(loop_draft *d, tensor *t) {
  if (!next_field(&d->inputs, GRAPH_INPUT)) return REFUSE("its body has too few inputs");
  return define_name(d->body, child_of(d->inputs.contents, VALUE_NAME), t);
}

/* Whether the body's next input is that output of it too. */
static bool passes_next_input_on(const loop_draft *d, cursor *outputs) {
  cursor input = d->inputs;
  return next_field(outputs, GRAPH_OUTPUT) && next_field(&input, GRAPH_INPUT) &&
         compare_texts(child_of(outputs->contents, VALUE_NAME), child_of(input.contents, VALUE_NAME)) == 0;
}

/* Converters pass weights from turn to turn. The body reads those as constants, so that it can pack them. */
static kern_status take_values(loop_draft *d, tensor *const *values, size_t count, size_t first_result) {
  cursor outputs = {.rest = d->graph};
  for (size_t i = 0; i < first_result; i++) next_field(&outputs, GRAPH_OUTPUT);
  for (size_t i = 0; i < count; i++) {
    tensor *inner = NULL;
    if (values[i] == NULL) return REFUSE("one of its inputs is left out");
    TRY(take_in(d->body, values[i], &inner));
    if (passes_next_input_on(d, &outputs) && values[i]->data) {
      d->body->captures[d->body->capture_count - 1].next = inner;
      TRY(capture(d->body, values[i], &inner));
    }
    TRY(define_next_input(d, inner));
  }
  return KERN_OK;
}

/* The hidden results are no outputs of the node. */
static kern_status read_body(loop_draft *d, size_t least_results, size_t hidden_results) {
  TRY(read_nodes(d->body, d->graph, GRAPH_NODE));
  TRY(look_up_outputs(d->body, d->graph, &d->results, &d->result_count));
  if (d->result_count >= least_results && d->reader->node.output_count + hidden_results <= d->result_count)
    return KERN_OK;
  return REFUSE("its body has too few outputs");
}

/* The node's output of that index, or an unused tensor, with the form of a result. */
static kern_status output_for(const loop_draft *d, size_t index, const tensor *result, tensor **y) {
  const node *n = &d->reader->node;
  graph *outer = d->reader->scope->graph;
  *y = index < n->output_count ? n->outputs[index] : NULL;
  if (*y == NULL) TRY(new_tensor(outer, result, (extents){0}, y));
  return take_form(outer, *y, result);
}

/* Gives the captures of one value their next values, and moves `*place` on to those of the next. */
static kern_status carry(formula *inner, loop_draft *d, size_t *place, tensor *result, size_t output) {
  const tensor *before = d->body->captures[*place].inner;
  tensor *last = NULL;
  if (result->lacking || before->lacking) {
    d->reader->lacking = result->lacking ? result->lacking : before->lacking;
    result = (tensor *)before;
  }
  TRY(check_same_form(before, result));
  size_t uses = 0;
  for (size_t i = 0; result->companion && i < d->result_count; i++) uses += d->results[i] == result;
  const bool is_appended = uses <= 1 && keep_only_appended(inner, result, before);
  TRY(output_for(d, output, result, &last));
  for (; result; result = result->companion, last = last->companion, ++*place) {
    struct capture *c = &d->body->captures[*place];
    c->next = c->next ? c->next : result, c->last = last, c->is_appended = is_appended;
  }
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

/* For the results from `first` on. The first stack is that output of the node, if it has one such. */
static kern_status stack_results(loop_draft *d, size_t first, size_t output) {
  size_t i = 0;
  TRY(ARENA_NEW(d->body->graph->memory, d->stacks, d->result_count - first));
  FOR_EACH_FIELD (c, d->graph, GRAPH_OUTPUT) {
    if (i++ < first) continue;
    if (d->results[i - 1]->companion) return REFUSE("it can stack only tensors");
    TRY(output_for(d, output + d->stack_count, d->results[i - 1], &d->stacks[d->stack_count]));
    TRY(shape_empty_stack(d->body, c.contents, d->stacks[d->stack_count++]));
  }
  return KERN_OK;
}

static kern_status make_condition(const node *loop, network *net, graph **g) {
  tensor *given = NULL;
  TRY(add_graph(net, g));
  for (size_t i = 0; i < loop->input_count; i++) TRY(add_input_like(*g, loop->inputs[i], &given));
  START_FORMULA(f, formula_without_shapes(*g, loop->origin, "the loop's condition"));
  tensor *const *values = (*g)->inputs,
                *holds = both_of(f, values[GOES_ON],
                                 binary_of(f, KERN_FUNCTION_LESS, values[TURN], values[LIMIT]));
  return add_output(*g, holds);
}

/* Gives the body its inputs and outputs, and adds the node. */
static kern_status close_loop(formula *inner, const loop_draft *d) {
  const scope *s = d->body;
  graph *outer = d->reader->scope->graph, *condition = NULL;
  node loop = {&loop_kind, .origin = d->reader->node.origin, s->capture_count,
               s->capture_count + d->stack_count};
  bool *is_appended = NULL;
  TRY(ARENA_NEW(outer->memory, loop.inputs, loop.input_count));
  TRY(ARENA_NEW(outer->memory, loop.outputs, loop.output_count));
  TRY(ARENA_NEW(outer->memory, is_appended, loop.input_count));
  s->captures[TURN].next = plus(inner, s->turn, sym_integer_of(inner, fixed(1)));
  for (size_t i = 0; i < loop.input_count; i++) {
    const struct capture *c = &s->captures[i];
    loop.inputs[i] = c->outer, loop.outputs[i] = c->last, is_appended[i] = c->is_appended;
    if (c->last == NULL) TRY(new_tensor(outer, c->inner, (extents){0}, &loop.outputs[i]));
    TRY(add_input(s->graph, c->inner));
    TRY(add_checked_output(s->graph, c->next ? c->next : c->inner));
  }
  for (size_t i = 0; i < d->stack_count; i++) {
    loop.outputs[loop.input_count + i] = d->stacks[i];
    TRY(add_checked_output(s->graph, d->results[d->result_count - d->stack_count + i]));
  }
  TRY(complete_graph(s));
  TRY(make_condition(&loop, s->file->net, &condition));
  if (d->reader->lacking) return add_read_node(d->reader, NULL);
  loop.options = &(loop_options){condition, s->graph, is_appended};
  return append_checked_node(outer, &loop);
}

kern_status read_loop(node_reader *r) {
  enum { BOUNDS = 2 };
  const node *n = &r->node;
  const size_t values = max_size(n->input_count, BOUNDS) - BOUNDS;
  loop_draft d;
  START_FORMULA(outer, formula_in(r->scope, r));
  TRY(read_attributes(r, "body:g", &(onnx_options){0}));
  TRY(open_loop(outer, r, optional_input(n, 0), optional_input(n, 1), &d));
  START_FORMULA(inner, formula_in(d.body, r));
  TRY(define_next_input(&d, d.body->turn));
  TRY(define_next_input(&d, d.body->captures[GOES_ON].inner));
  TRY(take_values(&d, n->inputs + BOUNDS, values, 1));
  TRY(read_body(&d, 1 + values, 1));
  for (size_t i = 0, place = GOES_ON; i <= values; i++) TRY(carry(inner, &d, &place, d.results[i], i - 1));
  TRY(stack_results(&d, 1 + values, values));
  TRY(close_loop(inner, &d));
  return r->lacking ? KERN_OK : define_outputs(r);
}

/* ---- Scan ---- */

static int64_t listed_entry(formula *f, const node *n, const char *name, size_t count, size_t index) {
  const attribute *a = find_attribute(n, name);
  NEED(f, a == NULL || a->count == count, "its %s must have %zu numbers", name, count);
  return a ? a->integers[index] : 0;
}

/* If the lengths differ, the run fails at the end of a shorter one. */
static tensor *longer_of(formula *f, tensor *a, tensor *b) {
  return a ? binary_of(f, KERN_FUNCTION_MAXIMUM, a, b) : b;
}

/* The variant is whether it is reversed. */
static tensor *expand_stack(formula *f, node *n) {
  tensor *y = options_of(n)->variant ? reversed(f, n->inputs[0], 0) : n->inputs[0];
  return with_axis_moved(f, y, 0, axis_among(f, integer_attribute(n, "axis", 0), y->shape.rank));
}

static void arrange_stack(formula *f, const loop_draft *d, size_t index, tensor *y) {
  static const operator_row row = {"Scan", .expand = expand_stack, TAKES(ANY_TYPE, 0)};
  const node *n = &d->reader->node;
  MUST(f, take_form(f->graph, y, d->stacks[index]));
  finish(f,
         apply_along(f, &row, listed_entry(f, n, "scan_output_axes", d->stack_count, index),
                     listed_entry(f, n, "scan_output_directions", d->stack_count, index) != 0, y,
                     &d->stacks[index], 1),
         y);
}

static tensor *item_of_turn(formula *inner, const loop_draft *d, size_t count, size_t index) {
  const node *n = &d->reader->node;
  tensor *x = NULL, *turn = d->body->turn;
  MUST(inner, take_in(d->body, n->inputs[n->input_count - count + index], &x));
  if (listed_entry(inner, n, "scan_input_directions", count, index))
    turn = minus(inner, sym_integer_of(inner, fixed(-1)), turn);
  tensor *item =
      apply_along(inner, find_row("Gather"), listed_entry(inner, n, "scan_input_axes", count, index), 0, x,
                  (tensor *[]){x, turn}, 2);
  item->is_float16 = x->is_float16, item->lacking = x->lacking;
  return item;
}

kern_status read_scan(node_reader *r) {
  node *n = &r->node;
  onnx_options options = {0};
  n->options = &options;
  if (r->scope->opset < 9) r->lacking = "Scan before opset 9";
  if (r->lacking) return add_read_node(r, NULL);
  TRY(read_attributes(r,
                      "body:g num_scan_inputs:i scan_input_axes:I scan_input_directions:I scan_output_axes:I "
                      "scan_output_directions:I",
                      &options));
  const size_t count = to_dimension(integer_attribute(n, "num_scan_inputs", 0)),
               states = n->input_count - count;
  if (count == 0 || count > n->input_count) return REFUSE("its num_scan_inputs does not fit its inputs");
  START_FORMULA(outer, formula_in(r->scope, r));
  tensor *limit = NULL;
  for (size_t i = 0; i < count; i++) {
    tensor *x = n->inputs[states + i],
           *axis = sym_integer_of(outer, fixed(listed_entry(outer, n, "scan_input_axes", count, i)));
    if (x == NULL || x->companion) return REFUSE("it can go along only tensors");
    limit = longer_of(outer, limit, gathered(outer, APPLY_NAMED(outer, "Shape", axis, x), 0, axis));
  }
  loop_draft d;
  TRY(open_loop(outer, r, limit, NULL, &d));
  START_FORMULA(inner, formula_in(d.body, r));
  TRY(take_values(&d, n->inputs, states, 0));
  for (size_t i = 0; i < count; i++) TRY(define_next_input(&d, item_of_turn(inner, &d, count, i)));
  TRY(read_body(&d, states, 0));
  for (size_t i = 0, place = GOES_ON + 1; i < states; i++) TRY(carry(inner, &d, &place, d.results[i], i));
  TRY(stack_results(&d, states, n->output_count));
  TRY(close_loop(inner, &d));
  if (r->lacking) return KERN_OK;
  for (size_t i = states; i < n->output_count; i++) arrange_stack(outer, &d, i - states, n->outputs[i]);
  return define_outputs(r);
}

/* ---- SequenceMap ---- */

/* Each result is appended to a sequence that starts empty. */
static kern_status collect_results(formula *outer, formula *inner, loop_draft *d) {
  for (size_t i = 0; i < d->result_count; i++) {
    size_t place = d->body->capture_count;
    tensor *result = d->results[i], *before = NULL;
    if (result->companion) return REFUSE("its body must give tensors");
    TRY(take_in(d->body, empty_sequence(outer, result), &before));
    const onnx_options options = {find_row("SequenceInsert"), .opset = d->body->opset};
    tensor *after[] = {before, before->companion};
    apply_for_several(inner, (operation){&options.row->kind, 0, &options},
                      (tensor *[]){before, before->companion, result}, 3, after, 2);
    after[0]->companion = after[1], after[0]->lacking = result->lacking;
    TRY(carry(inner, d, &place, after[0], i));
  }
  return KERN_OK;
}

kern_status read_sequence_map(node_reader *r) {
  const node *n = &r->node;
  TRY(read_attributes(r, "body:g", &(onnx_options){0}));
  START_FORMULA(outer, formula_in(r->scope, r));
  tensor *limit = NULL;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *x = n->inputs[i];
    if (x == NULL) return REFUSE("one of its inputs is left out");
    if (x->lacking) r->lacking = x->lacking;
    if (is_sequence(x))
      limit = longer_of(outer, limit, APPLY_NAMED(outer, "SequenceLength", x->companion, x, x->companion));
  }
  if (r->lacking) return add_read_node(r, NULL);
  if (limit == NULL) return REFUSE("its first input must be a sequence");
  loop_draft d;
  TRY(open_loop(outer, r, limit, NULL, &d));
  START_FORMULA(inner, formula_in(d.body, r));
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *x = NULL;
    TRY(take_in(d.body, n->inputs[i], &x));
    TRY(define_next_input(
        &d, is_sequence(x) ? APPLY_NAMED(inner, "SequenceAt", x, x, x->companion, d.body->turn) : x));
  }
  TRY(read_body(&d, 0, 0));
  TRY(collect_results(outer, inner, &d));
  TRY(close_loop(inner, &d));
  return r->lacking ? KERN_OK : define_outputs(r);
}
