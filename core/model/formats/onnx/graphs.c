/* A graph's nodes, and those of the functions that they call. */
#include "base/hash.h"
#include "base/validate.h"
#include "model/formats/onnx/reader.h"

#include <string.h>

enum { OLDEST_OPSET = 7, NEWEST_OPSET = 29, OPSET_DOMAIN = 1, OPSET_VERSION };
enum { SPARE_INPUTS = 4 }; /* for attributes that become inputs, and the like */

static bool is_own_domain(message domain) { return domain.size == 0 || is_text(domain, "ai.onnx"); }

int64_t read_opset(message m, uint32_t field) {
  int64_t version = 0;
  FOR_EACH_FIELD (c, m, field)
    if (is_own_domain(child_of(c.contents, OPSET_DOMAIN)))
      version = integer_field(c.contents, OPSET_VERSION, 0);
  return version;
}

kern_status read_initializers(scope *s, message graph_message) {
  FOR_EACH_FIELD (c, graph_message, GRAPH_INITIALIZER) {
    tensor *t = NULL;
    TRY(new_named_tensor(s, child_of(c.contents, TENSOR_NAME), &t));
    TRY(read_constant(s, c.contents, t));
    TRY(define_constant(s, child_of(c.contents, TENSOR_NAME), t));
  }
  FOR_EACH_FIELD (c, graph_message, GRAPH_SPARSE) {
    const message name = child_of(child_of(c.contents, 1), TENSOR_NAME); /* that of its values */
    tensor *t = NULL;
    TRY(new_named_tensor(s, name, &t));
    t->lacking = "sparse tensors";
    TRY(define_name(s, name, t));
  }
  return KERN_OK;
}

/* ---- Any node ---- */

kern_status note_lacking(node_reader *r, const char *what) {
  if (r->lacking == NULL) return r->lacking = what, KERN_OK;
  return append_checked_node(r->scope->graph,
                             &(node){&lacking_kind, .options = (void *)&what, r->node.origin});
}

kern_status define_outputs(const node_reader *r) {
  size_t i = 0;
  FOR_EACH_FIELD (c, r->message, NODE_OUTPUT)
    if (i < r->node.output_count) TRY(define_name(r->scope, c.contents, r->node.outputs[i++]));
  return KERN_OK;
}

/* What follows from something that is lacking has no known type, so it is lacking for the same reason. */
kern_status add_read_node(node_reader *r, const void *options) {
  node n = r->node;
  n.options = (void *)options;
  if (r->lacking) n.kind = &lacking_kind, n.options = (void *)&r->lacking;
  const char *reason = r->lacking;
  for (size_t i = 0; reason == NULL && i < n.input_count; i++)
    reason = n.inputs[i] ? n.inputs[i]->lacking : NULL;
  for (size_t i = 0; i < n.output_count; i++)
    if (n.outputs[i]->lacking == NULL) n.outputs[i]->lacking = reason;
  TRY(append_checked_node(r->scope->graph, &n));
  return define_outputs(r);
}

/* Outputs that are left out get tensors too, unless they come last. */
static kern_status read_tensor_lists(node_reader *r) {
  node *n = &r->node;
  arena *memory = r->scope->graph->memory;
  const size_t inputs = count_fields(r->message, NODE_INPUT);
  TRY(check_range("the number of its inputs", inputs, 0, MANY));
  TRY(ARENA_NEW(memory, n->inputs, inputs + SPARE_INPUTS));
  TRY(ARENA_NEW(memory, n->outputs, count_fields(r->message, NODE_OUTPUT)));
  FOR_EACH_FIELD (c, r->message, NODE_INPUT) TRY(look_up(r->scope, c.contents, &n->inputs[n->input_count++]));
  size_t count = 0;
  FOR_EACH_FIELD (c, r->message, NODE_OUTPUT) {
    TRY(new_named_tensor(r->scope, c.contents, &n->outputs[count++]));
    if (c.contents.size > 0) n->output_count = count;
  }
  return n->output_count > 0 ? KERN_OK : REFUSE("it has no output");
}

/* ---- Operators that have a row ---- */

static kern_status note_lacking_inputs(node_reader *r, const operator_row *row) {
  const char *name = row->lacking_inputs, *what = NULL;
  for (size_t i = row->most_inputs; name && *name; i++, name += strcspn(name, " "), name += *name == ' ') {
    if (optional_input(&r->node, i) == NULL) continue;
    TRY(arena_print(r->scope->graph->memory, &what, "the input %.*s of %s", (int)strcspn(name, " "), name,
                    row->name));
    TRY(note_lacking(r, what));
  }
  return KERN_OK;
}

static kern_status check_tensor_counts(node_reader *r, const operator_row *row) {
  node *n = &r->node;
  while (n->input_count > row->least_inputs && n->inputs[n->input_count - 1] == NULL) n->input_count--;
  if (n->input_count < row->least_inputs || n->input_count > row->most_inputs)
    return REFUSE("it cannot have %zu inputs", n->input_count);
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] == NULL && (i < row->least_inputs || row->most_inputs == MANY))
      return REFUSE("its input %zu is left out", i);
  if (n->output_count <= strlen(row->outputs) || strchr(row->outputs, '*')) return KERN_OK;
  const char *what = NULL;
  TRY(arena_print(r->scope->graph->memory, &what, "%s with %zu outputs", row->name, n->output_count));
  return note_lacking(r, what);
}

static kern_status set_output_type(const node_reader *r, const operator_row *row, char letter, tensor *y) {
  static const char letters[] = "fsuilb"; /* in the order of kern_type */
  const node *n = &r->node;
  const attribute *named = find_attribute(n, "to");
  if (named == NULL)
    named = find_attribute(n, letter == 'z' ? "output_dtype" : letter == 'd' ? "output_datatype" : "dtype");
  if (strchr("adz", letter) && named && named->integers[0] != 0)
    return set_type(r->scope, named->integers[0], y);
  const tensor *like = letter == 'z' ? optional_input(n, row->most_inputs - 1)
                                     : optional_input(n, letter == 'a' ? 0 : (size_t)(letter - '0'));
  y->is_float16 = like && like->is_float16;
  if (strchr(letters, letter))
    y->type = (kern_type)(strchr(letters, letter) - letters);
  else
    y->type = like ? like->type : letter == 'z' ? KERN_TYPE_U8 : KERN_TYPE_F32;
  return KERN_OK;
}

static void insert_input(node *n, size_t index, tensor *t) {
  memmove((void *)(n->inputs + index + 1), (void *)(n->inputs + index),
          (n->input_count++ - index) * sizeof(tensor *));
  n->inputs[index] = t;
}

static kern_status connect_sequences(node_reader *r, const operator_row *row) {
  node *n = &r->node;
  for (size_t i = 0; i < n->input_count; i++) {
    const tensor *x = n->inputs[i];
    const bool wants_sequence = i == 0 && row->traits & TAKES_SEQUENCE;
    if (x && x->lacking && row->traits & (TAKES_SEQUENCE | GIVES_SEQUENCE))
      return r->lacking = x->lacking, KERN_OK;
    if (x && !x->lacking && (wants_sequence ? !is_sequence(x) : x->companion != NULL))
      return REFUSE("its input \"%s\" must be a %s", x->name, wants_sequence ? "sequence" : "tensor");
  }
  if (row->traits & TAKES_SEQUENCE) {
    if (n->inputs[0] == NULL) return REFUSE("its sequence is left out");
    insert_input(n, 1, n->inputs[0]->companion);
  }
  if (!(row->traits & GIVES_SEQUENCE)) return KERN_OK;
  TRY(new_tensor(r->scope->graph, &(tensor){output_of(n)->name, .type = KERN_TYPE_I64}, (extents){0},
                 &output_of(n)->companion));
  return add_companions(r->scope->graph->memory, &n->outputs, &n->output_count);
}

static kern_status read_operator(node_reader *r, const operator_row *row) {
  node *n = &r->node;
  onnx_options options = {row, .opset = r->scope->opset};
  n->kind = &row->kind, n->options = &options;
  n->origin.is_float16 = optional_input(n, 0) && n->inputs[0]->is_float16;
  TRY(read_attributes(r, row->attributes, &options));
  TRY(note_lacking_inputs(r, row));
  if (r->lacking == NULL) TRY(check_tensor_counts(r, row));
  const size_t last_letter = strcspn(row->outputs, "*") - 1;
  for (size_t i = 0; r->lacking == NULL && i < n->output_count; i++)
    TRY(set_output_type(r, row, row->outputs[min_size(i, last_letter)], n->outputs[i]));
  if (r->lacking == NULL) TRY(connect_sequences(r, row));
  if (row->traits & DRAWS) {
    const file_reader *file = r->scope->file;
    /* Each operator gets its own. */
    if (file->options->seed)
      options.seed = file->options->seed * GOLDEN_RATIO + ((uint64_t)file->operator_count << 40);
    insert_input(n, 0, NULL);
    TRY(look_up_draw(r->scope, &n->inputs[0]));
  }
  return add_read_node(r, &options);
}

/* It is its value, and no node. */
static kern_status read_constant_node(node_reader *r) {
  static const char *const names[] = {"value", "value_float", "value_floats", "value_int", "value_ints"};
  onnx_options options = {0};
  TRY(read_attributes(r, "value:t value_float:f value_floats:F value_int:i value_ints:I", &options));
  if (r->lacking) return add_read_node(r, NULL);
  for (size_t i = 0; i < COUNT_OF(names) && options.attribute_count == 1 && r->node.output_count == 1; i++) {
    if (strcmp(options.attributes[0].name, names[i]) != 0) continue;
    TRY(read_attribute_tensor(r->scope, attribute_named(r, names[i]), output_of(&r->node)));
    return define_constant(r->scope, child_of(r->message, NODE_OUTPUT), output_of(&r->node));
  }
  return REFUSE("it must have one value and one output");
}

/* ---- Functions ---- */

// NOLINTBEGIN(misc-no-recursion): scopes lie within each other up to KERN_MAX_NESTING deep
static kern_status read_call(const node_reader *r, message function) {
  scope *outer = r->scope, *s = NULL;
  const int64_t opset = read_opset(function, FUNCTION_OPSET);
  TRY(arena_charge(outer->graph->memory, function.size));
  TRY(new_scope((scope){outer->file, outer->graph, outer, opset ? opset : outer->opset, outer->depth + 1,
                        r->message, function, .caller = outer},
                &s));
  size_t i = 0;
  FOR_EACH_FIELD (c, function, FUNCTION_INPUT) TRY(define_name(s, c.contents, optional_input(&r->node, i++)));
  if (i < r->node.input_count)
    return REFUSE("it has %zu inputs, but its function takes %zu", r->node.input_count, i);
  TRY(read_nodes(s, function, FUNCTION_NODE));
  cursor inner = {.rest = function};
  FOR_EACH_FIELD (c, r->message, NODE_OUTPUT) {
    tensor *t = NULL;
    if (!next_field(&inner, FUNCTION_OUTPUT)) return REFUSE("it has more outputs than its function");
    if (c.contents.size > 0) TRY(look_up(s, inner.contents, &t));
    TRY(define_name(outer, c.contents, t));
  }
  return KERN_OK;
}

static const struct {
  const char *name;
  node_function *read;
} without_rows[] = {{"If", read_branches},
                    {"Loop", read_loop},
                    {"Scan", read_scan},
                    {"SequenceMap", read_sequence_map},
                    {"Optional", read_optional},
                    {"OptionalHasElement", read_has_element},
                    {"OptionalGetElement", read_get_element}};

static kern_status count_operator(const scope *s) {
  return check_range("the number of operators", ++s->file->operator_count, 0, KERN_MAX_MODEL_OPERATORS);
}

static kern_status read_node(node_reader *r) {
  scope *s = r->scope;
  const message domain = child_of(r->message, NODE_DOMAIN), function = find_function_of(s->file, r->message);
  const char *name = r->node.origin.name, *text = NULL;
  TRY(read_tensor_lists(r));
  if (function.bytes) return read_call(r, function);
  if (!is_own_domain(domain)) {
    const operator_row *row = is_text(domain, "com.microsoft") ? find_microsoft_row(name) : NULL;
    TRY(count_operator(s));
    if (row) return read_operator(r, row);
    TRY(name_as_text(s, "", domain, &text));
    TRY(arena_print(s->graph->memory, &r->lacking, "the operator %.40s.%.60s", text, name));
    return add_read_node(r, NULL);
  }
  if (s->opset < OLDEST_OPSET || s->opset > NEWEST_OPSET)
    TRY(arena_print(s->graph->memory, &s->file->net->lacking, "opset %lld (it has %d to %d)",
                    (long long)s->opset, OLDEST_OPSET, NEWEST_OPSET));
  if (strcmp(name, "Constant") == 0) return read_constant_node(r);
  TRY(count_operator(s));
  for (size_t i = 0; i < COUNT_OF(without_rows); i++)
    if (strcmp(name, without_rows[i].name) == 0) return without_rows[i].read(r);
  if (strcmp(name, "Identity") == 0 && optional_input(&r->node, 0) && r->node.inputs[0]->companion)
    return read_container_identity(r);
  const operator_row *row = find_row(name);
  if (row && s->opset >= OLDEST_OPSET) return read_operator(r, row);
  if (row) r->lacking = s->file->net->lacking;
  if (row == NULL) TRY(arena_print(s->graph->memory, &r->lacking, "the operator %.100s", name));
  return add_read_node(r, NULL);
}

static kern_status read_listed_nodes(scope *s, const listed_node *nodes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    node_reader r = {s, nodes[i].message, .node.origin.index = nodes[i].index};
    TRY(name_as_text(s, "", child_of(r.message, NODE_OPERATOR), &r.node.origin.name));
    if (child_of(r.message, NODE_NAME).size)
      TRY(name_as_text(s, "", child_of(r.message, NODE_NAME), &r.node.origin.label));
    TRY(blame(r.node.origin, read_node(&r)));
  }
  return KERN_OK;
}

kern_status read_nodes(scope *s, message m, uint32_t field) {
  arena lists = {.left = s->graph->memory->left};
  listed_node *nodes = NULL;
  size_t count = 0;
  kern_status status = list_nodes_in_order(&lists, m, field, &nodes, &count);
  if (status == KERN_OK) status = read_listed_nodes(s, nodes, count);
  arena_release(&lists);
  return status;
}
// NOLINTEND(misc-no-recursion)

static kern_status spell_out(graph *g, node *n) {
  START_FORMULA(f, early_formula_in_front_of(g, n));
  const tensor *y = options_of(n)->row->expand(f, n);
  NEED(f, y->type == output_of(n)->type, "its inputs' types do not fit each other");
  become(f, n, y);
  return KERN_OK;
}

kern_status complete_graph(const scope *s) {
  for (node *n = s->graph->first; n; n = n->next)
    if (n->kind->expand && options_of(n)->row->traits & IS_SPELLED_OUT && !output_of(n)->lacking)
      TRY(blame(n->origin, spell_out(s->graph, n)));
  return KERN_OK;
}
