/* The input is taken as batches of groups of slices, and the indices as batches of tuples. Each group gives a
 * slice for each tuple of its batch. */
#include "model/operators/gather.h"

#include "model/plan/copy.h"

#include <string.h>

typedef struct {
  kern_type index_type;
  extents sizes;                                       /* of the axes that a tuple goes along */
  size_t batches, groups, tuples, slices, slice_bytes; /* each within one of those before */
} gather_step;

static kern_status describe(const node *n, gather_step *s, extents *shape) {
  const gather_options *o = n->options;
  const extents *from = &n->inputs[0]->shape;
  extents indices = n->inputs[1]->shape;
  if (!is_integer(n->inputs[1]))
    return REFUSE("its indices must be integers, not %s", type_text(n->inputs[1]->type));
  size_t axis = 0, place = 0;
  TRY(resolve_axis(o->axis, from->rank, &axis));
  const size_t batch_axes = to_dimension(o->batch_axes + (o->batch_axes < 0 ? (int64_t)indices.rank : 0));
  const size_t depth = !o->has_tuples ? 1 : indices.rank ? indices.dims[--indices.rank] : KERN_MAX_RANK + 1;
  if (batch_axes > min_size(axis, indices.rank) || axis + depth > from->rank ||
      memcmp(from->dims, indices.dims, batch_axes * sizeof *from->dims) != 0)
    return REFUSE("its indices, %s, do not fit its input, %s", describe_shape(&n->inputs[1]->shape).text,
                  describe_shape(from).text);
  *s = (gather_step){n->inputs[1]->type,
                     {.rank = depth},
                     elements_between(from, 0, batch_axes),
                     elements_between(from, batch_axes, axis),
                     elements_between(&indices, batch_axes, indices.rank),
                     elements_between(from, axis, axis + depth),
                     elements_between(from, axis + depth, from->rank) * element_size(n->inputs[0])};
  *shape = (extents){0};
  for (size_t i = 0; i < from->rank; i++)
    *(i - axis < depth ? &s->sizes.dims[i - axis] : &shape->dims[shape->rank++]) = from->dims[i];
  for (size_t i = batch_axes; i < indices.rank; i++)
    TRY(insert_axis(shape, (int64_t)(axis + i - batch_axes), indices.dims[i], &place));
  return KERN_OK;
}

static kern_status infer(node *n) {
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  return set_shape(output_of(n), shape);
}

static void check_indices(const step *given, const step_args *args) {
  const gather_step *s = given->details;
  const size_t depth = s->sizes.rank, count = s->batches * s->tuples * depth;
  for (size_t k = 0; k < depth; k++)
    for (size_t i = k; i < count; i += depth) {
      const int64_t index = integer_in(args->inputs[0], s->index_type, i);
      if ((uint64_t)index < s->sizes.dims[k]) continue;
      fail_check(given, args, "it takes index %lld of %zu", (long long)index, s->sizes.dims[k]);
      return;
    }
}

static size_t slice_of_tuple(const gather_step *s, const char *indices, size_t tuple) {
  size_t slice = 0;
  for (size_t k = 0; k < s->sizes.rank; k++)
    slice = slice * s->sizes.dims[k] + (size_t)integer_in(indices, s->index_type, tuple * s->sizes.rank + k);
  return slice;
}

/* For some tuples of one group. */
static inline void copy_slices(const gather_step *s, const char *group, const char *indices, span tuples,
                               char *to, size_t bytes) {
  const kern_type type = s->index_type;
  for (size_t i = tuples.begin; i < tuples.end; i++, to += bytes)
    memcpy(to, group + (size_t)integer_in(indices, type, i) * bytes, bytes);
}

/* The items are the output's slices. */
static void run_gather(const step *given, const step_args *args) {
  const gather_step *s = given->details;
  const size_t size = s->slice_bytes;
  const char *indices = args->inputs[1];
  size_t group = args->items.begin / s->tuples, skipped = args->items.begin % s->tuples;
  for (size_t item = args->items.begin; item < args->items.end; group++, skipped = 0) {
    const size_t first = (s->batches > 1 ? group / s->groups * s->tuples : 0) + skipped,
                 count = min_size(s->tuples - skipped, args->items.end - item);
    const char *from = args->inputs[0] + group * s->slices * size;
    char *to = args->outputs[0] + item * size;
    if (s->sizes.rank == 1 && size <= LONGEST_PLAIN_COPY)
      WITH_COMMON_SIZE(bytes, size, copy_slices(s, from, indices, (span){first, first + count}, to, bytes));
    else
      for (size_t i = 0; i < count; i++)
        copy_in_parts(to + i * size, from + slice_of_tuple(s, indices, first + i) * size, size);
    item += count;
  }
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *indices = n->inputs[1], *y = output_of(n);
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  TRY(add_check(p, indices, (step_request){.run = check_indices, DETAILS(s)}));
  return add_step(p, (step_request){.name = "gather",
                                    .run = run_gather,
                                    DETAILS(s),
                                    .inputs = OPERANDS(whole(x), whole(indices)),
                                    .outputs = OPERANDS(in_items_of(s.slice_bytes, y)),
                                    .division = {.items = s.batches * s.groups * s.tuples}});
}

const node_kind gather_kind = {.options_size = sizeof(gather_options),
                               .types = MOVABLE_TYPES,
                               .flags = TAKES_EMPTY | MIXES_TYPES,
                               .infer = infer,
                               .lower = lower};
