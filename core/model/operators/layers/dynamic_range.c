#include "model/operators/layers/dynamic_range.h"

#include "base/memory.h"
#include "base/validate.h"
#include "model/operators/window.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  binding bound;
  kern_activation activation;
  float slopes[];
} dynamic_conv;

static bool are_7_bit(const int8_t *weights, size_t count) {
  enum { RUN = 64 }; /* which the compiler turns into vector code */
  uint8_t largest = 0;
  size_t done = 0;
  for (; done + RUN <= count && largest <= 128; done += RUN)
    for (size_t i = 0; i < RUN; i++) {
      const uint8_t shifted = (uint8_t)(weights[done + i] + 64);
      largest = shifted > largest ? shifted : largest;
    }
  while (largest <= 128 && done < count) largest = (uint8_t)(weights[done++] + 64);
  return largest <= 128;
}

kern_status create_dynamic(kern_context *ctx, const kern_conv_desc *d, const scale_list *weight_scales,
                           owned_operator *made) {
  const size_t channels = d->output_channels,
               slope_bytes = d->activation->slopes ? channels * sizeof(float) : 0;
  TRY(check_range("output_channels", channels, 1, KERN_MAX_CHANNELS));
  kern_extended_shape shape = {
      {KERN_OPERATOR_DYNAMIC_CONV, KERN_TYPE_S8, d->input_channels, channels, .min = d->min, .max = d->max},
      sizeof shape,
      .output_type = KERN_TYPE_F32};
  geometry unused;
  TRY(geometry_describe(GEOMETRY_DESC_OF(*d), &shape.base, &unused));
  shape.has_7_bit_weights =
      are_7_bit(d->weights, channels * d->kernel_height * d->kernel_width * d->input_channels);
  kern_scale *scales = allocate(channels, sizeof *scales, "the scales");
  if (scales == NULL) return KERN_ERROR_MEMORY;
  for (size_t c = 0; c < channels; c++) scales[c].scale = weight_scales->values[c % weight_scales->count];
  binding *bound = NULL;
  const kern_status status = binding_create(sizeof(dynamic_conv) + slope_bytes, ctx, &shape.base, NULL,
                                            (kern_constants){d->weights, d->bias, scales}, &bound);
  free(scales);
  TRY(status);
  dynamic_conv *op = (dynamic_conv *)bound;
  op->activation = d->activation->kind;
  if (slope_bytes) memcpy(op->slopes, d->activation->slopes, slope_bytes);
  *made = owned_binding(bound);
  return KERN_OK;
}

/* ---- To bytes. The items are the rows that get a scale ---- */

static void run_quantize(const step *s, const step_args *args) {
  const binding *bound = s->bound;
  const size_t length = first_output(s)->pitch, first = args->items.begin;
  const kern_dynamic_quantize_args rows = {binding_call(bound, sizeof rows, args->scratch),
                                           args->items.end - first,
                                           length,
                                           (const float *)args->inputs[0] + first * length,
                                           (int8_t *)args->outputs[0] + first * length,
                                           (kern_row_scale *)args->outputs[1] + first};
  bound->kernel->code.run(&rows.call);
}

static kern_status repeat_own_scale(planner *p, const tensor *x, tensor *scales) {
  kern_row_scale *each = NULL;
  TRY(make_constant(p->graph, scales, (void *)&each));
  for (size_t i = 0; i < element_count(scales); i++)
    each[i] = (kern_row_scale){(float)x->q.scale, x->q.zero_point};
  return KERN_OK;
}

static kern_status add_quantize_step(planner *p, tensor *x, size_t rows, tensor **bytes, tensor **scales) {
  const size_t length = element_count(x) / rows;
  TRY(new_tensor(p->graph, &(tensor){x->name, .type = KERN_TYPE_I64}, SHAPE(rows), scales));
  _Static_assert(sizeof(kern_row_scale) == sizeof(int64_t), "a scale fills an element of its tensor");
  if (is_quantized(x)) return *bytes = x, repeat_own_scale(p, x, *scales);
  TRY(new_tensor(p->graph, &(tensor){x->name, .type = KERN_TYPE_S8}, x->shape, bytes));
  return add_kernel_step(
      p, (kernel_desc){KERN_OPERATOR_DYNAMIC_QUANTIZE, .type = x->type, .output_type = KERN_TYPE_S8},
      (step_request){.name = "to_bytes",
                     .run = run_quantize,
                     .inputs = OPERANDS(in_items_of(length * sizeof(float), x)),
                     .outputs =
                         OPERANDS(in_items_of(length, *bytes), in_items_of(sizeof(kern_row_scale), *scales)),
                     .division = {rows, .work = 3 * (uint64_t)byte_count(x)}});
}

/* ---- The products ---- */

typedef struct {
  window_step window;
  const dynamic_conv *op;
  size_t residual_channels;
  bool scales_pixels, splits_channels;
} dynamic_step;

static void convolve(const step *s, const step_args *args, rectangle r, size_t first, span channels) {
  const dynamic_step *d = s->details;
  const size_t pixels = d->window.image.output_height * d->window.image.output_width,
               residual_stride = s->operands[1].pitch / sizeof(float);
  /* The rectangle was measured for bytes. */
  r.output_pixel_stride /= sizeof(float);
  r.output_row_stride /= sizeof(float);
  const kern_conv_args conv = {sizeof conv,
                               r,
                               channels.begin,
                               channels.end,
                               d->residual_channels ? (const float *)args->inputs[1] + first * residual_stride
                                                    : NULL,
                               d->window.image.output_width * residual_stride,
                               residual_stride,
                               d->op->activation,
                               d->op->slopes,
                               d->residual_channels};
  const kern_dynamic_conv_args whole = {binding_call(&d->op->bound, sizeof whole, args->scratch), &conv,
                                        (const kern_row_scale *)args->inputs[2] +
                                            (d->scales_pixels ? first : first / pixels),
                                        d->scales_pixels};
  d->op->bound.kernel->code.run(&whole.call);
}

static void run_products(const step *s, const step_args *args) {
  const dynamic_step *d = s->details;
  const dense_share share = share_of_items(&d->window, d->splits_channels, args->items);
  FOR_EACH_RECTANGLE(s, args, share.pixels, convolve(s, args, r, first, share.channels));
}

/* The output's own shape does not tell, since that of a product has any rank. */
static size_t outputs_along(const window *w, size_t axis, size_t side) {
  const int64_t padded = (int64_t)side + w->before[axis] + w->after[axis];
  return (size_t)((padded - (w->taps[axis] - 1) * w->dilation[axis] - 1) / w->stride[axis] + 1);
}

kern_status add_dynamic_steps(planner *p, const convolution_request *c) {
  const bool scales_pixels = c->has_own_rows;
  const size_t *from = c->x->shape.dims;
  const size_t rows = scales_pixels ? element_count(c->x) / from[3] : from[0];
  tensor *bytes = NULL, *scales = NULL;
  TRY(add_quantize_step(p, c->x, rows, &bytes, &scales));
  const dynamic_conv *op = operator_of(c);
  const size_t height = outputs_along(c->window, 0, from[1]), width = outputs_along(c->window, 1, from[2]);
  dynamic_step d = {{{&op->bound.shape, op->bound.constants, .input_height = from[1], .input_width = from[2],
                      .pad_top = (size_t)c->window->before[0], .pad_left = (size_t)c->window->before[1],
                      .output_height = height, .output_width = width},
                     .batch = from[0]},
                    op,
                    c->residual ? last_dim(c->residual) : 0,
                    scales_pixels,
                    is_split_by_channels(p, c, false)};
  operand inputs[] = {in_pixels(bytes), in_pixels(c->residual), whole(scales)}, output = in_pixels(c->y);
  step_request r = dense_request(c, &d.window, d.splits_channels, inputs, &output);
  r.name = "dynamic";
  r.details = &d, r.details_size = sizeof d;
  r.inputs.count = COUNT_OF(inputs);
  r.bound = &op->bound;
  r.run = run_products;

  return add_step(p, r);
}
