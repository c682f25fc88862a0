/* What more threads do to calls of every size, on either side of the point where work is split. */
#include "cli/bench/bench.h"

#include <stdio.h>

static problem sized_problem(kern_operator op, size_t elements) {
  switch (op) {
  case KERN_OPERATOR_RMAX:
    return (problem){.op = op, .n = elements};
  case KERN_OPERATOR_WINDOW:
    return (problem){.op = op, .batch = elements / 256, .n = 256, .shift = 15};
  case KERN_OPERATOR_REQUANTIZE:
    return (problem){.op = op, .n = elements, .requantize = {.type = KERN_TYPE_U8, .scale = 0x1p-12}};
  case KERN_OPERATOR_DWCONV:
    return dwconv_problem(&(layer_shape){elements / 1024, 32, 32, .taps = {3, 3}}, KERN_TYPE_F32,
                          KERN_REQUANTIZE_FP32);
  default:
    break;
  }
  return (problem){.op = op, .n = elements / 64, .pointwise = {.input_channels = 64, .output_channels = 64}};
}

void bench_threads(context_cache *contexts, report *r) {
  static const char *const labels[] = {"one_thread", "default", "spinning"};
  const settings *s = contexts->settings;
  const size_t threads = or_default(s->context.threads, kern_cpu()->usable_cores);
  kern_context *pools[COUNT_OF(labels)] = {NULL};
  for (size_t i = 0; i < COUNT_OF(pools); i++) {
    kern_context_options options = s->context;
    options.threads = i == 0 ? 1 : threads;
    options.flags = i == 2 ? KERN_CONTEXT_SPIN : 0;
    pools[i] = open_context(&options, NULL);
  }
  report_text(r, "%-34s %10s   with %zu threads: default, spinning\n", "case", "one thread", threads);
  for (kern_operator op = KERN_OPERATOR_RMAX; op <= KERN_OPERATOR_POINTWISE; op++)
    for (size_t elements = 1 << 10; elements <= 1 << 24; elements *= 4) {
      problem p = sized_problem(op, elements);
      prepare_problem(s, &p);
      const workload w = workload_of(&p);
      lineup l = {0};
      for (size_t i = 0; i < COUNT_OF(pools); i++) lineup_add(&l, pools[i], &p);
      /* Waiting for workers to stop spinning adds noise, and calls this short wake none. */
      measure(l.contenders, 1, &(timing){0});
      const bool settle = l.contenders[0].seconds > 8e-6;
      measure(l.contenders, l.count,
              &(timing){.min_time = s->min_time * (settle ? 5 : 1), .settle = settle, .label = w.name});
      report_text(r, "%-34s", w.name);
      for (size_t i = 0; i < COUNT_OF(pools); i++) {
        report_record(r, &w, labels[i], &l.contenders[i], kern_context_threads(pools[i]));
        report_time(r, l.contenders[i].seconds);
        if (i > 0) report_text(r, " (%.2fx)", l.contenders[0].seconds / l.contenders[i].seconds);
      }
      report_text(r, "\n");
      lineup_destroy(&l);
      problem_destroy(&p);
    }
  for (size_t i = 0; i < COUNT_OF(pools); i++) kern_context_destroy(pools[i]);
}
