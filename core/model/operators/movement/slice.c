#include "model/operators/movement/slice.h"

#include "model/operators/movement/strided.h"
#include <stdlib.h>

/* Takes `count` elements of the input's next axis. */
static void take(const node *n, strided_copy *copy, axis_range r) {
  const ptrdiff_t stride = stride_of(&n->inputs[0]->shape, copy->pattern.rank);
  if (copy->ranges) copy->ranges[copy->pattern.rank] = r;
  if (r.count.value > 0) copy->pattern.from_offset += (size_t)r.first.value * (size_t)stride;
  read_along(copy, (size_t)r.count.value, r.count.value > 1 ? stride * (ptrdiff_t)r.increment : 0);
}

static kern_status append(strided_copy *copy, sym_int size) {
  size_t axis = 0;
  return insert_axis(&copy->shape, -1, size, &axis);
}

static sym_int next_size(const node *n, const strided_copy *copy) {
  return size_at(&n->inputs[0]->shape, copy->pattern.rank);
}

/* Going backwards, the place before the first element is -1. */
static sym_int clip_index(sym_int index, sym_int size, int64_t increment) {
  const int64_t low = increment > 0 ? 0 : -1;
  return sym_clamp(sym_is_below(index, 0) ? sym_add(index, size) : index, fixed(low), sym_offset(size, low));
}

static sym_int count_between(sym_int first, sym_int end, int64_t increment) {
  const sym_int distance = increment > 0 ? sym_subtract(end, first) : sym_subtract(first, end);
  if (!sym_is_above(distance, 0)) return fixed(0);
  return llabs(increment) == 1
             ? distance
             : sym_divide(sym_offset(distance, llabs(increment) - 1), fixed(llabs(increment)));
}

static kern_status slice_axis(const node *n, size_t entry, strided_copy *copy) {
  const strided_slice_options *o = n->options;
  const sym_int size = next_size(n, copy), begin = sym_at(n->inputs[1], entry),
                end = sym_at(n->inputs[2], entry);
  const int64_t increment = integer_at(n->inputs[3], entry);
  if (increment == 0) return REFUSE("it has a stride of 0");

  const sym_int first = !(o->from_start >> entry & 1) ? clip_index(begin, size, increment)
                        : increment > 0               ? fixed(0)
                                                      : sym_offset(size, -1);
  if (o->single >> entry & 1) {
    if (sym_is_below(first, 0) || !sym_less(first, size))
      return REFUSE("it takes index %lld of %lld", (long long)begin.value, (long long)size.value);
    take(n, copy, (axis_range){first, fixed(1), 1});
    return KERN_OK;
  }

  const sym_int left = count_between(first, increment > 0 ? size : fixed(-1), increment);
  const bool is_open = o->to_end >> entry & 1;
  /* A relative end counts from the start as it is by now, and LiteRT sizes the output by that end alone. */
  const sym_int count = o->has_relative_ends ? count_between(fixed(0), end, increment)
                        : is_open            ? left
                                  : count_between(first, clip_index(end, size, increment), increment);
  if (o->has_relative_ends && (is_open ? !sym_equal(count, left) : sym_less(left, count)))
    return REFUSE("its offset asks for %lld elements of an axis where %lld are left", (long long)count.value,
                  (long long)left.value);
  take(n, copy, (axis_range){first, count, increment});
  return append(copy, count);
}

static kern_status take_whole_axes(const node *n, size_t count, strided_copy *copy) {
  for (; count > 0; count--) {
    const sym_int size = next_size(n, copy);
    take(n, copy, (axis_range){fixed(0), size, 1});
    TRY(append(copy, size));
  }
  return KERN_OK;
}

static kern_status describe_strided_slice(const node *n, strided_copy *copy) {
  const strided_slice_options *o = n->options;
  const size_t entries = min_size(element_count(n->inputs[1]), (size_t)2 * KERN_MAX_RANK),
               rank = n->inputs[0]->shape.rank;
  for (size_t i = 1; i <= 3; i++) TRY(require_integers(n->inputs[i], "begin, end and strides", entries));
  const uint32_t all = (1u << entries) - 1, ellipses = o->ellipsis & all;
  const size_t indexed = (size_t)__builtin_popcount(all & ~ellipses & ~o->new_axis);
  if (__builtin_popcount(ellipses) > 1 || indexed > rank)
    return REFUSE("its indices do not fit its input, %s", describe_shape(&n->inputs[0]->shape).text);
  for (size_t i = 0; i < entries; i++)
    TRY(ellipses >> i & 1      ? take_whole_axes(n, rank - indexed, copy)
        : o->new_axis >> i & 1 ? append(copy, fixed(1))
                               : slice_axis(n, i, copy));
  TRY(take_whole_axes(n, rank - copy->pattern.rank, copy));
  return KERN_OK;
}

static kern_status describe_slice(const node *n, strided_copy *copy) {
  const extents shape = copy->shape = n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "begin", shape.rank));
  TRY(require_integers(n->inputs[2], "size", shape.rank));
  for (size_t i = 0; i < shape.rank; i++) {
    const sym_int first = sym_at(n->inputs[1], i), left = sym_subtract(size_at(&shape, i), first),
                  given = sym_at(n->inputs[2], i), count = sym_is(given, -1) ? left : given;
    if (sym_is_below(first, 0) || sym_is_below(count, 0) || sym_less(left, count))
      return REFUSE("it reaches outside axis %zu of %s", i, describe_shape(&n->inputs[0]->shape).text);
    take(n, copy, (axis_range){first, count, 1});
    set_size(&copy->shape, i, count);
  }
  return KERN_OK;
}

/* False unless the sizes come to the total. */
static bool find_listed_piece(const tensor *sizes, size_t index, int64_t total, int64_t *first,
                              int64_t *count) {
  const size_t pieces = element_count(sizes);
  size_t open = pieces;
  *first = 0;
  for (size_t i = 0; i < pieces; i++) {
    const int64_t size = integer_at(sizes, i);
    if (size < -1 || (size == -1 && open < pieces)) return false;
    if (size == -1) open = i;
    if (size > 0) total -= size, *first += i < index ? size : 0;
  }
  *first += open < index ? total : 0;
  *count = open == index ? total : integer_at(sizes, index);
  return open < pieces ? total >= 0 : total == 0;
}

static kern_status describe_split(const node *n, strided_copy *copy) {
  const split_options *o = n->options;
  const extents *from = &n->inputs[0]->shape;
  const tensor *sizes = optional_input(n, 2);
  size_t axis = 0;
  TRY(read_axis(n->inputs[1], from->rank, &axis));
  if (sizes) TRY(require_integers(sizes, "sizes", o->count));
  const size_t total = pin_size(&n->inputs[0]->shape, axis);
  int64_t count = (int64_t)(total / o->count), first = count * (int64_t)o->index;
  if (sizes ? !find_listed_piece(sizes, o->index, (int64_t)total, &first, &count)
            : total % o->count != 0 || (o->drops_axis && count != 1))
    return REFUSE("it cannot cut axis %zu of %s into %s%zu pieces", axis, describe_shape(from).text,
                  sizes ? "those " : "", o->count);
  for (size_t i = 0; i < from->rank; i++) {
    const axis_range r = {fixed(i == axis ? first : 0), i == axis ? fixed(count) : size_at(from, i), 1};
    take(n, copy, r);
    if (i != axis || !o->drops_axis) TRY(append(copy, r.count));
  }
  return KERN_OK;
}

STRIDED_KIND(split, sizeof(split_options), TAKES_OPEN_SIZES);
STRIDED_KIND(strided_slice, sizeof(strided_slice_options), TAKES_OPEN_SIZES);
STRIDED_KIND(slice, 0, TAKES_OPEN_SIZES);

bool find_ranges(const node *n, axis_range ranges[KERN_MAX_RANK]) {
  describe_copy *describe = n->kind == &split_kind           ? describe_split
                            : n->kind == &strided_slice_kind ? describe_strided_slice
                            : n->kind == &slice_kind         ? describe_slice
                                                             : NULL;
  return describe && describe(n, &(strided_copy){.ranges = ranges}) == KERN_OK;
}
