/* STRIDED_SLICE, which is NumPy's indexing, and SLICE. */
#include "model/layers/layers.h"

/* Takes `count` elements of the input's next axis. */
static void take(node *n, int64_t first, int64_t count, int64_t increment) {
  copy_pattern *pattern = &n->pattern;
  const ptrdiff_t stride = stride_of(&n->inputs[0]->shape, pattern->rank);
  if (count > 0) pattern->from_offset += (size_t)first * (size_t)stride;
  pattern->axes[pattern->rank++] =
      (copy_axis){(size_t)count, count > 1 ? stride * (ptrdiff_t)increment : 0, 0};
}

static kern_status append(extents *shape, size_t size) {
  size_t axis = 0;
  return insert_axis(shape, -1, size, &axis);
}

/* Going backwards, the place before the first element is -1. */
static int64_t clip_index(int64_t index, int64_t size, int64_t increment) {
  const int64_t low = increment > 0 ? 0 : -1, high = size + low,
                from_start = index < 0 ? index + size : index;
  return from_start < low ? low : from_start > high ? high : from_start;
}

static int64_t count_over(int64_t distance, int64_t increment) {
  if (increment < 0) distance = -distance, increment = -increment;
  return distance > 0 ? (distance - 1) / increment + 1 : 0;
}

static kern_status slice_axis(node *n, size_t entry, extents *shape) {
  const int64_t size = (int64_t)n->inputs[0]->shape.dims[n->pattern.rank],
                increment = integer_at(n->inputs[3], entry);
  const int64_t begin = integer_at(n->inputs[1], entry), end = integer_at(n->inputs[2], entry);
  if (increment == 0) return REFUSE("it has a stride of 0");
  const int64_t first =
      n->begin_mask >> entry & 1 ? (increment > 0 ? 0 : size - 1) : clip_index(begin, size, increment);
  if (n->shrink_mask >> entry & 1) {
    if (first < 0 || first >= size)
      return REFUSE("it takes index %lld of %lld", (long long)begin, (long long)size);
    take(n, first, 1, 1);
    return KERN_OK;
  }
  const int64_t edge = increment > 0 ? size : -1, left = count_over(edge - first, increment);
  const bool is_open = n->end_mask >> entry & 1;
  /* A relative end counts from the start as it is by now, and LiteRT sizes the output by that end alone. */
  const int64_t count = n->has_relative_ends ? count_over(end, increment)
                        : is_open            ? left
                                  : count_over(clip_index(end, size, increment) - first, increment);
  if (count > left || (is_open && count != left))
    return REFUSE("its offset asks for %lld elements of an axis where %lld are left", (long long)count,
                  (long long)left);
  take(n, first, count, increment);
  return append(shape, (size_t)count);
}

static kern_status take_whole_axes(node *n, size_t count, extents *shape) {
  for (; count > 0; count--) {
    const size_t size = n->inputs[0]->shape.dims[n->pattern.rank];
    take(n, 0, (int64_t)size, 1);
    TRY(append(shape, size));
  }
  return KERN_OK;
}

kern_status infer_strided_slice(node *n) {
  const size_t entries = min_size(element_count(n->inputs[1]), (size_t)2 * KERN_MAX_RANK),
               rank = n->inputs[0]->shape.rank;
  for (size_t i = 1; i <= 3; i++) TRY(require_integers(n->inputs[i], "begin, end and strides", entries));
  const uint32_t all = (1u << entries) - 1, ellipses = n->ellipsis_mask & all;
  const size_t indexed = (size_t)__builtin_popcount(all & ~ellipses & ~n->new_axis_mask);
  if (__builtin_popcount(ellipses) > 1 || indexed > rank)
    return REFUSE("its indices do not fit its input, %s", describe_shape(&n->inputs[0]->shape).text);
  extents shape = {0};
  for (size_t i = 0; i < entries; i++)
    TRY(ellipses >> i & 1           ? take_whole_axes(n, rank - indexed, &shape)
        : n->new_axis_mask >> i & 1 ? append(&shape, 1)
                                    : slice_axis(n, i, &shape));
  TRY(take_whole_axes(n, rank - n->pattern.rank, &shape));
  return set_shape(n->output, shape);
}

kern_status infer_slice(node *n) {
  extents shape = n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "begin", shape.rank));
  TRY(require_integers(n->inputs[2], "size", shape.rank));
  for (size_t i = 0; i < shape.rank; i++) {
    const int64_t first = integer_at(n->inputs[1], i), left = (int64_t)shape.dims[i] - first;
    const int64_t count = integer_at(n->inputs[2], i) == -1 ? left : integer_at(n->inputs[2], i);
    if (first < 0 || count < 0 || count > left)
      return REFUSE("it reaches outside axis %zu of %s", i, describe_shape(&n->inputs[0]->shape).text);
    take(n, first, count, 1);
    shape.dims[i] = (size_t)count;
  }
  return set_shape(n->output, shape);
}
