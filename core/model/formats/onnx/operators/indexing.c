/* Operators that take parts of tensors, or put them together. */
#include "model/formats/onnx/operator.h"
#include "model/formats/onnx/operators/blocks.h"
#include "model/operators/movement/gather.h"
#include "model/operators/movement/pad.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/slice.h"

static size_t read_axis_attribute(formula *f, const node *n) {
  return axis_among(f, integer_attribute(n, "axis", 0), n->inputs[0]->shape.rank);
}

static tensor *expand_concat(formula *f, node *n) {
  for (size_t i = 0; i < n->input_count; i++) n->inputs[i] = rescaled_like(f, n->inputs[i], output_of(n));
  return concatenated(f, n->inputs, n->input_count, read_axis_attribute(f, n));
}

/* Without sizes the pieces are equal, except that the last may be smaller. */
static tensor *expand_split(formula *f, node *n) {
  const tensor *sizes = optional_input(n, 1);
  const size_t axis = read_axis_attribute(f, n), count = n->output_count;
  NEED(f, integer_attribute(n, "num_outputs", (int64_t)count) == (int64_t)count,
       "its num_outputs is not its %zu outputs", count);
  if (sizes) MUST(f, require_integers(sizes, "split", count));
  const sym_int whole = size_at(&n->inputs[0]->shape, axis),
                share = sym_divide(sym_offset(whole, (int64_t)count - 1), fixed((int64_t)count));
  sym_int first = fixed(0);
  for (size_t i = 0; i < count; i++) {
    const sym_int left = sym_subtract(whole, first),
                  size = sizes ? sym_at(sizes, i) : sym_clamp(share, fixed(0), left);
    NEED(f, !sym_is_below(size, 0) && (i + 1 < count ? !sym_less(left, size) : sym_equal(size, left)),
         "its pieces do not add up to %lld", (long long)whole.value);
    n->outputs[i] = sym_sliced(f, n->inputs[0], axis, first, size);
    first = sym_add(first, size);
  }
  return output_of(n);
}

static tensor *expand_slice(formula *f, node *n) {
  enum { STARTS = 1, ENDS, AXES, STEPS };
  tensor *x = n->inputs[0];
  const size_t rank = x->shape.rank, count = element_count(n->inputs[STARTS]);
  size_t axes[KERN_MAX_RANK];
  NEED(f, count <= listed_axes(f, optional_input(n, AXES), x->shape.rank, axes),
       "it has more starts than axes");
  for (size_t i = STARTS; i <= STEPS; i++)
    if (i <= ENDS || optional_input(n, i))
      MUST(f, require_integers(n->inputs[i], "starts, ends, axes and steps", count));
  sym_int starts[KERN_MAX_RANK] = {{0}}, ends[KERN_MAX_RANK], steps[KERN_MAX_RANK];
  for (size_t i = 0; i < rank; i++) ends[i] = fixed(FARTHEST_PLACE), steps[i] = fixed(1);
  for (size_t i = 0; i < count; i++) {
    const sym_int start = sym_at(n->inputs[STARTS], i);
    /* Unlike NumPy's, a start that lies before the axis moves to its first element even when going
     * backwards. */
    starts[axes[i]] = sym_is_below(sym_add(start, size_at(&x->shape, axes[i])), 0) ? fixed(0) : start;
    ends[axes[i]] = sym_at(n->inputs[ENDS], i);
    if (optional_input(n, STEPS)) steps[axes[i]] = sym_at(n->inputs[STEPS], i);
  }
  return APPLY(f, PLAIN(strided_slice), x, x, sym_list_of(f, starts, rank), sym_list_of(f, ends, rank),
               sym_list_of(f, steps, rank));
}

/* ---- Pad ---- */

typedef enum { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

static int64_t source_of_padding(pad_mode mode, int64_t place, int64_t size) {
  if (mode == EDGE || size == 1) return place < 0 ? 0 : place >= size ? size - 1 : place;
  const int64_t period = mode == WRAP ? size : 2 * (size - 1), within = (place % period + period) % period;
  return within < size ? within : period - within;
}

static tensor *padded_from_itself(formula *f, tensor *x, pad_mode mode, size_t axis,
                                  const sym_int amounts[2]) {
  const int64_t before = pinned(amounts[0]), after = pinned(amounts[1]);
  if (before + after == 0) return x;
  const size_t size = pin_size(&x->shape, axis), count = to_dimension(before + (int64_t)size + after);
  NEED(f, size > 0, "it cannot take its padding from an empty axis");
  int32_t *sources = NULL;
  tensor *table = new_table(f, KERN_TYPE_I32, SHAPE(count), (void *)&sources);
  for (size_t i = 0; i < count; i++)
    sources[i] = (int32_t)source_of_padding(mode, (int64_t)i - before, (int64_t)size);
  return gathered(f, x, axis, table);
}

/* A negative amount cuts off, which comes first. */
static tensor *expand_pad(formula *f, node *n) {
  enum { PADS = 1, VALUE, AXES };
  tensor *x = n->inputs[0], *value = optional_input(n, VALUE);
  const pad_mode mode = (pad_mode)choice_of(n, "mode");
  size_t axes[KERN_MAX_RANK];
  sym_int amounts[2 * KERN_MAX_RANK] = {{0}};
  const size_t rank = x->shape.rank, count = listed_axes(f, optional_input(n, AXES), rank, axes);
  MUST(f, require_integers(n->inputs[PADS], "pads", 2 * count));
  bool is_one_mirror = mode == REFLECT && !has_no_elements(x);
  for (size_t i = 0; i < count; i++) {
    sym_int *added = amounts + 2 * axes[i], cut[2];
    for (size_t side = 0; side < 2; side++) {
      const sym_int amount = sym_at(n->inputs[PADS], side * count + i);
      added[side] = sym_is_below(amount, 0) ? fixed(0) : amount;
      cut[side] = sym_subtract(added[side], amount);
    }
    const sym_int kept = sym_subtract(size_at(&x->shape, axes[i]), sym_add(cut[0], cut[1]));
    NEED(f, !sym_is_below(kept, 0), "it cuts more from axis %zu than there is", axes[i]);
    x = sym_sliced(f, x, axes[i], cut[0], kept);
    is_one_mirror = is_one_mirror && sym_less(added[0], kept) && sym_less(added[1], kept);
  }

  if (mode == CONSTANT)
    return APPLY(f, PLAIN(pad), x, x, sym_list_of(f, amounts, 2 * rank),
                 value && !has_no_elements(value) ? value : NULL);
  if (is_one_mirror) return APPLY(f, PLAIN(mirror_pad), x, x, sym_list_of(f, amounts, 2 * rank));
  for (size_t axis = 0; axis < rank; axis++) x = padded_from_itself(f, x, mode, axis, amounts + 2 * axis);
  return x;
}

/* ---- Gathers and scatters ---- */

/* One constant index is a slice, which rewrites can see through. */
static tensor *expand_gather(formula *f, node *n) {
  tensor *x = n->inputs[0], *indices = n->inputs[1];
  const size_t axis = read_axis_attribute(f, n);
  if (has_values(indices) && is_integer(indices) && indices->shape.rank == 0) {
    const sym_int size = size_at(&x->shape, axis), given = sym_at(indices, 0),
                  index = sym_is_below(given, 0) ? sym_add(given, size) : given;
    if (!sym_is_below(index, 0) && sym_less(index, size))
      return reshaped(f, sym_sliced(f, x, axis, index, fixed(1)), without_axis(x->shape, axis));
  }

  return gathered(f, x, axis, indices);
}

static void check_elements(formula *f, const node *n, size_t axis) {
  const extents *x = &n->inputs[0]->shape, *indices = &n->inputs[1]->shape;
  bool fits = indices->rank == x->rank && is_integer(n->inputs[1]);
  for (size_t i = 0; fits && i < x->rank; i++)
    fits = i == axis || !sym_less(size_at(x, i), size_at(indices, i));
  NEED(f, fits, "its indices, %s, do not fit its input, %s", describe_shape(indices).text,
       describe_shape(x).text);
}

static tensor *expand_gather_elements(formula *f, node *n) {
  tensor *x = n->inputs[0], *indices = n->inputs[1];
  const size_t axis = read_axis_attribute(f, n), last = x->shape.rank - 1;
  check_elements(f, n, axis);
  for (size_t i = 0; i <= last; i++)
    if (i != axis) x = sym_sliced(f, x, i, fixed(0), size_at(&indices->shape, i));
  const gather_options options = {(int32_t)last, (int32_t)last, .counts_from_end = true};
  x = with_axes_swapped(f, x, axis, last), indices = with_axes_swapped(f, indices, axis, last);
  return with_axes_swapped(f, APPLY(f, WITH_OPTIONS(gather, &options), x, x, indices), axis, last);
}

static tensor *expand_gather_nd(formula *f, node *n) {
  const int32_t batch =
      (int32_t)axis_among(f, integer_attribute(n, "batch_dims", 0), n->inputs[0]->shape.rank);
  const gather_options options = {batch, batch, .has_tuples = true, .counts_from_end = true};
  return apply(f, WITH_OPTIONS(gather, &options), n->inputs[0], n->inputs, 2);
}

static tensor *scattered(formula *f, const node *n, operation scatter, tensor *indices) {
  static const kern_function by_choice[] = {0, KERN_FUNCTION_ADD, KERN_FUNCTION_MULTIPLY,
                                            KERN_FUNCTION_MAXIMUM, KERN_FUNCTION_MINIMUM};
  scatter.function = by_choice[choice_of(n, "reduction")];
  const kern_type own = n->inputs[0]->type,
                  type = scatter.function && type_size(own) < sizeof(int32_t) ? KERN_TYPE_I32 : own;
  NEED(f, n->inputs[2]->type == own, "its updates must be %s", type_text(own));
  tensor *x = cast_to(f, type, n->inputs[0]);
  return cast_to(f, own, APPLY(f, scatter, x, x, indices, cast_to(f, type, n->inputs[2])));
}

static tensor *expand_scatter_nd(formula *f, node *n) {
  return scattered(f, n,
                   WITH_OPTIONS(scatter, (&(gather_options){.has_tuples = true, .counts_from_end = true})),
                   n->inputs[1]);
}

/* A list that is broadcast along all the input's other axes names whole slices, as in graph networks. Or
 * NULL. */
static tensor *list_of_slices(formula *f, const node *n, size_t axis) {
  const tensor *indices = n->inputs[1];
  if (indices->producer == NULL || indices->producer->kind != &broadcast_kind) return NULL;
  tensor *list = with_rank(f, indices->producer->inputs[0], indices->shape.rank);
  const extents others = without_axis(indices->shape, axis),
                of_input = without_axis(n->inputs[0]->shape, axis);
  const sym_int count = size_at(&indices->shape, axis);
  const bool is_list = elements_between(&list->shape, 0, axis) == 1 && stride_of(&list->shape, axis) == 1;
  return is_list && sym_equal(size_at(&list->shape, axis), count) && are_equal(&others, &of_input)
             ? reshaped(f, list, SYM_SHAPE(count))
             : NULL;
}

static tensor *expand_scatter_elements(formula *f, node *n) {
  const size_t axis = read_axis_attribute(f, n);
  check_elements(f, n, axis);
  tensor *slices = list_of_slices(f, n, axis);
  if (slices == NULL) return scattered(f, n, WITH_OPTIONS(scatter_elements, &axis), n->inputs[1]);
  return scattered(f, n, WITH_OPTIONS(scatter, (&(gather_options){(int32_t)axis, .counts_from_end = true})),
                   slices);
}

/* The first two axes count as one, along which the items are gathered. */
static tensor *expand_reverse_sequence(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const size_t time_axis = choice_of(n, "time_axis");
  NEED(f, x->shape.rank >= 2 && choice_of(n, "batch_axis") == time_axis,
       "it must have a batch_axis and another time_axis");
  const sym_int steps = size_at(&x->shape, time_axis), batch = size_at(&x->shape, !time_axis);
  NEED(f, has_shape(n->inputs[1], SYM_SHAPE(batch)), "its sequence_lens must have one for each of its batch");
  tensor *lengths = along_axis(f, checked_indices(f, n->inputs[1], sym_offset(steps, 1)), !time_axis, 2);
  tensor *time = along_axis(f, counting(f, steps), time_axis, 2),
         *item = along_axis(f, counting(f, batch), !time_axis, 2);
  tensor *mirrored = minus(f, minus(f, lengths, number_like(f, time, 1)), time);
  time = chosen(f, binary_of(f, KERN_FUNCTION_LESS, time, lengths), mirrored, time);
  tensor *rows = times(f, time_axis ? item : time, sym_integer_of(f, size_at(&x->shape, 1)));
  return reshaped(f, gathered(f, as_matrix(f, x, 2), 0, plus(f, rows, time_axis ? time : item)), x->shape);
}

static tensor *expand_one_hot(formula *f, node *n) {
  tensor *indices = cast_to(f, KERN_TYPE_I64, n->inputs[0]),
         *depth = reshaped(f, cast_to(f, KERN_TYPE_I64, n->inputs[1]), (extents){0}),
         *values = reshaped(f, n->inputs[2], SHAPE(2));
  extents shape = indices->shape;
  size_t axis = 0;
  MUST(f, insert_axis(&shape, integer_attribute(n, "axis", -1), fixed(1), &axis));
  indices = reshaped(f, indices, shape);
  tensor *places = along_axis(f, counting(f, sym_at(depth, 0)), axis, shape.rank);
  tensor *from_end = binary_of(f, KERN_FUNCTION_EQUAL, indices, minus(f, places, depth));
  tensor *is_hot = either_of(f, from_end, binary_of(f, KERN_FUNCTION_EQUAL, indices, places));
  tensor *hot = sliced(f, values, 0, 1, 1);
  return chosen(f, is_hot, hot, sliced(f, values, 0, 0, 1));
}

#define REDUCTION "reduction=none|add|mul|max|min"

const operator_row indexing_rows[] = {
    {"Concat", 1, MANY, "0", "axis:i", expand_concat, TAKES(ANY_TYPE, 0, .role = ROLE_COMPUTE)},
    {"Split", 1, 2, "0*", "axis:i num_outputs:i split:I>1", expand_split, TAKES(ANY_TYPE, INPUT(1))},
    {"Slice", 3, 5, "0", "starts:I>1 ends:I>2 axes:I>3", expand_slice, TAKES(ANY_TYPE, PARAMETERS_FROM(1))},
    {"Pad", 2, 4, "0", "mode=constant|reflect|edge|wrap pads:I>1 value:f>2", expand_pad,
     TAKES(ANY_TYPE, INPUT(1) | INPUT(3))},
    {"Gather", 2, 2, "0", "axis:i", expand_gather, TAKES(ANY_TYPE, 0, .prepare = prepare_gather)},
    {"GatherElements", 2, 2, "0", "axis:i", expand_gather_elements, TAKES(ANY_TYPE, 0)},
    {"GatherND", 2, 2, "0", "batch_dims:i", expand_gather_nd, TAKES(ANY_TYPE, 0)},
    {"Scatter", 3, 3, "0", "axis:i", expand_scatter_elements, TAKES(ANY_TYPE, 0)},
    {"ScatterElements", 3, 3, "0", "axis:i " REDUCTION, expand_scatter_elements, TAKES(ANY_TYPE, 0)},
    {"ScatterND", 3, 3, "0", REDUCTION, expand_scatter_nd, TAKES(ANY_TYPE, 0)},
    {"ReverseSequence", 2, 2, "0", "batch_axis=1|0 time_axis=0|1", expand_reverse_sequence,
     TAKES(ANY_TYPE, 0)},
    {"OneHot", 3, 3, "2", "axis:i", expand_one_hot, TAKES_PINNED(NUMBERS, INPUT(1))},
    {0},
};
