/* SOFTMAX along the last axis. 8-bit values go through floats. */
#include "model/layers/layers.h"
#include "operators/rmax.h"

#include <math.h>

typedef struct {
  const binding *bound;
  size_t length;
} softmax_step;

/* The items are rows. */
static void run_softmax(const step *given, const step_args *args) {
  enum { ROWS_AT_ONCE = 32 };
  const softmax_step *s = given->details;
  for (size_t first = args->items.begin; first < args->items.end; first += ROWS_AT_ONCE) {
    const float *x = (const float *)args->a + first * s->length;
    const size_t rows = min_size(args->items.end - first, ROWS_AT_ONCE);
    float maxima[ROWS_AT_ONCE];
    rmax_rows(s->bound->ctx, rows, s->length, x, s->length, maxima);
    elementwise_run(s->bound, (kern_elementwise_args){.rows = rows,
                                                      .length = s->length,
                                                      .a = x,
                                                      .b = maxima,
                                                      .output = (float *)args->y + first * s->length,
                                                      .a_stride = s->length,
                                                      .b_stride = 1,
                                                      .output_stride = s->length});
  }
}

static kern_status new_floats(planner *p, const tensor *like, tensor **made) {
  return new_tensor(p->scratch, &(tensor){.name = like->name, .type = TYPE_F32}, like->shape, made);
}

kern_status lower_softmax(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  if (is_quantized(x)) {
    TRY(new_floats(p, n->output, &x));
    TRY(new_floats(p, n->output, &y));
    TRY(add_conversion(p, n->inputs[0], x));
  }
  if (n->factor != 1) {
    tensor *unscaled = x;
    TRY(new_floats(p, unscaled, &x));
    TRY(add_binary_with_number(
        p, (elementwise_desc){.op = KERN_OPERATOR_MULTIPLY, .min = -INFINITY, .max = INFINITY}, unscaled,
        n->factor, x));
  }
  binding *bound = NULL;
  TRY(elementwise_create(p->model->ctx, &(elementwise_desc){.op = KERN_OPERATOR_SOFTMAX}, &bound));
  const softmax_step s = {bound, last_dim(x)};
  TRY(add_step(
      p, (step_request){.kernel = &bound->kernel->info,
                        .run = run_softmax,
                        DETAILS(s),
                        .owned = owned_binding(bound),
                        .a = in_items_of(s.length * sizeof(float), x),
                        .y = in_items_of(s.length * sizeof(float), y),
                        .division = {element_count(x) / s.length, .work = work_of(element_count(x), 48)}}));
  return y == n->output ? KERN_OK : add_conversion(p, y, n->output);
}
