#include "model/compile/compact.h"

#include "base/error.h"

/* The layers of a network repeat the same few shapes, axes and numbers. */
typedef struct small_constant {
  tensor *tensor;
  struct small_constant *next;
} small_constant;

typedef struct {
  graph *graph;
  arena *scratch;
  tensor **copies; /* by the draft's ids */
  small_constant *buckets[256];
} compactor;

static kern_status copy_with_values(graph *g, const tensor *source, tensor **copy) {
  TRY(copy_tensor(g, source, has_values(source) ? source->shape : (extents){0}, copy));
  tensor *t = *copy;
  if (source->symbolic)
    return arena_copy(g->memory, source->symbolic, element_count(t) * sizeof(sym_int), (void *)&t->symbolic);
  scale_list *s = &t->scales;
  if (t->data && s->count)
    TRY(arena_copy(g->memory, s->zero_points, s->count * sizeof *s->zero_points, (void *)&s->zero_points));
  if (t->data == NULL || t->is_permanent) return KERN_OK;
  if (s->count) TRY(arena_copy(g->memory, s->values, s->count * sizeof *s->values, (void *)&s->values));
  return arena_copy(g->memory, t->data, byte_count(t), (void *)&t->data);
}

static kern_status find_or_copy(compactor *c, const tensor *source, tensor **copy) {
  if (!is_small_constant(source) || source->producer) return copy_with_values(c->graph, source, copy);
  small_constant **bucket = &c->buckets[hash_of_values(source) >> 56];
  for (const small_constant *known = *bucket; known; known = known->next)
    if (are_same_constant(known->tensor, source)) return *copy = known->tensor, KERN_OK;
  TRY(copy_with_values(c->graph, source, copy));
  return arena_copy(c->scratch, &(small_constant){*copy, *bucket}, sizeof **bucket, (void *)bucket);
}

static kern_status replace_with_copies(compactor *c, tensor **tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (tensors[i] == NULL) continue;
    tensor **copy = &c->copies[tensors[i]->id];
    if (*copy == NULL) TRY(find_or_copy(c, tensors[i], copy));
    tensors[i] = *copy;
  }
  return KERN_OK;
}

kern_status compact_graph(graph *draft, graph *compact) {
  compactor c = {compact, .scratch = draft->memory};
  TRY(ARENA_NEW(c.scratch, c.copies, draft->tensor_count));
  TRY(replace_with_copies(&c, draft->inputs, draft->input_count));
  for (size_t i = 0; i < draft->input_count; i++) TRY(add_input(compact, draft->inputs[i]));
  for (const node *n = draft->first; n; n = n->next) {
    TRY(replace_with_copies(&c, n->inputs, n->input_count));
    TRY(replace_with_copies(&c, n->outputs, n->output_count));
    TRY(add_node(compact, n, NULL));
  }
  TRY(replace_with_copies(&c, draft->outputs, draft->output_count));
  for (size_t i = 0; i < draft->output_count; i++) TRY(add_output(compact, draft->outputs[i]));
  return KERN_OK;
}
