#include "operators/epilogue.h"

#include "base/memory.h"
#include "base/validate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static kern_status check_scale(const char *field, double scale) {
  if (is_usable_scale(scale)) return KERN_OK;
  return REFUSE("%s is %g; it must be a positive number that a float can hold", field, scale);
}

/* `d` describes the value so far as its `a`, and is left describing the sum so. */
static kern_status create_add(kern_context *ctx, const kern_residual_desc *given, kernel_desc *d,
                              epilogue *e) {
  if (d->type == KERN_TYPE_F32)
    return REFUSE("residual is set; it must be NULL for type F32, which needs no scales");
  kern_residual_desc r;
  TRY(read_struct("residual", given, &r, sizeof r));
  TRY(check_scale("residual.convolution_scale", r.convolution_scale));
  TRY(check_scale("residual.residual_scale", r.residual_scale));
  TRY(check_scale("residual.sum_scale", r.sum_scale));
  TRY(check_in_type("residual.", "residual_zero_point", r.residual_zero_point, d->type));
  TRY(check_in_type("residual.", "sum_zero_point", r.sum_zero_point, d->type));
  TRY(check_bounds_given("residual.", r.clamp, r.min, r.max));
  kernel_desc add = *d;
  if (r.clamp) {
    TRY(check_in_type("residual.", "min", r.min, d->type));
    TRY(check_in_type("residual.", "max", r.max, d->type));
    if (r.min > r.max) return REFUSE("residual.min is %d; it must not exceed residual.max, %d", r.min, r.max);
    add.min = (float)r.min;
    add.max = (float)r.max;
  }
  add.op = KERN_OPERATOR_ADD;
  add.a.scale = r.convolution_scale;
  add.b = (quantization){r.residual_scale, r.residual_zero_point};
  d->a = add.output = (quantization){r.sum_scale, r.sum_zero_point};
  return kernel_create(ctx, &add, &e->add);
}

static kern_status describe_quantized_activation(const kern_activation_desc *a, kernel_desc *d) {
  TRY(check_scale("activation.input_scale", a->input_scale));
  TRY(check_scale("activation.output_scale", a->output_scale));
  TRY(check_in_type("activation.", "output_zero_point", a->output_zero_point, d->type));
  d->a.scale = a->input_scale;
  d->output = (quantization){a->output_scale, a->output_zero_point};
  if (a->kind != KERN_ACTIVATION_PRELU) return KERN_OK;
  TRY(check_scale("activation.slope_scale", a->slope_scale));
  d->b = (quantization){a->slope_scale, a->slope_zero_point};
  return check_in_type("activation.", "slope_zero_point", a->slope_zero_point, d->type);
}

static kern_status create_activation(kern_context *ctx, const kern_shape *shape,
                                     const kern_activation_desc *given, kernel_desc *d, epilogue *e) {
  kern_activation_desc a;
  TRY(read_struct("activation", given, &a, sizeof a));
  TRY(check_enum("activation.", "kind", (int)a.kind, "KERN_ACTIVATION_NONE, _PRELU, _HARD_SWISH"));
  if (a.kind == KERN_ACTIVATION_NONE) return KERN_OK;
  const bool is_prelu = a.kind == KERN_ACTIVATION_PRELU, is_float = d->type == KERN_TYPE_F32;
  if (is_prelu && a.slopes == NULL)
    return REFUSE("activation.slopes is NULL; PRELU needs one for each output channel");
  if (is_float && (shape->min > -INFINITY || shape->max < INFINITY))
    return REFUSE("clamp is set, and so is activation; give only one of them");
  if (!is_float) TRY(describe_quantized_activation(&a, d));
  e->activation = a.kind;
  const size_t bytes = is_prelu ? shape->output_channels * type_size(d->type) : is_float ? 0 : TABLE_BYTES;
  if (bytes && (e->operand = allocate(1, bytes, "the activation")) == NULL) return KERN_ERROR_MEMORY;
  if (is_prelu)
    memcpy(e->operand, a.slopes, bytes);
  else if (!is_float)
    fill_table(&(table_desc){KERN_FUNCTION_HARD_SWISH, d->type, d->type, d->a, .output = d->output},
               e->operand);
  d->op = is_prelu ? KERN_OPERATOR_PRELU : is_float ? KERN_OPERATOR_HARD_SWISH : KERN_OPERATOR_LOOKUP;
  return kernel_create(ctx, d, &e->activate);
}

kern_status epilogue_create(kern_context *ctx, const kern_shape *shape,
                            const kern_requantize_desc *requantize, const kern_residual_desc *residual,
                            const kern_activation_desc *activation, epilogue *e) {
  kern_requantize_desc r = {0};
  if (requantize) TRY(read_struct("requantize", requantize, &r, sizeof r));
  kernel_desc d = {
      .type = shape->type, .min = -INFINITY, .max = INFINITY, .scheme = r.scheme, .a = {1, r.zero_point}};
  if (residual) TRY(create_add(ctx, residual, &d, e));
  return activation ? create_activation(ctx, shape, activation, &d, e) : KERN_OK;
}

void epilogue_destroy(epilogue *e) {
  binding_destroy(e->add);
  binding_destroy(e->activate);
  free(e->operand);
}

void epilogue_activate(const epilogue *e, const rectangle *r, size_t begin, size_t end) {
  const size_t element = type_size(r->shape->type), stride = r->output_pixel_stride;
  const char *operand =
      e->activation == KERN_ACTIVATION_PRELU ? (const char *)e->operand + begin * element : e->operand;
  const size_t rows = has_dense_rows(r) ? 1 : r->output_height,
               pixels = r->output_height / rows * r->output_width;
  for (size_t y = 0; y < rows; y++) {
    char *output = (char *)r->output + (y * r->output_row_stride + begin) * element;
    elementwise_run(e->activate, &(kern_map_args){.rows = pixels,
                                                  .length = end - begin,
                                                  .a = output,
                                                  .b = operand,
                                                  .output = output,
                                                  .a_stride = stride,
                                                  .output_stride = stride});
  }
}

void for_each_piece(const rectangle *whole, size_t pixels, rectangle_task task, void *job) {
  const size_t width = max_size(min_size(whole->output_width, pixels), 1),
               height = max_size(pixels / width, 1);
  for (size_t y = 0; y < whole->output_height; y += height) {
    const rectangle band = rows_of(whole, y, min_size(height, whole->output_height - y));
    for (size_t x = 0; x < whole->output_width; x += width) {
      const rectangle piece = columns_of(&band, x, min_size(width, whole->output_width - x));
      task(job, &piece);
    }
  }
}
