#include "base/validate.h"
#include "operators/contexts.h"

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

const kern_kernel_info *kern_rmax_kernel(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? &ctx->rmax->info : NULL;
}
