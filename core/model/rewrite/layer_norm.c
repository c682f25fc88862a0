/* A layer normalization or an RMS normalization, spelled as PyTorch or as TensorFlow exports it, becomes one
 * node. */
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/reduce/normalize.h"
#include "model/operators/reduce/reduce.h"
#include "model/rewrite/rewrite.h"

enum {
  X = ROOT + 1,
  MEAN,
  CENTRED,
  SPREAD,
  FACTOR,
  SCALES,
  SHIFTS,
  SCALED,
  SCALED_MEAN,
  OFFSET,
  NORM,
  LIST,
  ONE
};

static const node *binary_source(const tensor *t, kern_function function) {
  return is_plain_binary(t->producer, function) ? t->producer : NULL;
}

/* The tensor of whose rows `t` holds the means; or NULL. */
static const tensor *averaged_rows(const tensor *t) {
  const node *n = t->producer;
  if (n == NULL || n->kind != &mean_kind || t->shape.rank != n->inputs[0]->shape.rank) return NULL;
  const bool is_along_rows =
      element_count(t) * last_dim(n->inputs[0]) == element_count(n->inputs[0]) && last_dim(t) == 1;
  return is_along_rows ? n->inputs[0] : NULL;
}

/* Whether the node takes the rows of x and their means, in that order. */
static bool takes_means_of(const node *n, const tensor *x) {
  return n && n->inputs[0] == x && averaged_rows(n->inputs[1]) == x;
}

/* The pattern of an RMS normalization has no mean. */
static bool is_spread_of_rows(const tensor *t, const match *m) {
  const tensor *squares = averaged_rows(t), *x = m->tensors[X];
  if (squares == NULL) return false;
  const node *product = binary_source(squares, KERN_FUNCTION_MULTIPLY);
  if (product == NULL)
    return m->tensors[MEAN] && takes_means_of(binary_source(squares, KERN_FUNCTION_SQUARED_DIFFERENCE), x);
  if (product->inputs[0] != product->inputs[1]) return false;
  return m->tensors[MEAN] ? takes_means_of(binary_source(product->inputs[0], KERN_FUNCTION_SUBTRACT), x)
                          : product->inputs[0] == x;
}

/* What is added under the root; NaN if that is no such sum. */
static float epsilon_of(const match *m) {
  const node *sum = binary_source(node_in(m, SPREAD)->inputs[0], KERN_FUNCTION_ADD);
  float epsilon = NAN;
  for (size_t i = 0; sum && i < 2; i++)
    if (is_spread_of_rows(sum->inputs[i], m)) read_number(sum->inputs[1 - i], &epsilon);
  return epsilon;
}

static bool fits(const planner *p, const match *m) {
  (void)p;
  const tensor *x = m->tensors[X], *mean = m->tensors[MEAN], *scales = m->tensors[SCALES],
               *shifts = m->tensors[SHIFTS];
  float numerator = 1;
  if (m->tensors[ONE] && !read_number(m->tensors[ONE], &numerator)) return false;
  return x && (mean == NULL || averaged_rows(mean) == x) && epsilon_of(m) >= 0 && numerator == 1 &&
         has_same_shape(x, m->tensors[ROOT]) && !sym_is_above(last_size(x), KERN_MAX_STANDARDIZED_ROW) &&
         (scales == NULL || is_channel_list(scales, x)) && (shifts == NULL || is_channel_list(shifts, x));
}

static kern_status replace_with_norm(formula *f, node *n, tensor **inputs, layer_norm_options options) {
  return replace_node(f->graph, n,
                      &(node){&layer_norm_kind, 0, &options, n->origin, .input_count = 3, .inputs = inputs});
}

static kern_status make_norm(planner *p, const match *m) {
  START_FORMULA(f, formula_in_front_of(p, node_in(m, ROOT)));
  tensor *inputs[] = {
    m->tensors[X],
    m->tensors[SCALES] ? m->tensors[SCALES] : number_of(f, 1),
    m->tensors[SHIFTS] ? m->tensors[SHIFTS] : number_of(f, 0)
  };
  return replace_with_norm(
      f, node_in(m, ROOT), inputs,
      (layer_norm_options){m->tensors[MEAN] ? KERN_OPERATOR_STANDARDIZE : KERN_OPERATOR_RMS_NORM,
                           epsilon_of(m)});
}

/* ---- The scales and the shifts after it ---- */

static bool has_list(const planner *p, const match *m) {
  (void)p;
  return is_channel_list(m->tensors[LIST], m->tensors[NORM]);
}

static kern_status take_list(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  const node *norm = node_in(m, NORM);
  START_FORMULA(f, formula_in_front_of(p, n));
  tensor *inputs[] = {norm->inputs[0],
                      n->function == KERN_FUNCTION_ADD ? norm->inputs[1]
                                                       : times(f, norm->inputs[1], m->tensors[LIST]),
                      binary_of(f, n->function, norm->inputs[2], m->tensors[LIST])};
  return replace_with_norm(f, n, inputs, *(const layer_norm_options *)norm->options);
}

// clang-format off
#define CENTRED_ROWS DIFFERENCE(CENTRED, ANY(X), ANY(MEAN))
#define INVERSE_DEVIATION NODE(SPREAD, UNARY(INVERSE_SQUARE_ROOT))
#define RECIPROCAL_OF_ROOT PLAIN_BINARY(FACTOR, DIVIDE, .inputs = {ANY(ONE), NODE(SPREAD, UNARY(SQUARE_ROOT))})
#define LONE_NORM NODE(NORM, .kind = &layer_norm_kind, .has_one_reader = true)

const rule layer_norm_rules[] = {
    {PLAIN_BINARY(ROOT, DIVIDE, .inputs = {CENTRED_ROWS, NODE(SPREAD, UNARY(SQUARE_ROOT))}), fits, make_norm},
    {PRODUCT(ROOT, CENTRED_ROWS, INVERSE_DEVIATION), fits, make_norm},
    {SUM(ROOT, PRODUCT(SCALED, ANY(X), PRODUCT(FACTOR, INVERSE_DEVIATION, ANY(SCALES))),
               DIFFERENCE(OFFSET, ANY(SHIFTS), PRODUCT(SCALED_MEAN, ANY(MEAN), ANY(FACTOR)))), fits, make_norm},
    /* Keras again, without shifts, and without scales. */
    {SUM(ROOT, PRODUCT(SCALED, ANY(X), PRODUCT(FACTOR, INVERSE_DEVIATION, ANY(SCALES))),
               PRODUCT(SCALED_MEAN, NODE(OFFSET, UNARY(NEGATE), .inputs = {ANY(MEAN)}), ANY(FACTOR))), fits, make_norm},
    {SUM(ROOT, PRODUCT(SCALED, ANY(X), INVERSE_DEVIATION),
               DIFFERENCE(OFFSET, ANY(SHIFTS), PRODUCT(SCALED_MEAN, ANY(MEAN), ANY(SPREAD)))), fits, make_norm},
    /* RMS normalization. */
    {PLAIN_BINARY(ROOT, DIVIDE, .inputs = {ANY(X), NODE(SPREAD, UNARY(SQUARE_ROOT))}), fits, make_norm},
    {PRODUCT(ROOT, ANY(X), INVERSE_DEVIATION), fits, make_norm},
    {PRODUCT(ROOT, ANY(X), RECIPROCAL_OF_ROOT), fits, make_norm},
    {PRODUCT(ROOT, LONE_NORM, ANY(LIST)), has_list, take_list},
    {SUM(ROOT, LONE_NORM, ANY(LIST)), has_list, take_list},
    {0}};
// clang-format on
