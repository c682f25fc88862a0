#include "scalar/scalar.h"

/* A column's weights, and what they stand for. */
typedef struct {
  const kern_extended_shape *shape;
  const kern_product_weights *weights;
  size_t index, blocks;
} column;

static int32_t stored_weight(const column *c, size_t k) {
  const size_t at = c->index * c->weights->column_stride + k * c->weights->depth_stride;
  return small_integer_at(c->weights->base.weights, at, c->shape->weight_type);
}

static float zero_point_of(const column *c, size_t block) {
  const bool differ = c->shape->product_flags & KERN_PRODUCT_ZERO_POINTS_DIFFER;
  return c->weights->zero_points[differ ? c->index * c->blocks + block : 0];
}

static float real_weight(const column *c, size_t k) {
  const kern_product_weights *w = c->weights;
  if (c->shape->weight_type == KERN_TYPE_F32)
    return ((const float *)w->base.weights)[c->index * w->column_stride + k * w->depth_stride];
  const size_t block = k / c->shape->block_size;
  const float steps = (float)stored_weight(c, k) - zero_point_of(c, block);
  return steps * w->scales[c->index * c->blocks + block];
}

static uint32_t sum_of_bytes(const kern_product_args *a, size_t row, const column *c, int32_t input_zero,
                             int32_t weight_zero) {
  uint32_t sum = 0;
  for (size_t k = 0; k < a->depth; k++)
    sum += (uint32_t)((byte_at(a->input, row * a->input_stride + k, c->shape->base.type) - input_zero) *
                      (stored_weight(c, k) - weight_zero));
  return sum;
}

static float real_sum(const kern_product_args *a, size_t row, const column *c) {
  const float *bias = c->weights->base.bias;
  float sum = bias ? bias[c->index] : 0;
  if (c->shape->base.type == KERN_TYPE_F32) {
    for (size_t k = 0; k < a->depth; k++)
      sum = multiply_add(sum, ((const float *)a->input)[row * a->input_stride + k], real_weight(c, k));
    return sum;
  }
  const kern_row_scale own = a->scales[row * a->scale_step];
  const float scale = own.scale * c->weights->scales[c->index];
  return multiply_add(
      sum, (float)(int32_t)sum_of_bytes(a, row, c, own.zero_point, (int32_t)zero_point_of(c, 0)), scale);
}

static void compute_output(const kern_product_args *a, size_t row, const column *c) {
  const kern_shape *s = &c->shape->base;
  const size_t j = c->index, at = row * a->output_stride + j;
  if (c->shape->output_type == KERN_TYPE_F32) {
    float sum = real_sum(a, row, c);
    if (a->residual) sum += j < a->residual_columns ? a->residual[row * a->residual_stride + j] : 0;
    ((float *)a->output)[at] = activated(sum, c->shape->activation, a->slopes, j, s);
  } else if (c->shape->output_type == KERN_TYPE_I32) {
    ((uint32_t *)a->output)[at] =
        sum_of_bytes(a, row, c, a->scales[row * a->scale_step].zero_point, (int32_t)zero_point_of(c, 0));
  } else {
    const uint32_t sum = ((const uint32_t *)c->weights->base.bias)[j] +
                         sum_of_bytes(a, row, c, s->input_zero_point, s->weight_zero_point);
    ((uint8_t *)a->output)[at] = requantize_one((int32_t)sum, &c->weights->base.scales[j], s);
  }
}

static void product(const kern_call *call) {
  const kern_product_args *a = (const kern_product_args *)call;
  column c = {call->shape, kern_weights_of(call->constants), .blocks = blocks_of(call->shape)};
  for (size_t row = 0; row < a->rows; row++)
    for (c.index = a->column_begin; c.index < a->column_end; c.index++) compute_output(a, row, &c);
}

const kern_kernel scalar_product = {sizeof(kern_kernel), "product", KERN_OPERATOR_PRODUCT,
                                    F32_TYPE | Q8_TYPES, .run = product};
