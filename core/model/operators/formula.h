/* Writes a rare operator as a formula of common ones, so that the code reads like it:
 *
 *     finish(f, over(f, x, unary_of(f, KERN_FUNCTION_SQUARE_ROOT, sum)), y)
 * A format's reader does so before there are shapes, and compiling with shapes. None of these functions
 * returns from a failure, so the code can trust every tensor that it gets. It must own nothing but what is in
 * the arenas. */
#pragma once

#include "model/operators/clamp.h"
#include "model/plan/planner.h"

#include <setjmp.h>

typedef struct formula formula;
typedef kern_status node_adder(const formula *f, const node *description);

struct formula {
  graph *graph;
  planner *planner; /* NULL in a reader */
  node_adder *add;
  node_origin origin;
  const char *name;     /* of the tensors on the way */
  node *before;         /* NULL, or the node that new ones go in front of */
  void *user_data;      /* for `add` */
  bool needs_same_bits; /* for the nodes that it adds from now on */
  volatile kern_status failure;
  jmp_buf start;
};

/* Declares the formula `f`. As with TRY, the function that has this returns the status of any failure in it.
 */
#define START_FORMULA(f, description)                                                                        \
  formula f##_itself = (description), *const f = &f##_itself; /* NOLINT(bugprone-macro-parentheses) */       \
  if (setjmp(f##_itself.start)) return f##_itself.failure

_Noreturn void abandon(formula *f, kern_status status);
#define MUST(f, call)                                                                                        \
  do {                                                                                                       \
    const kern_status outcome = (call);                                                                      \
    if (outcome != KERN_OK) abandon(f, outcome);                                                             \
  } while (0)
#define NEED(f, condition, ...) MUST(f, (condition) ? KERN_OK : REFUSE(__VA_ARGS__))
#define LACK(f, what) abandon(f, FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks %s", what))

/* One whose nodes stand for that one. */
static inline formula formula_for(planner *p, const node *n, node_adder *add) {
  return (formula){p->graph, p, add, n->origin, .name = output_of(n)->name};
}
/* Its nodes go in front of that one, in a graph with shapes. */
formula formula_in_front_of(planner *p, node *n);
/* The same, in a graph without shapes. */
formula early_formula_in_front_of(graph *g, node *n);
/* Its nodes become steps at once. No size may be open. */
formula formula_of_steps(planner *p, const node *n);

/* Computes a node whose inputs are constants, so that its outputs become constants too. */
kern_status fold_node(planner *p, const node *n);

typedef struct {
  const node_kind *kind;
  kern_function function;
  const void *options;
} operation;
/* The result has the type and the scale of `like`. */
tensor *apply(formula *f, operation what, const tensor *like, tensor *const *inputs, size_t count);
#define APPLY(f, what, like, ...)                                                                            \
  apply(f, what, like, (tensor *[]){__VA_ARGS__}, sizeof((tensor *[]){__VA_ARGS__}) / sizeof(tensor *))
/* For several results. Each is first a tensor with the type that it is to have. */
void apply_for_several(formula *f, operation what, tensor *const *inputs, size_t count, tensor **results,
                       size_t result_count);
#define PLAIN(name) ((operation){.kind = &name##_kind})
#define WITH_OPTIONS(name, pointer) ((operation){&name##_kind, 0, (pointer)})
#define OF_TYPE(type_constant) (&(const tensor){.type = (type_constant)})

/* Makes y the result, which is converted if only one of them has 8 bits. */
void finish(formula *f, tensor *result, tensor *y);

tensor *constant_of(formula *f, const tensor *like, extents shape, const void *data);
/* A zeroed constant, for the caller to fill. */
tensor *new_table(formula *f, kern_type type, extents shape, void *data_pointer);
tensor *number_of(formula *f, float value);
tensor *integer_of(formula *f, int32_t value);

tensor *truth_of(formula *f, bool value);
tensor *list_of(formula *f, const size_t *values, size_t count);
tensor *sym_integer_of(formula *f, sym_int value);
tensor *sym_list_of(formula *f, const sym_int *values, size_t count);
tensor *list_of_sizes(formula *f, const extents *shape);

/* A number from number_of() as a double, if the other tensor is of doubles. Anything else stays as it is. */
tensor *as_precise_as(formula *f, tensor *number, const tensor *other);

tensor *unary_of(formula *f, kern_function function, tensor *x);
tensor *binary_of(formula *f, kern_function function, tensor *a, tensor *b);
static inline tensor *plus(formula *f, tensor *a, tensor *b) { return binary_of(f, KERN_FUNCTION_ADD, a, b); }
static inline tensor *minus(formula *f, tensor *a, tensor *b) {
  return binary_of(f, KERN_FUNCTION_SUBTRACT, a, b);
}
static inline tensor *times(formula *f, tensor *a, tensor *b) {
  return binary_of(f, KERN_FUNCTION_MULTIPLY, a, b);
}
static inline tensor *over(formula *f, tensor *a, tensor *b) {
  return binary_of(f, KERN_FUNCTION_DIVIDE, a, b);
}
/* Of truth values. */
static inline tensor *both_of(formula *f, tensor *a, tensor *b) {
  return binary_of(f, KERN_FUNCTION_MINIMUM, a, b);
}
static inline tensor *either_of(formula *f, tensor *a, tensor *b) {
  return binary_of(f, KERN_FUNCTION_MAXIMUM, a, b);
}
tensor *multiplied(formula *f, tensor *x, float factor);
tensor *chosen(formula *f, tensor *condition, tensor *if_true, tensor *if_false);
/* The same bytes, with another scale. */
tensor *with_scale(formula *f, tensor *x, quantization q);
/* Constant 8-bit weights, with a scale for each index along that axis, or one for all. */
tensor *with_scales(formula *f, tensor *weights, const tensor *scales, size_t axis);
/* Likewise. The zero points may be NULL, and either list may have one entry for all. */
tensor *with_zero_points(formula *f, tensor *weights, const tensor *scales, const tensor *zero_points,
                         size_t axis);
tensor *clamped(formula *f, tensor *x, float_range clamp);
/* The nearest whole number that S16 holds, still as a float. */
tensor *nearest_short(formula *f, tensor *x);
tensor *cast_to(formula *f, kern_type type, tensor *x);
/* The real values of an 8-bit tensor; any other is returned as it is. */
tensor *dequantized(formula *f, tensor *x);
/* That axis stays, with size 1. */
tensor *reduced_along(formula *f, kern_function function, tensor *x, int32_t axis);
/* In floats. The weights are constant, and outputs x inputs. The last two may be NULL. */
tensor *fully_connected_of(formula *f, tensor *x, tensor *weights, tensor *bias, tensor *residual);

tensor *concatenated(formula *f, tensor *const *parts, size_t count, size_t axis);
/* A negative index counts from the end. */
tensor *gathered(formula *f, tensor *x, size_t axis, tensor *indices);
/* 0, 1, 2 and so on, as I64. */
tensor *counting(formula *f, sym_int count);
/* Of the first MINIMUM or MAXIMUM along an axis, which stays with size 1. */
tensor *arg_extreme(formula *f, kern_function function, tensor *x, size_t axis);

/* ---- These need shapes ---- */

tensor *reshaped(formula *f, tensor *x, extents shape);
tensor *flattened(formula *f, tensor *x);
/* The axes before that one make the rows. */
tensor *as_matrix(formula *f, tensor *x, size_t axis);
/* With leading axes of size 1, until it has at least so many. */
tensor *with_rank(formula *f, tensor *x, size_t rank);
/* Broadcast to that shape. */
tensor *filled(formula *f, tensor *value, extents shape);
tensor *sym_sliced(formula *f, tensor *x, size_t axis, sym_int first, sym_int count);
static inline tensor *sliced(formula *f, tensor *x, size_t axis, size_t first, size_t count) {
  return sym_sliced(f, x, axis, fixed((int64_t)first), fixed((int64_t)count));
}
/* Along one axis. The value may be NULL, for 0. */
tensor *padded(formula *f, tensor *x, size_t axis, size_t before, size_t after, tensor *value);
/* Cut at its end, or padded there with zeros. */
tensor *with_size(formula *f, tensor *x, size_t axis, size_t size);
/* A list, as a tensor of that rank whose other axes have size 1. */
tensor *along_axis(formula *f, tensor *list, size_t axis, size_t rank);
/* Axis i of the result is axis order[i] of x. */
tensor *with_axes_in_order(formula *f, tensor *x, const size_t *order);
tensor *with_axes_swapped(formula *f, tensor *x, size_t first, size_t second);
/* One that nothing writes yet. */
tensor *new_temporary(formula *f, const tensor *like, extents shape);
