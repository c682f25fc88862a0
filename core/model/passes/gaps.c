/* Pixels that lie a large power of two apart map to the same few sets of L1, where they evict each other. A
 * gap of one cache line after each spreads them over all sets. */
#include "model/passes/passes.h"

/* Where L1 can hold a line of no more pixels than this, a depthwise kernel's tile and weights conflict. */
enum { CROWDED_PIXELS = 64 };

kern_status spread_pixels(planner *p) {
  const size_t crowded_bytes = model_machine(p)->l1d_bytes / CROWDED_PIXELS;
  for (size_t i = 0; i < p->model->step_count; i++) {
    storage_plan *t = plan_of(p->model->steps[i], OPERAND_Y);
    const size_t power_of_two = t->pixel_bytes & -t->pixel_bytes;
    if (is_internal(t) && t->dense_uses == 0 &&
        power_of_two >= max_size(crowded_bytes, 4 * (size_t)GAP_BYTES))
      t->pitch = t->pixel_bytes + GAP_BYTES;
  }
  return KERN_OK;
}
