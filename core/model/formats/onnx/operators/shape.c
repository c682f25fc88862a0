/* Operators that read or change a shape, or make a tensor from one. */
#include "model/formats/onnx/operator.h"
#include "model/operators/broadcast.h"
#include "model/operators/movement/range.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/triangle.h"
#include "model/operators/movement/views.h"

static tensor *expand_identity(formula *f, node *n) {
  return APPLY(f, PLAIN(identity), n->inputs[0], n->inputs[0]);
}

static tensor *expand_dropout(formula *f, node *n) {
  const tensor *ratio = optional_input(n, 1), *trains = optional_input(n, 2);
  NEED(f, trains == NULL || (trains->type == KERN_TYPE_BOOL && element_count(trains) == 1),
       "its training_mode must be one BOOL");
  if (trains && *(const uint8_t *)trains->data && (ratio == NULL || one_float(f, ratio, "ratio") != 0))
    LACK(f, "Dropout in training");
  if (n->output_count > 1) n->outputs[1] = filled(f, number_like(f, n->outputs[1], 1), n->inputs[0]->shape);
  return expand_identity(f, n);
}

/* ---- Views ---- */

static tensor *expand_reshape(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const size_t rank = min_size(element_count(n->inputs[1]), KERN_MAX_RANK);
  MUST(f, require_integers(n->inputs[1], "shape", rank));
  sym_int sizes[KERN_MAX_RANK];
  for (size_t i = 0; i < rank; i++) {
    sizes[i] = sym_at(n->inputs[1], i);
    if (choice_of(n, "allowzero") || !sym_is(sizes[i], 0)) continue;
    NEED(f, i < x->shape.rank, "its shape copies axis %zu, which its input lacks", i);
    sizes[i] = size_at(&x->shape, i);
  }
  return APPLY(f, PLAIN(reshape), x, x, sym_list_of(f, sizes, rank));
}

static tensor *expand_flatten(formula *f, node *n) {
  const size_t rank = n->inputs[0]->shape.rank;
  const int64_t given = integer_attribute(n, "axis", 1);
  return as_matrix(f, n->inputs[0], given == (int64_t)rank ? rank : axis_among(f, given, rank));
}

static tensor *expand_squeeze(formula *f, node *n) {
  return APPLY(f, PLAIN(squeeze), n->inputs[0], n->inputs[0],
               optional_input(n, 1) ? n->inputs[1] : list_of(f, NULL, 0));
}

static tensor *expand_unsqueeze(formula *f, node *n) {
  tensor *x = n->inputs[0];
  extents shape = {.rank = x->shape.rank + element_count(n->inputs[1])};
  if (shape.rank > KERN_MAX_RANK) LACK(f, TOO_MANY_AXES);
  const uint32_t added = bits_of_axes(f, n->inputs[1], shape.rank);
  for (size_t i = 0, next = 0; i < shape.rank; i++)
    set_size(&shape, i, added >> i & 1 ? fixed(1) : size_at(&x->shape, next++));
  return reshaped(f, x, shape);
}

/* ---- Rearranging ---- */

static tensor *expand_transpose(formula *f, node *n) {
  tensor *x = n->inputs[0];
  size_t order[KERN_MAX_RANK];
  for (size_t i = 0; i < x->shape.rank; i++) order[i] = x->shape.rank - 1 - i;
  if (optional_input(n, 1))
    NEED(f, listed_axes(f, n->inputs[1], x->shape.rank, order) == x->shape.rank,
         "its perm leaves out an axis");
  return with_axes_in_order(f, x, order);
}

static tensor *expand_expand(formula *f, node *n) {
  tensor *x = n->inputs[0];
  extents given, shape;
  MUST(f, read_shape(n->inputs[1], &given));
  NEED(f, broadcast_together(&x->shape, &given, &shape), "its input, %s, cannot be broadcast with %s",
       describe_shape(&x->shape).text, describe_shape(&given).text);
  return filled(f, x, shape);
}

static tensor *expand_tile(formula *f, node *n) {
  return APPLY(f, PLAIN(tile), n->inputs[0], n->inputs[0], n->inputs[1]);
}

static sym_int read_block(formula *f, const node *n) {
  const int64_t side = integer_attribute(n, "blocksize", 0);
  MUST(f, require_rank(n->inputs[0], "input", 4));
  NEED(f, side >= 1 && side <= KERN_MAX_KERNEL_SIDE, "its blocksize is %lld", (long long)side);
  return fixed(side);
}

/* In the mode CRD, the places of a block come after the channels, and not before them. */
static tensor *expand_depth_to_space(formula *f, node *n) {
  const extents *from = &n->inputs[0]->shape;
  const sym_int side = read_block(f, n), batch = size_at(from, 0), height = size_at(from, 2),
                width = size_at(from, 3), channels = sym_divide(size_at(from, 1), sym_multiply(side, side));
  const bool is_crd = choice_of(n, "mode");
  tensor *y =
      reshaped(f, n->inputs[0],
               SYM_SHAPE(batch, is_crd ? channels : side, side, is_crd ? side : channels, height, width));
  y = with_axes_in_order(f, y, is_crd ? (size_t[]){0, 1, 4, 2, 5, 3} : (size_t[]){0, 3, 4, 1, 5, 2});
  return reshaped(f, y, SYM_SHAPE(batch, channels, sym_multiply(height, side), sym_multiply(width, side)));
}

static tensor *expand_space_to_depth(formula *f, node *n) {
  const extents *from = &n->inputs[0]->shape;
  const sym_int side = read_block(f, n), batch = size_at(from, 0), channels = size_at(from, 1),
                height = sym_divide(size_at(from, 2), side), width = sym_divide(size_at(from, 3), side);
  tensor *y = reshaped(f, n->inputs[0], SYM_SHAPE(batch, channels, height, side, width, side));
  y = with_axes_in_order(f, y,
                         choice_of(n, "mode") ? (size_t[]){0, 1, 3, 5, 2, 4} : (size_t[]){0, 3, 5, 1, 2, 4});
  return reshaped(f, y, SYM_SHAPE(batch, sym_multiply(channels, sym_multiply(side, side)), height, width));
}

/* ---- From shapes to values ---- */

static size_t place_among(int64_t given, size_t rank) {
  if (given < 0) given += (int64_t)rank;
  return given < 0 ? 0 : given > (int64_t)rank ? rank : (size_t)given;
}

static tensor *expand_shape(formula *f, node *n) {
  const extents *shape = &n->inputs[0]->shape;
  const size_t first = place_among(integer_attribute(n, "start", 0), shape->rank),
               end = max_size(first, place_among(integer_attribute(n, "end", INT64_MAX), shape->rank));
  extents sizes = {0};
  for (size_t i = first; i < end; i++) append_size(&sizes, size_at(shape, i));
  return list_of_sizes(f, &sizes);
}

static tensor *expand_size(formula *f, node *n) {
  return sym_integer_of(f, total_size(&n->inputs[0]->shape));
}

/* The value is the second input by now, and gives the output its type. */
static tensor *expand_constant_of_shape(formula *f, node *n) {
  extents shape;
  MUST(f, read_shape(n->inputs[0], &shape));
  return filled(f, optional_input(n, 1) ? reshaped(f, n->inputs[1], (extents){0}) : number_of(f, 0), shape);
}

static tensor *expand_range(formula *f, node *n) {
  tensor *first = n->inputs[0], *end = n->inputs[1], *increment = n->inputs[2];
  const kern_function onward = one_float(f, cast_to(f, KERN_TYPE_F32, increment), "delta") > 0
                                   ? KERN_FUNCTION_MAXIMUM
                                   : KERN_FUNCTION_MINIMUM;
  return APPLY(f, WITH_OPTIONS(range, &(range_options){.counts_in_doubles = true}), first, first,
               binary_of(f, onward, first, end), increment);
}

static tensor *triangle_of(formula *f, tensor *x, bool is_upper, tensor *diagonal) {
  return APPLY(f, WITH_OPTIONS(triangle, &is_upper), x, x, diagonal);
}

static tensor *expand_eye_like(formula *f, node *n) {
  MUST(f, require_rank(n->inputs[0], "input", 2));
  tensor *diagonal = sym_integer_of(f, fixed(integer_attribute(n, "k", 0))),
         *ones = filled(f, number_like(f, output_of(n), 1), n->inputs[0]->shape);
  return triangle_of(f, triangle_of(f, ones, true, diagonal), false, diagonal);
}

static tensor *expand_triangle(formula *f, node *n) {
  return triangle_of(f, n->inputs[0], integer_attribute(n, "upper", 1),
                     optional_input(n, 1) ? n->inputs[1] : integer_of(f, 0));
}

const operator_row shape_rows[] = {
    {"Identity", 1, 1, "0", "", expand_identity, TAKES(ANY_TYPE, 0)},
    {"Dropout", 1, 3, "0b", "ratio:f seed:i", expand_dropout, TAKES(REAL_TYPES, INPUT(1) | INPUT(2))},
    {"Reshape", 2, 2, "0", "allowzero=0|1", expand_reshape, TAKES(ANY_TYPE, INPUT(1), .role = ROLE_MOVE)},
    {"Flatten", 1, 1, "0", "axis:i", expand_flatten, TAKES(ANY_TYPE, 0, .role = ROLE_MOVE)},
    {"Squeeze", 1, 2, "0", "axes:I>1", expand_squeeze, TAKES(ANY_TYPE, INPUT(1), .role = ROLE_MOVE)},
    {"Unsqueeze", 2, 2, "0", "axes:I>1", expand_unsqueeze, TAKES(ANY_TYPE, INPUT(1), .role = ROLE_MOVE)},
    {"Transpose", 1, 2, "0", "perm:I>1", expand_transpose, TAKES(ANY_TYPE, INPUT(1), .role = ROLE_MOVE)},
    {"Expand", 2, 2, "0", "", expand_expand, TAKES(ANY_TYPE, INPUT(1))},
    {"Tile", 2, 2, "0", "", expand_tile, TAKES(ANY_TYPE, INPUT(1))},
    {"DepthToSpace", 1, 1, "0", "blocksize:i mode=DCR|CRD", expand_depth_to_space, TAKES(ANY_TYPE, 0)},
    {"SpaceToDepth", 1, 1, "0", "blocksize:i mode=DCR|CRD", expand_space_to_depth, TAKES(ANY_TYPE, 0)},
    {"Shape", 1, 1, "l", "start:i end:i", expand_shape,
     KIND_WITH(TAKES_OPEN_SIZES | READS_ONLY_SHAPES, ANY_TYPE, 0, )},
    {"Size", 1, 1, "l", "", expand_size, KIND_WITH(TAKES_OPEN_SIZES | READS_ONLY_SHAPES, ANY_TYPE, 0, )},
    {"ConstantOfShape", 1, 2, "1", "value:t>1", expand_constant_of_shape, TAKES(INTEGER_TYPES, INPUT(0))},
    {"Range", 3, 3, "0", "stash_type=1", expand_range,
     KIND_WITH(TAKES_OPEN_SIZES | TAKES_SYMBOLIC_FLOATS, NUMBERS & ~Q8_TYPES, PARAMETERS_FROM(0), ),
     .traits = WIDENS},
    {"EyeLike", 1, 1, "a", "dtype:i k:i", expand_eye_like, TAKES(ANY_TYPE, 0)},
    {"Trilu", 1, 2, "0", "upper:i", expand_triangle, TAKES(ANY_TYPE, INPUT(1))},
    {0},
};
