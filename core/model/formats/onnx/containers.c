/* Values that are several tensors, which are each other's companions: sequences and optional values. The
 * operators of the first are in operators/sequence.c. An optional value that is absent has an empty one. */
#include "model/formats/onnx/reader.h"
#include "model/operators/movement/views.h"

kern_status take_form(graph *g, tensor *t, const tensor *like) {
  t->type = like->type, t->is_float16 = like->is_float16, t->lacking = like->lacking;
  for (; like->companion; like = like->companion, t = t->companion)
    TRY(new_tensor(g, like->companion, (extents){0}, &t->companion));
  return KERN_OK;
}

kern_status check_same_form(const tensor *a, const tensor *b) {
  const tensor *first = a->companion, *second = b->companion;
  while (first && second && first->type == second->type) first = first->companion, second = second->companion;
  if (first == NULL && second == NULL) return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED,
              "kern lacks it unless \"%s\" and \"%s\" are both tensors, sequences or optional values",
              a->name, b->name);
}

kern_status add_companions(arena *memory, tensor ***list, size_t *count) {
  enum { MOST_PARTS = 3 };
  tensor *const *given = *list;
  const size_t heads = *count;
  TRY(ARENA_NEW(memory, *list, MOST_PARTS * heads));
  for (size_t i = 0; i < heads; i++) {
    (*list)[i] = given[i];
    for (tensor *t = given[i]->companion; t; t = t->companion) (*list)[(*count)++] = t;
  }
  return KERN_OK;
}

/* ---- Optional values ---- */

static tensor *presence_of(const tensor *t) {
  tensor *last = t->companion;
  while (last && last->companion) last = last->companion;
  return last && last->type == KERN_TYPE_BOOL ? last : NULL;
}

/* Makes the node's output the value of x, with this presence or with none. */
static kern_status give(formula *f, const node_reader *r, tensor *x, tensor *presence) {
  tensor *y = output_of(&r->node);
  y->type = x->type, y->is_float16 = x->is_float16, y->lacking = x->lacking;
  finish(f, x, y);
  if (is_sequence(x)) y = y->companion = APPLY(f, PLAIN(identity), x->companion, x->companion);
  if (presence) y->companion = APPLY(f, PLAIN(identity), presence, presence);
  return define_outputs(r);
}

static formula formula_of(const node_reader *r) {
  return formula_without_shapes(r->scope->graph, r->node.origin, output_of(&r->node)->name);
}

static kern_status check_operands(node_reader *r, size_t least_inputs, const char *attributes) {
  TRY(read_attributes(r, attributes, &(onnx_options){0}));
  const node *n = &r->node;
  if (n->input_count > 1 || n->output_count > 1 || (least_inputs && optional_input(n, 0) == NULL))
    return REFUSE("it cannot have %zu inputs and %zu outputs", n->input_count, n->output_count);
  if (r->lacking == NULL && optional_input(n, 0)) r->lacking = n->inputs[0]->lacking;
  return KERN_OK;
}

kern_status read_optional(node_reader *r) {
  enum { OF_A_TENSOR = 1, OF_A_SEQUENCE = 4, ELEMENT = 1 };
  TRY(check_operands(r, 0, "type:T"));
  if (r->lacking) return add_read_node(r, NULL);
  START_FORMULA(f, formula_of(r));
  if (optional_input(&r->node, 0)) return give(f, r, r->node.inputs[0], truth_of(f, true));
  const message type = child_of(attribute_named(r, "type"), ATTRIBUTE_TYPE_VALUE),
                sequence = child_of(type, OF_A_SEQUENCE),
                of_tensor = child_of(sequence.bytes ? child_of(sequence, ELEMENT) : type, OF_A_TENSOR);
  tensor like = {0};
  TRY(set_type(r->scope, integer_field(of_tensor, ELEMENT, 0), &like));
  if ((r->lacking = like.lacking) != NULL) return add_read_node(r, NULL);
  tensor *nothing = empty_sequence(f, &like);
  if (sequence.bytes == NULL) nothing->companion = NULL;
  return give(f, r, nothing, truth_of(f, false));
}

kern_status read_has_element(node_reader *r) {
  TRY(check_operands(r, 0, ""));
  if (r->lacking) return add_read_node(r, NULL);
  START_FORMULA(f, formula_of(r));
  const tensor *x = optional_input(&r->node, 0);
  return give(f, r, x && presence_of(x) ? presence_of(x) : truth_of(f, x != NULL), NULL);
}

static tensor *expand_present(formula *f, node *n) {
  NEED(f, *(const uint8_t *)n->inputs[1]->data, "its optional value is absent");
  return n->inputs[0];
}

kern_status read_get_element(node_reader *r) {
  static const operator_row present = {"OptionalGetElement", .expand = expand_present,
                                       TAKES(ANY_TYPE, INPUT(1))};
  TRY(check_operands(r, 1, ""));
  if (r->lacking) return add_read_node(r, NULL);
  START_FORMULA(f, formula_of(r));
  tensor *given = r->node.inputs[0], *presence = presence_of(given);
  if (presence == NULL) return give(f, r, given, NULL);
  tensor *x = apply_along(f, &present, 0, 0, given, (tensor *[]){given, presence}, 2);
  x->companion = given->companion, x->is_float16 = given->is_float16;
  return give(f, r, x, NULL);
}

kern_status read_container_identity(node_reader *r) {
  TRY(check_operands(r, 1, ""));
  if (r->lacking) return add_read_node(r, NULL);
  START_FORMULA(f, formula_of(r));
  return give(f, r, r->node.inputs[0], presence_of(r->node.inputs[0]));
}
