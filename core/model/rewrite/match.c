#include "model/rewrite/match.h"

#include "model/operators/elementwise/binary.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/views.h"

bool is_channel_list(const tensor *t, const tensor *x) {
  return t->data && t->type == KERN_TYPE_F32 && t->shape.rank <= x->shape.rank &&
         element_count(t) == last_dim(t) && (last_dim(t) == 1 || sym_equal(last_size(t), last_size(x)));
}

bool read_number(const tensor *t, float *value) {
  if (t->data == NULL || t->type != KERN_TYPE_F32 || element_count(t) != 1) return false;
  *value = *(const float *)t->data;
  return true;
}

bool is_plain_float(const node *n) {
  return output_of(n)->type == KERN_TYPE_F32 && (!(n->kind->flags & CLAMPS) || is_unbounded(*clamp_of(n)));
}

bool is_plain_binary(const node *n, kern_function function) {
  return n && n->kind == &binary_kind && n->function == function && is_plain_float(n);
}

tensor *behind_views(tensor *t) {
  while (t->producer && is_view(t->producer) && has_same_scale(t, t->producer->inputs[0]))
    t = t->producer->inputs[0];
  return t;
}

tensor *before_broadcast(tensor *t) {
  return t->producer && t->producer->kind == &broadcast_kind && has_same_scale(t, t->producer->inputs[0])
             ? t->producer->inputs[0]
             : t;
}

float factor_of(const node *n, tensor **scaled) {
  const bool divides = is_plain_binary(n, KERN_FUNCTION_DIVIDE);
  if (!divides && !is_plain_binary(n, KERN_FUNCTION_MULTIPLY)) return 0;
  float number = 0;
  for (size_t i = divides; i < 2; i++)
    if (read_number(n->inputs[i], &number) && fabsf(number) > 0x1p-16f && fabsf(number) < 0x1p16f)
      return *scaled = n->inputs[!i], divides ? 1 / number : number;
  return 0;
}

kern_status replace_with_view(formula *f, node *n, tensor *source) {
  tensor *inputs[] = {source, list_of_sizes(f, &output_of(n)->shape)};
  return turn_into(f->graph, n, &reshape_kind, inputs, 2);
}

/* One attempt. Each commuting node that it meets takes the next bit of `swaps`. */
typedef struct {
  match found;
  uint32_t swaps;
  size_t choices;
} attempt;

static bool fits_node(const pattern *wanted, const tensor *t) {
  const node *n = t->producer;
  return n && (wanted->kind == NULL || n->kind == wanted->kind) &&
         (wanted->function == 0 || n->function == wanted->function) &&
         (n->kind->flags & wanted->kind_flags) == wanted->kind_flags &&
         (!wanted->has_one_reader || t->readers == 1) && (wanted->holds == NULL || wanted->holds(n));
}

// NOLINTNEXTLINE(misc-no-recursion): it is as deep as the pattern
static bool matches(const pattern *wanted, tensor *t, attempt *a) {
  tensor **slot = &a->found.tensors[wanted->slot];
  if (t == NULL || (*slot && *slot != t)) return false;
  *slot = t;
  if (!wanted->is_computed) return true;
  if (!fits_node(wanted, t)) return false;
  const bool is_swapped = wanted->commutes && a->swaps >> a->choices++ & 1;
  for (size_t i = 0; i < MOST_PATTERN_INPUTS; i++)
    if (wanted->inputs[i] &&
        !matches(wanted->inputs[i], optional_input(t->producer, is_swapped && i < 2 ? 1 - i : i), a))
      return false;
  return true;
}

/* For trying every order of the commuting inputs. It starts as zeros, and returns false after the last. */
static bool next_attempt(attempt *a, size_t *most_choices) {
  *most_choices = max_size(*most_choices, a->choices);
  *a = (attempt){.swaps = a->swaps + 1};
  return a->swaps >> *most_choices == 0;
}

static bool find_match(const planner *p, const rule *r, const node *n, match *found) {
  attempt a = {.swaps = 0};
  size_t choices = 0;
  while (!matches(r->pattern, output_of(n), &a) || (r->fits && !r->fits(p, &a.found)))
    if (!next_attempt(&a, &choices)) return false;
  return *found = a.found, true;
}

bool match_both(const pattern *first, tensor *x, const pattern *second, tensor *y, match *found) {
  attempt a = {.swaps = 0};
  size_t choices = 0;
  while (!matches(first, x, &a) || !matches(second, y, &a))
    if (!next_attempt(&a, &choices)) return false;
  return *found = a.found, true;
}

kern_status apply_rules(planner *p, const rule *rules) {
  for (const node *n = p->graph->first; n;) {
    match found;
    const rule *r = rules;
    /* No fused node takes doubles. */
    const bool may_match = n->output_count > 0 && output_of(n)->type != KERN_TYPE_F64;
    while (r->pattern && !(may_match && find_match(p, r, n, &found))) r++;
    const node_origin origin = n->origin;
    if (r->pattern) TRY(blame(origin, r->apply(p, &found)));
    if (r->pattern == NULL) n = n->next;
  }
  return KERN_OK;
}
