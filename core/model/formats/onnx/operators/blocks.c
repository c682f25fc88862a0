#include "model/formats/onnx/operators/blocks.h"

#include "model/operators/elementwise/lookup.h"
#include "model/operators/layers/fully_connected.h"
#include "scalar/scalar.h"

/* ---- Nibbles ---- */

/* The bytes of a constant, as other elements. */
static tensor *retyped(formula *f, const tensor *t, kern_type type, extents shape) {
  tensor *view = new_temporary(f, OF_TYPE(type), shape);
  view->data = t->data, view->is_permanent = t->is_permanent;
  return view;
}

/* Each byte along the last axis becomes two, from its nibbles of that type. */
static tensor *unpacked(formula *f, tensor *bytes, kern_type type) {
  const tensor *like = OF_TYPE(type == KERN_TYPE_S4 ? KERN_TYPE_S8 : KERN_TYPE_U8);
  extents shape = bytes->shape;
  tensor *row = reshaped(f, bytes, SYM_SHAPE(fixed(1), total_size(&shape))), *halves[2];
  for (size_t half = 0; half < 2; half++) {
    uint8_t *entries = NULL;
    tensor *table = new_table(f, like->type, SHAPE(TABLE_BYTES), (void *)&entries);
    for (size_t i = 0; i < TABLE_BYTES; i++)
      entries[i] = (uint8_t)small_integer_at(&(uint8_t){(uint8_t)i}, half, type);
    halves[half] = APPLY(f, PLAIN(lookup), like, row, table);
  }
  set_size(&shape, shape.rank - 1, sym_multiply(last_size(bytes), fixed(2)));
  return reshaped(f, with_axes_swapped(f, concatenated(f, halves, 2, 0), 0, 1), shape);
}

tensor *widened_nibbles(formula *f, tensor *t) {
  if (!is_nibble_type(t->type)) return t;
  if (t->data == NULL || has_no_elements(t)) LACK(f, "4 bits for anything but constants");
  tensor *all = unpacked(f, retyped(f, t, KERN_TYPE_U8, SHAPE(byte_count(t))), t->type);
  return reshaped(f, sliced(f, all, 0, 0, element_count(t)), t->shape);
}

/* ---- Blocks ---- */

tensor *repeated_for_blocks(formula *f, tensor *t, size_t axis, size_t block, sym_int count) {
  tensor *places = counting(f, count);
  return gathered(f, t, axis, over(f, places, number_like(f, places, (double)min_size(block, INT32_MAX))));
}

size_t block_along(const node *dequantize, const extents *matrix, size_t axis) {
  const tensor *values = dequantize->inputs[0], *scales = dequantize->inputs[1],
               *zero_points = optional_input(dequantize, 2);
  if (!(KERN_TYPE_BIT(values->type) & (Q8_TYPES | NIBBLE_TYPES)) || scales->data == NULL ||
      scales->type != KERN_TYPE_F32 ||
      (zero_points && (zero_points->data == NULL || zero_points->type != values->type ||
                       (!has_same_shape(zero_points, scales) && element_count(zero_points) != 1))))
    return 0;
  if (element_count(scales) == 1) return matrix->dims[axis];
  const int64_t given = integer_attribute(dequantize, "axis", 1),
                block = integer_attribute(dequantize, "block_size", 0);
  const size_t along = block ? axis : !axis;
  extents wanted = block ? *matrix : SHAPE(matrix->dims[along]);
  if (block < 0 || block > INT32_MAX || (given != (int64_t)along && given != (int64_t)along - 2)) return 0;
  if (block) wanted.dims[axis] = divide_up(wanted.dims[axis], (size_t)block);
  return !are_equal(&scales->shape, &wanted) ? 0 : block ? (size_t)block : matrix->dims[axis];
}

static size_t read_block_size(formula *f, const node *n, int64_t fallback) {
  const int64_t block = integer_attribute(n, "block_size", fallback);
  NEED(f, block >= 16 && block <= INT32_MAX && (block & (block - 1)) == 0,
       "its block_size is %lld, and not a power of 2 from 16 up", (long long)block);
  return (size_t)block;
}

static bool has_8_bits(const node *n) { return choice_of(n, "bits") == 1; }

static tensor *middle_of_bits(formula *f, const node *n) {
  return constant_of(f, OF_TYPE(KERN_TYPE_U8), (extents){0}, &(uint8_t){has_8_bits(n) ? 128 : 8});
}

/* ---- MatMulNBits ---- */

enum { WEIGHTS = 1, SCALES, ZERO_POINTS, GROUP_INDICES, BIAS };

/* Older files have all three in one axis, so only their sizes count. */
static tensor *as_rows(formula *f, const tensor *t, const char *what, kern_type type, size_t rows,
                       uint64_t length) {
  const size_t per_element = is_nibble_type(type) ? 2 : 1;
  NEED(f, t->type == (per_element == 2 ? KERN_TYPE_U8 : type), "its %s cannot be %s", what,
       type_text(t->type));
  NEED(f, rows * length == (uint64_t)element_count(t) * per_element,
       "its %s, %s, do not fit its K, N, bits and block_size", what, describe_shape(&t->shape).text);
  tensor *view = retyped(f, t, type, (extents){0});
  MUST(f, set_shape(view, SHAPE(rows, to_dimension((int64_t)length))));
  return view;
}

static tensor *zero_points_of(formula *f, const node *n, size_t columns, size_t blocks) {
  const tensor *t = optional_input(n, ZERO_POINTS);
  if (t == NULL) return middle_of_bits(f, n);
  if (t->type == KERN_TYPE_F32 || has_8_bits(n))
    return as_rows(f, t, "zero points", t->type == KERN_TYPE_F32 ? t->type : KERN_TYPE_U8, columns, blocks);
  return as_rows(f, t, "zero points", KERN_TYPE_U4, columns, blocks + blocks % 2);
}

static bool has_constant_weights(const node *n) {
  for (size_t i = WEIGHTS; i < n->input_count; i++)
    if (n->inputs[i] && (n->inputs[i]->data == NULL || has_no_elements(n->inputs[i]))) return false;
  return n->inputs[WEIGHTS] && n->inputs[SCALES];
}

static tensor *expand_product(formula *f, node *n) {
  enum { INT8_LEVEL = 4 };
  if (optional_input(n, GROUP_INDICES)) LACK(f, "the input g_idx of MatMulNBits");
  if (!has_constant_weights(n)) LACK(f, "MatMulNBits with weights that vary or are empty");
  const int64_t depth = integer_attribute(n, "K", 0), columns = integer_attribute(n, "N", 0);
  NEED(f, depth > 0 && depth <= KERN_MAX_CHANNELS && columns > 0 && columns <= KERN_MAX_CHANNELS,
       "its K and N must be from 1 to %d", KERN_MAX_CHANNELS);
  const size_t block = read_block_size(f, n, 0), blocks = divide_up((size_t)depth, block);
  const fully_connected_options options = {epilogue_with_bias(optional_input(n, BIAS)),
                                           .allows_8_bits = choice_of(n, "accuracy_level") == INT8_LEVEL,
                                           .block_size = block, .depth = (size_t)depth};
  tensor *inputs[LAYER_INPUTS] = {
      n->inputs[0],
      as_rows(f, n->inputs[WEIGHTS], "weights", has_8_bits(n) ? KERN_TYPE_U8 : KERN_TYPE_U4, (size_t)columns,
              (uint64_t)blocks * block),
      optional_input(n, BIAS),
      [BLOCK_SCALES_INPUT] = as_rows(f, n->inputs[SCALES], "scales", KERN_TYPE_F32, (size_t)columns, blocks),
      zero_points_of(f, n, (size_t)columns, blocks)};
  return apply(f, WITH_OPTIONS(fully_connected, &options), output_of(n), inputs, LAYER_INPUTS);
}

static tensor *expand_product_early(formula *f, node *n) {
  return has_constant_weights(n) ? expand_product(f, n) : NULL;
}

/* ---- Gathering from a table, and dequantizing only that ---- */

enum { INDICES = 1 };

typedef struct {
  tensor *values, *scales, *zero_points; /* the second two may have one element, and the last may be NULL */
  size_t gather_axis, block_axis, block;
} table;

/* Nibbles are gathered in pairs where they can be. */
static tensor *gathered_as_floats(formula *f, tensor *t, size_t axis, tensor *indices) {
  if (!is_nibble_type(t->type) || t->data == NULL || last_dim(t) % 2 || axis + 1 == t->shape.rank)
    return cast_to(f, KERN_TYPE_F32, gathered(f, widened_nibbles(f, t), axis, indices));
  extents pairs = t->shape;
  pairs.dims[pairs.rank - 1] /= 2;
  return cast_to(f, KERN_TYPE_F32,
                 unpacked(f, gathered(f, retyped(f, t, KERN_TYPE_U8, pairs), axis, indices), t->type));
}

/* The scales or the zero points of the gathered values. Along the blocks' own axis, no index may be negative.
 */
static tensor *gathered_for_blocks(formula *f, const table *t, tensor *list, tensor *indices) {
  if (element_count(list) == 1)
    return reshaped(f, cast_to(f, KERN_TYPE_F32, widened_nibbles(f, list)), (extents){0});
  if (t->gather_axis == t->block_axis) indices = over(f, indices, number_like(f, indices, (double)t->block));
  return gathered_as_floats(f, list, t->gather_axis, indices);
}

/* Whole blocks along the last axis get an axis of their own, along which the list is broadcast. */
static tensor *by_blocks(formula *f, const table *t, kern_function function, tensor *x, tensor *list) {
  if (list->shape.rank == 0 || t->gather_axis == t->block_axis) return binary_of(f, function, x, list);
  const size_t axis =
      t->block_axis + (t->block_axis > t->gather_axis ? x->shape.rank - t->values->shape.rank : 0);

  if (axis + 1 < x->shape.rank || x->shape.rank == KERN_MAX_RANK || last_dim(x) != last_dim(list) * t->block)
    return binary_of(f, function, x, repeated_for_blocks(f, list, axis, t->block, size_at(&x->shape, axis)));
  extents blocks = x->shape, column = list->shape;
  set_size(&blocks, axis, fixed((int64_t)last_dim(list)));
  append_size(&blocks, fixed((int64_t)t->block));
  append_size(&column, fixed(1));
  return reshaped(f, binary_of(f, function, reshaped(f, x, blocks), reshaped(f, list, column)), x->shape);
}

/* `kept` is NULL, or says which rows are not to be zeros. */
static tensor *dequantized_rows(formula *f, const table *t, tensor *indices, tensor *kept) {
  tensor *x = gathered_as_floats(f, t->values, t->gather_axis, indices);
  if (has_no_elements(x)) return x;
  if (t->zero_points)
    x = by_blocks(f, t, KERN_FUNCTION_SUBTRACT, x, gathered_for_blocks(f, t, t->zero_points, indices));
  tensor *scales = gathered_for_blocks(f, t, t->scales, indices);
  if (kept && scales->shape.rank == 0) return times(f, x, chosen(f, kept, scales, number_of(f, 0)));
  return by_blocks(f, t, KERN_FUNCTION_MULTIPLY, x, kept ? chosen(f, kept, scales, number_of(f, 0)) : scales);
}

static tensor *as_nibbles(formula *f, const tensor *bytes) {
  extents shape = bytes->shape;
  shape.dims[shape.rank - 1] *= 2;
  tensor *view = retyped(f, bytes, KERN_TYPE_U4, (extents){0});
  MUST(f, set_shape(view, shape));
  return view;
}

static table read_table(formula *f, const node *n) {
  table t = {n->inputs[0], n->inputs[SCALES], .zero_points = optional_input(n, ZERO_POINTS)};
  if (t.values->data == NULL || t.scales->data == NULL || (t.zero_points && t.zero_points->data == NULL))
    LACK(f, "GatherBlockQuantized of a table that varies");
  const size_t rank = t.values->shape.rank;
  t.gather_axis = axis_among(f, integer_attribute(n, "gather_axis", 0), rank);
  t.block_axis = axis_among(f, integer_attribute(n, "quantize_axis", 1), rank);
  t.block = read_block_size(f, n, 128);
  NEED(f,
       t.zero_points == NULL || (t.zero_points->type == t.values->type && t.zero_points->shape.rank == rank),
       "its zero points must have the type and the rank of its table");
  const bool has_pairs = t.values->type == KERN_TYPE_U8 && !has_8_bits(n);
  if (has_pairs && t.block_axis + 1 != rank)
    LACK(f, "GatherBlockQuantized of packed bytes along another axis than the last");
  if (has_pairs)
    t.values = as_nibbles(f, t.values), t.zero_points = t.zero_points ? as_nibbles(f, t.zero_points) : NULL;
  extents wanted = t.values->shape;
  wanted.dims[t.block_axis] = divide_up(wanted.dims[t.block_axis], t.block);
  NEED(f, are_equal(&t.scales->shape, &wanted) && t.scales->type == KERN_TYPE_F32,
       "its scales must be %s floats", describe_shape(&wanted).text);
  if (has_pairs) wanted.dims[t.block_axis] += wanted.dims[t.block_axis] % 2;
  NEED(f, t.zero_points == NULL || are_equal(&t.zero_points->shape, &wanted),
       "its zero points do not fit its scales");
  if (t.zero_points == NULL && n->inputs[0]->type == KERN_TYPE_U8) t.zero_points = middle_of_bits(f, n);
  return t;
}

/* As in ONNX Runtime, an index out of range gives zeros. */
static tensor *expand_gather(formula *f, node *n) {
  const table t = read_table(f, n);
  tensor *given = n->inputs[INDICES];
  NEED(f, is_integer(given) && !has_no_elements(t.values),
       "its indices must be integers, and its table must not be empty");
  const double size = (double)t.values->shape.dims[t.gather_axis];

  tensor *fits = both_of(f, with_number(f, KERN_FUNCTION_LESS, given, size),
                         with_number(f, KERN_FUNCTION_GREATER_EQUAL, given, -size));
  extents shape = given->shape;
  for (size_t i = t.gather_axis + 1; i < t.values->shape.rank; i++) append_size(&shape, fixed(1));
  return dequantized_rows(f, &t, with_number(f, KERN_FUNCTION_FLOOR_MODULO, given, size),
                          reshaped(f, fits, shape));
}

/* A list with one for each row is a single block. */
static tensor *as_column(formula *f, tensor *t) {
  return t->shape.rank == 1 ? retyped(f, t, t->type, SHAPE(element_count(t), 1)) : t;
}

/* Its variant is the size of a block. */
static tensor *expand_dequantized_gather(formula *f, node *n) {
  table t = {n->inputs[0],          as_column(f, n->inputs[SCALES]), optional_input(n, ZERO_POINTS), 0, 1,
             options_of(n)->variant};
  if (t.zero_points) t.zero_points = as_column(f, t.zero_points);
  return dequantized_rows(f, &t, n->inputs[INDICES], NULL);
}

void prepare_gather(formula *f, node *n) {
  static const operator_row row = {"Gather", .expand = expand_dequantized_gather,
                                   TAKES(Q8_TYPES | NIBBLE_TYPES, 0)};
  const node *source = n->inputs[0]->producer;
  tensor *values = has_role(source, ROLE_DEQUANTIZE) ? source->inputs[0] : NULL;
  if (values == NULL || values->data == NULL || values->shape.rank != 2 ||
      element_count(values) < MANY_WEIGHTS || integer_attribute(n, "axis", 0) != 0)
    return;
  onnx_options options = {&row, options_of(n)->opset, .variant = block_along(source, &values->shape, 1)};
  if (options.variant == 0) return;
  tensor *inputs[] = {values, n->inputs[INDICES], source->inputs[1], optional_input(source, 2)};
  MUST(f,
       replace_node(f->graph, n,
                    &(node){&row.kind, .options = &options, n->origin, COUNT_OF(inputs), .inputs = inputs}));
}

const operator_row blocks_rows[] = {
    {"MatMulNBits", 3, 6, "0", "K:i N:i bits=4|8 block_size:i accuracy_level=0|1|2|3|4 weight_prepacked=0",
     expand_product, TAKES(F32_TYPE, PARAMETERS_FROM(WEIGHTS), .expand_early = expand_product_early)},
    {"GatherBlockQuantized", 3, 4, "2", "bits=4|8 block_size:i gather_axis:i quantize_axis:i", expand_gather,
     TAKES(KERN_TYPE_BIT(KERN_TYPE_U8) | NIBBLE_TYPES, 0)},
    {0},
};
