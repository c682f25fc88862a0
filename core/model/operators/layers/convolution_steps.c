#include "model/operators/layers/convolution_steps.h"

#include "model/operators/layers/dense_split.h"
#include "model/operators/layers/double_rounding.h"
#include "model/operators/layers/dynamic_range.h"
#include "model/operators/layers/merged_groups.h"
#include "model/operators/layers/product_steps.h"
#include "operators/conv.h"
#include "operators/dwconv.h"
#include "operators/winograd.h"

/* Corrects an image that the operator has measured with its own padding. */
static void set_padding(rectangle *image, const convolution_request *c) {
  if (image->shape->max_pad_height == 0 && image->shape->max_pad_width == 0) return;
  image->pad_top = (size_t)c->window->before[0];
  image->pad_left = (size_t)c->window->before[1];
  image->output_height = c->y->shape.dims[1];
  image->output_width = c->y->shape.dims[2];
}

/* ---- Dense ---- */

typedef struct {
  window_step window;
  kern_conv *op;
  const merged_conv *groups; /* NULL, or what `op` is the merged one of */
  size_t residual_channels;
  dense_split split;
} dense_step;

static void convolve_share(const step *s, const step_args *args, dense_share share) {
  const dense_step *d = s->details;
  const size_t pitch = s->operands[1].pitch, stride = stride_in(d->window.image.shape->type, pitch);
  const size_t whole_image = d->window.image.output_height * d->window.image.output_width;
  for (size_t first = share.pixels.begin; first < share.pixels.end;) {
    const rectangle r = first_rectangle(s, args, (span){first, share.pixels.end});
    const size_t pixels = r.output_height * r.output_width;
    const size_t images = pixels == whole_image && d->window.batch > 1 && conv_is_winograd(d->op)
                              ? (share.pixels.end - first) / pixels
                              : 1;
    conv_run_images(&(conv_call){d->op, &r, 1, d->residual_channels ? args->inputs[1] + first * pitch : NULL,
                                 stride, d->residual_channels, share.channels.begin, share.channels.end,
                                 args->scratch},
                    &r, images);
    if (d->groups) keep_nans_in_their_groups(d->groups, &r);
    first += images * pixels;
  }
}

static void run_dense(const step *s, const step_args *args) {
  const dense_step *d = s->details;
  for (span items = args->items; items.begin < items.end;)
    convolve_share(s, args, take_share(&d->window, &d->split, &items));
}

static void destroy_dense(void *op) { kern_conv_destroy(op); }

kern_status create_dense(kern_context *ctx, const kern_conv_desc *desc, conv_arithmetic how,
                         owned_operator *made) {
  kern_conv *op = NULL;
  TRY(conv_create(ctx, desc, how, &op));
  *made = (owned_operator){op, destroy_dense};
  return KERN_OK;
}

/* The kernel chooses for itself at each call, so this is only for the report. */
static void name_dense_path(step *s, size_t items) {
  const dense_step *d = s->details;
  const rectangle typical = d->split.pixel_pieces ? d->window.image : typical_rectangle(s, items);
  s->info->kernel = &conv_path_of(d->op, &typical, NULL)->info;
}

/* Spans must start a whole number of grains into an image. */
static size_t grain_for_winograd(const convolution_request *c, const kern_shape *shape) {
  const size_t *dims = c->y->shape.dims;
  const size_t image = dims[1] * dims[2], grain = winograd_grain(shape, dims[1], dims[2]);
  return dims[0] == 1 || image % grain == 0 ? grain : image;
}

/* Each call reads weights of several times the size, and ends on a part of a block. */
static void divide_for_winograd(const convolution_request *c, dense_split split, step_division *d) {
  enum { SAVING = 2, CALL_PIXELS = 48 };
  d->work /= SAVING;
  if (split.pixel_pieces) return;
  d->grain = split.pixel_grain;
  d->work_per_call += d->work / pixel_count(c->y) * CALL_PIXELS;
}

static kern_status add_dense_step(planner *p, const convolution_request *c) {
  const size_t *dims = c->x->shape.dims, element = element_size(c->x),
               channels = c->packed->group.output_channels;
  const merged_conv *groups = c->packed->form == MERGED_LAYER ? operator_of(c) : NULL;
  kern_conv *op = groups ? groups->merged : operator_of(c);
  dense_step d = {{.batch = dims[0],
                   .input_offset = c->group * c->packed->group.input_channels * element,
                   .output_offset = c->group * channels * element},
                  op,
                  groups,
                  .residual_channels = c->residual ? last_dim(c->residual) : 0};
  TRY(conv_measure(d.op, &d.window.batch, dims[1], dims[2], &d.window.image));
  set_padding(&d.window.image, c);
  const bool is_winograd = conv_is_winograd(op);
  d.split =
      split_for(p, c, is_winograd ? grain_for_winograd(c, d.window.image.shape) : pixel_grain_of(&d.window),
                KERN_POINTWISE_CHANNEL_STEP, is_winograd);
  operand inputs[] = {in_pixels(c->x), in_pixels(c->residual)}, output = in_pixels(c->y);
  step_request r = dense_request(c, &d.window, d.split, inputs, &output);
  if (is_winograd) divide_for_winograd(c, d.split, &r.division);
  r.name = "conv";
  r.details = &d, r.details_size = sizeof d;
  r.kernel = kern_conv_kernel(d.op);
  r.run = run_dense;
  r.scratch_bytes = conv_scratch_size(d.op);
  if (p->describes_steps && !p->is_folding) r.choose_path = name_dense_path;
  return add_step(p, r);
}

/* ---- Depthwise ---- */

typedef struct {
  window_step window;
  dwconv_path path;
} depthwise_step;

static void run_depthwise(const step *s, const step_args *args) {
  depthwise_step *d = s->details;
  FOR_EACH_RECTANGLE(s, args, args->items, dwconv_run_path(&d->path, &r));
}

static void choose_path(step *s, size_t items) {
  depthwise_step *d = s->details;
  d->path = dwconv_choose_path(d->path.op, typical_rectangle(s, items));
  if (s->info) s->info->kernel = &d->path.kernel->info;
}

static void destroy_depthwise(void *op) { kern_dwconv_destroy(op); }

static kern_dwconv_desc as_depthwise(const kern_conv_desc *d) {
  return (kern_dwconv_desc){.struct_size = sizeof(kern_dwconv_desc),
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
                            .requantize = d->requantize,
                            .activation = d->activation};
}

kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *desc, owned_operator *made) {
  const kern_dwconv_desc depthwise = as_depthwise(desc);
  kern_dwconv *op = NULL;
  TRY(kern_dwconv_create(ctx, &depthwise, &op));
  *made = (owned_operator){op, destroy_depthwise};
  return KERN_OK;
}

static kern_status add_depthwise_step(planner *p, const convolution_request *c) {
  const size_t *dims = c->x->shape.dims;
  depthwise_step d = {{.batch = dims[0]}, {.op = operator_of(c)}};
  TRY(dwconv_measure(d.path.op, dims[1], dims[2], &d.window.image));
  set_padding(&d.window.image, c);
  step_request r = request_for(c);
  r.details = &d, r.details_size = sizeof d;
  r.inputs = OPERANDS(in_pixels(c->x));
  r.outputs = OPERANDS(in_pixels(c->y));
  r.kernel = kern_dwconv_kernel(operator_of(c));
  r.run = run_depthwise;
  r.choose_path = choose_path;
  r.division = divide_windows(&d.window, r.multiply_adds * 3 / 4 + byte_count(c->x) / 2);
  return add_step(p, r);
}

/* ---- Any layer ---- */

kern_status add_layer_steps(planner *p, convolution_request c) {
  const packed_layer *packed = c.packed;
  kern_conv_desc description;
  if (p->describes_steps) {
    description = packed->group;
    description.pad_top = (uint32_t)c.window->before[0],
    description.pad_bottom = (uint32_t)c.window->after[0];
    description.pad_left = (uint32_t)c.window->before[1],
    description.pad_right = (uint32_t)c.window->after[1];
    c.description = &description;
  }
  for (c.group = 0; c.group < packed->group_count; c.group++)
    TRY(packed->form == PRODUCT_LAYER     ? add_product_step(p, &c)
        : packed->form == DYNAMIC_LAYER   ? add_dynamic_steps(p, &c)
        : packed->form == DEPTHWISE_LAYER ? add_depthwise_step(p, &c)
                                          : add_dense_step(p, &c));
  return packed->rounding.op ? add_double_rounding(p, packed->rounding.op, c.x, c.y) : KERN_OK;
}
