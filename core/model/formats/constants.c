#include "model/formats/constants.h"
#include "base/halves.h"

#include <string.h>

kern_status align_constant(graph *g, tensor *t, const uint8_t *bytes) {
  t->data = bytes;
  if (bytes && (uintptr_t)bytes % max_size(element_size(t), 1) == 0) return KERN_OK;
  return arena_copy(g->constants, bytes, byte_count(t), (void *)&t->data);
}

/* Up to eight float16 values, in vectors and without a branch, since this is most of the time of loading. */
static inline void widen_halves(const uint8_t *from, size_t count, float *to) {
  typedef uint16_t halves __attribute__((vector_size(16)));
  typedef int32_t words __attribute__((vector_size(16)));
  typedef float floats __attribute__((vector_size(16)));
  halves stored = {0};
  memcpy(&stored, from, count * sizeof(uint16_t));
  words widened[2];
  _Pragma("GCC unroll 2") for (size_t i = 0; i < 2; i++) {
    const words half = {stored[4 * i], stored[4 * i + 1], stored[4 * i + 2], stored[4 * i + 3]},
                magnitude = half & INT16_MAX, is_tiny = magnitude < HALF_LEAST_NORMAL;
    const words normal = (magnitude << 13) + EXPONENT_GAP + ((magnitude >= HALF_INFINITY) & EXPONENT_GAP),
                tiny = (words)(__builtin_convertvector(magnitude, floats) * 0x1p-24f);
    widened[i] = (tiny & is_tiny) | (normal & ~is_tiny) | ((half > INT16_MAX) & INT32_MIN);
  }
  memcpy(to, widened, count * sizeof *to);
}

kern_status widen_constant(graph *g, tensor *t, const uint8_t *bytes) {
  const size_t count = element_count(t), whole = count / 8 * 8;
  float *widened = NULL;
  TRY(make_constant(g, t, (void *)&widened));
  for (size_t i = 0; i < whole; i += 8) widen_halves(bytes + 2 * i, 8, widened + i);
  if (whole < count) widen_halves(bytes + 2 * whole, count - whole, widened + whole);
  return KERN_OK;
}
