/* 8-bit values go through floats. */
#include "model/operators/reduce/normalize.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/formula.h"
#include "model/operators/reduce/softmax.h"

static kern_status infer(node *n) {
  return n->inputs[0]->shape.rank ? infer_same_shape(n) : REFUSE("its input must have an axis");
}

/* The largest of a row's softmax is 1 over the sum of exponentials. Any other could underflow. */
static tensor *decompose_log_softmax(formula *f, const node *n) {
  tensor *x = dequantized(f, n->inputs[0]);
  f->needs_same_bits = is_quantized(output_of(n));
  tensor *shares = APPLY(f, ((operation){&softmax_kind, 0, &(float){1}}), x, x);
  f->needs_same_bits = false;
  tensor *largest = reduced_along(f, KERN_FUNCTION_MAXIMUM, shares, -1);
  x = minus(f, x, reduced_along(f, KERN_FUNCTION_MAXIMUM, x, -1));
  f->needs_same_bits = is_quantized(output_of(n));
  tensor *shift = unary_of(f, KERN_FUNCTION_LOGARITHM, largest);
  f->needs_same_bits = false;
  return plus(f, x, shift);
}

static tensor *decompose_l2_norm(formula *f, const node *n) {
  const float_range at_least = {*(const float *)n->options, INFINITY};

  tensor *x = dequantized(f, n->inputs[0]), *squares = times(f, x, x);
  f->needs_same_bits = is_quantized(output_of(n));
  tensor *sums = reduced_along(f, KERN_FUNCTION_ADD, squares, -1);
  f->needs_same_bits = false;
  tensor *lengths = clamped(f, unary_of(f, KERN_FUNCTION_SQUARE_ROOT, sums), at_least);
  return over(f, x, lengths);
}

typedef struct {
  size_t length;
  float epsilon;
} standardize_step;

/* The items are rows. */
static void run_standardize(const step *given, const step_args *args) {
  const standardize_step *s = given->details;
  const binding *bound = given->bound;
  const size_t first = args->items.begin * s->length;
  const kern_standardize_args rows = {binding_call(bound, sizeof rows, args->scratch),
                                      args->items.end - args->items.begin,
                                      s->length,
                                      (const float *)args->inputs[0] + first,
                                      (const float *)args->inputs[1],
                                      (const float *)args->inputs[2],
                                      (float *)args->outputs[0] + first,
                                      s->epsilon};
  bound->kernel->code.run(&rows.call);
}

static kern_status repeat_list(planner *p, tensor **list, size_t length) {
  const tensor *given = *list;
  float *values = NULL;
  if (element_count(given) == length) return KERN_OK;
  TRY(new_tensor(p->graph, given, SHAPE(length), list));
  TRY(make_constant(p->graph, *list, (void *)&values));
  for (size_t i = 0; i < length; i++) values[i] = *(const float *)given->data;
  return KERN_OK;
}

static kern_status lower_layer_norm(planner *p, const node *n) {
  tensor *x = n->inputs[0], *scales = n->inputs[1], *shifts = n->inputs[2];
  const layer_norm_options *o = n->options;
  const standardize_step s = {last_dim(x), .epsilon = o->epsilon};
  TRY(repeat_list(p, &scales, s.length));
  TRY(repeat_list(p, &shifts, s.length));
  return add_kernel_step(
      p, (kernel_desc){.op = o->op},
      (step_request){.run = run_standardize,
                     DETAILS(s),
                     .inputs = OPERANDS(in_rows(x), whole(scales), whole(shifts)),
                     .outputs = OPERANDS(in_rows(output_of(n))),
                     .division = {element_count(x) / s.length, .work = work_of(element_count(x), 16)}});
}

const node_kind layer_norm_kind = {.options_size = sizeof(layer_norm_options),
                                   .types = F32_TYPE,
                                   .parameters = PARAMETERS_FROM(1),
                                   .flags = TAKES_OPEN_SIZES,
                                   .infer = infer,
                                   .lower = lower_layer_norm};
const node_kind log_softmax_kind = {.types = F32_TYPE | Q8_TYPES,
                                    .flags = NEEDS_SCALES | TAKES_OPEN_SIZES,
                                    .infer = infer,
                                    .decompose = decompose_log_softmax};
const node_kind l2_norm_kind = {.options_size = sizeof(float),
                                .types = F32_TYPE | Q8_TYPES,
                                .flags = NEEDS_SCALES | TAKES_OPEN_SIZES,
                                .infer = infer,
                                .decompose = decompose_l2_norm};
