#include "model/operators/movement/pad.h"

#include "model/operators/movement/rearrange.h"
#include "model/plan/copy.h"

#include <string.h>

enum { AMOUNTS = 1, VALUE };

static size_t amount(const node *n, size_t axis, size_t side) {
  return (size_t)integer_at(n->inputs[AMOUNTS], 2 * axis + side);
}

static kern_status infer_pad(node *n) {
  extents shape = n->inputs[0]->shape;
  TRY(require_integers(n->inputs[AMOUNTS], "amounts", 2 * shape.rank));
  if (optional_input(n, VALUE) && element_count(n->inputs[VALUE]) != 1)
    return REFUSE("its value must be one element, not %s", describe_shape(&n->inputs[VALUE]->shape).text);
  for (size_t i = 0; i < shape.rank; i++) {
    const sym_int before = sym_at(n->inputs[AMOUNTS], 2 * i), after = sym_at(n->inputs[AMOUNTS], 2 * i + 1);
    if (sym_is_below(before, 0) || sym_is_below(after, 0)) return REFUSE("it pads by a negative amount");
    set_size(&shape, i, sym_add(size_at(&shape, i), sym_add(before, after)));
  }
  return set_shape(output_of(n), shape);
}

bool adds_zeros(const node *pad) {
  const tensor *value = optional_input(pad, VALUE);
  const int64_t zero = (uint8_t)output_of(pad)->q.zero_point;
  return value == NULL || (value->data && memcmp(value->data, &zero, element_size(value)) == 0);
}

static kern_status lower_pad(planner *p, const node *n) {
  tensor *x = n->inputs[0], *value = optional_input(n, VALUE), *y = output_of(n);
  size_t corner[KERN_MAX_RANK] = {0};
  for (size_t i = 0; i < x->shape.rank; i++) corner[i] = amount(n, i, 0);
  TRY(adds_zeros(n) ? add_clearing(p, y) : add_broadcast(p, value, &(extents){0}, y));
  if (has_no_elements(x)) return KERN_OK;
  return add_copy(p, box_pattern(&x->shape, &x->shape, NULL, &y->shape, corner), x, y);
}

const node_kind pad_kind = {.types = MOVABLE_TYPES,
                            .parameters = 1u << AMOUNTS,
                            .flags = TAKES_EMPTY | TAKES_OPEN_SIZES,
                            .infer = infer_pad,
                            .lower = lower_pad};

/* The elements at an edge that are not mirrored. */
static size_t skipped(const node *n) { return !((const mirror_options *)n->options)->repeats_edge; }

static kern_status infer_mirror(node *n) {
  const extents *from = &n->inputs[0]->shape;
  TRY(infer_pad(n));
  for (size_t i = 0; i < from->rank; i++)
    if (sym_is_below(size_at(from, i), (int64_t)(max_size(amount(n, i, 0), amount(n, i, 1)) + skipped(n))))
      return REFUSE("axis %zu of %s is too short to mirror so far", i, describe_shape(from).text);
  return KERN_OK;
}

/* Three copies: the middle, and backwards what lies before and after it. */
static kern_status mirror_axis(planner *p, const node *n, size_t axis, tensor *x, tensor *y) {
  const size_t size = x->shape.dims[axis], before = amount(n, axis, 0);
  const struct {
    size_t count, from, to;
  } parts[] = {{size, 0, before},
               {before, before + skipped(n) - 1, 0},
               {amount(n, axis, 1), size - 1 - skipped(n), before + size}};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    if (parts[i].count == 0) continue;
    size_t from[KERN_MAX_RANK] = {0}, to[KERN_MAX_RANK] = {0};
    extents box = x->shape;
    box.dims[axis] = parts[i].count, from[axis] = parts[i].from, to[axis] = parts[i].to;
    copy_pattern pattern = box_pattern(&box, &x->shape, from, &y->shape, to);
    if (i > 0) pattern.axes[axis].from *= -1;
    TRY(add_copy(p, pattern, x, y));
  }
  return KERN_OK;
}

static kern_status lower_mirror(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = output_of(n);
  for (size_t axis = y->shape.rank; axis-- > 0;) {
    extents shape = x->shape;
    if (shape.dims[axis] == y->shape.dims[axis]) continue;
    shape.dims[axis] = y->shape.dims[axis];
    tensor *narrower = x;
    TRY(new_tensor(p->graph, y, shape, &x));
    TRY(mirror_axis(p, n, axis, narrower, x));
  }
  return share_storage(p, y, x);
}

const node_kind mirror_pad_kind = {.options_size = sizeof(mirror_options),
                                   .types = MOVABLE_TYPES,
                                   .parameters = 1u << AMOUNTS,
                                   .flags = TAKES_OPEN_SIZES,
                                   .infer = infer_mirror,
                                   .lower = lower_mirror};
