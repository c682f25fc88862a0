#include "operators/binding.h"

#include "base/memory.h"
#include "base/validate.h"

#include <stdlib.h>
#include <string.h>

static size_t weight_bytes(const kern_shape *shape) {
  const size_t taps =
      shape->op == KERN_OPERATOR_POINTWISE ? 1 : (size_t)shape->kernel_height * shape->kernel_width;
  const size_t each = shape->op == KERN_OPERATOR_DWCONV ? taps : taps * shape->input_channels;
  return each * shape->output_channels * type_size(shape->type);
}

static const void *append(char **end, const void *source, size_t bytes) {
  if (source == NULL) return NULL;
  *end += bytes;
  return memcpy(*end - bytes, source, bytes);
}

/* For kernels that have no packing of their own. */
static void *copy_constants(const kern_shape *shape, const kern_constants *from) {
  const size_t bias_bytes = from->bias ? shape->output_channels * sizeof(int32_t) : 0;
  const size_t scale_bytes = from->scales ? shape->output_channels * sizeof(kern_scale) : 0;
  kern_constants *copy = allocate(
      1, sizeof *copy + bias_bytes + scale_bytes + (from->weights ? weight_bytes(shape) : 0), "the weights");
  if (copy == NULL) return NULL;
  char *end = (char *)(copy + 1);
  copy->bias = append(&end, from->bias, bias_bytes);
  copy->scales = append(&end, from->scales, scale_bytes);
  copy->weights = append(&end, from->weights, weight_bytes(shape));
  return copy;
}

void *prepare_constants(const kern_kernel *kernel, const kern_shape *shape, kern_constants constants) {
  void *zero_bias = NULL, *prepared = NULL;
  if (constants.weights && constants.bias == NULL) {
    constants.bias = zero_bias = allocate(shape->output_channels, sizeof(int32_t), "the bias");
    if (zero_bias == NULL) return NULL;
  }
  if (kernel->pack) {
    prepared = allocate(1, kernel->packed_size(shape), "the packed weights");
    if (prepared) kernel->pack(shape, &constants, prepared);
  } else {
    prepared = copy_constants(shape, &constants);
  }
  free(zero_bias);
  return prepared;
}

kern_status binding_create(size_t size, kern_context *ctx, const kern_shape *shape, const char *forced_kernel,
                           kern_constants constants, binding **made) {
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
