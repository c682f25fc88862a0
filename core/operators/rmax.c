#include "operators/rmax.h"

#include "base/validate.h"

#include <math.h>

typedef struct {
  float (*kernel)(size_t n, const float *x);
  const float *x;
  _Atomic float max;
} rmax_job;

static void reduce_range(void *argument, size_t begin, size_t end) {
  rmax_job *job = argument;
  const float part = job->kernel(end - begin, job->x + begin);
  float seen = job->max;
  while ((part > seen || isnan(part)) && !atomic_compare_exchange_weak(&job->max, &seen, part)) {
  }
}

kern_status kern_rmax_f32(kern_context *ctx, size_t n, const float *x, float *max) {
  if (n - 1 >= PTRDIFF_MAX / sizeof *x) return check_range("n", n, 1, PTRDIFF_MAX / sizeof *x);
  REQUIRE_POINTER(x);
  REQUIRE_POINTER(max);
  if (overlaps(x, n * sizeof *x, max, sizeof *max)) return REFUSE("max overlaps x; they must be apart");
  TRY(context_resolve(&ctx));
  const uint64_t work = n * sizeof *x / 2; /* it only reads */
  if (!threads_worthwhile(&ctx->threads, work)) {
    *max = ctx->rmax->code.rmax(n, x);
    return KERN_OK;
  }
  rmax_job job = {ctx->rmax->code.rmax, x, -INFINITY};
  threads_split(&ctx->threads, work, n, 1, reduce_range, &job);
  *max = job.max;
  return KERN_OK;
}

void rmax_rows(const kern_context *ctx, size_t rows, size_t n, const float *x, size_t stride, float *max) {
  const kern_kernel *kernel = &ctx->rmax->code;
  if (kernel->rmax_rows)
    kernel->rmax_rows(rows, n, x, stride, max);
  else
    for (size_t row = 0; row < rows; row++) max[row] = kernel->rmax(n, x + row * stride);
}

typedef struct {
  const kern_context *ctx;
  size_t n, stride;
  const float *x;
  float *max;
} rows_job;

static void reduce_rows(void *argument, size_t begin, size_t end) {
  const rows_job *job = argument;
  rmax_rows(job->ctx, end - begin, job->n, job->x + begin * job->stride, job->stride, job->max + begin);
}

kern_status kern_rmax_rows_f32(kern_context *ctx, size_t rows, size_t n, const float *x, size_t stride,
                               float *max) {
  if (rows == 0) return KERN_OK;
  if (n - 1 >= PTRDIFF_MAX / sizeof *x) return check_range("n", n, 1, PTRDIFF_MAX / sizeof *x);
  REQUIRE_POINTER(x);
  REQUIRE_POINTER(max);
  if (stride == 0) stride = n;
  size_t bytes = 0;
  if (!span_bytes(rows, stride, n, sizeof *x, &bytes))
    return REFUSE("rows is %zu, n is %zu and stride is %zu; the size overflows the address space", rows, n,
                  stride);
  if (overlaps(x, bytes, max, rows * sizeof *max)) return REFUSE("max overlaps x; they must be apart");
  TRY(context_resolve(&ctx));
  const uint64_t work = work_of(rows, n * sizeof *x / 2);
  if (threads_worthwhile(&ctx->threads, work))
    threads_split(&ctx->threads, work, rows, 1, reduce_rows, &(rows_job){ctx, n, stride, x, max});
  else
    rmax_rows(ctx, rows, n, x, stride, max);
  return KERN_OK;
}

const kern_kernel_info *kern_rmax_kernel(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? &ctx->rmax->info : NULL;
}
