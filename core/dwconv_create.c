#include "dwconv.h"
#include "scales.h"
#include "validate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint32_t or_one(uint32_t value) { return value ? value : 1; }

static kern_status check_counts(const kern_dwconv_desc *d) {
  const uint64_t pad_limit = d->padding == KERN_PADDING_SAME ? 0 : KERN_MAX_PADDING;
  const struct {
    const char *field;
    uint64_t value, low, high;
  } counts[] = {
      {"type", (uint32_t)d->type, KERN_TYPE_F32, KERN_TYPE_U8},
      {"channels", d->channels, 1, KERN_MAX_CHANNELS},
      {"channels * multiplier", (uint64_t)d->channels * or_one(d->multiplier), 1, KERN_MAX_CHANNELS},
      {"kernel_height", d->kernel_height, 1, KERN_MAX_KERNEL_SIDE},
      {"kernel_width", d->kernel_width, 1, KERN_MAX_KERNEL_SIDE},
      {"stride_height", d->stride_height, 0, KERN_MAX_STEP},
      {"stride_width", d->stride_width, 0, KERN_MAX_STEP},
      {"dilation_height", d->dilation_height, 0, KERN_MAX_STEP},
      {"dilation_width", d->dilation_width, 0, KERN_MAX_STEP},
      {"kernel_height * dilation_height", (uint64_t)d->kernel_height * d->dilation_height, 0,
       KERN_MAX_PADDING},
      {"kernel_width * dilation_width", (uint64_t)d->kernel_width * d->dilation_width, 0, KERN_MAX_PADDING},
      {"padding", (uint32_t)d->padding, KERN_PADDING_EXPLICIT, KERN_PADDING_SAME},
      {pad_limit ? "pad_top" : "with SAME padding, pad_top", d->pad_top, 0, pad_limit},
      {pad_limit ? "pad_left" : "with SAME padding, pad_left", d->pad_left, 0, pad_limit},
      {pad_limit ? "pad_bottom" : "with SAME padding, pad_bottom", d->pad_bottom, 0, pad_limit},
      {pad_limit ? "pad_right" : "with SAME padding, pad_right", d->pad_right, 0, pad_limit},
      {"weight_layout", (uint32_t)d->weight_layout, KERN_WEIGHTS_HWC, KERN_WEIGHTS_CHW},
  };
  for (size_t i = 0; i < sizeof counts / sizeof counts[0]; i++)
    TRY(check_range(counts[i].field, counts[i].value, counts[i].low, counts[i].high));
  return KERN_OK;
}

static uint32_t max_pad(const dwconv_axis *axis, bool same) {
  if (same) return (uint32_t)(axis->reach / 2);
  return (uint32_t)(axis->pad_before > axis->pad_after ? axis->pad_before : axis->pad_after);
}

static kern_status describe_geometry(const kern_dwconv_desc *d, kern_shape *s, dwconv_geometry *g) {
  TRY(check_counts(d));
  *s = (kern_shape){.op = KERN_OPERATOR_DWCONV,
                    .type = d->type,
                    .input_channels = d->channels,
                    .output_channels = d->channels * or_one(d->multiplier),
                    .multiplier = or_one(d->multiplier),
                    .kernel_height = d->kernel_height,
                    .kernel_width = d->kernel_width,
                    .stride_height = or_one(d->stride_height),
                    .stride_width = or_one(d->stride_width),
                    .dilation_height = or_one(d->dilation_height),
                    .dilation_width = or_one(d->dilation_width),
                    .input_zero_point = d->input_zero_point,
                    .weight_zero_point = d->weight_zero_point};
  *g = (dwconv_geometry){.vertical = {(s->kernel_height - 1) * s->dilation_height + 1, s->stride_height,
                                      d->pad_top, d->pad_bottom},
                         .horizontal = {(s->kernel_width - 1) * s->dilation_width + 1, s->stride_width,
                                        d->pad_left, d->pad_right},
                         .same_padding = d->padding == KERN_PADDING_SAME,
                         .input_pixel_stride = d->input_pixel_stride,
                         .output_pixel_stride = d->output_pixel_stride};
  s->max_pad_height = max_pad(&g->vertical, g->same_padding);
  s->max_pad_width = max_pad(&g->horizontal, g->same_padding);
  TRY(resolve_pixel_stride("input_pixel_stride", &g->input_pixel_stride, s->input_channels));
  TRY(resolve_pixel_stride("output_pixel_stride", &g->output_pixel_stride, s->output_channels));
  return check_weight_count((uint64_t)s->kernel_height * s->kernel_width, s->output_channels);
}

static kern_status describe_f32(const kern_dwconv_desc *d, kern_shape *shape) {
  if (d->requantize) return REFUSE("requantize is set; it must be NULL for type F32");
  if (d->input_zero_point)
    return REFUSE("input_zero_point is %d; it must be 0 for type F32", d->input_zero_point);
  if (d->weight_zero_point)
    return REFUSE("weight_zero_point is %d; it must be 0 for type F32", d->weight_zero_point);
  TRY(resolve_clamp(d->clamp, d->min, d->max, shape));
  const size_t count = (size_t)d->kernel_height * d->kernel_width * shape->output_channels;
  size_t finite = 0;
  while (finite < count && isfinite(((const float *)d->weights)[finite])) finite++;
  shape->finite_weights = finite == count;
  return KERN_OK;
}

static kern_status describe_quantized(const kern_dwconv_desc *d, kern_shape *shape, kern_scale **scales) {
  if (d->clamp) return REFUSE("clamp is set; it is for type F32 only, and requantize.clamp bounds S8 and U8");
  TRY(check_in_type("", "input_zero_point", d->input_zero_point, d->type));
  TRY(check_in_type("", "weight_zero_point", d->weight_zero_point, d->type));
  kern_requantize_desc r;
  TRY(read_struct("requantize", d->requantize, &r, sizeof r));
  if (r.type != d->type)
    return REFUSE("requantize.type is %d; it must equal type, %d", (int)r.type, (int)d->type);
  if (r.scales && r.channels != shape->output_channels)
    return REFUSE("requantize.channels is %zu; it must equal channels * multiplier, %zu", r.channels,
                  shape->output_channels);
  TRY(scales_check(&r, "requantize.", shape));
  shape->finite_weights = true;
  *scales = scales_create(&r, shape);
  return *scales ? KERN_OK : KERN_ERROR_MEMORY;
}

static void *transpose_to_hwc(const kern_shape *shape, const char *chw) {
  const size_t taps = (size_t)shape->kernel_height * shape->kernel_width, channels = shape->output_channels;
  const size_t element = type_size(shape->type);
  char *hwc = allocate(taps * channels, element, "the transposed weights");
  for (size_t c = 0; hwc && c < channels; c++)
    for (size_t tap = 0; tap < taps; tap++)
      memcpy(hwc + (tap * channels + c) * element, chw + (c * taps + tap) * element, element);
  return hwc;
}

kern_status kern_dwconv_create(kern_context *ctx, const kern_dwconv_desc *desc, kern_dwconv **op) {
  REQUIRE_POINTER(op);
  kern_dwconv_desc d;
  kern_shape shape;
  dwconv_geometry geometry;
  kern_scale *scales = NULL;
  TRY(read_struct("desc", desc, &d, sizeof d));
  TRY(describe_geometry(&d, &shape, &geometry));
  const void *weights = d.weights;
  REQUIRE_POINTER(weights);
  TRY(d.type == KERN_TYPE_F32 ? describe_f32(&d, &shape) : describe_quantized(&d, &shape, &scales));

  void *transposed = NULL;
  if (d.weight_layout == KERN_WEIGHTS_CHW) weights = transposed = transpose_to_hwc(&shape, weights);
  binding *made = NULL;
  const kern_status status = weights ? binding_create(sizeof **op, ctx, &shape, d.kernel,
                                                      (kern_constants){weights, d.bias, scales}, &made)
                                     : KERN_ERROR_MEMORY;
  free(transposed);
  free(scales);
  TRY(status);
  *op = (kern_dwconv *)made;
  (*op)->geometry = geometry;
  return KERN_OK;
}

void kern_dwconv_destroy(kern_dwconv *op) { binding_destroy((binding *)op); }

const kern_kernel_info *kern_dwconv_kernel(const kern_dwconv *op) {
  return op ? &op->bound.kernel->info : NULL;
}
