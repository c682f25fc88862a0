/* The f32 pools, as plugin.h defines them. They pack nothing. */
#include "pool/windows.h"

typedef struct {
  vf32 min, max;
} bounds;

INLINE vf32 largest(const void *state, pool_window w, size_t bytes) {
  const bounds *b = state;
  vf32 y = b->min;
  FOR_EACH_PIXEL(w, bytes, y = f_larger_number(y, x));
  return f_at_most(y, b->max);
}

INLINE vf32 average(const void *state, pool_window w, size_t bytes) {
  const bounds *b = state;
  vf32 sum = {0};
  FOR_EACH_PIXEL(w, bytes, sum = f_add(sum, x));
  return f_clamp(sum / f_splat((float)(int32_t)(w.rows * w.columns)), b->min, b->max);
}

#define F32_POOL(name, id, function)                                                                         \
  static void name##_run(const kern_pool_args *args) {                                                       \
    const bounds b = {f_splat(args->image.shape->min), f_splat(args->image.shape->max)};                     \
    for_each_window(args, sizeof(float), 3, function, &b);                                                   \
  }                                                                                                          \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = F32_TYPE, .flags = UNFUSED_ARITHMETIC, \
                            .pool = name##_run}

F32_POOL(max_pool_f32, MAX_POOL, largest);
F32_POOL(average_pool_f32, AVERAGE_POOL, average);
