/* The input is taken as batches of groups of slices, and the indices as batches of tuples. Each group gives a
 * slice for each tuple of its batch. */
#include "model/operators/movement/gather.h"

#include "model/plan/copy.h"
#include "scalar/functions.h"

#include <string.h>

typedef struct {
  kern_type index_type;
  extents sizes;                                       /* of the axes that a tuple goes along */
  size_t batches, groups, tuples, slices, slice_bytes; /* each within one of those before */
  bool counts_from_end;
  kern_function function; /* of a scatter */
  kern_type type;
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
  const size_t depth = !o->has_tuples ? 1
                       : indices.rank ? pin_size(&indices, --indices.rank)
                                      : KERN_MAX_RANK + 1;
  bool fits = batch_axes <= min_size(axis, indices.rank) && axis + depth <= from->rank;
  for (size_t i = 0; fits && i < batch_axes; i++) fits = sym_equal(size_at(from, i), size_at(&indices, i));
  if (!fits)
    return REFUSE("its indices, %s, do not fit its input, %s", describe_shape(&n->inputs[1]->shape).text,
                  describe_shape(from).text);
  *s = (gather_step){n->inputs[1]->type,
                     {0},
                     elements_between(from, 0, batch_axes),
                     elements_between(from, batch_axes, axis),
                     elements_between(&indices, batch_axes, indices.rank),
                     elements_between(from, axis, axis + depth),
                     elements_between(from, axis + depth, from->rank) * element_size(n->inputs[0]),
                     o->counts_from_end,
                     n->function,
                     n->inputs[0]->type};
  *shape = (extents){0};
  for (size_t i = 0; i < from->rank; i++) append_size(i - axis < depth ? &s->sizes : shape, size_at(from, i));
  for (size_t i = batch_axes; i < indices.rank; i++)
    TRY(insert_axis(shape, (int64_t)(axis + i - batch_axes), size_at(&indices, i), &place));
  return KERN_OK;
}

static kern_status infer(node *n) {
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  return set_shape(output_of(n), shape);
}

static inline uint64_t index_at(const char *indices, kern_type type, size_t i, size_t size) {
  const int64_t index = integer_in(indices, type, i);
  return (uint64_t)index + (index < 0 ? size : 0);
}

static void check_indices(const step *given, const step_args *args) {
  const gather_step *s = given->details;
  const size_t depth = s->sizes.rank, count = s->batches * s->tuples * depth;
  for (size_t k = 0; k < depth; k++)
    for (size_t i = k; i < count; i += depth) {
      const int64_t index = integer_in(args->inputs[0], s->index_type, i);
      if ((index >= 0 || s->counts_from_end) &&
          index_at(args->inputs[0], s->index_type, i, s->sizes.dims[k]) < s->sizes.dims[k])
        continue;
      fail_check(given, args, "it takes index %lld of %zu", (long long)index, s->sizes.dims[k]);
      return;
    }
}

static size_t slice_of_tuple(const gather_step *s, const char *indices, size_t tuple) {
  size_t slice = 0;
  for (size_t k = 0; k < s->sizes.rank; k++)
    slice = slice * s->sizes.dims[k] +
            (size_t)index_at(indices, s->index_type, tuple * s->sizes.rank + k, s->sizes.dims[k]);
  return slice;
}

/* For some tuples of one group. */
static inline void copy_slices(const gather_step *s, const char *group, const char *indices, span tuples,
                               char *to, size_t bytes) {
  const kern_type type = s->index_type;
  const size_t slices = s->slices;
  for (size_t i = tuples.begin; i < tuples.end; i++, to += bytes)
    memcpy(to, group + (size_t)index_at(indices, type, i, slices) * bytes, bytes);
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

/* Constant indices often step evenly, as those that cut a signal into frames do. They are then a strided
 * copy, from the indexed tensor to the list of its slices. */
static bool find_strides(const gather_step *s, const tensor *indices, size_t element, copy_pattern *pattern) {
  enum { MOST_AXES = 6 };
  if (indices->data == NULL || s->batches > 1 || s->tuples == 0) return false;
  const size_t length = s->slice_bytes / element, first = slice_of_tuple(s, indices->data, 0);
  copy_axis axes[MOST_AXES];
  size_t rank = 0;
  for (size_t inner = 1; inner < s->tuples; inner *= axes[rank++].count) {
    const size_t stride = slice_of_tuple(s, indices->data, inner) - first; /* it may wrap around */
    size_t end = inner;
    while (end < s->tuples &&
           slice_of_tuple(s, indices->data, end) - slice_of_tuple(s, indices->data, end - inner) == stride)
      end++;
    if (rank == MOST_AXES || end % inner != 0 || s->tuples % end != 0) return false;
    axes[rank] = (copy_axis){end / inner, (ptrdiff_t)(stride * length), 0};
  }
  *pattern = (copy_pattern){1, first * length, .axes = {{s->groups, (ptrdiff_t)(s->slices * length), 0}}};
  while (rank > 0) pattern->axes[pattern->rank++] = axes[--rank];
  pattern->axes[pattern->rank++] = (copy_axis){length, 1, 0};
  fill_in_order(pattern);
  return true;
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[0], *indices = n->inputs[1], *y = output_of(n);
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  TRY(add_check(p, indices, (step_request){.run = check_indices, DETAILS(s)}));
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
                               .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES,
                               .infer = infer,
                               .lower = lower,
                               .moved_inputs = 1};

/* ---- Scattering ---- */

static kern_status infer_scatter(node *n) {
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  const tensor *x = n->inputs[0], *updates = n->inputs[2];
  if (updates->type == x->type && are_equal(&updates->shape, &shape))
    return set_shape(output_of(n), x->shape);
  return REFUSE("its updates must be %s %s, not %s %s", describe_shape(&shape).text, type_text(x->type),
                describe_shape(&updates->shape).text, type_text(updates->type));
}

static void combine(const gather_step *s, const void *from, void *to) {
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
  const gather_step *s = given->details;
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

static kern_status lower_scatter(planner *p, const node *n) {
  gather_step s;
  extents shape;
  TRY(describe(n, &s, &shape));
  if (n->function && type_size(s.type) == 1)
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it on %s", type_text(s.type));
  TRY(add_check(p, n->inputs[1], (step_request){.run = check_indices, DETAILS(s)}));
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
                                .infer = infer_scatter,
                                .lower = lower_scatter,
                                .moved_inputs = 1 | 1u << 2};
