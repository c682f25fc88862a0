/* A small seeded generator (SplitMix64), so that a failure can be replayed anywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
  uint64_t state;
} rng;

static inline uint32_t random_bits(rng *r) {
  uint64_t z = r->state += UINT64_C(0x9E3779B97F4A7C15);
  z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
  return (uint32_t)((z ^ z >> 31) >> 32);
}

static inline uint32_t random_below(rng *r, size_t limit) {
  return (uint32_t)((uint64_t)random_bits(r) * limit >> 32);
}
static inline uint32_t random_between(rng *r, uint32_t low, uint32_t high) {
  return low + random_below(r, high - low + 1);
}
static inline bool one_in(rng *r, uint32_t odds) { return random_below(r, odds) == 0; }
/* Uniform in [-1, 1). */
static inline float random_unit(rng *r) { return (float)(random_bits(r) >> 8) * 0x1p-23f - 1; }

#define RANDOM_ITEM(r, array) ((array)[random_below(r, COUNT_OF(array))])
