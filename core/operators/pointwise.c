#include "base/validate.h"
#include "machine/float_mode.h"
#include "operators/binding.h"
#include "operators/tensors.h"
#include "operators/thread_split.h"

struct kern_pointwise {
  binding bound;
  size_t input_pixel_stride, residual_pixel_stride, output_pixel_stride;
};

kern_status kern_pointwise_create(kern_context *ctx, const kern_pointwise_desc *desc, kern_pointwise **op) {
  REQUIRE_POINTER(op);
  kern_pointwise_desc d;
  TRY(read_struct("desc", desc, &d, sizeof d));
  TRY(check_range("input_channels", d.input_channels, 1, KERN_MAX_CHANNELS));
  TRY(check_range("output_channels", d.output_channels, 1, KERN_MAX_CHANNELS));
  TRY(check_weight_count(d.input_channels, d.output_channels));
  TRY(resolve_pixel_stride("input_pixel_stride", &d.input_pixel_stride, d.input_channels));
  TRY(resolve_pixel_stride("output_pixel_stride", &d.output_pixel_stride, d.output_channels));
  TRY(resolve_pixel_stride("residual_pixel_stride", &d.residual_pixel_stride, d.output_channels));
  const float *weights = d.weights;
  REQUIRE_POINTER(weights);
  kern_shape shape = {.op = KERN_OPERATOR_POINTWISE,
                      .input_channels = d.input_channels,
                      .output_channels = d.output_channels};
  TRY(resolve_clamp(d.clamp, d.min, d.max, &shape));

  binding *made = NULL;
  TRY(binding_create(sizeof **op, ctx, &shape, d.kernel, &(kern_constants){weights, d.bias, NULL}, &made));
  *op = (kern_pointwise *)made;
  (*op)->input_pixel_stride = d.input_pixel_stride;
  (*op)->residual_pixel_stride = d.residual_pixel_stride;
  (*op)->output_pixel_stride = d.output_pixel_stride;
  return KERN_OK;
}

enum {
  PIXEL_GRAIN = 12, /* a whole number of most kernels' tiles */
  MANY_PIXELS = 384 /* for a thread: a small piece of fewer would not repay reading all the weights */
};

typedef struct {
  void (*kernel)(const kern_pointwise_args *args);
  kern_pointwise_args whole;
  size_t spans, groups; /* of pixels, and of channels */
} pointwise_job;

static void run_tile(const pointwise_job *job, size_t pixel, size_t pixel_end, size_t group,
                     size_t group_end) {
  kern_pointwise_args part = job->whole;
  part.pixels = pixel_end - pixel;
  part.input += pixel * part.input_pixel_stride;
  part.output += pixel * part.output_pixel_stride;
  if (part.residual) part.residual += pixel * part.residual_pixel_stride;
  part.channel_begin = group * KERN_POINTWISE_CHANNEL_STEP;
  part.channel_end = min_size(group_end * KERN_POINTWISE_CHANNEL_STEP, part.channel_end);
  job->kernel(&part);
}

static void run_pixels(void *argument, size_t begin, size_t end) {
  const pointwise_job *job = argument;
  run_tile(job, begin, end, 0, job->groups);
}

/* The items are each band's groups in turn. */
static void run_groups(void *argument, size_t begin, size_t end) {
  const pointwise_job *job = argument;
  const size_t each = job->whole.pixels / job->spans, longer = job->whole.pixels % job->spans;
  while (begin < end) {
    const size_t band = begin / job->groups, group = begin % job->groups,
                 count = min_size(job->groups - group, end - begin);
    const size_t pixel = band * each + min_size(band, longer);
    run_tile(job, pixel, pixel + each + (band < longer), group, group + count);
    begin += count;
  }
}

static kern_status check_buffers(const kern_pointwise_args *a) {
  const kern_shape *shape = a->shape;
  size_t output_bytes = 0;
  TRY(check_rows_apart(shape, "pixels", a->pixels, a->input, a->input_pixel_stride, a->pixels, a->output,
                       a->output_pixel_stride, &output_bytes));
  return check_residual_overlap(shape, a->pixels, a->residual, a->residual_pixel_stride, a->output,
                                a->output_pixel_stride, output_bytes);
}

kern_status kern_pointwise_run(const kern_pointwise *op, size_t pixels, const float *input,
                               const float *residual, float *output) {
  REQUIRE_POINTER(op);
  if (pixels == 0) return KERN_OK;
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(output);
  const binding *bound = &op->bound;
  const size_t channels = bound->shape.output_channels;
  pointwise_job job = {.kernel = bound->kernel->code.pointwise,
                       .groups = divide_up(channels, KERN_POINTWISE_CHANNEL_STEP),
                       .whole = {&bound->shape, bound->constants, pixels, 0, channels, input, residual,
                                 output, op->input_pixel_stride, op->residual_pixel_stride,
                                 op->output_pixel_stride}};
  TRY(check_buffers(&job.whole));

  threads *pool = &bound->ctx->threads;
  const uint64_t work = work_of(pixels * channels, bound->shape.input_channels);
  const bool has_one_span = splits_channels(direct_size(pixels, channels), pool->count);
  job.spans = has_one_span ? 1 : min_size(pixels, pool->count);
  const float_state before = hide_invalid_operations();
  if (!threads_worthwhile(pool, work))
    job.kernel(&job.whole);
  else if (job.spans == 1 || pixels / job.spans < MANY_PIXELS)
    threads_split(pool, work, job.spans * job.groups, 1, run_groups, &job);
  else
    threads_split(pool, work, pixels, PIXEL_GRAIN, run_pixels, &job);
  stop_hiding_invalid_operations(&before);
  return KERN_OK;
}

void kern_pointwise_destroy(kern_pointwise *op) { binding_destroy((binding *)op); }

const kern_kernel_info *kern_pointwise_kernel(const kern_pointwise *op) {
  return op ? &op->bound.kernel->info : NULL;
}

const char *kern_pointwise_reason(const kern_pointwise *op) { return op ? op->bound.reason : NULL; }
