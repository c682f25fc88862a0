#include "base/validate.h"
#include "operators/contexts.h"

typedef struct {
  void (*kernel)(const kern_window_args *args);
  kern_window_args whole;
} window_job;

static void window_rows(void *argument, size_t begin, size_t end) {
  const window_job *job = argument;
  kern_window_args part = job->whole;
  part.rows = end - begin;
  part.input += begin * part.hop;
  part.output += begin * part.length;
  job->kernel(&part);
}

static void window_columns(void *argument, size_t begin, size_t end) {
  const window_job *job = argument;
  for (size_t row = 0; row < job->whole.rows; row++) {
    kern_window_args part = job->whole;
    part.input += row * part.hop + begin;
    part.output += row * part.length + begin;
    part.window += begin;
    part.rows = 1;
    part.length = part.hop = end - begin;
    job->kernel(&part);
  }
}

/* Out of line, to keep the small call's path short. */
__attribute__((noinline)) static void split(kern_context *ctx, const kern_window_args *args, uint64_t work) {
  window_job job = {ctx->window[args->shift]->code.window, *args};
  const bool by_rows = args->rows >= 4 * ctx->threads.count;
  threads_split(&ctx->threads, work, by_rows ? args->rows : args->length, 1,
                by_rows ? window_rows : window_columns, &job);
}

kern_status kern_window_s16(kern_context *ctx, size_t rows, size_t length, const int16_t *input, size_t hop,
                            const int16_t *window, uint32_t shift, int16_t *output) {
  if (shift >= WINDOW_SHIFTS) return check_range("shift", shift, 0, WINDOW_SHIFTS - 1);
  if (rows == 0 || length == 0) return KERN_OK;
  REQUIRE_POINTER(input);
  REQUIRE_POINTER(window);
  REQUIRE_POINTER(output);
  if (hop == 0) hop = length;
  size_t input_bytes = 0, output_bytes = 0;
  if (!span_bytes(rows, hop, length, sizeof *input, &input_bytes) ||
      !span_bytes(rows, length, length, sizeof *output, &output_bytes))
    return REFUSE("rows is %zu, length is %zu and hop is %zu; the size overflows the address space", rows,
                  length, hop);
  if (overlaps(input, input_bytes, output, output_bytes) && (input != output || hop != length))
    return REFUSE("output overlaps input; they must be apart, or the same with hop equal to length");
  if (overlaps(window, length * sizeof *window, output, output_bytes))
    return REFUSE("output overlaps window; they must be apart");
  TRY(context_resolve(&ctx));

  const kern_window_args args = {rows, length, hop, input, window, output, shift};
  const uint64_t work = (uint64_t)output_bytes * 2;
  if (threads_worthwhile(&ctx->threads, work))
    split(ctx, &args, work);
  else
    ctx->window[shift]->code.window(&args);
  return KERN_OK;
}

const kern_kernel_info *kern_window_kernel(kern_context *ctx, uint32_t shift) {
  if (check_range("shift", shift, 0, WINDOW_SHIFTS - 1) != KERN_OK || context_resolve(&ctx) != KERN_OK)
    return NULL;
  return &ctx->window[shift]->info;
}
