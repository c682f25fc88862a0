/* Nodes that compute the same from the same become one. Each layer of a transformer makes its own masks and
 * its own tables of angles. */
#include "model/rewrite/rewrite.h"

#include "base/hash.h"

#include <string.h>

static bool are_same_input(const tensor *a, const tensor *b) {
  return a == b || (a && b && is_small_constant(a) && is_small_constant(b) && are_same_constant(a, b));
}

static bool are_duplicates(const node *a, const node *b) {
  bool same = a->kind == b->kind && a->function == b->function && a->input_count == b->input_count &&
              a->output_count == b->output_count && a->needs_same_bits == b->needs_same_bits &&
              a->origin.keeps_floats == b->origin.keeps_floats &&
              memcmp(a->options, b->options, a->kind->options_size) == 0;
  for (size_t i = 0; same && i < a->input_count; i++) same = are_same_input(a->inputs[i], b->inputs[i]);
  for (size_t i = 0; same && i < a->output_count; i++)
    same = a->outputs[i]->type == b->outputs[i]->type && has_same_scale(a->outputs[i], b->outputs[i]);
  return same;
}

/* It takes no address, or the table would forget other nodes in each process, and plans would differ. */
static uint64_t hash_of_node(const node *n) {
  uint64_t hash = (uint64_t)n->kind->flags << 32 | n->kind->options_size << 16 | n->function;
  for (size_t i = 0; i < n->input_count; i++) {
    const tensor *t = n->inputs[i];
    hash = (hash + (t == NULL ? 0 : is_small_constant(t) ? hash_of_values(t) : t->id)) * GOLDEN_RATIO;
  }
  return hash >> 32;
}

/* The table has two nodes for each hash, and forgets older ones, so that no graph can make the search long.
 */
kern_status merge_duplicates(planner *p) {
  graph *g = p->graph;
  const size_t size = 4 * g->node_count + 1;
  const node *(*seen)[2] = NULL;
  tensor **originals = NULL; /* by the ids of the duplicates' outputs */
  TRY(ARENA_NEW(p->scratch, seen, size));
  TRY(ARENA_NEW(p->scratch, originals, g->tensor_count));
  for (node *n = g->first; n; n = n->next) {
    for (size_t i = 0; i < n->input_count; i++)
      if (n->inputs[i] && originals[n->inputs[i]->id]) replace_input(g, n, i, originals[n->inputs[i]->id]);
    const node **pair = seen[hash_of_node(n) % size], *original = NULL;
    for (size_t i = 0; i < 2; i++)
      if (pair[i] && are_duplicates(pair[i], n)) original = pair[i];
    if (original == NULL) pair[1] = pair[0], pair[0] = n;
    for (size_t i = 0; original && i < n->output_count; i++)
      originals[n->outputs[i]->id] = original->outputs[i];
  }
  return KERN_OK;
}
