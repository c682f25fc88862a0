/* Finds tensors and functions by their names, in balanced trees. */
#include "base/validate.h"
#include "model/formats/onnx/reader.h"

#include <search.h>
#include <stdlib.h>

kern_status name_as_text(const scope *s, const char *prefix, message name, const char **text) {
  return copy_name(&s->file->net->memory, prefix, name.bytes, name.size, text);
}

kern_status new_scope(scope description, scope **made) {
  if (description.depth > KERN_MAX_NESTING)
    return REFUSE("branches, loops and functions lie within each other more than the limit of %d deep",
                  KERN_MAX_NESTING);
  return arena_copy(&description.file->net->memory, &description, sizeof description, (void *)made);
}

static kern_status count_tensor(const scope *s) {
  return check_range("the number of tensors", ++s->file->tensor_count, 0, KERN_MAX_MODEL_TENSORS);
}

kern_status new_named_tensor(scope *s, message name, tensor **made) {
  const char *text = NULL;
  TRY(count_tensor(s));
  TRY(name_as_text(s, "", name, &text));
  return new_tensor(s->graph, &(tensor){.name = text}, (extents){0}, made);
}

/* ---- Tensors ---- */

typedef struct {
  const scope *scope;
  message name;
  tensor *tensor;
} named_tensor;

static int compare_names(const void *first, const void *second) {
  const named_tensor *a = first, *b = second;
  if (a->scope != b->scope) return (uintptr_t)a->scope < (uintptr_t)b->scope ? -1 : 1;
  return compare_texts(a->name, b->name);
}

static kern_status add_entry(file_reader *file, void **tree, const void *entry, size_t size,
                             int (*compare)(const void *, const void *), bool *is_new) {
  void *kept = NULL;
  TRY(arena_copy(&file->net->memory, entry, size, (void *)&kept));
  void *const *place = (void *const *)tsearch(kept, tree, compare);
  if (place == NULL) return FAIL(KERN_ERROR_MEMORY, "out of memory: the model's names need more");
  *is_new = *place == kept;
  return KERN_OK;
}

static named_tensor *find_name(const scope *s, message name) {
  void *const *place = (void *const *)tfind(&(named_tensor){s, name, NULL}, &s->file->names, compare_names);
  return place ? *place : NULL;
}

bool is_defined_in(const scope *s, message name) { return find_name(s, name) != NULL; }

kern_status define_name(scope *s, message name, tensor *t) {
  bool is_new = true;
  const char *text = NULL;
  if (name.size > 0)
    TRY(add_entry(s->file, &s->file->names, &(named_tensor){s, name, t}, sizeof(named_tensor), compare_names,
                  &is_new));
  if (is_new) return KERN_OK;
  TRY(name_as_text(s, "", name, &text));
  return REFUSE("tensor \"%s\" has a value already", text);
}

kern_status define_constant(scope *s, message name, tensor *t) {
  named_tensor *earlier = find_name(s, name);
  const tensor *old = earlier ? earlier->tensor : NULL;
  if (earlier == NULL || (old && (old->is_input || old->producer))) return define_name(s, name, t);
  earlier->tensor = t;
  return KERN_OK;
}

kern_status take_in(scope *s, tensor *outer, tensor **inner) {
  for (; outer; outer = outer->companion, inner = &(*inner)->companion) {
    TRY(count_tensor(s));
    TRY(new_tensor(s->graph, outer, (extents){0}, inner));
    (*inner)->lacking = outer->lacking, (*inner)->is_input = true;
    TRY(ARENA_APPEND(s->graph->memory, s->captures, s->capture_count));
    s->captures[s->capture_count - 1] = (struct capture){outer, .inner = *inner};
  }
  return KERN_OK;
}

kern_status capture(scope *s, tensor *outer, tensor **inner) {
  if (outer->data == NULL) return take_in(s, outer, inner);
  TRY(count_tensor(s));
  TRY(new_tensor(s->graph, outer, outer->shape, inner));
  (*inner)->data = outer->data, (*inner)->lacking = outer->lacking;
  return KERN_OK;
}

static kern_status repeat_node(scope *s, const node *original, const node **repetition) {
  tensor *x = NULL, *outputs[3];
  node n = *original;
  TRY(capture(s, original->inputs[0], &x));
  for (size_t i = 0; i < n.output_count; i++)
    TRY(new_tensor(s->graph, original->outputs[i], (extents){0}, &outputs[i]));
  n.inputs = &x, n.outputs = outputs;
  TRY(append_checked_node(s->graph, &n));
  struct capture *c = &s->captures[s->capture_count - 1];
  c->original = original, *repetition = c->repetition = outputs[0]->producer;
  return KERN_OK;
}

/* Quantizers round a tensor to bytes where it is made, even if only a branch reads those. The branch does
 * that for itself instead, so that the other one need not, and so that its layers can take the rounding in.
 */
static kern_status bring_in(scope *s, tensor *outer, tensor **inner) {
  enum { MOST_SEARCHED = 256 };
  const node *n = outer->producer, *repetition = NULL;
  if (s->turn || outer->lacking || !has_role(n, ROLE_DYNAMIC_QUANTIZE) || n->inputs[0]->data)
    return capture(s, outer, inner);
  for (size_t i = s->capture_count - min_size(s->capture_count, MOST_SEARCHED); i < s->capture_count; i++)
    if (s->captures[i].original == n) repetition = s->captures[i].repetition;
  if (repetition == NULL) TRY(repeat_node(s, n, &repetition));
  for (size_t i = 0; i < n->output_count; i++)
    if (n->outputs[i] == outer) *inner = repetition->outputs[i];
  return KERN_OK;
}

// NOLINTBEGIN(misc-no-recursion): scopes lie within each other up to KERN_MAX_NESTING deep
kern_status look_up(scope *s, message name, tensor **found) {
  const named_tensor *entry = find_name(s, name);
  *found = entry ? entry->tensor : NULL;
  if (entry || name.size == 0) return KERN_OK;
  if (s->outer == NULL || s->outer->graph == s->graph) {
    const char *text = NULL;
    TRY(name_as_text(s, "", name, &text));
    return REFUSE("it reads tensor \"%s\" before anything writes it; the graph has a cycle, or lacks it",
                  text);
  }
  tensor *outer = NULL;
  TRY(look_up(s->outer, name, &outer));
  if (outer) TRY(bring_in(s, outer, found));
  return define_name(s, name, *found);
}

kern_status look_up_draw(scope *s, tensor **found) {
  if (s->draw) return *found = s->draw, KERN_OK;
  if (s->outer == NULL) {
    TRY(new_tensor(s->graph, &(tensor){"the count of runs", .type = KERN_TYPE_I64}, (extents){0}, &s->draw));
    s->draw->is_input = true;
    return *found = s->file->draw = s->draw, KERN_OK;
  }
  TRY(look_up_draw(s->outer, found));
  if (s->outer->graph == s->graph) return KERN_OK;
  tensor *outer = *found;
  TRY(capture(s, outer, &s->draw));
  START_FORMULA(f, formula_without_shapes(s->graph, (node_origin){0, .name = "a loop"}, outer->name));
  const int64_t stride = INT64_C(0x100000001B3); /* odd, and far above any number of turns */
  if (s->turn) s->draw = plus(f, times(f, s->draw, constant_of(f, outer, (extents){0}, &stride)), s->turn);
  *found = s->draw;
  return KERN_OK;
}
// NOLINTEND(misc-no-recursion)

/* ---- Functions ---- */

typedef struct {
  message keys[3], function;
} named_function;

static int compare_functions(const void *first, const void *second) {
  const named_function *a = first, *b = second;
  int order = 0;
  for (size_t i = 0; i < COUNT_OF(a->keys) && order == 0; i++) order = compare_texts(a->keys[i], b->keys[i]);
  return order;
}

kern_status define_function(file_reader *file, message function) {
  const named_function entry = {{child_of(function, FUNCTION_NAME), child_of(function, FUNCTION_DOMAIN),
                                 child_of(function, FUNCTION_OVERLOAD)},
                                function};
  bool is_new = true;
  TRY(add_entry(file, &file->functions, &entry, sizeof entry, compare_functions, &is_new));
  return is_new ? KERN_OK : REFUSE("two of the model's functions have the same name");
}

message find_function_of(const file_reader *file, message node_message) {
  if (file->functions == NULL) return (message){0};
  const named_function wanted = {.keys = {child_of(node_message, NODE_OPERATOR),
                                          child_of(node_message, NODE_DOMAIN),
                                          child_of(node_message, NODE_OVERLOAD)}};
  void *const *place = (void *const *)tfind(&wanted, &file->functions, compare_functions);
  return place ? ((const named_function *)*place)->function : (message){0};
}

static void leave_to_arena(void *entry) { (void)entry; }

void release_trees(file_reader *file) {
  tdestroy(file->names, leave_to_arena);
  tdestroy(file->functions, leave_to_arena);
  tdestroy(file->data_files, free);
}
