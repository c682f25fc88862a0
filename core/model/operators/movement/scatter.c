#include "model/operators/movement/gather.h"
#include "model/operators/movement/indexing.h"
#include "scalar/functions.h"
#include "scalar/scalar.h"

#include <math.h>
#include <string.h>

static kern_status check_updates(node *n, const extents *shape) {
  const tensor *x = n->inputs[0], *updates = n->inputs[2];
  if (n->function && !is_real(x) && !is_integer(x))
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it on %s", type_text(x->type));
  if (updates->type == x->type && are_equal(&updates->shape, shape)) return set_shape(output_of(n), x->shape);
  return REFUSE("its updates must be %s %s, not %s %s", describe_shape(shape).text, type_text(x->type),
                describe_shape(&updates->shape).text, type_text(updates->type));
}

static kern_status infer(node *n) {
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));
  return check_updates(n, &shape);
}

/* ---- Updating. Two indices may name one place, so each step is one item ---- */

INLINE float combined_floats(kern_function function, float a, float b) {
  if (function == KERN_FUNCTION_ADD) return a + b;
  if (function == KERN_FUNCTION_MULTIPLY) return a * b;
  return isnan(a) || (function == KERN_FUNCTION_MAXIMUM ? a > b : a < b) ? a : b;
}

INLINE void update_element(kern_function function, kern_type type, const void *from, void *to) {
  if (function == 0)
    WITH_COMMON_SIZE(bytes, type == KERN_TYPE_F32 ? sizeof(float) : type_size(type), memcpy(to, from, bytes));
  else if (type == KERN_TYPE_F32)
    *(float *)to = combined_floats(function, *(float *)to, *(const float *)from);
  else if (type == KERN_TYPE_F64)
    *(double *)to = function_of_doubles(function, *(double *)to, *(const double *)from);
  else
    set_integer(to, type, 0,
                function_of_integers(function, integer_in(to, type, 0), integer_in(from, type, 0)));
}

/* Compilers vectorize a loop of a fixed length. */
static void add_floats(const float *restrict from, float *restrict to, size_t count) {
  enum { VECTOR = 4 };
  for (; count >= VECTOR; count -= VECTOR, from += VECTOR, to += VECTOR)
    for (size_t i = 0; i < VECTOR; i++) to[i] += from[i];
  for (size_t i = 0; i < count; i++) to[i] += from[i];
}

static void update_slice(const indexing *s, const char *from, char *to) {
  const size_t size = type_size(s->type);
  if (s->function == 0)
    WITH_COMMON_SIZE(bytes, s->slice_bytes, memcpy(to, from, bytes));
  else if (s->function == KERN_FUNCTION_ADD && s->type == KERN_TYPE_F32)
    add_floats((const void *)from, (void *)to, s->slice_bytes / sizeof(float));
  else
    for (size_t at = 0; at < s->slice_bytes; at += size)
      update_element(s->function, s->type, from + at, to + at);
}

static void run_scatter(const step *given, const step_args *args) {
  const indexing *s = given->details;
  const size_t size = s->slice_bytes;
  const char *from = args->inputs[2];
  copy_in_parts(args->outputs[0], args->inputs[0], s->batches * s->groups * s->slices * size);
  for (size_t group = 0; group < s->batches * s->groups; group++)
    for (size_t i = 0, first = group / s->groups * s->tuples; i < s->tuples; i++, from += size)
      update_slice(s, from,
                   args->outputs[0] +
                       (group * s->slices + slice_of_tuple(s, args->inputs[1], first + i)) * size);
}

static kern_status add_scatter(planner *p, const node *n, step_request r) {
  r.name = "scatter";
  r.inputs = OPERANDS(whole(n->inputs[0]), whole(n->inputs[1]), whole(n->inputs[2]));
  r.outputs = OPERANDS(whole(output_of(n)));
  r.division.items = 1;
  return add_step(p, r);
}

/* ---- Slices ---- */

static bool reads_each_place_once(const copy_pattern *pattern) {
  ptrdiff_t reach = 1;
  for (size_t i = pattern->rank; i-- > 0;) {
    const copy_axis axis = pattern->axes[i];
    if (axis.count > 1 && axis.from < reach) return false;
    reach += axis.from * (ptrdiff_t)(axis.count - 1);
  }
  return true;
}

static kern_status lower(planner *p, const node *n) {
  indexing s;
  extents shape;
  TRY(describe_indexing(n, &s, &shape));

  TRY(add_index_check(p, &s, n->inputs[1]));
  tensor *x = n->inputs[0], *y = output_of(n);
  copy_pattern pattern;
  if (n->function == 0 && find_strides(&s, n->inputs[1], element_size(x), &pattern) &&
      reads_each_place_once(&pattern)) {
    TRY(add_copy(p, box_pattern(&x->shape, &x->shape, NULL, &x->shape, NULL), x, y));
    return add_copy(p, inverse_copy(pattern), n->inputs[2], y);
  }
  return add_scatter(p, n, (step_request){.run = run_scatter, DETAILS(s)});
}

const node_kind scatter_kind = {.options_size = sizeof(gather_options),
                                .types = ANY_TYPE,
                                .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES,
                                .infer = infer,
                                .lower = lower,
                                .moved_inputs = 1 | 1u << 2};

/* ---- Elements ---- */

typedef struct {
  indexing each; /* as if the indices were one list */
  extents shape, indices;
  size_t axis;
} elements_step;

/* For one row of the indices, from `first` on. `to` is where it would go if they were all 0. */
INLINE void update_row(const elements_step *s, const step_args *args, kern_function function, kern_type type,
                       kern_type index_type, size_t first, char *to) {
  const size_t size = type == KERN_TYPE_F32 ? sizeof(float) : type_size(type), last = s->shape.rank - 1,
               count = s->indices.dims[last], side = s->shape.dims[s->axis],
               stride = (size_t)stride_of(&s->shape, s->axis) * size, own_stride = s->axis == last ? 0 : size;
  const char *indices = args->inputs[1], *from = args->inputs[2];
  for (size_t i = first; i < first + count; i++, to += own_stride)
    update_element(function, type, from + i * size,
                   to + (size_t)index_at(indices, index_type, i, side) * stride);
}

static void run_elements(const step *given, const step_args *args) {
  const elements_step *s = given->details;
  const kern_function function = s->each.function;
  const kern_type type = s->each.type;
  const bool is_usual = type == KERN_TYPE_F32 && s->each.index_type == KERN_TYPE_I64;

  const size_t last = s->shape.rank - 1, length = s->indices.dims[last];
  copy_in_parts(args->outputs[0], args->inputs[0], elements_in(&s->shape) * type_size(type));
  for (size_t first = 0; first < s->each.tuples; first += length) {
    size_t place = 0;
    for (size_t axis = last, rest = first / length; rest > 0; rest /= s->indices.dims[axis])
      if (--axis != s->axis) place += rest % s->indices.dims[axis] * (size_t)stride_of(&s->shape, axis);
    char *to = args->outputs[0] + place * type_size(type);
    if (is_usual && function == 0)
      update_row(s, args, 0, KERN_TYPE_F32, KERN_TYPE_I64, first, to);
    else if (is_usual && function == KERN_FUNCTION_ADD)
      update_row(s, args, KERN_FUNCTION_ADD, KERN_TYPE_F32, KERN_TYPE_I64, first, to);
    else
      update_row(s, args, function, type, s->each.index_type, first, to);
  }
}

static kern_status infer_elements(node *n) { return check_updates(n, &n->inputs[1]->shape); }

static kern_status lower_elements(planner *p, const node *n) {
  const tensor *x = n->inputs[0];
  tensor *indices = n->inputs[1];
  const size_t axis = *(const size_t *)n->options;
  const elements_step s = {{indices->type, SHAPE(x->shape.dims[axis]), .batches = 1,
                            .tuples = element_count(indices), .counts_from_end = true, n->function, x->type},
                           x->shape,
                           indices->shape,
                           axis};
  TRY(add_index_check(p, &s.each, indices));
  return add_scatter(p, n, (step_request){.run = run_elements, DETAILS(s)});
}

const node_kind scatter_elements_kind = {.options_size = sizeof(size_t),
                                         .types = ANY_TYPE,
                                         .flags = TAKES_EMPTY | MIXES_TYPES | TAKES_OPEN_SIZES,
                                         .infer = infer_elements,
                                         .lower = lower_elements,
                                         .moved_inputs = 1 | 1u << 2};
