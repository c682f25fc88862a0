#include "model/operators/sequences.h"

#include "model/operators/broadcast.h"
#include "model/plan/planner.h"

#include <math.h>

enum { FIRST, END, INCREMENT };

static float real_at(const node *n, size_t index) { return *(const float *)n->inputs[index]->data; }
static int64_t whole_at(const node *n, size_t index) {
  return integer_in(n->inputs[index]->data, n->inputs[index]->type, 0);
}

/* False if the increment is 0, or leads away from the end. */
static bool count_values(const node *n, double *count) {
  if (output_of(n)->type == KERN_TYPE_F32) {
    const float distance = real_at(n, END) - real_at(n, FIRST);
    const double increments = ((const range_options *)n->options)->counts_in_doubles
                                  ? ((double)real_at(n, END) - real_at(n, FIRST)) / real_at(n, INCREMENT)
                                  : (float)(distance / real_at(n, INCREMENT));
    *count = ceil(increments);
    return real_at(n, INCREMENT) != 0 && increments >= 0;
  }
  const bool rises = whole_at(n, INCREMENT) > 0;
  const int64_t low = whole_at(n, rises ? FIRST : END), high = whole_at(n, rises ? END : FIRST);
  const uint64_t distance = (uint64_t)high - (uint64_t)low, increment = (uint64_t)whole_at(n, INCREMENT);
  if (increment == 0 || high < low) return false;
  const uint64_t increments = distance == 0 ? 0 : (distance - 1) / (rises ? increment : -increment) + 1;
  *count = (double)increments;
  return true;
}

static kern_status infer_range(node *n) {
  for (size_t i = FIRST; i <= INCREMENT; i++)
    if (n->inputs[i]->type != output_of(n)->type || element_count(n->inputs[i]) != 1)
      return REFUSE("its start, limit and delta must each be one %s", type_text(output_of(n)->type));
  double count = 0;
  if (!count_values(n, &count)) return REFUSE("its delta does not lead from its start to its limit");
  return set_shape(output_of(n), (extents){1, {to_dimension((int64_t)fmin(count, INT32_MAX))}});
}

/* Floats add up the increments, as LiteRT's do. */
static kern_status lower_range(planner *p, const node *n) {
  tensor *y = output_of(n);
  const size_t count = element_count(y);
  void *values = NULL;
  TRY(make_constant(p->graph, y, (void *)&values));
  float *reals = values;
  for (size_t i = 0; i < count; i++)
    if (y->type == KERN_TYPE_F32)
      reals[i] = i ? reals[i - 1] + real_at(n, INCREMENT) : real_at(n, FIRST);
    else
      set_integer(values, y->type, i,
                  (int64_t)((uint64_t)whole_at(n, FIRST) + i * (uint64_t)whole_at(n, INCREMENT)));
  return KERN_OK;
}

const node_kind range_kind = {.options_size = sizeof(range_options),
                              .types = F32_TYPE | INTEGER_TYPES,
                              .parameters = PARAMETERS_FROM(0),
                              .flags = TAKES_EMPTY,
                              .infer = infer_range,
                              .lower = lower_range};

static kern_status find_common_shape(const node *n, extents *both) {
  extents a, b;
  TRY(read_shape(n->inputs[0], &a));
  TRY(read_shape(n->inputs[1], &b));
  if (broadcast_together(&a, &b, both)) return KERN_OK;
  return REFUSE("%s and %s cannot be broadcast together", describe_shape(&a).text, describe_shape(&b).text);
}

static kern_status infer_common_shape(node *n) {
  extents both;
  TRY(find_common_shape(n, &both));
  return set_shape(output_of(n), (extents){1, {both.rank}});
}

static kern_status lower_common_shape(planner *p, const node *n) {
  extents both;
  TRY(find_common_shape(n, &both));
  return make_shape_constant(p->graph, output_of(n), &both);
}

const node_kind common_shape_kind = {.types = INTEGER_TYPES,
                                     .parameters = PARAMETERS_FROM(0),
                                     .flags = TAKES_EMPTY,
                                     .infer = infer_common_shape,
                                     .lower = lower_common_shape};
