#include "model/operators/movement/concat.h"

#include "model/operators/elementwise/lookup.h"
#include "model/plan/copy.h"

#include <math.h>

/* An input's shape, with any axis that the node adds. */
static kern_status part_shape(const node *n, size_t index, extents *shape, size_t *axis) {
  *shape = n->inputs[index]->shape;
  const concat_options *o = n->options;
  return o->adds_axis ? insert_axis(shape, o->axis, fixed(1), axis)
                      : resolve_axis(o->axis, shape->rank, axis);
}

static kern_status infer_join(node *n) {
  extents shape, part;
  size_t axis = 0;
  TRY(part_shape(n, 0, &shape, &axis));
  for (size_t i = 1; i < n->input_count; i++) {
    TRY(part_shape(n, i, &part, &axis));
    bool fits = part.rank == shape.rank;
    for (size_t k = 0; fits && k < shape.rank; k++)
      fits = k == axis || sym_equal(size_at(&part, k), size_at(&shape, k));
    if (!fits)
      return REFUSE("it cannot join %s and %s along axis %zu", describe_shape(&n->inputs[0]->shape).text,
                    describe_shape(&n->inputs[i]->shape).text, axis);
    set_size(&shape, axis, sym_add(size_at(&shape, axis), size_at(&part, axis)));
  }
  return set_shape(output_of(n), shape);
}

/* In floats, in the order of LiteRT's reference. */
static kern_status add_rescaling(planner *p, tensor *x, tensor *y) {
  const int32_t lowest = lowest_of(x->type);
  const float inverse = 1 / (float)y->q.scale, scale = fminf((float)x->q.scale * inverse, 1e30f),
              offset = (float)-x->q.zero_point * scale;
  uint8_t table[TABLE_BYTES];
  for (int32_t q = lowest; q <= lowest + UINT8_MAX; q++) {
    const float product = (float)q * scale, steps = roundf(product + offset) + (float)y->q.zero_point;
    table[(uint8_t)q] = (uint8_t)(int32_t)fmaxf((float)lowest, fminf(steps, (float)lowest + UINT8_MAX));
  }
  return add_lookup(p, table, x, y);
}

static kern_status lower_join(planner *p, const node *n) {
  tensor *y = output_of(n);
  size_t corner[KERN_MAX_RANK] = {0}, axis = 0;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *x = n->inputs[i];
    if (has_no_elements(x)) continue;
    extents part;
    TRY(part_shape(n, i, &part, &axis));
    if (!has_same_scale(x, y) && is_usable_scale(x->q.scale) &&
        is_usable_scale(y->q.scale)) { /* as uint8 models may */
      TRY(new_tensor(p->graph, y, part, &x));
      TRY(add_rescaling(p, n->inputs[i], x));
    }
    TRY(add_part(p, box_pattern(&part, &part, NULL, &y->shape, corner), x, y));
    corner[axis] += part.dims[axis];
  }
  return KERN_OK;
}

const node_kind concat_kind = {.options_size = sizeof(concat_options),
                               .types = MOVABLE_TYPES,
                               .flags = TAKES_EMPTY | TAKES_OPEN_SIZES,
                               .infer = infer_join,
                               .lower = lower_join,
                               .moved_inputs = UINT32_MAX};
