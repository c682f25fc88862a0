/* SOFTMAX along the last axis. 8-bit values go through floats. */
#include "model/layers/layers.h"

#include <math.h>

typedef struct {
  const binding *bound;
  size_t rows, length;
} softmax_step;

static void run_softmax(const void *details, const char *a, const char *unused, char *y) {
  enum { ROWS_AT_ONCE = 32 };
  (void)unused;
  const softmax_step *s = details;
  for (size_t first = 0; first < s->rows; first += ROWS_AT_ONCE) {
    const float *x = (const float *)a + first * s->length;
    const size_t rows = min_size(s->rows - first, ROWS_AT_ONCE);
    float maxima[ROWS_AT_ONCE];
    for (size_t i = 0; i < rows; i++)
      maxima[i] = s->bound->ctx->rmax->code.rmax(s->length, x + i * s->length);
    elementwise_run(s->bound, (kern_elementwise_args){.rows = rows,
                                                      .length = s->length,
                                                      .a = x,
                                                      .b = maxima,
                                                      .output = (float *)y + first * s->length,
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
  const softmax_step s = {bound, element_count(x) / last_dim(x), last_dim(x)};
  TRY(add_step(p, (step_request){.kernel = &bound->kernel->info,
                                 .run = run_softmax,
                                 DETAILS(s),
                                 .owned = owned_binding(bound),
                                 .a = x,
                                 .y = y}));
  return y == n->output ? KERN_OK : add_conversion(p, y, n->output);
}
