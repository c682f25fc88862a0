#include "model/operators/movement/rearrange.h"

#include "model/operators/broadcast.h"
#include "model/operators/movement/strided.h"

static kern_status describe_transpose(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "order", from->rank));
  copy->shape = *from;
  uint32_t seen = 0;
  for (size_t i = 0, axis = 0; i < from->rank; i++) {
    TRY(resolve_axis(integer_at(n->inputs[1], i), from->rank, &axis));
    if (seen >> axis & 1) return REFUSE("its order has axis %zu twice", axis);
    seen |= 1u << axis;
    set_size(&copy->shape, i, size_at(from, axis));
    read_along(copy, copy->shape.dims[i], stride_of(from, axis));
  }
  return KERN_OK;
}

static kern_status describe_tile(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "multiples", from->rank));
  copy->shape = *from;
  for (size_t i = 0; i < from->rank; i++) {
    const sym_int copies = sym_at(n->inputs[1], i);
    set_size(&copy->shape, i, sym_multiply(copies, size_at(from, i)));
    read_along(copy, to_dimension(copies.value), 0);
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
  copy->shape = SHAPE(from->dims[0], to_dimension((int64_t)from->dims[1] * block),
                      to_dimension((int64_t)from->dims[2] * block), channels);
  return KERN_OK;
}

static kern_status describe_space_to_depth(const node *n, strided_copy *copy) {
  TRY(require_rank(n->inputs[0], "input", 4));
  const extents *from = &n->inputs[0]->shape;
  const int32_t block = *(const int32_t *)n->options;
  const size_t side = (size_t)block, channels = from->dims[3];
  if (block < 1 || side > KERN_MAX_KERNEL_SIDE || from->dims[1] % side != 0 || from->dims[2] % side != 0)
    return REFUSE("it cannot cut %s into blocks of side %d", describe_shape(from).text, (int)block);
  copy->shape = SHAPE(from->dims[0], from->dims[1] / side, from->dims[2] / side,
                      to_dimension((int64_t)channels * block * block));
  if (elements_in(from) == 0) return KERN_OK;
  read_along(copy, from->dims[0] * from->dims[1] / side, stride_of(from, 1) * block);
  read_along(copy, from->dims[2] / side, (ptrdiff_t)(side * channels));
  read_along(copy, side, stride_of(from, 1));
  read_along(copy, side * channels, 1);
  return KERN_OK;
}

static kern_status describe_reverse(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  uint32_t axes = 0;
  TRY(read_axes(n->inputs[1], from->rank, &axes));
  copy->shape = *from;
  for (size_t i = 0; i < from->rank; i++) {
    if (axes >> i & 1) copy->pattern.from_offset += (from->dims[i] - 1) * (size_t)stride_of(from, i);
    read_along(copy, from->dims[i], axes >> i & 1 ? -stride_of(from, i) : stride_of(from, i));
  }
  return KERN_OK;
}

static void read_broadcast(const extents *from, strided_copy *copy) {
  for (size_t i = 0; i < copy->shape.rank; i++)
    read_along(copy, copy->shape.dims[i], (ptrdiff_t)broadcast_stride(from, &copy->shape, i));
}

static kern_status describe_broadcast(const node *n, strided_copy *copy) {
  const extents *from = &n->inputs[0]->shape;
  TRY(read_shape(n->inputs[1], &copy->shape));
  if (!broadcasts_to(from, &copy->shape))
    return REFUSE("it cannot broadcast %s to %s", describe_shape(from).text,
                  describe_shape(&copy->shape).text);
  read_broadcast(from, copy);
  return KERN_OK;
}

kern_status add_broadcast(planner *p, tensor *x, const extents *shape, tensor *y) {
  strided_copy copy = {.shape = y->shape};
  read_broadcast(shape, &copy);
  fill_in_order(&copy.pattern);
  return add_copy(p, copy.pattern, x, y);
}

STRIDED_KIND(transpose, 0, TAKES_OPEN_SIZES);
STRIDED_KIND(tile, 0, TAKES_OPEN_SIZES);
STRIDED_KIND(depth_to_space, sizeof(int32_t), 0);
STRIDED_KIND(space_to_depth, sizeof(int32_t), 0);
STRIDED_KIND(reverse, 0, TAKES_OPEN_SIZES);
STRIDED_KIND(broadcast, 0, TAKES_OPEN_SIZES);
