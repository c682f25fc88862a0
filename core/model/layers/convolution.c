/* CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED, on the public operators. */
#include "model/layers/layers.h"
#include "model/tflite_names.h"
#include "operators/conv.h"

static const tensor *bias_of(const node *n) { return n->input_count > 2 ? n->inputs[2] : NULL; }
static size_t output_axis(const node *n) { return n->code == OP_DEPTHWISE_CONV_2D ? 3 : 0; }
static size_t output_channels(const node *n) { return n->inputs[1]->shape.dims[output_axis(n)]; }

static kern_status refuse_weights(const node *n) {
  return REFUSE("its weights, %s, do not fit its input, %s", describe_shape(&n->inputs[1]->shape).text,
                describe_shape(&n->inputs[0]->shape).text);
}

static kern_status check_constants(const node *n) {
  const tensor *weights = n->inputs[1], *bias = bias_of(n);
  const element_type bias_type = is_quantized(n->output) ? TYPE_I32 : TYPE_F32;
  if (bias && (bias->type != bias_type || element_count(bias) != output_channels(n)))
    return REFUSE("its bias is %s %s, not %zu %s", describe_shape(&bias->shape).text, type_text(bias->type),
                  output_channels(n), type_text(bias_type));
  if (is_quantized(weights) && weights->scale_count == 0)
    return REFUSE("its weights are %s, but have no scale", type_text(weights->type));
  if (weights->scale_count > 1 && weights->scale_axis != output_axis(n))
    return REFUSE("its weights' scales go along axis %zu, not along the output channels",
                  weights->scale_axis);
  for (size_t i = 0; is_quantized(n->output) && i < weights->scale_count; i++)
    if (weights->zero_points[i] != weights->q.zero_point)
      return REFUSE("its weights' zero points differ between channels");
  return KERN_OK;
}

kern_status infer_convolution(node *n) {
  TRY(require_rank(n->inputs[0], "input", 4));
  TRY(require_rank(n->inputs[1], "weights", 4));
  const size_t *weights = n->inputs[1]->shape.dims, inputs = last_dim(n->inputs[0]);
  const bool fits = n->code == OP_CONV_2D
                        ? inputs % weights[3] == 0 && weights[0] % (inputs / weights[3]) == 0
                        : weights[0] == 1 && weights[3] % inputs == 0;
  if (!fits) return refuse_weights(n);
  TRY(check_constants(n));
  n->window.taps[0] = (int64_t)weights[1];
  n->window.taps[1] = (int64_t)weights[2];
  return infer_window(n, output_channels(n));
}

kern_status infer_fully_connected(node *n) {
  const tensor *x = n->inputs[0];
  TRY(require_rank(n->inputs[1], "weights", 2));
  const size_t depth = last_dim(n->inputs[1]);
  if (n->keeps_dims ? x->shape.rank == 0 || last_dim(x) != depth : element_count(x) % depth != 0)
    return refuse_weights(n);
  TRY(check_constants(n));
  n->window = (window){.taps = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
  extents shape = n->keeps_dims ? x->shape : (extents){2, {element_count(x) / depth}};
  shape.dims[shape.rank - 1] = output_channels(n);
  return set_shape(n->output, shape);
}

/* Each as the runtime to match works it out; docs/using.md has the table. */
static double scale_of_channel(const planner *p, const node *n, size_t channel) {
  const tensor *weights = n->inputs[1];
  const double product = n->inputs[0]->q.scale * weights->scales[channel % weights->scale_count],
               output = n->output->q.scale;
  return p->is_exact ? product / output : (float)((float)product / output);
}

static kern_status describe_requantization(planner *p, const node *n, kern_requantize_desc *r) {
  const tensor *y = n->output;
  double *scales = NULL;
  TRY(ARENA_NEW(p->scratch, scales, output_channels(n)));
  for (size_t c = 0; c < output_channels(n); c++) scales[c] = scale_of_channel(p, n, c);
  *r = (kern_requantize_desc){.struct_size = sizeof *r,
                              .scheme = model_scheme(p),
                              .type = (kern_type)y->type,
                              .scales = scales,
                              .channels = output_channels(n),
                              .zero_point = y->q.zero_point,
                              .clamp = true,
                              .min = (int32_t)bound_in(y, n->min),
                              .max = (int32_t)bound_in(y, n->max)};
  return KERN_OK;
}

/* Without what it points to. */
static kern_conv_desc describe_layer(const node *n, const tensor *x) {
  const window *w = &n->window;
  const bool is_float = x->type == TYPE_F32;
  return (kern_conv_desc){.struct_size = sizeof(kern_conv_desc),
                          .type = (kern_type)x->type,
                          .input_channels = last_dim(x),
                          .output_channels = output_channels(n),
                          .kernel_height = (uint32_t)w->taps[0],
                          .kernel_width = (uint32_t)w->taps[1],
                          .stride_height = (uint32_t)w->stride[0],
                          .stride_width = (uint32_t)w->stride[1],
                          .dilation_height = (uint32_t)w->dilation[0],
                          .dilation_width = (uint32_t)w->dilation[1],
                          .pad_top = (uint32_t)w->before[0],
                          .pad_left = (uint32_t)w->before[1],
                          .pad_bottom = (uint32_t)w->after[0],
                          .pad_right = (uint32_t)w->after[1],
                          .clamp = is_float,
                          .min = n->min,
                          .max = n->max,
                          .input_zero_point = x->q.zero_point,
                          .weight_zero_point = is_float ? 0 : n->inputs[1]->q.zero_point};
}

typedef struct {
  void *op;
  size_t batch, height, width;
  size_t input_offset, output_offset; /* in bytes, to a group's channels */
} convolution_step;

/* These calls cannot fail: their sizes were checked at loading, and their tensors are apart. */
static void run_dense(const void *details, const char *x, const char *unused, char *y) {
  (void)unused;
  const convolution_step *s = details;
  kern_conv_run(s->op, s->batch, s->height, s->width, x + s->input_offset, NULL, y + s->output_offset);
}

static void run_depthwise(const void *details, const char *x, const char *unused, char *y) {
  (void)unused;
  const convolution_step *s = details;
  kern_dwconv_run(s->op, s->batch, s->height, s->width, x, y);
}

static void destroy_dense(void *op) { kern_conv_destroy(op); }
static void destroy_depthwise(void *op) { kern_dwconv_destroy(op); }

static kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *d, kern_dwconv **op) {
  const kern_dwconv_desc desc = {.struct_size = sizeof desc,
                                 .type = d->type,
                                 .channels = d->input_channels,
                                 .multiplier = (uint32_t)(d->output_channels / d->input_channels),
                                 .kernel_height = d->kernel_height,
                                 .kernel_width = d->kernel_width,
                                 .stride_height = d->stride_height,
                                 .stride_width = d->stride_width,
                                 .dilation_height = d->dilation_height,
                                 .dilation_width = d->dilation_width,
                                 .pad_top = d->pad_top,
                                 .pad_left = d->pad_left,
                                 .pad_bottom = d->pad_bottom,
                                 .pad_right = d->pad_right,
                                 .weights = d->weights,
                                 .bias = d->bias,
                                 .clamp = d->clamp,
                                 .min = d->min,
                                 .max = d->max,
                                 .input_zero_point = d->input_zero_point,
                                 .weight_zero_point = d->weight_zero_point,
                                 .requantize = d->requantize};
  return kern_dwconv_create(ctx, &desc, op);
}

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const node *n;
  tensor *x, *y, *weights;
  kern_conv_desc layer;
  kern_requantize_desc requantize;
  size_t groups, depth; /* the weights of one output channel */
} convolution;

static kern_status add_group(planner *p, const convolution *c, size_t group) {
  const size_t first = group * c->layer.output_channels, depth = c->depth, *dims = c->x->shape.dims;
  kern_conv_desc d = c->layer;
  kern_requantize_desc requantize = c->requantize;
  d.weights = (const char *)c->weights->data + first * depth * element_size(c->weights);
  d.bias = bias_of(c->n) ? (const int32_t *)bias_of(c->n)->data + first : NULL;
  if (is_quantized(c->y)) {
    requantize.scales += first;
    requantize.channels = d.output_channels;
    d.requantize = &requantize;
  }
  convolution_step s = {NULL,
                        dims[0],
                        dims[1],
                        dims[2],
                        group * d.input_channels * element_size(c->x),
                        first * element_size(c->y)};
  step_request r = {DETAILS(s),
                    .a = c->x,
                    .y = c->y,
                    .multiply_adds = (uint64_t)(element_count(c->y) / c->groups) * depth,
                    .other_work =
                        256 * (uint64_t)(element_count(c->y) / last_dim(c->y)), /* starting on a pixel */
                    .layer = &c->layer};
  if (c->n->code == OP_DEPTHWISE_CONV_2D) {
    kern_dwconv *op = NULL;
    TRY(create_depthwise(p->model->ctx, &d, &op));
    r.run = run_depthwise;
    r.kernel = kern_dwconv_path(op, s.height, s.width, NULL, NULL, NULL);
    r.owned = (owned_operator){op, destroy_depthwise};
  } else {
    kern_conv *op = NULL;
    TRY(conv_create(p->model->ctx, &d, p->is_exact && c->n->code == OP_FULLY_CONNECTED, &op));
    r.run = run_dense;
    r.kernel = kern_conv_kernel(op);
    r.owned = (owned_operator){op, destroy_dense};
  }
  s.op = r.owned.op;
  return add_step(p, r);
}

kern_status lower_convolution(planner *p, const node *n) {
  convolution c = {.n = n, .x = n->inputs[0], .y = n->output, .weights = n->inputs[1], .groups = 1};
  if (n->code == OP_FULLY_CONNECTED) {
    const size_t rows = element_count(c.y) / output_channels(n);
    TRY(view_of(p, n->inputs[0], (extents){4, {1, 1, rows, last_dim(c.weights)}}, &c.x));
  }
  if (c.weights->type != c.x->type) { /* dynamic range */
    TRY(new_tensor(p->scratch, c.x, c.weights->shape, &c.weights));
    TRY(dequantize_constant(p, n->inputs[1], c.weights));
  }
  TRY(arena_charge(step_memory(p), 2 * (uint64_t)byte_count(c.weights))); /* for their packed copy */
  if (is_quantized(c.y)) TRY(describe_requantization(p, n, &c.requantize));
  c.layer = describe_layer(n, c.x);
  c.depth = (size_t)(n->window.taps[0] * n->window.taps[1]) *
            (n->code == OP_DEPTHWISE_CONV_2D ? 1 : last_dim(c.weights));
  if (n->code == OP_CONV_2D && last_dim(c.x) != last_dim(c.weights)) {
    c.groups = last_dim(c.x) / last_dim(c.weights);
    c.layer.input_pixel_stride = c.layer.input_channels;
    c.layer.output_pixel_stride = c.layer.output_channels;
    c.layer.input_channels /= c.groups;
    c.layer.output_channels /= c.groups;
  }
  for (size_t group = 0; group < c.groups; group++) TRY(add_group(p, &c, group));
  return KERN_OK;
}
