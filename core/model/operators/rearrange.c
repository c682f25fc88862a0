#include "model/operators/rearrange.h"

#include "model/operators/strided.h"

static kern_status describe_transpose(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "order", from->rank));
  copy->shape = *from;
  uint32_t seen = 0;
  for (size_t i = 0, axis = 0; i < from->rank; i++) {
    TRY(resolve_axis(integer_at(n->inputs[1], i), from->rank, &axis));
    if (seen >> axis & 1) return REFUSE("its order has axis %zu twice", axis);
    seen |= 1u << axis;
    copy->shape.dims[i] = from->dims[axis];
    read_along(copy, copy->shape.dims[i], stride_of(from, axis));
  }
  return KERN_OK;
}

static kern_status describe_tile(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "multiples", from->rank));
  copy->shape = *from;
  for (size_t i = 0; i < from->rank; i++) {
    const int64_t copies = integer_at(n->inputs[1], i);
    copy->shape.dims[i] = to_dimension(copies * (int64_t)from->dims[i]);
    read_along(copy, to_dimension(copies), 0);
    read_along(copy, from->dims[i], stride_of(from, i));
  }
  return KERN_OK;
}

static kern_status describe_depth_to_space(const node *n, strided_copy *copy) {
  TRY(require_rank(n->inputs[0], "input", 4));
  const extents *from = &n->inputs[0]->shape;
  const int64_t block = *(const int32_t *)n->options;
  if (block < 1 || (int64_t)from->dims[3] % (block * block) != 0)
    return REFUSE("it cannot spread %zu channels over blocks of side %d", from->dims[3], (int)block);
  const size_t side = (size_t)block, channels = from->dims[3] / side / side;
  read_along(copy, from->dims[0] * from->dims[1], stride_of(from, 1));
  read_along(copy, side, (ptrdiff_t)(side * channels));
  read_along(copy, from->dims[2], stride_of(from, 2));
  read_along(copy, side * channels, 1);
  copy->shape = (extents){4,
                          {from->dims[0], to_dimension((int64_t)from->dims[1] * block),
                           to_dimension((int64_t)from->dims[2] * block), channels}};
  return KERN_OK;
}

STRIDED_KIND(transpose, 0);
STRIDED_KIND(tile, 0);
STRIDED_KIND(depth_to_space, sizeof(int32_t));
