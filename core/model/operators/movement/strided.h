/* A node that is one strided copy, which fills its output in order. Its kind is just the function that works
 * out the strides from the shapes. */
#pragma once

#include "model/plan/copy.h"

typedef struct {
  extents shape;             /* of the output */
  copy_pattern pattern;      /* without its `to` strides */
  struct axis_range *ranges; /* NULL, or a slice also fills in these */
} strided_copy;

typedef kern_status describe_copy(const node *n, strided_copy *copy);

/* Adds an axis inside the others, along which it reads `count` elements. */
static inline void read_along(strided_copy *copy, size_t count, ptrdiff_t stride) {
  copy->pattern.axes[copy->pattern.rank++] = (copy_axis){count, stride, 0};
}

static inline kern_status infer_strided(node *n, describe_copy *describe) {
  strided_copy copy = {0};
  TRY(describe(n, &copy));
  return set_shape(output_of(n), copy.shape);
}

static inline kern_status lower_strided(planner *p, const node *n, describe_copy *describe) {
  strided_copy copy = {0};
  TRY(describe(n, &copy));
  fill_in_order(&copy.pattern);
  bool moves = element_count(output_of(n)) != element_count(n->inputs[0]);
  for (const copy_axis *a = copy.pattern.axes; a < copy.pattern.axes + copy.pattern.rank; a++)
    moves |= a->count > 1 && a->from != a->to;
  if (!moves) return share_storage(p, output_of(n), n->inputs[0]);
  return add_copy(p, copy.pattern, n->inputs[0], output_of(n));
}

/* Defines name_kind from describe_name. All inputs but the first are parameters. */
#define STRIDED_KIND(name, size_of_options, more_flags)                                                      \
  static kern_status infer_##name(node *n) { return infer_strided(n, describe_##name); }                     \
  static kern_status lower_##name(planner *p, const node *n) {                                               \
    return lower_strided(p, n, describe_##name);                                                             \
  }                                                                                                          \
  const node_kind name##_kind = {.options_size = (size_of_options),                                          \
                                 .types = MOVABLE_TYPES,                                                     \
                                 .parameters = PARAMETERS_FROM(1),                                           \
                                 .flags = TAKES_EMPTY | (more_flags),                                        \
                                 .infer = infer_##name,                                                      \
                                 .lower = lower_##name,                                                      \
                                 .moved_inputs = 1}
