/* The steps that only move data. */
#pragma once

#include "model/plan/planner.h"

/* Copies `count` elements along an axis. Strides and offsets are in elements. */
typedef struct {
  size_t count;
  ptrdiff_t from, to;
} copy_axis;

typedef struct {
  size_t rank, from_offset, to_offset;
  copy_axis axes[2 * KERN_MAX_RANK];
} copy_pattern;

kern_status add_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to);
/* Copies a constant at once, so that `to` becomes one. */
kern_status fold_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to);
/* Fills the tensor with what stands for 0. */
kern_status add_clearing(planner *p, tensor *t);

/* Copies a box of that size between tensors of its rank. The corners may be NULL, for the origin. */
copy_pattern box_pattern(const extents *box, const extents *from, const size_t *from_corner,
                         const extents *to, const size_t *to_corner);
/* Sets the `to` strides, so that the axes fill the output in order. */
void fill_in_order(copy_pattern *pattern);

/* The same elements, the other way. */
static inline copy_pattern inverse_copy(copy_pattern pattern) {
  const copy_pattern given = pattern;
  pattern.from_offset = given.to_offset;
  pattern.to_offset = given.from_offset;
  for (size_t i = 0; i < given.rank; i++)
    pattern.axes[i] = (copy_axis){given.axes[i].count, given.axes[i].to, given.axes[i].from};
  return pattern;
}

/* Copies all of `from` into a part of `to`, so that a pass may put it there instead. */
kern_status add_part(planner *p, copy_pattern pattern, tensor *from, tensor *to);

/* A memcpy in parts too small for glibc to use `rep movsb`. On Zen 3 that takes twenty times as long if the
 * copy lies a few bytes further into its page than the original, as memory from malloc does beside aligned
 * memory. */
enum { LONGEST_PLAIN_COPY = 2048 };
void copy_in_parts(char *to, const char *from, size_t bytes);

/* Runs the statement with `size` equal to `value`, and constant if that is common. A memcpy of a constant
 * size is a few instructions. */
#define WITH_COMMON_SIZE(size, value, ...)                                                                   \
  do {                                                                                                       \
    SIZE_CASE(1, size, value, __VA_ARGS__)                                                                   \
    SIZE_CASE(4, size, value, __VA_ARGS__)                                                                   \
    SIZE_CASE(8, size, value, __VA_ARGS__)                                                                   \
    SIZE_CASE(16, size, value, __VA_ARGS__)                                                                  \
    SIZE_CASE(32, size, value, __VA_ARGS__)                                                                  \
    SIZE_CASE(64, size, value, __VA_ARGS__)                                                                  \
    const size_t size = (value);                                                                             \
    __VA_ARGS__;                                                                                             \
  } while (0)
#define SIZE_CASE(n, size, value, ...)                                                                       \
  if ((value) == (n)) {                                                                                      \
    const size_t size = (n);                                                                                 \
    __VA_ARGS__;                                                                                             \
    break;                                                                                                   \
  }
