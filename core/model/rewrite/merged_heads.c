/* After attention, the heads of each row are put side by side for the next layer. It writes them so itself.
 */
#include "model/operators/attention/attention.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/views.h"
#include "model/rewrite/rewrite.h"

/* Or NULL. */
static node *lone_attention_behind(tensor *t) {
  const tensor *given = t;
  while (t->readers == 1 && t->producer && is_view(t->producer)) t = t->producer->inputs[0];
  node *n = t->producer;
  return n && n->kind == &attention_kind && t == output_of(n) && t->readers == 1 &&
                 n->inputs[HEADS_INPUT] == NULL && sym_equal(last_size(t), last_size(given))
             ? n
             : NULL;
}

/* The transposition must move the axis of the rows before some of those in front of it, and nothing else.
 * This gives the product of their sizes, or 0. Axes of size 1 may go anywhere. */
static sym_int heads_passed(const node *transposition, sym_int rows) {
  const extents *from = &transposition->inputs[0]->shape;
  size_t order[KERN_MAX_RANK], count = 0, last[2] = {0};
  for (size_t i = 0; i < from->rank; i++) {
    const size_t axis = axis_at(transposition->inputs[1], i, from->rank);
    if (from->dims[axis] > 1) order[count++] = axis;
    if (from->dims[i] > 1) last[0] = last[1], last[1] = i;
  }
  if (count < 3 || order[count - 1] != last[1] || last[1] + 1 != from->rank ||
      !sym_equal(size_at(from, last[0]), rows))
    return fixed(0);
  sym_int heads = fixed(0);
  for (size_t i = 0, least = 0; i + 1 < count; i++) {
    if (order[i] < least) return fixed(0);
    if (order[i] == last[0])
      heads = fixed(1);
    else
      least = order[i], heads = sym_multiply(heads, size_at(from, order[i]));
  }
  return heads;
}

static sym_int heads_of(const node *transposition) {
  const node *attention = lone_attention_behind(transposition->inputs[0]);
  return attention ? heads_passed(transposition, row_count(output_of(attention))) : fixed(0);
}

static bool merges_heads(const node *n) { return heads_of(n).value > 1; }

/* The node keeps its place, since others may read its probabilities. The views after it are dropped. */
static kern_status write_merged(planner *p, const match *m) {
  node *n = node_in(m, ROOT), *attention = lone_attention_behind(n->inputs[0]);
  START_FORMULA(f, formula_in_front_of(p, n));
  tensor *heads = sym_integer_of(f, heads_of(n));
  attention->inputs[HEADS_INPUT] = heads, heads->readers++;
  TRY(infer_node(p->graph, attention));
  return replace_with_view(f, n, output_of(attention));
}

const rule merged_heads_rules[] = {
    {NODE(ROOT, .kind = &transpose_kind, .holds = merges_heads), .apply = write_merged}, {0}};
