/* Takes candidates one by one, from the best down. Among equals, the lower index comes first. It is a heap,
 * so only those that are taken are ever sorted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  int64_t key;
  size_t index;
} candidate;

/* In the order of the floats. A NaN lies beyond the infinity of its sign. */
static inline int64_t key_of_float(float value) {
  int32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits < 0 ? -(int64_t)(bits & INT32_MAX) : bits;
}

typedef struct {
  candidate *each;
  size_t count;
} ranking;

/* Call it once all candidates are in. */
void start_ranking(const ranking *r);
/* Returns its index. There must be one left. */
size_t take_best(ranking *r);
