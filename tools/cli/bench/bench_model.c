/* A user's model: with the default kernels, and with each kernel that --kernel names in place of
 * the default. */
#include "cli/bench/bench.h"
#include "cli/bench/roofline.h"
#include "cli/model/files.h"
#include "cli/model/steps.h"
#include "testkit/model_buffers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FLOAT_TOLERANCE 1e-3 /* of an output's largest value */

static void run_whole(void *buffers) { require(model_buffers_run(buffers)); }

static void destroy(void *state) {
  kern_model *model = (kern_model *)((model_buffers *)state)->model;
  model_buffers_destroy(state);
  kern_model_destroy(model);
}

static contender prepare(const settings *s, kern_context *ctx, const char *name) {
  model_buffers *b =
      model_buffers_create(open_model(s, ctx), s->malloc_alignment ? PLACE_LIKE_MALLOC : PLACE_ALIGNED);
  model_buffers_fill_inputs(b, &(rng){1});
  run_whole(b);
  return (contender){.name = name, .run = run_whole, .destroy = destroy, .state = b};
}

/* A selecting kernel shows in the plan as its path, so it is known by having changed the plan. */
static bool takes_part(const kern_model *model, const kern_model *usual, const kern_kernel_info *kernel) {
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++) {
    const char *name = step_kernel_name(step);
    if (strcmp(name, kernel->name) == 0 || strcmp(name, step_kernel_name(kern_model_step(usual, i))) != 0)
      return true;
    if ((kernel->flags & KERN_KERNEL_SELECTS) && strncmp(name, kernel->name, strlen(kernel->name)) == 0)
      return true;
  }
  return false;
}

static void verify(const contender *c, const model_buffers *usual) {
  const model_buffers *b = c->state;
  for (size_t i = 0; i < b->output_count; i++) {
    const kern_tensor_info *t = kern_model_output(b->model, i);
    const double distance = tensor_distance(t, b->outputs[i], usual->outputs[i]);
    if (distance > (t->type == KERN_TYPE_F32 ? FLOAT_TOLERANCE : 0))
      fatal("with %s, output %zu differs from the default's by %g", c->name, i, distance);
  }
}

static size_t line_up(context_cache *contexts, contender *all) {
  const settings *s = contexts->settings;
  size_t count = 0;
  all[count++] = prepare(s, contexts->base, "kern");
  if (s->kernel == NULL || strcmp(s->kernel, "default") == 0) return count;
  const model_buffers *usual = all[0].state;
  for (size_t i = 0; i < contexts->kernel_count && count < MAX_CONTENDERS; i++) {
    const kern_kernel_info *kernel = kern_any_kernel_at(contexts->base, i);
    if (!kernel_selected(s, kernel)) continue;
    all[count] = prepare(s, context_preferring(contexts, i), kernel->name);
    if (takes_part(((model_buffers *)all[count].state)->model, usual->model, kernel))
      verify(&all[count++], usual);
    else
      destroy(all[count].state);
  }
  if (count == 1) fatal("--kernel is \"%s\"; no such kernel takes any step of this model", s->kernel);
  return count;
}

/* Each step's best time, in runs of the whole model, so that the caches are as in use. */
static double *time_steps(const model_buffers *b, size_t steps, double min_time) {
  double *best = checked_calloc(steps + 1, sizeof *best),
         *seconds = checked_calloc(steps + 1, sizeof *seconds);
  const double start = seconds_now();
  for (size_t round = 0; round < 3 || seconds_now() - start < min_time; round++) {
    require(
        kern_model_time_steps(b->model, (const void *const *)b->inputs, b->outputs, b->workspace, seconds));
    for (size_t i = 0; i < steps; i++) best[i] = fmin(round ? best[i] : INFINITY, seconds[i]);
  }
  free(seconds);
  return best;
}

static double peak_for(kern_type type) {
  static double peaks[2];
  const bool on_bytes = type != KERN_TYPE_F32;
  if (peaks[on_bytes] == 0) peaks[on_bytes] = roofline_peak(on_bytes);
  return peaks[on_bytes];
}

static void report_steps(report *r, const contender *c, const char *model_name, size_t threads) {
  const model_buffers *b = c->state;
  size_t steps = 0;
  while (kern_model_step(b->model, steps)) steps++;
  double *seconds = time_steps(b, steps, 3 * r->settings->min_time);
  for (size_t i = 0; i < steps; i++) {
    const kern_step_info *step = kern_model_step(b->model, i);
    workload w = {.multiply_adds = (double)step->multiply_adds};
    snprintf(w.name, sizeof w.name, "%.60s/step:%zu", model_name, i);
    const double share =
        step->layer ? w.multiply_adds / seconds[i] / (double)step->parts / peak_for(step->output->type) : 0;
    const contender timed = {.name = step->kernel ? step->kernel->name : step->name,
                             .seconds = seconds[i],
                             .cpu_seconds = seconds[i],
                             .iterations = 1};
    cJSON *record = report_record(r, &w, c->name, &timed, threads);
    if (record) {
      cJSON_AddNumberToObject(record, "share_of_peak", share);
      continue;
    }
    print_step(b->model, i);
    report_time(r, seconds[i]);
    report_text(r, step->layer ? " %3.0f%% of peak  " : "               ", 100 * share);
    report_text(r, "%s\n", step_kernel_name(step));
  }
  free(seconds);
}

void bench_model(context_cache *contexts, report *r) {
  const settings *s = contexts->settings;
  const size_t threads = kern_context_threads(contexts->base);
  contender all[MAX_CONTENDERS];
  const size_t count = line_up(contexts, all);
  workload w = {.items = 1};
  snprintf(w.name, sizeof w.name, "model/threads:%zu", threads);
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(((model_buffers *)all[0].state)->model, i)) != NULL; i++)
    w.multiply_adds += (double)step->multiply_adds;
  measure(all, count,
          &(timing){.min_time = 5 * s->min_time, .settle = threads > 1 && count > 1, .label = w.name});
  report_text(r, "%s: %.1f million multiply-adds, on %zu thread%s\n", s->model, w.multiply_adds / 1e6,
              threads, threads > 1 ? "s" : "");
  for (size_t i = 0; i < count; i++) {
    report_record(r, &w, all[i].name, &all[i], threads);
    report_text(r, "%-42s", i ? all[i].name : "the default kernels");
    report_time(r, all[i].seconds);
    report_text(r, i ? " %6.2fx\n" : "\n", all[0].seconds / all[i].seconds);
    if (s->per_layer) report_steps(r, &all[i], w.name, threads);
  }
  for (size_t i = 0; i < count; i++) destroy(all[i].state);
}
