/* Pixels that lie a large power of two apart map to the same few sets of L1, where they evict each other. A
 * gap of one cache line after each spreads them over all sets. */
#include "model/plan/phases.h"

/* Where L1 can hold a line of no more pixels than this, a depthwise kernel's tile and weights conflict. */
enum { CROWDED_PIXELS = 64 };

kern_status spread_pixels(planner *p) {
  const size_t crowded_bytes = machine_of(p)->l1d_bytes / CROWDED_PIXELS;
  bool has_spread = false;
  for (size_t i = 0; i < p->plan->step_count; i++) {
    if (!has_one_output(p->plan->steps[i])) continue;
    storage *t = first_output(p->plan->steps[i])->storage;
    const size_t power_of_two = t->uses.pixel_bytes & -t->uses.pixel_bytes;
    if (is_internal(t) && t->uses.dense_uses == 0 &&
        power_of_two >= max_size(crowded_bytes, 4 * (size_t)GAP_BYTES))
      t->pitch = t->uses.pixel_bytes + GAP_BYTES, has_spread = true;
  }
  if (has_spread) count_uses(p);
  return KERN_OK;
}
