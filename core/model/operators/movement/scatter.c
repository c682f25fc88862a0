#include "model/operators/movement/gather.h"
#include "model/operators/movement/indexing.h"
#include "scalar/functions.h"

#include <string.h>

static kern_status infer(node *n) {
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));
  const tensor *x = n->inputs[0], *updates = n->inputs[2];
  if (updates->type == x->type && are_equal(&updates->shape, &shape))
    return set_shape(output_of(n), x->shape);
  return REFUSE("its updates must be %s %s, not %s %s", describe_shape(&shape).text, type_text(x->type),
                describe_shape(&updates->shape).text, type_text(updates->type));
}

static void combine(const indexing *s, const void *from, void *to) {
  float *reals = to;
  for (size_t i = 0; i < s->slice_bytes / type_size(s->type); i++)
    if (s->type == KERN_TYPE_F32)
      reals[i] = (float)function_of_reals(s->function, reals[i], ((const float *)from)[i]);
    else
      set_integer(
          to, s->type, i,
          function_of_integers(s->function, integer_in(to, s->type, i), integer_in(from, s->type, i)));
}

/* Two tuples may name one slice, so it is one item. */
static void run_scatter(const step *given, const step_args *args) {
  const indexing *s = given->details;
  const size_t size = s->slice_bytes;
  const char *from = args->inputs[2];
  copy_in_parts(args->outputs[0], args->inputs[0], s->batches * s->groups * s->slices * size);
  for (size_t group = 0; group < s->batches * s->groups; group++)
    for (size_t i = 0; i < s->tuples; i++, from += size) {
      const size_t slice = slice_of_tuple(s, args->inputs[1], group / s->groups * s->tuples + i);
      char *to = args->outputs[0] + (group * s->slices + slice) * size;
      if (s->function)
        combine(s, from, to);
      else
        WITH_COMMON_SIZE(bytes, size, memcpy(to, from, bytes));
    }
}

/* False if it might write some place twice. */
static bool invert_copy(copy_pattern *pattern) {
  ptrdiff_t reach = 1;
  for (size_t i = pattern->rank; i-- > 0;) {
    const copy_axis axis = pattern->axes[i];
    if (axis.count > 1 && axis.from < reach) return false;
    reach += axis.from * (ptrdiff_t)(axis.count - 1);
    pattern->axes[i] = (copy_axis){axis.count, axis.to, axis.from};
  }
  pattern->to_offset = pattern->from_offset;
  pattern->from_offset = 0;
  return true;
}

static kern_status lower(planner *p, const node *n) {
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));
  if (n->function && type_size(s.type) == 1)
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it on %s", type_text(s.type));
  TRY(add_index_check(p, &s, n->inputs[1]));
  tensor *x = n->inputs[0], *y = output_of(n);
  copy_pattern pattern;
  if (n->function == 0 && find_strides(&s, n->inputs[1], element_size(x), &pattern) &&
      invert_copy(&pattern)) {
    TRY(add_copy(p, box_pattern(&x->shape, &x->shape, NULL, &x->shape, NULL), x, y));
    return add_copy(p, pattern, n->inputs[2], y);
  }
  return add_step(
      p, (step_request){.name = "scatter",
                        .run = run_scatter,
                        DETAILS(s),
                        .inputs = OPERANDS(whole(n->inputs[0]), whole(n->inputs[1]), whole(n->inputs[2])),
                        .outputs = OPERANDS(whole(output_of(n))),
                        .division.items = 1});
}

const node_kind scatter_kind = {.options_size = sizeof(gather_options),
                                .types = ANY_TYPE,
                                .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES,
                                .infer = infer,
                                .lower = lower,
                                .moved_inputs = 1 | 1u << 2};
