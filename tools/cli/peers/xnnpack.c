/* XNNPACK's operators, created and set up outside the timing. */
#include "cli/peers/plan.h"

#include <math.h>
#include <stdlib.h>
#include <xnnpack.h>

typedef struct {
  xnn_operator_t operators[2 * MAX_LAYERS];
  size_t count;
  pthreadpool_t pool;
  buffer activations[ACTIVATION_BUFFERS + 1];
} program;

static void run(void *state) {
  const program *p = state;
  for (size_t i = 0; i < p->count; i++) xnn_run_operator(p->operators[i], p->pool);
}

static void destroy(void *state) {
  program *p = state;
  for (size_t i = 0; i < p->count; i++)
    if (p->operators[i]) xnn_delete_operator(p->operators[i]);
  for (size_t i = 0; i < COUNT_OF(p->activations); i++) buffer_destroy(&p->activations[i]);
  pthreadpool_destroy(p->pool);
  free(p);
}

static program *begin(size_t threads) {
  xnn_initialize(NULL);
  program *p = checked_calloc(1, sizeof *p);
  if (threads > 1) p->pool = pthreadpool_create(threads);
  return p;
}

static bool finish(program *p, bool ready, contender *c) {
  if (!ready) {
    destroy(p);
    return false;
  }
  c->run = run;
  c->destroy = destroy;
  c->state = p;
  return true;
}

#define GEOMETRY(c)                                                                                          \
  (c)->pad_before[0], (c)->pad_after[1], (c)->pad_after[0], (c)->pad_before[1], (c)->taps[0], (c)->taps[1],  \
      (c)->stride[0], (c)->stride[1], (c)->dilation[0], (c)->dilation[1], (uint32_t)(c)->groups,             \
      (c)->inputs / (c)->groups, (c)->outputs / (c)->groups, (c)->inputs, (c)->outputs

static bool add_convolution(program *p, const convolution *c, const void *input, void *output) {
  xnn_operator_t *op = &p->operators[p->count++];
  const uint32_t flags = c->depthwise ? XNN_FLAG_DEPTHWISE_CONVOLUTION : 0;
  if (c->type == KERN_TYPE_F32)
    return !xnn_create_convolution2d_nhwc_f32(GEOMETRY(c), c->weights, c->bias, c->clamp ? c->min : -INFINITY,
                                              c->clamp ? c->max : INFINITY, flags, op) &&
           !xnn_setup_convolution2d_nhwc_f32(*op, c->batch, c->size[0], c->size[1], input, output, p->pool);
  if (c->type != KERN_TYPE_S8) return false; /* its unsigned operator has no scales per channel */
  float *scales = convolution_float_scales(c);
  const bool created = !xnn_create_convolution2d_nhwc_qc8(GEOMETRY(c), (int8_t)c->input_zero_point, 1, scales,
                                                          c->weights, c->bias, (int8_t)c->output_zero_point,
                                                          1, INT8_MIN, INT8_MAX, flags, op);
  free(scales);
  return created &&
         !xnn_setup_convolution2d_nhwc_qc8(*op, c->batch, c->size[0], c->size[1], input, output, p->pool);
}

static bool prepare(const problem *given, size_t threads, contender *c) {
  program *p = begin(threads);
  const convolution conv = convolution_of_problem(given);
  return finish(p, add_convolution(p, &conv, given->input.data, given->output.data), c);
}

static bool add_layer(program *p, const layer *l, const float *input, float *output) {
  if (l->kind == LAYER_POOL) {
    xnn_operator_t *pool = &p->operators[p->count++];
    return !xnn_create_global_average_pooling_nwc_f32(l->inputs, l->inputs, l->inputs, -INFINITY, INFINITY, 0,
                                                      pool) &&
           !xnn_setup_global_average_pooling_nwc_f32(*pool, 1, l->side * l->side, input, output, p->pool);
  }
  const convolution conv = convolution_of_layer(l);
  if (!l->residual) return add_convolution(p, &conv, input, output);
  float *branch = p->activations[ACTIVATION_BUFFERS].data;
  const size_t size = l->side * l->side * l->outputs;
  if (!add_convolution(p, &conv, input, branch)) return false;
  xnn_operator_t *add = &p->operators[p->count++];
  return !xnn_create_add_nd_f32(-INFINITY, INFINITY, 0, add) &&
         !xnn_setup_add_nd_f32(*add, 1, &size, 1, &size, branch, output, output, p->pool);
}

static bool prepare_network(const network *net, size_t threads, float *logits, contender *c) {
  program *p = begin(threads);
  for (size_t i = 0; i < COUNT_OF(p->activations); i++)
    p->activations[i] = buffer_create(net->buffer_floats * sizeof(float), PLACE_ALIGNED);
  bool ready = true;
  for (size_t i = 0; ready && i < net->count; i++) {
    const layer *l = &net->layers[i];
    ready = add_layer(p, l, i == 0 ? net->image : p->activations[l->from].data,
                      i + 1 == net->count ? logits : p->activations[l->to].data);
  }
  return finish(p, ready, c);
}

EXPORT_PEERS({"xnnpack", OPERATOR_BIT(DWCONV) | OPERATOR_BIT(POINTWISE) | OPERATOR_BIT(CONV), prepare,
              prepare_network});
