/* Weight decay leaves the dead channels of a trained layer with denormal weights, or with ones whose products
 * are denormal. Some CPUs take a hundred times as long over those, and they add nothing to a sum that the
 * other weights round. A layer of one sign, such as a filter bank, may mean its tiniest weights, and keeps
 * them. */
#include "model/operators/layers/layer_weights.h"

#include <string.h>

#define DECAYED 0x1p-62f
#define ALIVE 0x1p-16f

/* Most layers have none, so this pass is in vectors. */
static bool has_decayed(const float *weights, size_t count) {
  typedef float floats __attribute__((vector_size(16), aligned(4)));
  typedef int32_t words __attribute__((vector_size(16)));
  words found = {0};
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const floats four = *(const floats *)(weights + i), size = (floats)((words)four & INT32_MAX);
    found |= (size < DECAYED) & (size > 0);
  }
  for (; i < count; i++) found[0] |= fabsf(weights[i]) < DECAYED && weights[i] != 0;
  return found[0] | found[1] | found[2] | found[3];
}

static bool has_both_signs(const float *weights, size_t count) {
  bool has_positive = false, has_negative = false;
  for (size_t i = 0; i < count && !(has_positive && has_negative); i++)
    has_positive |= weights[i] > ALIVE, has_negative |= weights[i] < -ALIVE;
  return has_positive && has_negative;
}

static kern_status copy_without_decayed(arena *memory, const void **values, size_t count) {
  const float *given = *values;
  float *kept = NULL;
  TRY(ARENA_NEW(memory, kept, count));
  for (size_t i = 0; i < count; i++) kept[i] = fabsf(given[i]) < DECAYED ? 0 : given[i];
  *values = kept;
  return KERN_OK;
}

kern_status drop_decayed_weights(arena *memory, layer_weights *w) {
  const size_t count = w->outputs * w->depth;
  if (!has_decayed(w->weights, count) || !has_both_signs(w->weights, count)) return KERN_OK;
  if (w->bias) TRY(copy_without_decayed(memory, &w->bias, w->outputs));
  return copy_without_decayed(memory, &w->weights, count);
}
