#include "model/operators/movement/gather.h"

#include "model/operators/movement/indexing.h"

#include <string.h>

static kern_status infer(node *n) {
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));
  return set_shape(output_of(n), shape);
}

/* For some tuples of one group. */
static inline void copy_slices(const indexing *s, const char *group, const char *indices, span tuples,
                               char *to, size_t bytes) {
  const kern_type type = s->index_type;
  const size_t slices = s->slices;
  for (size_t i = tuples.begin; i < tuples.end; i++, to += bytes)
    memcpy(to, group + (size_t)index_at(indices, type, i, slices) * bytes, bytes);
}

/* The items are the output's slices. */
static void run_gather(const step *given, const step_args *args) {
  const indexing *s = given->details;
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
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));
  TRY(add_index_check(p, &s, indices));
  copy_pattern pattern;
  if (find_strides(&s, indices, element_size(x), &pattern)) return add_copy(p, pattern, x, y);
  return add_step(p, (step_request){.name = "gather",
                                    .run = run_gather,
                                    DETAILS(s),
                                    .inputs = OPERANDS(whole(x), whole(indices)),
                                    .outputs = OPERANDS(in_items_of(s.slice_bytes, y)),
                                    .division = {.items = s.batches * s.groups * s.tuples}});
}

const node_kind gather_kind = {.options_size = sizeof(gather_options),
                               .types = MOVABLE_TYPES,
                               .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES | HAS_CHECK,
                               .infer = infer,
                               .lower = lower,
                               .moved_inputs = 1};
