/* Making a dense convolution, and what can be asked of one. */
#include "operators/conv.h"

#include "base/memory.h"
#include "base/validate.h"
#include "operators/arithmetic.h"
#include "operators/tensors.h"
#include "operators/winograd.h"

#include <stdlib.h>

enum { SCRATCH_ALIGNMENT = 64 };

kern_status conv_describe(kern_conv_desc *d, kern_shape *shape, geometry *g, kern_scale **scales) {
  TRY(check_type(d->type));
  TRY(check_range("input_channels", d->input_channels, 1, KERN_MAX_CHANNELS));
  TRY(check_range("output_channels", d->output_channels, 1, KERN_MAX_CHANNELS));
  TRY(check_enum("", "weight_layout", (int)d->weight_layout, "KERN_WEIGHTS_HWC, KERN_WEIGHTS_CHW"));
  *shape = (kern_shape){.op = KERN_OPERATOR_CONV,
                        .type = d->type,
                        .input_channels = d->input_channels,
                        .output_channels = d->output_channels};
  TRY(geometry_describe(GEOMETRY_DESC_OF(*d), shape, g));
  TRY(resolve_pixel_stride("residual_pixel_stride", &d->residual_pixel_stride, d->output_channels));
  const uint64_t depth = (uint64_t)d->kernel_height * d->kernel_width * d->input_channels;
  TRY(check_weight_count(depth, depth > KERN_MAX_WEIGHTS ? 1 : d->output_channels));
  return arithmetic_describe(ARITHMETIC_DESC_OF(*d), shape, scales);
}

static size_t typical_side(size_t given, const geometry *g, const geometry_axis *axis) {
  enum { LARGE_SIDE = 56 };
  const size_t padded = min_size(given, KERN_MAX_IMAGE_SIDE) + axis->pad_before + axis->pad_after;
  return given == 0 ? LARGE_SIDE : g->same_padding ? given : max_size(padded, axis->reach) - axis->reach + 1;
}

static kern_extended_shape winograd_shape(const kern_conv_desc *d, const kern_shape *direct,
                                          const geometry *g, kern_precision precision) {
  kern_extended_shape shape = {*direct,
                               sizeof shape,
                               .output_type = direct->type,
                               .typical_height = typical_side(d->typical_height, g, &g->vertical),
                               .typical_width = typical_side(d->typical_width, g, &g->horizontal),
                               .precision = precision,
                               .copied_runs = runs_in_patch(direct)};
  shape.base.op = KERN_OPERATOR_WINOGRAD;
  return shape;
}

const void *conv_method(const kern_context *ctx, kern_conv_desc d, kern_precision precision) {
  kern_shape shape = {KERN_OPERATOR_CONV, d.type, d.input_channels, d.output_channels,
                      .weight_zero_point = d.weight_zero_point};
  geometry g;
  if (!d.winograd || geometry_describe(GEOMETRY_DESC_OF(d), &shape, &g) != KERN_OK) return NULL;
  kern_extended_shape transformed = winograd_shape(&d, &shape, &g, precision);
  return choose_winograd(&ctx->table, &shape, NULL, NULL, &transformed).kernel;
}

static kern_status bind_kernel(kern_context *ctx, const kern_conv_desc *d, const kern_shape *shape,
                               const geometry *g, const kern_scale *scales, kern_precision precision,
                               binding **bound) {
  TRY(context_resolve(&ctx));
  kern_extended_shape transformed = winograd_shape(d, shape, g, precision);
  kernel_choice chosen = {0};
  if (d->winograd) chosen = choose_winograd(&ctx->table, shape, d->weights, d->kernel, &transformed);
  TRY(binding_create(sizeof(kern_conv), ctx, chosen.kernel ? &transformed.base : shape,
                     chosen.kernel ? chosen.kernel->name : d->kernel,
                     &(kern_constants){d->weights, d->bias, scales}, bound));
  if (chosen.kernel) (*bound)->reason = chosen.reason;
  return KERN_OK;
}

kern_status conv_create(kern_context *ctx, const kern_conv_desc *desc, conv_arithmetic how, kern_conv **op) {
  kern_conv_desc d;
  kern_shape shape;
  geometry g;
  kern_scale *scales = NULL;
  TRY(read_struct("desc", desc, &d, sizeof d));
  const void *weights = d.weights;
  REQUIRE_POINTER(weights);
  TRY(conv_describe(&d, &shape, &g, &scales));
  if (how.rounds_once && scales) shape.rounding = KERN_ROUNDING_ONCE;
  void *transposed = NULL;
  if (d.weight_layout == KERN_WEIGHTS_CHW && taps_of(&shape) > 1)
    d.weights = transposed = transpose_to_hwc(&shape, shape.output_channels, shape.input_channels, d.weights);
  binding *bound = NULL;
  kern_status status =
      d.weights ? bind_kernel(ctx, &d, &shape, &g, scales, how.precision, &bound) : KERN_ERROR_MEMORY;
  free(transposed);
  free(scales);
  kern_conv *made = (kern_conv *)bound;
  if (status == KERN_OK)
    status = epilogue_create(ctx, &shape, d.requantize, d.residual, d.activation, &made->epilogue);
  if (status != KERN_OK) {
    kern_conv_destroy(made);
    return status;
  }
  made->geometry = g;
  made->residual_pixel_stride = d.residual_pixel_stride;
  *op = made;
  return KERN_OK;
}

size_t conv_scratch_size(const kern_conv *op) {
  return round_up(binding_scratch_size(&op->bound), SCRATCH_ALIGNMENT);
}

char *conv_allocate_scratch(const kern_conv *op) {
  return allocate(op->bound.ctx->threads.count, conv_scratch_size(op), "a convolution's scratch");
}

kern_status kern_conv_create(kern_context *ctx, const kern_conv_desc *desc, kern_conv **op) {
  REQUIRE_POINTER(op);
  kern_conv *made = NULL;
  TRY(conv_create(ctx, desc, (conv_arithmetic){0}, &made));
  char *scratch = conv_is_winograd(made) ? conv_allocate_scratch(made) : NULL;
  if (conv_is_winograd(made) && scratch == NULL) {
    kern_conv_destroy(made);
    return KERN_ERROR_MEMORY;
  }
  atomic_init(&made->spare_scratch, scratch);
  *op = made;
  return KERN_OK;
}

void kern_conv_destroy(kern_conv *op) {
  if (op == NULL) return;
  epilogue_destroy(&op->epilogue);
  free(op->spare_scratch);
  binding_destroy(&op->bound);
}

bool conv_is_winograd(const kern_conv *op) { return op->bound.shape.op == KERN_OPERATOR_WINOGRAD; }

kern_status kern_conv_output_size(const kern_conv *op, size_t height, size_t width, size_t *output_height,
                                  size_t *output_width) {
  REQUIRE_POINTER(op);
  return geometry_output_size(&op->geometry, height, width, output_height, output_width);
}

void join_pointwise_rows(rectangle *image, size_t *batch) {
  if (!is_pointwise(image->shape)) return;
  const size_t pixels = *batch * image->output_height * image->output_width;
  *batch = image->input_height = image->output_height = 1;
  image->input_width = image->output_width = pixels;
  image->input_row_stride = pixels * image->input_pixel_stride;
  image->output_row_stride = pixels * image->output_pixel_stride;
}

kern_status conv_measure(const kern_conv *op, size_t *batch, size_t height, size_t width, rectangle *image) {
  *image = (rectangle){.shape = &op->bound.shape, .constants = op->bound.constants};
  TRY(geometry_measure(&op->geometry, height, width, image));
  join_pointwise_rows(image, batch);
  return KERN_OK;
}

const table_kernel *conv_path_of(const kern_conv *op, const rectangle *image, const char **reason) {
  const binding *b = &op->bound;
  const kern_conv_args args = {sizeof args, *image, .channel_end = b->shape.output_channels};
  const kern_path path = b->kernel->code.conv_path && !is_empty(image)
                             ? b->kernel->code.conv_path(&args, b->ctx->table.machine)
                             : (kern_path){b->kernel->source, b->reason};
  if (reason) *reason = path.reason;
  return kernel_on_path(b, path);
}

const kern_kernel_info *kern_conv_path(const kern_conv *op, size_t height, size_t width,
                                       const char **reason) {
  rectangle image;
  if (op == NULL || conv_measure(op, &(size_t){1}, height, width, &image) != KERN_OK) return NULL;
  return &conv_path_of(op, &image, reason)->info;
}

const kern_kernel_info *kern_conv_kernel(const kern_conv *op) { return op ? &op->bound.kernel->info : NULL; }
const char *kern_conv_reason(const kern_conv *op) { return op ? op->bound.reason : NULL; }
