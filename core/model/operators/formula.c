#include "model/operators/formula.h"

#include "model/operators/binary.h"
#include "model/operators/convert.h"
#include "model/operators/matmul.h"
#include "model/operators/rearrange.h"
#include "model/operators/rectifier.h"
#include "model/operators/reduce.h"
#include "model/operators/slice.h"
#include "model/operators/unary.h"
#include "model/operators/views.h"
#include "scalar/functions.h"

static kern_status add_steps(const formula *f, const node *description) {
  node *n = NULL;
  TRY(new_node(f->graph, description, &n));
  TRY(n->kind->infer(n));
  return (has_constant_inputs(n) ? fold_node : lower_node)(f->planner, n);
}

formula formula_of_steps(planner *p, const node *n) {
  return (formula){p->graph, p, add_steps, n->origin, .name = output_of(n)->name};
}

bool goes_on(formula *f, kern_status status) {
  if (f->status == KERN_OK) f->status = status;
  return f->status == KERN_OK;
}

tensor *fresh(formula *f, const tensor *like, extents shape) {
  tensor *t = NULL;
  const bool is_made =
      f->status == KERN_OK &&
      goes_on(f, new_tensor(f->graph, &(tensor){f->name, .type = like->type, .q = like->q}, shape, &t));
  return is_made ? t : &f->stand_in;
}

static void add(formula *f, operation what, tensor *const *inputs, size_t count, tensor *y) {
  if (f->status == KERN_OK)
    f->status = f->add(f, &(node){what.kind, what.function, (void *)what.options, f->origin, count, 1,
                                  (tensor **)inputs, .outputs = &y});
}

tensor *apply(formula *f, operation what, const tensor *like, tensor *const *inputs, size_t count) {
  tensor *y = fresh(f, like, (extents){0});
  add(f, what, inputs, count, y);
  return y;
}

kern_status finish(formula *f, tensor *result, tensor *y) {
  add(f, is_quantized(result) != is_quantized(y) ? PLAIN(convert) : PLAIN(identity), &result, 1, y);
  return f->status;
}

tensor *constant_of(formula *f, const tensor *like, extents shape, const void *data) {
  tensor *t = fresh(f, like, shape);
  if (f->status == KERN_OK)
    f->status = arena_copy(f->graph->constants, data, byte_count(t), (void *)&t->data);
  return t;
}

tensor *number_of(formula *f, float value) {
  return constant_of(f, OF_TYPE(KERN_TYPE_F32), (extents){0}, &value);
}

tensor *integer_of(formula *f, int32_t value) {
  return constant_of(f, OF_TYPE(KERN_TYPE_I32), (extents){0}, &value);
}

static tensor *list_of(formula *f, const size_t *values, size_t count) {
  int32_t list[KERN_MAX_RANK];
  for (size_t i = 0; i < count; i++) list[i] = (int32_t)values[i];
  return constant_of(f, OF_TYPE(KERN_TYPE_I32), (extents){1, {count}}, list);
}

tensor *unary_of(formula *f, kern_function function, tensor *x) {
  return APPLY(f, ((operation){&unary_kind, function, NULL}), x, x);
}

tensor *binary_of(formula *f, kern_function function, tensor *a, tensor *b) {
  return APPLY(f, ((operation){&binary_kind, function, &NO_CLAMP}),
               is_comparison(function) ? OF_TYPE(KERN_TYPE_BOOL) : a, a, b);
}

tensor *clamped(formula *f, tensor *x, float_range clamp) {
  const rectifier_options options = {clamp, 1};
  return is_unbounded(clamp) ? x : APPLY(f, ((operation){&rectifier_kind, 0, &options}), x, x);
}

tensor *cast_to(formula *f, kern_type type, tensor *x) { return APPLY(f, PLAIN(cast), OF_TYPE(type), x); }

tensor *dequantized(formula *f, tensor *x) {
  return is_quantized(x) ? APPLY(f, PLAIN(convert), OF_TYPE(KERN_TYPE_F32), x) : x;
}

tensor *reduced_along(formula *f, kern_function function, tensor *x, int32_t axis) {
  const reduce_options options = {.keeps_axes = true};
  return APPLY(f, ((operation){&reduce_kind, function, &options}), x, x, integer_of(f, axis));
}

tensor *layer_of_rows(formula *f, tensor *x, tensor *weights, tensor *bias, tensor *residual) {
  const matmul_options options = {.ending.clamp = NO_CLAMP};
  tensor *inputs[LAYER_INPUTS] = {x, weights, bias, residual};
  return apply(f, (operation){&matmul_kind, 0, &options}, OF_TYPE(KERN_TYPE_F32), inputs, LAYER_INPUTS);
}

tensor *reshaped(formula *f, tensor *x, extents shape) {
  return APPLY(f, PLAIN(reshape), x, x, list_of(f, shape.dims, shape.rank));
}

tensor *cropped(formula *f, tensor *x, size_t axis, size_t first, size_t count) {
  extents size = x->shape;
  size_t corner[KERN_MAX_RANK] = {0};
  if (f->status != KERN_OK || count == size.dims[axis]) return x;
  corner[axis] = first, size.dims[axis] = count;
  return APPLY(f, PLAIN(crop), x, x, list_of(f, corner, size.rank), list_of(f, size.dims, size.rank));
}

tensor *with_axes_swapped(formula *f, tensor *x, size_t first, size_t second) {
  if (f->status != KERN_OK) return x;
  extents shape = x->shape;
  size_t order[KERN_MAX_RANK];
  for (size_t i = 0; i < shape.rank; i++) {
    order[i] = i == first ? second : i == second ? first : i;
    shape.dims[i] = x->shape.dims[order[i]];
  }
  const bool keeps_order = second == first + 1 && (shape.dims[first] == 1 || shape.dims[second] == 1);
  return keeps_order ? reshaped(f, x, shape)
                     : APPLY(f, PLAIN(transpose), x, x, list_of(f, order, shape.rank));
}
