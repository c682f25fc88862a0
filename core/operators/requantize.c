#include "base/validate.h"
#include "operators/binding.h"
#include "operators/scales.h"

#include <stdlib.h>

struct kern_requantizer {
  binding bound;
};

kern_status kern_requantizer_create(kern_context *ctx, const kern_requantize_desc *desc,
                                    kern_requantizer **op) {
  REQUIRE_POINTER(op);
  kern_requantize_desc d;
  TRY(read_struct("desc", desc, &d, sizeof d));
  kern_shape shape = {
      .op = KERN_OPERATOR_REQUANTIZE, .type = d.type, .output_channels = d.scales ? d.channels : 1};
  TRY(scales_check(&d, "", &shape));
  kern_scale *scales = scales_create(&d, &shape);
  if (scales == NULL) return KERN_ERROR_MEMORY;
  binding *made = NULL;
  const kern_status status =
      binding_create(sizeof **op, ctx, &shape, NULL, &(kern_constants){.scales = scales}, &made);
  free(scales);
  if (status == KERN_OK) *op = (kern_requantizer *)made;
  return status;
}

typedef struct {
  void (*kernel)(const kern_requantize_args *args);
  kern_requantize_args whole;
} requantize_job;

static void requantize_pixels(void *argument, size_t begin, size_t end) {
  const requantize_job *job = argument;
  kern_requantize_args part = job->whole;
  const size_t channels = part.shape->output_channels;
  part.n = (end - begin) * channels;
  part.input += begin * channels;
  part.output = (char *)part.output + begin * channels;
  job->kernel(&part);
}

kern_status kern_requantize(const kern_requantizer *op, size_t n, const int32_t *input, void *output) {
  REQUIRE_POINTER(op);
  if (n == 0) return KERN_OK;
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(output);
  const binding *bound = &op->bound;
  const size_t channels = bound->shape.output_channels;
  if (n > PTRDIFF_MAX / sizeof *input) return REFUSE("n is %zu; the size overflows the address space", n);
  if (channels > 1 && n % channels != 0)
    return REFUSE("n is %zu; it must be a multiple of channels, %zu", n, channels);
  if (overlaps(input, n * sizeof *input, output, n))
    return REFUSE("output overlaps input; they must be apart");

  requantize_job job = {bound->kernel->code.requantize, {&bound->shape, bound->constants, n, input, output}};
  const uint64_t work = (uint64_t)n * (sizeof *input + 1);
  if (threads_worthwhile(&bound->ctx->threads, work))
    threads_split(&bound->ctx->threads, work, n / channels, 1, requantize_pixels, &job);
  else
    job.kernel(&job.whole);
  return KERN_OK;
}

void kern_requantizer_destroy(kern_requantizer *op) { binding_destroy((binding *)op); }

const kern_kernel_info *kern_requantizer_kernel(const kern_requantizer *op) {
  return op ? &op->bound.kernel->info : NULL;
}
