#include "model/weights/spent.h"

#include "base/memory.h"

/* Views share their source's bytes, and a file may give many tensors the same ones. */
static bool reads(const tensor *t, struct spent_range range) {
  const scale_list *s = &t->scales;
  return (t->data && overlaps(t->data, byte_count(t), range.start, range.bytes)) ||
         (s->count &&
          (overlaps(s->values, s->count * sizeof *s->values, range.start, range.bytes) ||
           overlaps(s->zero_points, s->count * sizeof *s->zero_points, range.start, range.bytes)));
}

static kern_status spare_what_it_reads(void *argument, tensor *t) {
  constant_owner *owner = argument;
  for (size_t i = owner->waiting_count; (t->data || t->scales.count) && i-- > 0;)
    if (reads(t, owner->waiting[i])) owner->waiting[i] = owner->waiting[--owner->waiting_count];
  return KERN_OK;
}

void discard_spent(constant_owner *owner) {
  if (owner->waiting_count) visit_tensors(owner->net, spare_what_it_reads, owner);
  for (size_t i = 0; i < owner->waiting_count; i++)
    discard_pages(owner->waiting[i].start, owner->waiting[i].bytes);
  owner->waiting_count = 0, owner->waiting_bytes = 0;
}

/* Each search goes through the whole network, so they wait until a share of the weights is at stake. */
void discard_if_spent(constant_owner *owner, const tensor *t) {
  enum { SHARE = 32, LEAST_BYTES = LARGE_WEIGHTS_BYTES / 8 }; /* as the scales of large weights have */
  if (byte_count(t) < LEAST_BYTES || overlaps(t->data, byte_count(t), owner->borrowed, owner->borrowed_bytes))
    return;
  owner->waiting[owner->waiting_count++] = (struct spent_range){t->data, byte_count(t)};
  owner->waiting_bytes += byte_count(t);
  if (owner->waiting_count == COUNT_OF(owner->waiting) ||
      owner->waiting_bytes > owner->net->stored_bytes / SHARE)
    discard_spent(owner);
}
