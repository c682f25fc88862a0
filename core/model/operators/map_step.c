#include "model/operators/map_step.h"

#include "scalar/functions.h"

#include <string.h>

typedef struct {
  const binding *bound;
  row_layout rows;
  size_t a_size, b_size, y_size; /* an element's bytes; 0 for a table, which stays put */
} map_step;

/* For short rows of which one input has only one. Copies of that, side by side, let many rows pass for
 * one. */
static void run_with_repeated_row(const map_step *s, kern_elementwise_args args) {
  _Alignas(64) char copies[2048];
  const bool repeats_a = args.a_stride == 0;
  const size_t row_bytes = args.length * s->y_size, rows = args.rows, length = args.length;
  const size_t group = min_size(rows, sizeof copies / row_bytes), bytes = group * row_bytes;
  memcpy(copies, repeats_a ? args.a : args.b, row_bytes);
  for (size_t filled = row_bytes; filled < bytes; filled *= 2)
    memcpy(copies + filled, copies, min_size(filled, bytes - filled));

  const void **repeated = repeats_a ? &args.a : &args.b, **other = repeats_a ? &args.b : &args.a;
  *repeated = copies;
  args.rows = rows / group;
  args.length = args.output_stride = *(repeats_a ? &args.b_stride : &args.a_stride) = group * length;
  elementwise_run(s->bound, args);
  if (rows % group == 0) return;
  *other = (const char *)*other + args.rows * bytes;
  args.output = (char *)args.output + args.rows * bytes;
  args.rows = 1;
  args.length = rows % group * length;
  elementwise_run(s->bound, args);
}

static void run_family(const map_step *s, const kern_elementwise_args *rows, void *scratch) {
  const kern_map_args args = {binding_call(s->bound, sizeof args, scratch),
                              rows->rows,
                              rows->length,
                              rows->a,
                              rows->b,
                              rows->output,
                              rows->a_stride,
                              rows->b_stride,
                              rows->output_stride,
                              s->rows.a_step,
                              s->rows.b_step};
  s->bound->kernel->code.run(&args.call);
}

/* The items are the output's elements. It does whole rows together, and any part of a row on its own. */
static void run_map(const step *given, const step_args *args) {
  enum { MANY_ROWS = 16 };
  const map_step *s = given->details;
  const size_t end = args->items.end;
  const row_layout *r = &s->rows;
  for (size_t begin = args->items.begin; begin < end;) {
    const size_t column = begin % r->length, row = begin / r->length,
                 length = min_size(r->length - column, end - begin);
    const size_t rows =
        length < r->length ? 1 : min_size((end - begin) / length, r->axes[0].count - row % r->axes[0].count);
    size_t a = column * r->a_step, b = column * r->b_step;
    for (size_t i = 0, rest = row; rest > 0; rest /= r->axes[i++].count) {
      a += rest % r->axes[i].count * r->axes[i].a_stride;
      b += rest % r->axes[i].count * r->axes[i].b_stride;
    }
    const kern_elementwise_args some_rows = {.rows = rows,
                                             .length = length,
                                             .a = args->inputs[0] + a * s->a_size,
                                             .b = s->b_size ? args->inputs[1] + b * s->b_size
                                                            : args->inputs[1],
                                             .output = args->outputs[0] + begin * s->y_size,
                                             .a_stride = r->axes[0].a_stride,
                                             .b_stride = r->axes[0].b_stride,
                                             .output_stride = r->length};
    if (s->bound->shape.op >= KERN_OPERATOR_UNARY)
      run_family(s, &some_rows, args->scratch);
    else if (rows >= MANY_ROWS && length < GOOD_ROW && (some_rows.a_stride == 0) != (some_rows.b_stride == 0))
      run_with_repeated_row(s, some_rows);
    else
      elementwise_run(s->bound, some_rows);
    begin += rows * length;
  }
}

static operand operand_beside(tensor *t, const tensor *y) {
  return element_count(t) == element_count(y) ? in_items_of(element_size(t), t) : whole(t);
}

/* The rows of an image, so that it keeps step with its neighbours in a chain; else its own rows, or
 * vectors. */
static size_t unit_for(const row_layout *rows, const tensor *y) {
  enum { VECTOR_ELEMENTS = 64 };
  const size_t count = image_rows(y->shape.rank, y->shape.dims);
  return count                                                 ? element_count(y) / count
         : rows->length > 1 && rows->length < element_count(y) ? rows->length
                                                               : VECTOR_ELEMENTS;
}

/* Measured on Emerald Rapids. */
static uint64_t work_per_element(map_kernel kernel, const tensor *y) {
  if (kernel.function && find_function(kernel.function)->is_slow) return 20;
  return kernel.op == KERN_OPERATOR_LOOKUP ? 5 : is_quantized(y) ? 10 : 8;
}

map_kernel kernel_of_function(kern_function function, kern_type type, float_range clamp) {
  const kern_operator own =
      KERN_TYPE_BIT(type) & (F32_TYPE | Q8_TYPES) ? find_function(function)->own_operator : 0;
  return (map_kernel){own                  ? own
                      : is_unary(function) ? KERN_OPERATOR_UNARY
                                           : KERN_OPERATOR_BINARY,
                      function, clamp};
}

static kern_status create_binding(const planner *p, map_kernel k, const tensor *a, const tensor *b,
                                  const tensor *y, binding **bound) {
  if (k.op >= KERN_OPERATOR_UNARY)
    return family_create(
        context_of(p),
        &(family_desc){k.op, k.function, a->type, y->type, k.clamp.min, k.clamp.max,
                       k.op == KERN_OPERATOR_UNARY && p->needs_same_bits ? "scalar.unary" : NULL},
        bound);
  const elementwise_desc desc = {
      k.op, is_quantized(a) ? a->type : y->type, k.clamp.min, k.clamp.max, scheme_of(p), a->q, b->q, y->q};
  return elementwise_create(context_of(p), &desc, bound);
}

kern_status add_map(planner *p, map_kernel kernel, row_layout rows, tensor *a, tensor *b, tensor *y) {
  const bool is_binary = b && kernel.op != KERN_OPERATOR_LOOKUP;
  binding *bound = NULL;
  TRY(create_binding(p, kernel, a, is_binary ? b : a, y, &bound));
  const map_step s = {bound, rows, element_size(a), is_binary ? element_size(b) : 0, element_size(y)};
  return add_kernel_step(
      p, bound,
      (step_request){.name = kernel.function ? find_function(kernel.function)->name : NULL,
                     .run = run_map,
                     DETAILS(s),
                     .inputs = OPERANDS(operand_beside(a, y), is_binary ? operand_beside(b, y) : whole(b)),
                     .outputs = OPERANDS(operand_beside(y, y)),

                     .division = {element_count(y), .unit = unit_for(&rows, y),
                                  .work = element_count(y) * work_per_element(kernel, y)}});
}

kern_status infer_same_shape(node *n) { return set_shape(output_of(n), n->inputs[0]->shape); }
