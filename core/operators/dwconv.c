#include "operators/dwconv.h"

#include "base/validate.h"
#include "machine/float_mode.h"
#include "operators/arithmetic.h"
#include "operators/epilogue.h"
#include "operators/tensors.h"

#include <stdlib.h>
#include <string.h>

static kern_status describe(const kern_dwconv_desc *d, kern_shape *shape, geometry *g, kern_scale **scales) {
  const uint32_t multiplier = d->multiplier ? d->multiplier : 1;
  TRY(check_type(d->type));
  TRY(check_range("channels", d->channels, 1, KERN_MAX_CHANNELS));
  TRY(check_range("channels * multiplier", (uint64_t)d->channels * multiplier, 1, KERN_MAX_CHANNELS));
  TRY(check_enum("", "weight_layout", (int)d->weight_layout, "KERN_WEIGHTS_HWC, KERN_WEIGHTS_CHW"));
  *shape = (kern_shape){.op = KERN_OPERATOR_DWCONV,
                        .type = d->type,
                        .input_channels = d->channels,
                        .output_channels = d->channels * multiplier,
                        .multiplier = multiplier};
  TRY(geometry_describe(GEOMETRY_DESC_OF(*d), shape, g));
  const uint64_t taps = (uint64_t)d->kernel_height * d->kernel_width;
  TRY(check_weight_count(taps, shape->output_channels));
  const void *weights = d->weights;
  REQUIRE_POINTER(weights);
  shape->finite_weights =
      is_quantized_type(d->type) || are_finite(weights, (size_t)taps * shape->output_channels);
  return arithmetic_describe(ARITHMETIC_DESC_OF(*d), shape, scales);
}

static bool has_denormal_bias(const kern_shape *shape, const void *bias) {
  const uint32_t *bits = bias; /* comparing floats would depend on the mode */
  for (size_t c = 0; bias && shape->type == KERN_TYPE_F32 && c < shape->output_channels; c++)
    if ((bits[c] & 0x7F800000) == 0 && (bits[c] & 0x007FFFFF) != 0) return true;
  return false;
}

static kern_status bind_kernel_that_adds_padding(kern_dwconv *op, kern_constants constants) {
  binding *b = &op->adds_padding;
  *b = op->bound;
  b->shape.finite_weights = false;
  b->kernel = choose_kernel_like(&b->ctx->table, &b->shape, op->bound.kernel).kernel;
  b->reason = "With a denormal bias and flush-to-zero, the taps on padding cannot be left out.";
  b->constants = prepare_constants(&b->kernel->code, &b->shape, &constants);
  return b->constants ? KERN_OK : KERN_ERROR_MEMORY;
}

static kern_status bind(kern_context *ctx, const kern_shape *shape, const char *kernel,
                        kern_constants constants, kern_dwconv **op) {
  if (constants.weights == NULL) return KERN_ERROR_MEMORY;
  binding *made = NULL;
  TRY(binding_create(sizeof **op, ctx, shape, kernel, &constants, &made));
  *op = (kern_dwconv *)made;
  const bool may_flush = kern_cpu()->features & KERN_FEATURE_SSE2;
  return may_flush && has_denormal_bias(shape, constants.bias) ? bind_kernel_that_adds_padding(*op, constants)
                                                               : KERN_OK;
}

kern_status kern_dwconv_create(kern_context *ctx, const kern_dwconv_desc *desc, kern_dwconv **op) {
  REQUIRE_POINTER(op);
  kern_dwconv_desc d;
  kern_shape shape;
  geometry g;
  kern_scale *scales = NULL;
  TRY(read_struct("desc", desc, &d, sizeof d));
  TRY(describe(&d, &shape, &g, &scales));
  void *transposed = NULL;
  if (d.weight_layout == KERN_WEIGHTS_CHW)
    d.weights = transposed = transpose_to_hwc(&shape, 1, shape.output_channels, d.weights);
  kern_dwconv *made = NULL;
  kern_status status = bind(ctx, &shape, d.kernel, (kern_constants){d.weights, d.bias, scales}, &made);
  if (status == KERN_OK)
    status = epilogue_create(ctx, &shape, d.requantize, NULL, d.activation, &made->epilogue);
  free(transposed);
  free(scales);
  if (status != KERN_OK) {
    kern_dwconv_destroy(made);
    return status;
  }
  made->geometry = g;
  *op = made;
  return KERN_OK;
}

void kern_dwconv_destroy(kern_dwconv *op) {
  if (op == NULL || op->streams-- > 0) return;
  free(op->adds_padding.constants);
  epilogue_destroy(&op->epilogue);
  binding_destroy((binding *)op);
}

kern_status kern_dwconv_output_size(const kern_dwconv *op, size_t height, size_t width, size_t *output_height,
                                    size_t *output_width) {
  REQUIRE_POINTER(op);
  return geometry_output_size(&op->geometry, height, width, output_height, output_width);
}

typedef struct {
  const binding *bound;
  const epilogue *epilogue;
  rectangle first_image;
  uint64_t work;
  kern_path path;
} dwconv_call;

static const binding *binding_now(const kern_dwconv *op) {
  return op->adds_padding.constants && flushes_results_only() ? &op->adds_padding : &op->bound;
}

static kern_status describe_call(const kern_dwconv *op, size_t height, size_t width, const void *input,
                                 void *output, dwconv_call *call) {
  call->bound = binding_now(op);
  call->epilogue = &op->epilogue;
  rectangle *image = &call->first_image;
  image->shape = &call->bound->shape;
  image->constants = call->bound->constants;
  image->input = input;
  image->output = output;
  return geometry_measure(&op->geometry, height, width, image);
}

static size_t bytes_touched(const rectangle *r) {
  const kern_shape *s = r->shape;
  const size_t rows = min_size(r->input_height, r->output_height * s->stride_height),
               columns = min_size(r->input_width, r->output_width * s->stride_width);
  return (rows * columns * s->input_channels + r->output_height * r->output_width * s->output_channels) *
         type_size(s->type);
}

static void choose_path(dwconv_call *call, size_t batch) {
  const binding *b = call->bound;
  const rectangle *image = &call->first_image;
  const size_t outputs = image->output_height * image->output_width * b->shape.output_channels;
  const size_t element = type_size(b->shape.type);
  call->work =
      work_of(batch * outputs, (uint64_t)b->shape.kernel_height * b->shape.kernel_width + 2 * element);
  call->path = (kern_path){b->kernel->source, b->reason};
  if (b->kernel->code.select_dwconv == NULL) return;
  const rectangle share = geometry_share(&b->ctx->threads, call->work, image, batch);
  const bool is_cold = batch * bytes_touched(image) >= b->ctx->cache.cold_bytes;
  call->path = b->kernel->code.select_dwconv(&share, b->ctx->table.machine, is_cold);
}

typedef struct {
  const kern_kernel *kernel;
  const epilogue *epilogue;
} activated_job;

static void run_and_activate(void *argument, const rectangle *piece) {
  const activated_job *job = argument;
  job->kernel->dwconv(piece);
  epilogue_activate(job->epilogue, piece, 0, piece->shape->output_channels);
}

static void run_kernel(const kern_kernel *kernel, const epilogue *e, const rectangle *part) {
  enum { LEAST_ROWS = 6 }; /* a kernel starts each piece by loading the rows above it */
  if (e->activate == NULL) {
    kernel->dwconv(part);
    return;
  }
  const size_t pixels = PIECE_BYTES / type_size(part->shape->type) / part->shape->output_channels;
  const size_t least = part->output_height > 1 ? LEAST_ROWS * part->output_width : 0;
  for_each_piece(part, max_size(pixels, least), run_and_activate, &(activated_job){kernel, e});
}

static void run_part(void *argument, const rectangle *part) {
  const dwconv_call *call = argument;
  run_kernel(call->path.kernel, call->epilogue, part);
}

kern_status kern_dwconv_run(const kern_dwconv *op, size_t batch, size_t height, size_t width,
                            const void *input, void *output) {
  REQUIRE_POINTER(op);
  if (batch == 0) return KERN_OK;
  dwconv_call call;
  size_t output_bytes = 0;
  TRY(describe_call(op, height, width, input, output, &call));
  if (is_empty(&call.first_image)) return KERN_OK;
  TRY(geometry_check_tensors(&call.first_image, batch, &output_bytes));
  choose_path(&call, batch);
  const float_state before = hide_invalid_operations();
  geometry_split(&op->bound.ctx->threads, call.work, &call.first_image, batch, run_part, &call);
  stop_hiding_invalid_operations(&before);
  return KERN_OK;
}

const kern_kernel_info *kern_dwconv_kernel(const kern_dwconv *op) {
  return op ? &op->bound.kernel->info : NULL;
}

/* Stand-ins for an input and an output that start cache lines and are otherwise unrelated. Never read. */
static _Alignas(64) const char unrelated_lines[5][64];
#define SOME_INPUT ((const void *)unrelated_lines[0])
#define SOME_OUTPUT ((void *)unrelated_lines[4])

const kern_kernel_info *kern_dwconv_path(const kern_dwconv *op, size_t height, size_t width,
                                         const void *input, const void *output, const char **reason) {
  dwconv_call call;
  if (op == NULL || describe_call(op, height, width, input ? input : SOME_INPUT,
                                  output ? (void *)output : SOME_OUTPUT, &call) != KERN_OK)
    return NULL;
  call.path = (kern_path){call.bound->kernel->source, call.bound->reason};
  if (!is_empty(&call.first_image)) choose_path(&call, 1);
  if (reason) *reason = call.path.reason ? call.path.reason : call.bound->reason;
  return &kernel_on_path(call.bound, call.path)->info;
}

kern_status dwconv_measure(const kern_dwconv *op, size_t height, size_t width, rectangle *image) {
  *image = (rectangle){.shape = &op->bound.shape, .constants = op->bound.constants};
  return geometry_measure(&op->geometry, height, width, image);
}

static const table_kernel *path_of(const binding *b, const rectangle *image) {
  if (b->kernel->code.select_dwconv == NULL) return b->kernel;
  const bool is_cold = bytes_touched(image) >= b->ctx->cache.cold_bytes;
  return kernel_on_path(b, b->kernel->code.select_dwconv(image, b->ctx->table.machine, is_cold));
}

dwconv_path dwconv_choose_path(const kern_dwconv *op, rectangle typical) {
  typical.input = SOME_INPUT;
  typical.output = SOME_OUTPUT;
  return (dwconv_path){op, path_of(&op->bound, &typical)};
}

void dwconv_run_path(void *path, const rectangle *part) {
  const dwconv_path *chosen = path;
  const binding *b = binding_now(chosen->op);
  if (b == &chosen->op->bound) {
    run_kernel(&chosen->kernel->code, &chosen->op->epilogue, part);
    return;
  }
  rectangle padded = *part;
  padded.shape = &b->shape;
  padded.constants = b->constants;
  run_kernel(&path_of(b, &padded)->code, &chosen->op->epilogue, &padded);
}
