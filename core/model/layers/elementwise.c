#include "model/layers/elementwise.h"

#include <string.h>

typedef struct {
  const binding *bound;
  row_layout rows;
  size_t a_size, b_size, y_size; /* an element's bytes; 0 for a table, which stays put */
} elementwise_step;

/* For short rows of which one input has only one. Copies of that, side by side, let many rows pass for one.
 */
static void run_with_repeated_row(const elementwise_step *s, kern_elementwise_args args) {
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

/* The items are the output's elements. It does whole rows together, and any part of a row on its own. */
static void run_elementwise(const step *given, const step_args *args) {
  enum { MANY_ROWS = 16 };
  const elementwise_step *s = given->details;
  const size_t end = args->items.end;
  const row_layout *r = &s->rows;
  for (size_t begin = args->items.begin; begin < end;) {
    const size_t column = begin % r->length, row = begin / r->length,
                 length = min_size(r->length - column, end - begin);
    const size_t rows =
        length < r->length ? 1 : min_size((end - begin) / length, r->axes[0].count - row % r->axes[0].count);
    size_t a = column, b = column;
    for (size_t i = 0, rest = row; rest > 0; rest /= r->axes[i++].count) {
      a += rest % r->axes[i].count * r->axes[i].a_stride;
      b += rest % r->axes[i].count * r->axes[i].b_stride;
    }
    const kern_elementwise_args some_rows = {.rows = rows,
                                             .length = length,
                                             .a = args->a + a * s->a_size,
                                             .b = s->b_size ? args->b + b * s->b_size : args->b,
                                             .output = args->y + begin * s->y_size,
                                             .a_stride = r->axes[0].a_stride,
                                             .b_stride = r->axes[0].b_stride,
                                             .output_stride = r->length};
    if (rows >= MANY_ROWS && length < GOOD_ROW && (some_rows.a_stride == 0) != (some_rows.b_stride == 0))
      run_with_repeated_row(s, some_rows);
    else
      elementwise_run(s->bound, some_rows);
    begin += rows * length;
  }
}

static operand operand_beside(tensor *t, const tensor *y) {
  return element_count(t) == element_count(y) ? in_items_of(element_size(t), t) : whole(t);
}

/* The rows of an image, so that it keeps step with its neighbours in a chain; else its own rows, or vectors.
 */
static size_t unit_for(const row_layout *rows, const tensor *y) {
  enum { VECTOR_ELEMENTS = 64 };
  const size_t image_row = y->shape.rank == 4 && y->shape.dims[1] > 1 ? (size_t)stride_of(&y->shape, 1) : 0;
  return image_row                                             ? image_row
         : rows->length > 1 && rows->length < element_count(y) ? rows->length
                                                               : VECTOR_ELEMENTS;
}

/* Measured on Emerald Rapids. */
static uint64_t work_per_element(kern_operator op, const tensor *y) {
  if (op >= KERN_OPERATOR_LOGISTIC && op <= KERN_OPERATOR_TANH) return 20;
  return op == KERN_OPERATOR_LOOKUP ? 5 : is_quantized(y) ? 10 : 8;
}

kern_status add_elementwise(planner *p, elementwise_desc desc, row_layout rows, tensor *a, tensor *b,
                            tensor *y) {
  const bool has_second_input = b && desc.op != KERN_OPERATOR_LOOKUP;
  desc.type = (kern_type)(is_quantized(a) ? a->type : y->type);
  desc.scheme = model_scheme(p);
  desc.a = a->q;
  desc.b = has_second_input ? b->q : a->q;
  desc.output = y->q;
  binding *bound = NULL;
  TRY(elementwise_create(p->model->ctx, &desc, &bound));
  const elementwise_step s = {bound, rows, element_size(a), has_second_input ? element_size(b) : 0,
                              element_size(y)};
  return add_step(p, (step_request){.kernel = &bound->kernel->info,
                                    .run = run_elementwise,
                                    DETAILS(s),
                                    .owned = owned_binding(bound),
                                    .a = operand_beside(a, y),
                                    .b = has_second_input ? operand_beside(b, y) : whole(b),
                                    .y = operand_beside(y, y),
                                    .division = {element_count(y), .unit = unit_for(&rows, y),
                                                 .work = element_count(y) * work_per_element(desc.op, y)}});
}
