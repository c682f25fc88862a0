#include "model/operators/layers/dynamic_range.h"

#include "base/memory.h"
#include "base/validate.h"
#include "model/operators/layers/dense_split.h"
#include "model/plan/storage.h"
#include "operators/weight_facts.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  binding bound;
  kern_activation activation;
  float slopes[];
} dynamic_conv;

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
                                            &(kern_constants){d->weights, d->bias, scales}, &bound);
  free(scales);
  TRY(status);
  dynamic_conv *op = (dynamic_conv *)bound;
  op->activation = d->activation->kind;
  if (slope_bytes) memcpy(op->slopes, d->activation->slopes, slope_bytes);
  *made = owned_binding(bound);
  return KERN_OK;
}

/* ---- To bytes. The items are the rows that get a scale ---- */

static void quantize_rows(const step *s, const step_args *args, kern_row_scale *scales) {
  const binding *bound = s->bound;
  const size_t length = first_output(s)->pitch, first = args->items.begin;
  const kern_dynamic_quantize_args rows = {binding_call(bound, sizeof rows, args->scratch),
                                           args->items.end - first,
                                           length,
                                           (const float *)args->inputs[0] + first * length,
                                           (int8_t *)args->outputs[0] + first * length,
                                           scales};
  bound->kernel->code.run(&rows.call);
}

static void run_quantize(const step *s, const step_args *args) {
  quantize_rows(s, args, (kern_row_scale *)args->outputs[1] + args->items.begin);
}

static kern_status add_quantize_step(planner *p, tensor *x, size_t rows, step_function run,
                                     operand_list outputs) {
  return add_kernel_step(
      p, (kernel_desc){KERN_OPERATOR_DYNAMIC_QUANTIZE, .type = x->type, .output_type = KERN_TYPE_S8},
      (step_request){.name = "to_bytes",
                     .run = run,
                     .inputs = OPERANDS(in_items_of(byte_count(x) / rows, x)),
                     .outputs = outputs,
                     .division = {rows, .work = 3 * (uint64_t)byte_count(x)}});
}

kern_status quantize_input(planner *p, const convolution_request *c, quantized_input *q) {
  tensor *x = c->x, **bytes = &q->bytes, **scales = &q->scales;
  const size_t rows = c->packed->shares_scale || is_quantized(x) ? 1
                      : c->has_own_rows                          ? x->shape.dims[2]
                                                                 : x->shape.dims[0],
               length = element_count(x) / rows;
  q->pixels_per_scale = element_count(c->y) / c->packed->group.output_channels / rows;
  storage *of_floats = &(storage){0};
  if (x->data == NULL) TRY(storage_of(p, x, &of_floats));
  if (of_floats->rounded && element_count(of_floats->row_scales) == rows)
    return *scales = of_floats->row_scales, view_of(p, of_floats->rounded, x->shape, bytes);
  TRY(new_tensor(p->graph, &(tensor){x->name, .type = KERN_TYPE_I64}, SHAPE(rows), scales));
  _Static_assert(sizeof(kern_row_scale) == sizeof(int64_t), "a scale fills an element of its tensor");
  if (is_quantized(x))
    return *bytes = x, new_constant(p->graph, *scales, SHAPE(1),
                                    &(kern_row_scale){(float)x->q.scale, x->q.zero_point}, scales);
  TRY(new_tensor(p->graph, &(tensor){x->name, .type = KERN_TYPE_S8}, x->shape, bytes));
  of_floats->rounded = *bytes, of_floats->row_scales = *scales;
  return add_quantize_step(
      p, x, rows, run_quantize,
      OPERANDS(in_items_of(length, *bytes), in_items_of(sizeof(kern_row_scale), *scales)));
}

/* ---- That step as a node ---- */

static void run_quantize_whole(const step *s, const step_args *args) {
  const size_t count = first_output(s)->pitch;
  kern_row_scale found;
  quantize_rows(s, args, &found);
  const bool is_flat = found.scale == FLT_MIN &&
                       memcmp(args->outputs[0], args->outputs[0] + 1, count - 1) == 0 &&
                       *(int8_t *)args->outputs[0] == found.zero_point;
  *(float *)args->outputs[1] = is_flat ? 1 : found.scale;
  *(int8_t *)args->outputs[2] = (int8_t)found.zero_point;
}

static kern_status infer_quantize(node *n) {
  TRY(set_shape(n->outputs[1], (extents){0}));
  TRY(set_shape(n->outputs[2], (extents){0}));
  return set_shape(output_of(n), n->inputs[0]->shape);
}

static kern_status lower_quantize(planner *p, const node *n) {
  return add_quantize_step(p, n->inputs[0], 1, run_quantize_whole,
                           OPERANDS(in_items_of(byte_count(output_of(n)), output_of(n)), whole(n->outputs[1]),
                                    whole(n->outputs[2])));
}

const node_kind dynamic_quantize_kind = {.types = F32_TYPE,
                                         .flags = CHANGES_TYPE | TAKES_OPEN_SIZES,
                                         .infer = infer_quantize,
                                         .lower = lower_quantize};

/* ---- The products ---- */

typedef struct {
  window_step window;
  const dynamic_conv *op;
  size_t residual_channels, pixels_per_scale;
  dense_split split;
} dynamic_step;

static void convolve(const step *s, const step_args *args, rectangle r, size_t first, span channels) {
  const dynamic_step *d = s->details;
  const size_t residual_stride = s->operands[1].pitch / sizeof(float);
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
                                        (const kern_row_scale *)args->inputs[2] + first / d->pixels_per_scale,
                                        d->pixels_per_scale == 1 && r.output_width > 1};
  d->op->bound.kernel->code.run(&whole.call);
}

static void run_products(const step *s, const step_args *args) {
  const dynamic_step *d = s->details;
  for (span items = args->items; items.begin < items.end;) {
    const dense_share share = take_share(&d->window, &d->split, &items);
    FOR_EACH_RECTANGLE(s, args, share.pixels, convolve(s, args, r, first, share.channels));
  }
}

kern_status add_dynamic_steps(planner *p, const convolution_request *c) {
  quantized_input x;
  TRY(quantize_input(p, c, &x));
  const dynamic_conv *op = operator_of(c);
  dynamic_step d = {windows_of(c, &op->bound.shape), op, c->residual ? last_dim(c->residual) : 0,
                    .pixels_per_scale = x.pixels_per_scale};
  d.split = split_for(p, c, pixel_grain_of(&d.window), KERN_POINTWISE_CHANNEL_STEP, false);
  d.window.image.constants = op->bound.constants;
  operand inputs[] = {in_pixels(x.bytes), in_pixels(c->residual), whole(x.scales)}, output = in_pixels(c->y);
  step_request r = dense_request(c, &d.window, d.split, inputs, &output);
  r.name = "dynamic";
  r.details = &d, r.details_size = sizeof d;
  r.inputs.count = COUNT_OF(inputs);
  r.bound = &op->bound;
  r.run = run_products;

  return add_step(p, r);
}
