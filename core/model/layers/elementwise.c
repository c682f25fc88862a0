#include "model/layers/elementwise.h"

typedef struct {
  const binding *bound;
  row_layout rows;
  size_t count, a_size, b_size, y_size; /* an element's bytes; 0 for a table, which stays put */
} elementwise_step;

typedef struct {
  const elementwise_step *step;
  const char *a, *b;
  char *y;
} elementwise_call;

/* Does the outputs from `begin` to `end`: whole rows together, and any part of a row on its own. */
static void run_range(void *argument, size_t begin, size_t end) {
  const elementwise_call *call = argument;
  const elementwise_step *s = call->step;
  const row_layout *r = &s->rows;
  while (begin < end) {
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
                                                      .a = call->a + a * s->a_size,
                                                      .b = s->b_size ? call->b + b * s->b_size : call->b,
                                                      .output = call->y + begin * s->y_size,
                                                      .a_stride = r->axes[0].a_stride,
                                                      .b_stride = r->axes[0].b_stride,
                                                      .output_stride = r->length});
    begin += rows * length;
  }
}

static void run_elementwise(const void *details, const char *a, const char *b,
                            char *y) { // NOLINT(readability-non-const-parameter)
  enum { UNIT = 256 };                 /* some whole vectors */
  const elementwise_step *s = details;
  elementwise_call call = {s, a, b, y};
  threads *pool = &s->bound->ctx->threads;
  const uint64_t work = work_of(s->count, 3 * sizeof(float));
  if (threads_worthwhile(pool, work))
    threads_split(pool, work, s->count, s->rows.length < s->count ? s->rows.length : UNIT, run_range, &call);
  else
    run_range(&call, 0, s->count);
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
  const elementwise_step s = {
      bound,          rows, element_count(y), element_size(a), has_second_input ? element_size(b) : 0,
      element_size(y)};
  return add_step(p, (step_request){.kernel = &bound->kernel->info,
                                    .run = run_elementwise,
                                    DETAILS(s),
                                    .owned = owned_binding(bound),
                                    .a = a,
                                    .b = b,
                                    .y = y});
}
