/* One thread's part of a dense convolution: the kernel, and then the epilogue on pieces that are still in the
 * cache. */
#include "operators/conv.h"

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
        &(kern_map_args){.rows = piece->output_height / rows * piece->output_width,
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
