#include "problem.h"

kern_status instance_create(const problem *p, kern_context *ctx, instance *made) {
  *made = (instance){.problem = p, .ctx = ctx};
  kern_status status = KERN_OK;
  switch (p->op) {
  case KERN_OPERATOR_RMAX:
    made->kernel = kern_rmax_kernel(ctx);
    break;
  case KERN_OPERATOR_WINDOW:
    made->kernel = kern_window_kernel(ctx, p->shift);
    break;
  case KERN_OPERATOR_REQUANTIZE:
    status = kern_requantizer_create(ctx, &p->requantize, &made->requantizer);
    made->kernel = kern_requantizer_kernel(made->requantizer);
    break;
  case KERN_OPERATOR_DWCONV:
    status = kern_dwconv_create(ctx, &p->dwconv, &made->dwconv);
    made->kernel = kern_dwconv_kernel(made->dwconv);
    break;
  case KERN_OPERATOR_POINTWISE:
    status = kern_pointwise_create(ctx, &p->pointwise, &made->pointwise);
    made->kernel = kern_pointwise_kernel(made->pointwise);
    break;
  }
  return status == KERN_OK && made->kernel == NULL ? KERN_ERROR_ARGUMENT : status;
}

kern_status instance_run(const instance *i) {
  const problem *p = i->problem;
  void *input = p->input.data, *output = p->output.data;
  switch (p->op) {
  case KERN_OPERATOR_RMAX:
    return kern_rmax_f32(i->ctx, p->n, input, output);
  case KERN_OPERATOR_WINDOW:
    return kern_window_s16(i->ctx, p->batch, p->n, p->in_place ? output : input, p->hop, p->weights.data,
                           p->shift, output);
  case KERN_OPERATOR_REQUANTIZE:
    return kern_requantize(i->requantizer, p->n, input, output);
  case KERN_OPERATOR_DWCONV:
    return kern_dwconv_run(i->dwconv, p->batch, p->height, p->width, input, output);
  case KERN_OPERATOR_POINTWISE:
    break;
  }
  return kern_pointwise_run(i->pointwise, p->n, input, p->in_place ? output : p->residual.data, output);
}

void instance_destroy(instance *i) {
  kern_requantizer_destroy(i->requantizer);
  kern_dwconv_destroy(i->dwconv);
  kern_pointwise_destroy(i->pointwise);
  *i = (instance){0};
}
