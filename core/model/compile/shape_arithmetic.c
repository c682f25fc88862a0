#include "model/compile/shape_arithmetic.h"

#include "model/operators/broadcast.h"
#include "model/operators/clamp.h"
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/formula.h"
#include "model/operators/reduce/reduce.h"
#include "scalar/functions.h"

/* ---- Nodes that move elements ---- */

static bool is_moved(const node *n, size_t input) { return n->kind->moved_inputs >> min_size(input, 31) & 1; }

static bool can_trace_moves(const node *n) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && !is_moved(n, i) && n->inputs[i]->data == NULL) return false;
  return n->function == 0;
}

/* The node's own steps run on the elements' serial numbers, and so tell where each goes. */
static kern_status trace_moves(planner *p, const node *n, sym_int *values) {
  const tensor like = {output_of(n)->name, .type = KERN_TYPE_I32};
  sym_int *elements = NULL;
  size_t count = 0;
  node *trial = NULL;
  TRY(new_node(p->graph, n, &trial));
  for (size_t i = 0; i < n->input_count; i++) {
    if (n->inputs[i] == NULL || !is_moved(n, i)) continue;
    int32_t *numbers = NULL;
    TRY(new_tensor(p->graph, &like, n->inputs[i]->shape, &trial->inputs[i]));
    TRY(make_constant(p->graph, trial->inputs[i], (void *)&numbers));
    for (size_t k = 0; k < element_count(n->inputs[i]); k++) {
      numbers[k] = (int32_t)count;
      TRY(ARENA_APPEND(p->scratch, elements, count));
      elements[count - 1] = whole_number_at(n->inputs[i], k);
    }
  }
  TRY(new_tensor(p->graph, &like, output_of(n)->shape, trial->outputs));
  TRY(fold_node(p, trial));
  const int32_t *sources = output_of(trial)->data;
  for (size_t k = 0; elements && k < element_count(output_of(n)); k++) values[k] = elements[sources[k]];
  return KERN_OK;
}

/* ---- Nodes that compute. Each returns false where integers would not give what its kernel does ---- */

/* The element of x that is broadcast to that one of y. */
static sym_int element_under(const tensor *x, const tensor *y, size_t index) {
  size_t source = 0;
  for (size_t axis = y->shape.rank; axis-- > 0; index /= y->shape.dims[axis])
    source += index % y->shape.dims[axis] * broadcast_stride(&x->shape, &y->shape, axis);
  return whole_number_at(x, source);
}

static bool keeps_floats_whole(kern_function function) {
  return function == KERN_FUNCTION_ADD || function == KERN_FUNCTION_SUBTRACT ||
         function == KERN_FUNCTION_MULTIPLY || function == KERN_FUNCTION_MINIMUM ||
         function == KERN_FUNCTION_MAXIMUM || is_comparison(function);
}

static bool trace_binary(const node *n, sym_int *values) {
  const tensor *y = output_of(n);
  const bool has_floats = n->inputs[0]->type == KERN_TYPE_F32;
  if (!is_unbounded(*clamp_of(n)) || n->function == KERN_FUNCTION_POWER ||
      (has_floats && !keeps_floats_whole(n->function)))
    return false;
  for (size_t i = 0; i < element_count(y); i++) {
    const sym_int a = element_under(n->inputs[0], y, i), b = element_under(n->inputs[1], y, i);
    if (is_division(n->function) && sym_is(b, 0)) return false;
    values[i] = sym_apply(n->function, a, b);
    /* It might be -0. */
    if (has_floats && n->function == KERN_FUNCTION_MULTIPLY && sym_is(values[i], 0)) return false;
  }
  return true;
}

static bool trace_unary(const node *n, sym_int *values) {
  const tensor *x = n->inputs[0];
  const bool keeps_value = n->kind == &cast_kind || n->function == KERN_FUNCTION_FLOOR ||
                           n->function == KERN_FUNCTION_CEILING || n->function == KERN_FUNCTION_ROUND;
  for (size_t i = 0; i < element_count(x); i++)
    values[i] = keeps_value ? whole_number_at(x, i) : sym_apply(n->function, whole_number_at(x, i), fixed(0));
  return keeps_value || is_integer(x);
}

static bool trace_reduction(const node *n, sym_int *values) {
  const tensor *x = n->inputs[0];
  if (!is_integer(x) || element_count(output_of(n)) > 1) return false;
  values[0] = whole_number_at(x, 0);
  for (size_t i = 1; i < element_count(x); i++)
    values[0] = sym_apply(n->function, values[0], whole_number_at(x, i));
  return true;
}

/* A truth becomes a guard. */
static bool fit_into_type(const tensor *y, sym_int *values) {
  const int64_t largest = y->type == KERN_TYPE_F32 ? LARGEST_WHOLE_FLOAT : INT32_MAX;
  for (size_t i = 0; i < element_count(y) && y->type != KERN_TYPE_I64; i++)
    if (y->type == KERN_TYPE_BOOL)
      values[i] = fixed(!sym_is(values[i], 0));
    else if (sym_is_above(values[i], largest) || sym_is_below(values[i], -largest))
      return false;
  return true;
}

static bool has_traceable_tensors(const node *n) {
  const tensor *y = output_of(n);
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && !has_whole_numbers(n->inputs[i])) return false;
  return n->output_count == 1 && !has_open_sizes(&y->shape) && element_count(y) <= MOST_SYMBOLIC_ELEMENTS &&
         KERN_TYPE_BIT(y->type) & (F32_TYPE | INTEGER_TYPES | BOOL_TYPE);
}

kern_status trace_shape_arithmetic(planner *p, const node *n) {
  if (!has_traceable_tensors(n)) return KERN_OK;
  sym_int values[MOST_SYMBOLIC_ELEMENTS] = {{0}};
  const bool moves = n->kind->moved_inputs && can_trace_moves(n);
  if (moves) TRY(trace_moves(p, n, values));
  const bool computes = n->kind == &binary_kind ? trace_binary(n, values)
                        : n->kind == &unary_kind || n->kind == &cast_kind
                            ? trace_unary(n, values)
                            : n->kind == &reduce_kind && trace_reduction(n, values);
  return moves || (computes && fit_into_type(output_of(n), values))
             ? set_values(p->graph, output_of(n), values)
             : KERN_OK;
}
