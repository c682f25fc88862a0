#include "model/layers/elementwise.h"

typedef struct {
  const binding *bound;
  row_layout rows;
  size_t a_size, b_size, y_size; /* an element's bytes; 0 for a table, which stays put */
} elementwise_step;

/* The items are the output's elements. It does whole rows together, and any part of a row on its own. */
static void run_elementwise(const step *given, const step_args *args) {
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
    elementwise_run(s->bound, (kern_elementwise_args){.rows = rows,
                                                      .length = length,
                                                      .a = args->a + a * s->a_size,
                                                      .b = s->b_size ? args->b + b * s->b_size : args->b,
                                                      .output = args->y + begin * s->y_size,
                                                      .a_stride = r->axes[0].a_stride,
                                                      .b_stride = r->axes[0].b_stride,
                                                      .output_stride = r->length});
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
  return image_row ? image_row : rows->length < element_count(y) ? rows->length : VECTOR_ELEMENTS;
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
