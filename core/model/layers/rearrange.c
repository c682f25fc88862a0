/* TRANSPOSE, TILE and DEPTH_TO_SPACE: each is one copy that fills the output in order. */
#include "model/layers/copy.h"
#include "model/layers/layers.h"

kern_status lower_as_copy(planner *p, const node *n) {
  copy_pattern pattern = n->pattern;
  fill_in_order(&pattern);
  return add_copy(p, pattern, n->inputs[0], n->output);
}

static void add_axis(node *n, size_t count, ptrdiff_t stride) {
  n->pattern.axes[n->pattern.rank++] = (copy_axis){count, stride, 0};
}

kern_status infer_transpose(node *n) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "order", from->rank));
  extents shape = *from;
  uint32_t seen = 0;
  for (size_t i = 0, axis = 0; i < from->rank; i++) {
    TRY(resolve_axis(integer_at(n->inputs[1], i), from->rank, &axis));
    if (seen >> axis & 1) return REFUSE("its order has axis %zu twice", axis);
    seen |= 1u << axis;
    shape.dims[i] = from->dims[axis];
    add_axis(n, shape.dims[i], stride_of(from, axis));
  }
  return set_shape(n->output, shape);
}

kern_status infer_tile(node *n) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "multiples", from->rank));
  extents shape = *from;
  for (size_t i = 0; i < from->rank; i++) {
    const int64_t copies = integer_at(n->inputs[1], i);
    shape.dims[i] = to_dimension(copies * (int64_t)from->dims[i]);
    add_axis(n, to_dimension(copies), 0);
    add_axis(n, from->dims[i], stride_of(from, i));
  }
  return set_shape(n->output, shape);
}

kern_status infer_depth_to_space(node *n) {
  TRY(require_rank(n->inputs[0], "input", 4));
  const extents *from = &n->inputs[0]->shape;
  const int64_t block = n->block;
  if (block < 1 || (int64_t)from->dims[3] % (block * block) != 0)
    return REFUSE("it cannot spread %zu channels over blocks of side %d", from->dims[3], n->block);
  const size_t side = (size_t)block, channels = from->dims[3] / side / side;
  add_axis(n, from->dims[0] * from->dims[1], stride_of(from, 1));
  add_axis(n, side, (ptrdiff_t)(side * channels));
  add_axis(n, from->dims[2], stride_of(from, 2));
  add_axis(n, side * channels, 1);
  return set_shape(n->output,
                   (extents){4, {from->dims[0], from->dims[1] * side, from->dims[2] * side, channels}});
}
