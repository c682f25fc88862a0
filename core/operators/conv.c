#include "operators/conv.h"

#include "base/memory.h"
#include "base/validate.h"
#include "machine/float_mode.h"
#include "operators/arithmetic.h"
#include "operators/epilogue.h"
#include "operators/tensors.h"
#include "operators/winograd.h"

#include <stdlib.h>
#include <string.h>

struct kern_conv {
  binding bound;
  geometry geometry;
  size_t residual_pixel_stride;
  epilogue epilogue;
  /* For kern_conv_run, if the kernel needs scratch: that of all threads, or NULL while a call has it. */
  char *_Atomic spare_scratch;
};

enum { SCRATCH_ALIGNMENT = 64 };

static size_t taps_of(const kern_shape *s) { return (size_t)s->kernel_height * s->kernel_width; }

static kern_status describe(kern_conv_desc *d, kern_shape *shape, geometry *g, kern_scale **scales) {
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
  const void *weights = d->weights;
  REQUIRE_POINTER(weights);

  return arithmetic_describe(ARITHMETIC_DESC_OF(*d), shape, scales);
}

static size_t typical_side(size_t given, const geometry *g, const geometry_axis *axis) {
  enum { LARGE_SIDE = 56 };
  const size_t padded = min_size(given, KERN_MAX_IMAGE_SIDE) + axis->pad_before + axis->pad_after;
  return given == 0 ? LARGE_SIDE : g->same_padding ? given : max_size(padded, axis->reach) - axis->reach + 1;
}

const void *conv_method(const kern_context *ctx, kern_conv_desc d) {
  kern_shape shape = {KERN_OPERATOR_CONV, d.type, d.input_channels, d.output_channels,
                      .weight_zero_point = d.weight_zero_point};
  geometry g;
  kern_extended_shape unused;
  if (!d.winograd || geometry_describe(GEOMETRY_DESC_OF(d), &shape, &g) != KERN_OK) return NULL;
  return choose_winograd(&ctx->table, &shape, NULL, typical_side(d.typical_height, &g, &g.vertical),
                         typical_side(d.typical_width, &g, &g.horizontal), NULL, &unused)
      .kernel;
}

static kern_status bind_kernel(kern_context *ctx, const kern_conv_desc *d, const kern_shape *shape,
                               const geometry *g, const kern_scale *scales, binding **bound) {
  TRY(context_resolve(&ctx));
  kern_extended_shape transformed;
  kernel_choice chosen = {0};
  if (d->winograd)
    chosen = choose_winograd(&ctx->table, shape, d->weights, typical_side(d->typical_height, g, &g->vertical),
                             typical_side(d->typical_width, g, &g->horizontal), d->kernel, &transformed);
  TRY(binding_create(sizeof(kern_conv), ctx, chosen.kernel ? &transformed.base : shape,
                     chosen.kernel ? chosen.kernel->name : d->kernel,
                     (kern_constants){d->weights, d->bias, scales}, bound));
  if (chosen.kernel) (*bound)->reason = chosen.reason;
  return KERN_OK;
}

kern_status conv_create(kern_context *ctx, const kern_conv_desc *desc, bool rounds_once, kern_conv **op) {
  kern_conv_desc d;
  kern_shape shape;
  geometry g;
  kern_scale *scales = NULL;
  TRY(read_struct("desc", desc, &d, sizeof d));
  TRY(describe(&d, &shape, &g, &scales));
  if (rounds_once && scales) shape.rounding = KERN_ROUNDING_ONCE;
  void *transposed = NULL;
  if (d.weight_layout == KERN_WEIGHTS_CHW && taps_of(&shape) > 1)
    d.weights = transposed = transpose_to_hwc(&shape, shape.output_channels, shape.input_channels, d.weights);
  binding *bound = NULL;
  kern_status status = d.weights ? bind_kernel(ctx, &d, &shape, &g, scales, &bound) : KERN_ERROR_MEMORY;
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
  return divide_up(binding_scratch_size(&op->bound), SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT;
}

static char *allocate_scratch(const kern_conv *op) {
  return allocate(op->bound.ctx->threads.count, conv_scratch_size(op), "a convolution's scratch");
}

kern_status kern_conv_create(kern_context *ctx, const kern_conv_desc *desc, kern_conv **op) {
  REQUIRE_POINTER(op);
  kern_conv *made = NULL;
  TRY(conv_create(ctx, desc, false, &made));
  char *scratch = conv_is_winograd(made) ? allocate_scratch(made) : NULL;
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

/* The residual under the first output of a part of the call. */
static const void *residual_of(const conv_call *call, const rectangle *part) {
  const size_t bytes = (size_t)((const char *)part->output - (const char *)call->image->output);
  return call->residual + (bytes ? bytes / part->output_pixel_stride * call->residual_pixel_stride : 0);
}

static size_t residual_row_stride(const conv_call *call) {
  return call->image->output_width * call->residual_pixel_stride;
}

static void run_kernel(const conv_call *call, const rectangle *part, size_t images, size_t begin,
                       size_t end) {
  const kern_conv *op = call->op;
  kern_conv_args args = {sizeof args, *part, begin, end, .residual = NULL};
  if (part->shape->type == KERN_TYPE_F32) {
    args.residual = call->residual ? residual_of(call, part) : NULL;
    args.residual_row_stride = residual_row_stride(call);
    args.residual_pixel_stride = call->residual_pixel_stride;
    args.residual_channels = call->residual_channels;
    args.activation = op->epilogue.activation;
    args.slopes = op->epilogue.operand;
  }
  if (!conv_is_winograd(op)) {
    op->bound.kernel->code.conv(&args);
    return;
  }
  const kern_winograd_args whole = {binding_call(&op->bound, sizeof whole, call->scratch), &args, images};
  op->bound.kernel->code.run(&whole.call);
}

/* Adds the residual to `convolved`, which has the piece's shape, and puts the sum in the piece's output. */
static void add_residual(const conv_call *call, const rectangle *piece, const rectangle *convolved,
                         size_t begin, size_t end) {
  const char *residual = residual_of(call, piece);
  const size_t rows = has_dense_rows(piece) ? 1 : piece->output_height;
  for (size_t y = 0; y < rows; y++)
    elementwise_run(
        call->op->epilogue.add,
        (kern_map_args){.rows = piece->output_height / rows * piece->output_width,
                        .length = end - begin,
                        .a = (const char *)convolved->output + y * convolved->output_row_stride + begin,
                        .b = residual + y * residual_row_stride(call) + begin,
                        .output = (char *)piece->output + y * piece->output_row_stride + begin,
                        .a_stride = convolved->output_pixel_stride,
                        .b_stride = call->residual_pixel_stride,
                        .output_stride = piece->output_pixel_stride});
}

static void run_quantized_epilogue(void *argument, const rectangle *piece) {
  const conv_call *call = argument;
  if (call->residual) add_residual(call, piece, piece, call->channel_begin, call->channel_end);
  if (call->op->epilogue.activate)
    epilogue_activate(&call->op->epilogue, piece, call->channel_begin, call->channel_end);
}

static void run_quantized_piece(void *argument, const rectangle *piece) {
  const conv_call *call = argument;
  run_kernel(call, piece, 1, call->channel_begin, call->channel_end);
  run_quantized_epilogue(argument, piece);
}

/* The convolution must not overwrite a residual that is in the output, so it goes through the stack. */
enum { ASIDE_BYTES = 12 << 10, ASIDE_CHANNELS = 256 };

static void run_piece_aside(void *argument, const rectangle *piece) {
  const conv_call *call = argument;
  _Alignas(64) char aside[ASIDE_BYTES];
  for (size_t begin = call->channel_begin; begin < call->channel_end; begin += ASIDE_CHANNELS) {
    const size_t end = min_size(begin + ASIDE_CHANNELS, call->channel_end);
    rectangle convolved = *piece;
    convolved.output = (void *)((uintptr_t)aside - begin); // NOLINT(performance-no-int-to-ptr): channel 0
    convolved.output_pixel_stride = end - begin;
    convolved.output_row_stride = piece->output_width * (end - begin);
    run_kernel(call, &convolved, 1, begin, end);
    add_residual(call, piece, &convolved, begin, end);
    if (call->op->epilogue.activate) epilogue_activate(&call->op->epilogue, piece, begin, end);
  }
}

void conv_run_part(void *argument, const rectangle *part) {
  const conv_call *call = argument;
  const size_t channels = call->channel_end - call->channel_begin;
  if (part->shape->type == KERN_TYPE_F32 || (call->residual == NULL && call->op->epilogue.activate == NULL))
    run_kernel(call, part, 1, call->channel_begin, call->channel_end);
  else if (call->residual == call->image->output)
    for_each_piece(part, ASIDE_BYTES / min_size(channels, ASIDE_CHANNELS), run_piece_aside, argument);
  else
    for_each_piece(part, PIECE_BYTES / channels, run_quantized_piece, argument);
}

/* Winograd's kernels read all their weights for each piece, so they get whole parts. */
void conv_run_images(conv_call *call, const rectangle *first, size_t images) {
  const bool is_quantized = is_quantized_type(first->shape->type);
  if (!conv_is_winograd(call->op) || (is_quantized && call->residual == call->image->output)) {
    for (size_t i = 0; i < images; i++) {
      const rectangle image = image_after(first, i);
      conv_run_part(call, &image);
    }
    return;
  }
  run_kernel(call, first, images, call->channel_begin, call->channel_end);
  if (!is_quantized || (call->residual == NULL && call->op->epilogue.activate == NULL)) return;
  rectangle all = *first;
  all.output_height *= images;
  for_each_piece(&all, PIECE_BYTES / (call->channel_end - call->channel_begin), run_quantized_epilogue, call);
}

bool winograd_splits_channels(size_t pixels, size_t channels, size_t thread_count) {
  enum { GOOD_PIXELS = 256 };
  return thread_count > 1 && pixels < GOOD_PIXELS * thread_count &&
         channels / KERN_POINTWISE_CHANNEL_STEP >= thread_count;
}

/* Each part has its own scratch, and takes either some channels or some grains of pixels. */
typedef struct {
  conv_call call;
  size_t parts;
  bool splits_channels;
} winograd_job;

static void run_winograd_parts(void *argument, size_t first_part, size_t end_part) {
  const winograd_job *job = argument;
  conv_call call = job->call;
  call.scratch = (char *)call.scratch + first_part * conv_scratch_size(call.op);
  const size_t height = call.image->output_height, width = call.image->output_width,
               grain = winograd_grain(call.image->shape, height, width),
               grains = divide_up(height * width, grain);
  const uint64_t items =
      job->splits_channels ? divide_up(call.channel_end, KERN_POINTWISE_CHANNEL_STEP) : call.batch * grains;
  size_t begin = (size_t)(items * first_part / job->parts), end = (size_t)(items * end_part / job->parts);
  if (job->splits_channels) {
    call.channel_begin = begin * KERN_POINTWISE_CHANNEL_STEP;
    call.channel_end = min_size(end * KERN_POINTWISE_CHANNEL_STEP, call.channel_end);
    begin = 0, end = call.batch * grains;
  }
  while (begin < end) {
    const size_t top = begin % grains, count = min_size(end - begin, grains - top);
    const size_t images = count == grains ? (end - begin) / grains : 1, first = top * grain,
                 pixels = min_size(count * grain, height * width - first);
    const rectangle image = image_after(call.image, begin / grains),
                    part = height == 1 ? columns_of(&image, first, pixels)
                                       : rows_of(&image, first / width, pixels / width);
    conv_run_images(&call, &part, images);
    begin += count * images;
  }
}

static kern_status run_winograd(conv_call call, size_t pixels, uint64_t work) {
  enum { SAVING = 3 };
  char *_Atomic *spare = &((kern_conv *)call.op)->spare_scratch;
  call.scratch = atomic_exchange(spare, NULL);
  if (call.scratch == NULL && (call.scratch = allocate_scratch(call.op)) == NULL) return KERN_ERROR_MEMORY;
  threads *pool = &call.op->bound.ctx->threads;
  winograd_job job = {call, pool->count, winograd_splits_channels(pixels, call.channel_end, pool->count)};
  threads_split(pool, work / SAVING, job.parts, job.parts, run_winograd_parts, &job);
  free(atomic_exchange(spare, call.scratch));
  return KERN_OK;
}

static void run_channel_groups(void *argument, size_t begin, size_t end) {
  conv_call call = *(const conv_call *)argument;
  call.channel_begin = begin * KERN_POINTWISE_CHANNEL_STEP;
  call.channel_end = min_size(end * KERN_POINTWISE_CHANNEL_STEP, call.channel_end);
  geometry_split(&call.op->bound.ctx->threads, 0, call.image, call.batch, conv_run_part, &call);
}

static kern_status check_residual(const kern_conv *op, const rectangle *image, size_t pixels,
                                  const void *residual, size_t output_bytes) {
  const kern_shape *shape = image->shape;
  if (is_quantized_type(shape->type) && (residual != NULL) != (op->epilogue.add != NULL))
    return REFUSE(residual ? "residual is given, but the descriptor had no residual to say its scales"
                           : "residual is NULL, but the descriptor has one");
  return check_residual_overlap(shape, pixels, residual, op->residual_pixel_stride, image->output,
                                image->output_pixel_stride, output_bytes);
}

static void join_pointwise_rows(rectangle *image, size_t *batch) {
  const kern_shape *s = image->shape;
  if (taps_of(s) > 1 || s->stride_height > 1 || s->stride_width > 1 || s->max_pad_height || s->max_pad_width)
    return;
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

kern_status kern_conv_run(const kern_conv *op, size_t batch, size_t height, size_t width, const void *input,
                          const void *residual, void *output) {
  REQUIRE_POINTER(op);
  if (batch == 0) return KERN_OK;
  const kern_shape *shape = &op->bound.shape;
  rectangle image = {.shape = shape, .constants = op->bound.constants, .input = input, .output = output};
  size_t output_bytes = 0;
  TRY(geometry_measure(&op->geometry, height, width, &image));
  if (is_empty(&image)) return KERN_OK;
  TRY(geometry_check_tensors(&image, batch, &output_bytes));
  const size_t pixels = batch * image.output_height * image.output_width, channels = shape->output_channels;
  TRY(check_residual(op, &image, pixels, residual, output_bytes));
  join_pointwise_rows(&image, &batch);

  conv_call call = {op, &image, batch, residual, op->residual_pixel_stride, channels, 0, channels, NULL};
  threads *pool = &op->bound.ctx->threads;
  const size_t groups = divide_up(channels, KERN_POINTWISE_CHANNEL_STEP);
  const uint64_t work = work_of(pixels * channels, taps_of(shape) * shape->input_channels) /
                        (shape->type == KERN_TYPE_F32 ? 1 : 3);
  const float_state before = hide_invalid_operations();
  /* Each thread reads all of what is not split, so split the weights where they far outweigh the input. */
  const bool splits_channels =
      threads_worthwhile(pool, work) && pixels < channels / 4 && groups >= pool->count;
  kern_status status = KERN_OK;
  if (conv_is_winograd(op))
    status = run_winograd(call, pixels, work);
  else if (splits_channels)
    threads_split(pool, work, groups, 1, run_channel_groups, &call);
  else
    geometry_split(pool, work, &image, batch, conv_run_part, &call);
  stop_hiding_invalid_operations(&before);
  return status;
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
