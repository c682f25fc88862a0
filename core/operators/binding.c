#include "operators/binding.h"

#include "base/memory.h"
#include "base/validate.h"
#include "scalar/scalar.h"

#include <stdlib.h>
#include <string.h>

static size_t weight_bytes(const kern_shape *shape, const kern_constants *constants) {
  const size_t columns = shape->output_channels;
  if (shape->op == KERN_OPERATOR_PRODUCT) {
    const kern_product_weights *w = kern_weights_of(constants);
    return size_of_elements(kern_extended(shape)->weight_type,
                            (columns - 1) * w->column_stride + (shape->input_channels - 1) * w->depth_stride +
                                1);
  }
  const size_t taps =
      shape->op == KERN_OPERATOR_POINTWISE ? 1 : (size_t)shape->kernel_height * shape->kernel_width;
  const size_t each = shape->op == KERN_OPERATOR_DWCONV ? taps : taps * shape->input_channels;
  return each * columns * type_size(shape->type);
}

static const void *append(char **end, const void *source, size_t bytes) {
  if (source == NULL) return NULL;
  *end += bytes;
  return memcpy(*end - bytes, source, bytes);
}

/* Those of any other operator are only the base of these. */
static kern_product_weights all_constants(const kern_shape *shape, const kern_constants *constants) {
  return shape->op == KERN_OPERATOR_PRODUCT ? *kern_weights_of(constants)
                                            : (kern_product_weights){.base = *constants};
}

/* For kernels that have no packing of their own. */
static void *copy_constants(const kern_shape *shape, const kern_product_weights *from) {
  const size_t columns = shape->output_channels, bias_bytes = from->base.bias ? columns * sizeof(int32_t) : 0,
               scale_bytes = from->base.scales ? columns * sizeof(kern_scale) : 0,
               list_bytes = from->scales ? columns * blocks_of(kern_extended(shape)) * sizeof(float) : 0,
               bytes = from->base.weights ? weight_bytes(shape, &from->base) : 0;
  kern_product_weights *copy =
      allocate(1, sizeof *copy + bias_bytes + scale_bytes + 2 * list_bytes + bytes, "the weights");
  if (copy == NULL) return NULL;
  char *end = (char *)(copy + 1);
  *copy = *from;
  copy->base.bias = append(&end, from->base.bias, bias_bytes);
  copy->base.scales = append(&end, from->base.scales, scale_bytes);
  copy->scales = append(&end, from->scales, list_bytes);
  copy->zero_points = append(&end, from->zero_points, list_bytes);
  copy->base.weights = append(&end, from->base.weights, bytes);
  return copy;
}

void *prepare_constants(const kern_kernel *kernel, const kern_shape *shape, const kern_constants *given) {
  kern_product_weights constants = all_constants(shape, given);
  void *zero_bias = NULL, *prepared = NULL;
  if (given->weights && given->bias == NULL) {
    constants.base.bias = zero_bias = allocate(shape->output_channels, sizeof(int32_t), "the bias");
    if (zero_bias == NULL) return NULL;
  }
  const bool weights_vary = shape->op == KERN_OPERATOR_PRODUCT && given->weights == NULL;
  if (kernel->pack && !weights_vary) {
    prepared = allocate(1, kernel->packed_size(shape), "the packed weights");
    if (prepared) kernel->pack(shape, &constants.base, prepared);
  } else {
    prepared = copy_constants(shape, &constants);
  }
  free(zero_bias);
  return prepared;
}

kern_status binding_create(size_t size, kern_context *ctx, const kern_shape *shape, const char *forced_kernel,
                           const kern_constants *constants, binding **made) {
  TRY(context_resolve(&ctx));
  kernel_choice chosen = {0};
  if (forced_kernel)
    TRY(choose_named_kernel(&ctx->table, shape, forced_kernel, &chosen));
  else
    chosen = choose_kernel(&ctx->table, shape);
  binding *bound = allocate(1, size, "an operator");
  void *prepared = bound ? prepare_constants(&chosen.kernel->code, shape, constants) : NULL;
  if (prepared == NULL) {
    free(bound);
    return KERN_ERROR_MEMORY;
  }
  ctx->references++;
  *bound = (binding){ctx, chosen.kernel, chosen.reason, {*shape}, prepared};
  if (shape->op >= KERN_OPERATOR_UNARY) bound->extended = *kern_extended(shape);
  *made = bound;
  return KERN_OK;
}

void binding_destroy(binding *bound) {
  if (bound == NULL) return;
  free(bound->constants);
  kern_context_destroy(bound->ctx);
  free(bound);
}

const table_kernel *kernel_on_path(const binding *bound, kern_path path) {
  const table_kernel *kernel = kernel_from_source(&bound->ctx->table, path.kernel);
  return kernel ? kernel : bound->kernel;
}

size_t binding_scratch_size(const binding *bound) {
  const kern_kernel *code = &bound->kernel->code;
  return code->scratch_size ? code->scratch_size(&bound->shape) : 0;
}
