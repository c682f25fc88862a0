#include "model/weights/spent.h"

#include "base/memory.h"

/* Views share their source's bytes, and a file may give many tensors the same ones. */
static bool any_shares_bytes(tensor *const *tensors, size_t count, const tensor *t) {
  const size_t bytes = byte_count(t);
  for (size_t i = 0; i < count; i++) {
    const tensor *other = tensors[i];
    if (other == NULL) continue;
    const scale_list *s = &other->scales;
    if ((other->data && overlaps(other->data, byte_count(other), t->data, bytes)) ||
        overlaps(s->values, s->count * sizeof *s->values, t->data, bytes) ||
        overlaps(s->zero_points, s->count * sizeof *s->zero_points, t->data, bytes))
      return true;
  }
  return false;
}

static bool is_still_read(const network *net, const tensor *t) {
  for (size_t i = 0; i < net->graph_count; i++) {
    const graph *g = net->graphs[i];
    if (any_shares_bytes(g->outputs, g->output_count, t)) return true;
    for (const node *n = g->first; n; n = n->next)
      if (any_shares_bytes(n->inputs, n->input_count, t) || any_shares_bytes(n->outputs, n->output_count, t))
        return true;
  }
  return false;
}

/* Each search goes through the whole network. They are few, since each follows a large allocation, and those
 * are limited. */
void discard_if_spent(const constant_owner *owner, const tensor *t) {
  if (byte_count(t) >= LARGE_WEIGHTS_BYTES &&
      !overlaps(t->data, byte_count(t), owner->borrowed, owner->borrowed_bytes) &&
      !is_still_read(owner->net, t))
    discard_pages(t->data, byte_count(t));
}
