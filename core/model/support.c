#include "model/phases.h"
#include "model/tflite_names.h"

#include <stdio.h>
#include <string.h>

/* What is lacking, each item once and each after "; ". */
typedef struct {
  char text[1900];
  bool is_full;
} wish_list;

static void wish(wish_list *list, const char *what, const char *detail) {
  char item[160];
  const size_t length = (size_t)snprintf(item, sizeof item, "; %.100s%s;", what, detail),
               used = strlen(list->text);
  if (strstr(list->text, item)) return;
  if (used + length >= sizeof list->text)
    list->is_full = true;
  else
    memcpy(list->text + used - (used > 0), item, length + 1);
}

static void check_tensor(const tensor *t, bool may_have_scales, wish_list *list) {
  if (t->lacking) wish(list, t->lacking, "");
  if (is_integer(t) && !t->is_known && !t->lacking) wish(list, "INT32 or INT64 tensors that vary", "");
  if (t->scale_count > 1 && !(may_have_scales && t->is_known))
    wish(list, "a scale for each channel on anything but weights", "");
}

static void check_kind(const node *n, wish_list *list) {
  const short_name name = tflite_operator_name(n->code);
  const kind *k = n->kind;
  if (n->lacking) wish(list, n->lacking, "");
  if (k == NULL) {
    if (n->code != OP_CUSTOM) wish(list, "the operator ", name.text);
    return;
  }
  const tensor *x = n->inputs[0];
  if (((k->flags & ONLY_CONSTANTS) && !n->output->is_known) || ((k->flags & ONLY_INTEGERS) && !is_integer(x)))
    wish(list, "the operator ", name.text);
  for (size_t i = k->data_inputs; i < n->input_count; i++)
    if (n->inputs[i] && !n->inputs[i]->is_known && !n->inputs[i]->lacking)
      wish(list, name.text,
           k->flags & HAS_WEIGHTS ? " with weights that vary" : " with parameters that vary");
  if (!(k->flags & HAS_WEIGHTS) || x->lacking || n->inputs[1]->lacking) return;
  const element_type weights = n->inputs[1]->type;
  if ((weights == x->type || (x->type == TYPE_F32 && weights == TYPE_S8)) && n->output->type == x->type)
    return;
  char types[64];
  snprintf(types, sizeof types, " from %s to %s with %s weights", type_text(x->type),
           type_text(n->output->type), type_text(weights));
  wish(list, name.text, types);
}

static kern_status check_operand_counts(const node *n) {
  const kind *k = n->kind;
  if (n->input_count < k->least_inputs || n->input_count > k->most_inputs || n->output_count != 1)
    return REFUSE("it cannot have %zu inputs and %zu outputs", n->input_count, n->output_count);
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] == NULL && (i < k->least_inputs || i < k->data_inputs))
      return REFUSE("its input %zu is left out", i);
  return KERN_OK;
}

static kern_status check_node(node *n, wish_list *list) {
  n->kind = find_kind(n->code);
  if (n->kind) TRY(check_operand_counts(n));
  bool is_known = n->kind != NULL;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *t = n->inputs[i];
    if (t == NULL) continue;
    if (!t->is_set && !t->lacking && has_no_elements(t)) { /* an empty constant needs no buffer */
      t->is_set = t->is_known = true;
      t->data = t;
    }
    if (!t->is_set && !t->lacking)
      return REFUSE(
          "it reads tensor \"%s\" before anything writes it; the graph has a cycle, or is out of order",
          t->name);
    is_known &= t->is_known || n->code == OP_SHAPE;
    check_tensor(t, n->kind == NULL || n->code == OP_DEQUANTIZE || (i == 1 && (n->kind->flags & HAS_WEIGHTS)),
                 list);
  }
  for (size_t i = 0; i < n->output_count; i++) {
    tensor *t = n->outputs[i];
    if (t->is_set) return REFUSE("it writes tensor \"%s\", which has a value already", t->name);
    t->is_set = true;
    t->is_known = is_known;
    t->producer = n;
    check_tensor(t, false, list);
  }
  check_kind(n, list);
  return KERN_OK;
}

kern_status check_support(graph *g) {
  wish_list list = {0};
  for (size_t i = 0; i < g->input_count; i++) {
    tensor *t = g->inputs[i];
    if (t->is_set) return REFUSE("input %zu, \"%s\", is listed twice", i, t->name);
    t->is_set = true;
    check_tensor(t, false, &list);
  }
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) TRY(blame(n, check_node(n, &list)));
  for (size_t i = 0; i < g->output_count; i++) {
    const tensor *t = g->outputs[i];
    if (!t->is_set && !t->lacking) return REFUSE("nothing writes output %zu, \"%s\"", i, t->name);
    if (is_integer(t) && t->is_known) wish(&list, "INT32 or INT64 outputs", "");
    check_tensor(t, false, &list);
  }
  if (list.text[0] == '\0') return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED, "the model needs what kern lacks: %.*s%s", (int)strlen(list.text) - 3,
              list.text + 2, list.is_full ? "; and more" : "");
}
