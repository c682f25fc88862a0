#include "model/compile/support.h"

#include "model/compile/outline.h"
#include "model/operators/layers/layer.h"
#include "model/operators/sequence/control.h"
#include "scalar/functions.h"

#include <stdio.h>
#include <string.h>

/* What is lacking, each item once and each after "; ". */
typedef struct {
  char text[ERROR_BYTES - 400]; /* the rest is for the path */
  bool is_full;
} unsupported_list;

static void note_unsupported(unsupported_list *list, const char *what, const char *detail) {
  char item[160];
  const size_t length = (size_t)snprintf(item, sizeof item, "; %.100s%s;", what, detail),
               used = strlen(list->text);
  if (strstr(list->text, item)) return;
  if (used + length >= sizeof list->text)
    list->is_full = true;
  else
    memcpy(list->text + used - (used > 0), item, length + 1);
}

static void survey_tensor(const tensor *t, bool may_have_scales, unsupported_list *list) {
  if (t->lacking) note_unsupported(list, t->lacking, "");
  if (t->scales.count > 1 && !(may_have_scales && t->data))
    note_unsupported(list, "a scale for each channel on anything but weights", "");
}

/* What a function does to floats it can do to the values that bytes stand for. But LiteRT takes the bytes of
 * a floored division as they are. */
static uint32_t types_of(const node *n) {
  const function_info *function = find_function(n->function);
  if (function == NULL) return n->kind->types;
  const bool takes_bytes = function->types & F32_TYPE && n->function != KERN_FUNCTION_FLOOR_DIVIDE &&
                           n->function != KERN_FUNCTION_FLOOR_MODULO;
  return n->kind->types & (function->types | (takes_bytes ? Q8_TYPES : 0));
}

/* Or NULL. */
static const tensor *tensor_of_wrong_type(const node *n) {
  const uint32_t lacking = ~types_of(n);
  for (size_t i = 0; i < n->input_count + n->output_count; i++) {
    const tensor *t = i < n->input_count ? n->inputs[i] : n->outputs[i - n->input_count];
    if (t && !t->lacking && (KERN_TYPE_BIT(t->type) & lacking & (i ? F16_TYPE | NIBBLE_TYPES : UINT32_MAX)))
      return t;
  }
  return NULL;
}

static void survey_weights(const node *n, const bool *is_known, unsupported_list *list) {
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT], *y = output_of(n);
  for (size_t i = WEIGHTS_INPUT; i <= BIAS_INPUT; i++)
    if (n->inputs[i] && !is_known[n->inputs[i]->id] && !n->inputs[i]->lacking)
      note_unsupported(list, n->origin.name, " with weights that vary");
  if (weights == NULL || weights->lacking || y->lacking) return;
  const bool is_hybrid =
      x->type == KERN_TYPE_F32 && (weights->type == KERN_TYPE_S8 || n->inputs[BLOCK_SCALES_INPUT]);
  if ((weights->type == x->type || is_hybrid) && y->type == x->type) return;
  char types[64];
  snprintf(types, sizeof types, " from %s to %s with %s weights", type_text(x->type), type_text(y->type),
           type_text(weights->type));
  note_unsupported(list, n->origin.name, types);
}

static bool takes_scale_list(const node *n, size_t index) {
  if (n->kind->flags & DEQUANTIZES) return output_of(n)->type == KERN_TYPE_F32;
  if (n->kind->flags & SCALES_PARAMETERS) return is_parameter(n->kind, index);
  return n->kind == &lacking_kind || (index == WEIGHTS_INPUT && (n->kind->flags & HAS_WEIGHTS));
}

static void survey_node(const node *n, const bool *is_known, unsupported_list *list) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]) survey_tensor(n->inputs[i], takes_scale_list(n, i), list);
  for (size_t i = 0; i < n->output_count; i++) survey_tensor(n->outputs[i], false, list);
  if (n->kind == &lacking_kind) {
    note_unsupported(list, *(const char *const *)n->options, "");
    return;
  }
  const tensor *x = optional_input(n, 0);
  if (x == NULL || x->lacking) return;
  const tensor *misfit = tensor_of_wrong_type(n);
  if (misfit) {
    char detail[24];
    snprintf(detail, sizeof detail, " on %s", type_text(misfit->type));
    note_unsupported(list, n->origin.name, detail);
  } else if (n->kind->flags & HAS_WEIGHTS) {
    survey_weights(n, is_known, list);
  }
}

/* For a graph's inputs or outputs. */
static void survey_inputs_or_outputs(const graph *g, tensor *const *tensors, size_t count,
                                     unsupported_list *list) {
  for (size_t i = 0; i < count; i++) {
    survey_tensor(tensors[i], true, list);
    if (g->index == 0 && tensors[i]->type == TYPE_COMPLEX)
      note_unsupported(list, "COMPLEX64 as an input or output", "");
  }
}

static kern_status survey_graph(const graph *g, unsupported_list *list) {
  bool *is_known = NULL;
  TRY(find_known_tensors(g, &is_known));
  survey_inputs_or_outputs(g, g->inputs, g->input_count, list);
  for (const node *n = g->first; n; n = n->next) survey_node(n, is_known, list);
  survey_inputs_or_outputs(g, g->outputs, g->output_count, list);
  return KERN_OK;
}

static kern_status check_scale(const node *n, const tensor *t) {
  if (!(n->kind->flags & NEEDS_SCALES) || !is_quantized(t) || t->scales.count > 1 ||
      is_usable_scale(t->q.scale))
    return KERN_OK;
  return REFUSE("tensor \"%s\" is %s, so its scale must be a positive number, not %g", t->name,
                type_text(t->type), t->q.scale);
}

static kern_status check_types(const node *n) {
  if (n->kind->flags & RUNS_GRAPHS) return check_called_graphs(n);
  if (n->kind->expand) return KERN_OK; /* its nodes are checked when they are made */
  const kern_type type = n->inputs[0]->type;
  for (size_t i = 0; i < n->input_count; i++) {
    const tensor *t = n->inputs[i];
    if (t == NULL || is_parameter(n->kind, i)) continue;
    if (t->type != type && !(n->kind->flags & MIXES_TYPES))
      return REFUSE("its inputs are %s and %s", type_text(type), type_text(t->type));
    TRY(check_scale(n, t));
  }
  if (output_of(n)->type != type && !(n->kind->flags & CHANGES_TYPE))
    return REFUSE("its input is %s, but its output is %s", type_text(type), type_text(output_of(n)->type));
  return check_scale(n, output_of(n));
}

static kern_status check_all_types(const graph *g) {
  for (const node *n = g->first; n; n = n->next) TRY(blame(n->origin, check_types(n)));
  return KERN_OK;
}

kern_status check_node(const node *n) {
  const tensor *misfit = tensor_of_wrong_type(n);
  return misfit ? FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it on %s", type_text(misfit->type))
                : check_types(n);
}

bool is_supported(const graph *g) {
  unsupported_list list = {0};
  return survey_graph(g, &list) == KERN_OK && list.text[0] == '\0' && check_all_types(g) == KERN_OK;
}

kern_status check_support(network *net) {
  unsupported_list list = {0};
  if (net->lacking) note_unsupported(&list, net->lacking, "");
  for (size_t i = 0; i < net->graph_count; i++) TRY(survey_graph(net->graphs[i], &list));
  for (const node *n = net->start->first; n; n = n->next)
    if (n->kind->flags & RUNS_GRAPHS)
      note_unsupported(&list, n->origin.name, " in computing the first state");
  if (list.text[0])
    return FAIL(KERN_ERROR_UNSUPPORTED, "the model needs what kern lacks: %.*s%s", (int)strlen(list.text) - 3,
                list.text + 2, list.is_full ? "; and more" : "");
  for (size_t i = 0; i < net->graph_count; i++) TRY(check_all_types(net->graphs[i]));
  return KERN_OK;
}
