#include "model/rewrite/match.h"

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

kern_status replace_with_view(formula *f, node *n, tensor *source) {
  tensor *inputs[] = {source, list_of_sizes(f, &output_of(n)->shape)};
  return replace_node(f->graph, n,
                      &(node){&reshape_kind, .origin = n->origin, .input_count = 2, .inputs = inputs});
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

/* Tries every order of the commuting inputs. */
static bool find_match(const planner *p, const rule *r, const node *n, match *found) {
  size_t choices = 0;
  for (uint32_t swaps = 0; swaps >> choices == 0; swaps++) {
    attempt a = {.swaps = swaps};
    if (matches(r->pattern, output_of(n), &a) && (r->fits == NULL || r->fits(p, &a.found)))
      return *found = a.found, true;
    choices = max_size(choices, a.choices);
  }
  return false;
}

kern_status apply_rules(planner *p, const rule *rules) {
  for (const node *n = p->graph->first; n;) {
    match found;
    const rule *r = rules;
    while (r->pattern && (n->output_count == 0 || !find_match(p, r, n, &found))) r++;
    const node_origin origin = n->origin;
    if (r->pattern) TRY(blame(origin, r->apply(p, &found)));
    if (r->pattern == NULL) n = n->next;
  }
  return KERN_OK;
}
