#include "cli/bench/bench.h"
#include "cli/commands.h"

#include <stdlib.h>
#include <string.h>

/* A name that is no pattern gets the library's own account of why it cannot be used. */
static void check_kernel_name(const settings *s) {
  if (s->kernel && strcmp(s->kernel, "all") != 0 && strcmp(s->kernel, "default") != 0 &&
      !strpbrk(s->kernel, "*?["))
    kern_context_destroy(open_context(&s->context, s->kernel));
}

int command_bench(const settings *given) {
  settings s = *given;
  s.context.flags = KERN_CONTEXT_SPIN; /* calls come back to back, and the peers' workers spin too */
  if (strcmp(s.operand, "startup") == 0) {
    bench_startup(&s);
    return EXIT_SUCCESS;
  }
  if (s.flush_denormals && !flush_denormals()) fatal("--flush-denormals is not available on this CPU");
  check_kernel_name(&s);
  context_cache contexts = context_cache_create(&s);
  report r = report_begin(&s, contexts.base);
  if (strcmp(s.operand, "mobilenet") == 0) bench_networks(&contexts, &r);
  if (strcmp(s.operand, "model") == 0) bench_model(&contexts, &r);
  if (strcmp(s.operand, "product") == 0) bench_products(&contexts, &r);
  if (strcmp(s.operand, "cliffs") == 0) bench_cliffs(&contexts, &r);
  if (strcmp(s.operand, "threads") == 0) bench_threads(&contexts, &r);
  for (kern_operator op = KERN_OPERATOR_RMAX; op <= KERN_OPERATOR_CONV; op++)
    if (strcmp(s.operand, operator_name(op)) == 0) bench_operator(&contexts, op, &r);
  report_end(&r);
  context_cache_destroy(&contexts);
  return EXIT_SUCCESS;
}
