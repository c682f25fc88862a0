#include "model/operators/gather.h"

#include "model/plan/copy.h"

#include <string.h>

static kern_status axis_of(const node *n, size_t *axis) {
  return resolve_axis(*(const int32_t *)n->options, n->inputs[0]->shape.rank, axis);
}

static kern_status infer(node *n) {
  const extents *from = &n->inputs[0]->shape, *indices = &n->inputs[1]->shape;
  size_t axis = 0, place = 0;
  TRY(axis_of(n, &axis));
  if (!is_integer(n->inputs[1]))
    return REFUSE("its indices must be integers, not %s", type_text(n->inputs[1]->type));
  extents shape = {0};
  for (size_t i = 0; i < from->rank; i++)
    if (i != axis) shape.dims[shape.rank++] = from->dims[i];
  for (size_t i = 0; i < indices->rank; i++)
    TRY(insert_axis(&shape, (int64_t)(axis + i), indices->dims[i], &place));
  return set_shape(output_of(n), shape);
}

typedef struct {
  kern_type index_type;
  size_t index_count, slice_count, slice_bytes;
} gather_step;

static void check_indices(const step *given, const step_args *args) {
  const gather_step *s = given->details;
  for (size_t i = 0; i < s->index_count; i++) {
    const int64_t index = integer_in(args->inputs[0], s->index_type, i);
    if ((uint64_t)index < s->slice_count) continue;
    fail_check(given, args, "it takes index %lld of %zu", (long long)index, s->slice_count);
    return;
  }
}

static inline void copy_slices(const gather_step *s, const step_args *args, size_t bytes, bool is_long) {
  size_t i = args->items.begin % s->index_count;
  const char *slices = args->inputs[0] + args->items.begin / s->index_count * s->slice_count * bytes;
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    const char *slice = slices + (size_t)integer_in(args->inputs[1], s->index_type, i) * bytes;
    if (is_long)
      copy_in_parts(args->outputs[0] + item * bytes, slice, bytes);
    else
      memcpy(args->outputs[0] + item * bytes, slice, bytes);
    if (++i == s->index_count) i = 0, slices += s->slice_count * bytes;
  }
}

/* The items are the output's slices. */
static void run_gather(const step *given, const step_args *args) {
  const gather_step *s = given->details;
  if (s->slice_bytes > LONGEST_PLAIN_COPY)
    copy_slices(s, args, s->slice_bytes, true);
  else
    WITH_COMMON_SIZE(bytes, s->slice_bytes, copy_slices(s, args, bytes, false));
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *indices = n->inputs[1], *y = output_of(n);
  size_t axis = 0;
  TRY(axis_of(n, &axis));
  const gather_step s = {indices->type, element_count(indices), x->shape.dims[axis],
                         (size_t)stride_of(&x->shape, axis) * element_size(x)};
  TRY(add_check(p, indices, (step_request){.run = check_indices, DETAILS(s)}));
  return add_step(p, (step_request){.name = "gather",
                                    .run = run_gather,
                                    DETAILS(s),
                                    .inputs = OPERANDS(whole(x), whole(indices)),
                                    .outputs = OPERANDS(in_items_of(s.slice_bytes, y)),
                                    .division = {.items = byte_count(y) / s.slice_bytes}});
}

const node_kind gather_kind = {.options_size = sizeof(int32_t),
                               .types = ANY_TYPE,
                               .flags = TAKES_EMPTY | MIXES_TYPES,
                               .infer = infer,
                               .lower = lower};
