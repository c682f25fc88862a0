/* The public call of a dense convolution: it checks the buffers, and splits the work among threads. */
#include "base/validate.h"
#include "machine/float_mode.h"
#include "operators/conv.h"
#include "operators/tensors.h"
#include "operators/thread_split.h"
#include "operators/winograd.h"

#include <stdlib.h>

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
  if (call.scratch == NULL && (call.scratch = conv_allocate_scratch(call.op)) == NULL)
    return KERN_ERROR_MEMORY;
  threads *pool = &call.op->bound.ctx->threads;
  const dense_size size = {
      pixels, winograd_grain(call.image->shape, call.image->output_height, call.image->output_width),
      call.channel_end, KERN_POINTWISE_CHANNEL_STEP, true};
  winograd_job job = {call, pool->count, splits_channels(size, pool->count)};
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
  kern_status status = KERN_OK;
  if (conv_is_winograd(op))
    status = run_winograd(call, pixels, work);
  else if (threads_worthwhile(pool, work) && splits_channels(direct_size(pixels, channels), pool->count))
    threads_split(pool, work, groups, 1, run_channel_groups, &call);
  else
    geometry_split(pool, work, &image, batch, conv_run_part, &call);
  stop_hiding_invalid_operations(&before);
  return status;
}
