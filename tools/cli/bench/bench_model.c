/* A user's model: with the default kernels, and with each kernel that --kernel names in place of the
 * default. */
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

static contender prepare(const settings *s, input_file *files, kern_context *ctx, const char *name) {
  model_buffers *b = model_buffers_create(open_model(s, ctx, files),
                                          s->malloc_alignment ? PLACE_LIKE_MALLOC : PLACE_ALIGNED);
  model_buffers_fill_inputs(b, &(rng){1});
  feed_inputs(s, files, b);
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
    const kern_tensor_info *t = &b->results[i];
    const double distance =
        t->bytes == usual->results[i].bytes ? tensor_distance(t, b->outputs[i], usual->outputs[i]) : INFINITY;
    if (distance > (is_float_type(t->type) ? FLOAT_TOLERANCE : 0))
      fatal("with %s, output %zu differs from the default's by %g", c->name, i, distance);
  }
}

static size_t line_up(context_cache *contexts, input_file *files, contender *all) {
  const settings *s = contexts->settings;
  size_t count = 0;
  all[count++] = prepare(s, files, contexts->base, "kern");
  if (s->kernel == NULL || strcmp(s->kernel, "default") == 0) return count;
  const model_buffers *usual = all[0].state;
  for (size_t i = 0; i < contexts->kernel_count && count < MAX_CONTENDERS; i++) {
    const kern_kernel_info *kernel = kern_any_kernel_at(contexts->base, i);
    if (!kernel_selected(s, kernel)) continue;
    all[count] = prepare(s, files, context_preferring(contexts, i), kernel->name);
    if (takes_part(((model_buffers *)all[count].state)->model, usual->model, kernel))
      verify(&all[count++], usual);
    else
      destroy(all[count].state);
  }
  if (count == 1) fatal("--kernel is \"%s\"; no such kernel takes any step of this model", s->kernel);
  return count;
}

/* A step in a loop counts once, with the sum of its turns. */
typedef struct {
  const void *identity;
  step_text line;
  const char *name, *kernel;
  peak_kind peak;
  size_t stage, parts;
  double largest_share, total_share;
  double multiply_adds, seconds, best; /* the first two are of the latest run */
} timed_step;

typedef struct {
  timed_step steps[1 << 16];
  size_t count, latest;
} timed_steps;

static peak_kind peak_of_step(const kern_step_info *step) {
  if (step->input->type != KERN_TYPE_F32) return BYTES_PEAK;
  return step->kernel && step->kernel->flags & KERN_KERNEL_OWN_ORDER ? INT16_PEAK : FLOAT_PEAK;
}

static void observe(void *argument, const kern_step_info *step, double seconds) {
  timed_steps *all = argument;
  size_t tried = 0;
  while (tried < all->count && all->steps[(all->latest + tried) % all->count].identity != step) tried++;
  if (tried == COUNT_OF(all->steps)) fatal("--layers shows at most %zu steps", tried);
  all->latest = tried < all->count ? (all->latest + tried) % all->count : all->count++;
  timed_step *t = &all->steps[all->latest];
  if (t->identity == NULL)
    *t = (timed_step){step,
                      describe_step(step, all->latest, all->latest ? t[-1].stage : SIZE_MAX),
                      step->kernel ? step->kernel->name : step->name,
                      step_kernel_name(step),
                      peak_of_step(step),
                      step->stage,
                      step->parts,
                      step->largest_share,
                      step->total_share,
                      .best = INFINITY};
  t->multiply_adds += (double)step->multiply_adds;
  t->seconds += seconds;
}

/* Each step's best time, in runs of the whole model, so that the caches are as in use. Release with
 * free(). */
static timed_steps *time_steps(model_buffers *b, double min_time) {
  timed_steps *all = checked_calloc(1, sizeof *all);
  const double start = seconds_now();
  for (size_t round = 0; round < 3 || seconds_now() - start < min_time; round++) {
    for (timed_step *t = all->steps; t < all->steps + all->count; t++) t->multiply_adds = t->seconds = 0;
    require(model_buffers_observe(b, observe, all));
    for (timed_step *t = all->steps; t < all->steps + all->count; t++)
      if (t->seconds > 0) t->best = fmin(t->best, t->seconds);
  }
  return all;
}

static void count_multiply_adds(void *sum, const kern_step_info *step, double seconds) {
  (void)seconds;
  *(double *)sum += (double)step->multiply_adds;
}

static double peak_for(peak_kind kind) {
  static double peaks[PEAK_KINDS];
  if (peaks[kind] == 0) peaks[kind] = roofline_peak(kind);
  return peaks[kind];
}

static void report_steps(report *r, const contender *c, const char *model_name, size_t threads) {
  timed_steps *all = time_steps(c->state, 3 * r->settings->min_time);
  for (size_t i = 0; i < all->count; i++) {
    const timed_step *t = &all->steps[i];
    workload w = {.multiply_adds = t->multiply_adds};
    snprintf(w.name, sizeof w.name, "%.60s/step:%zu", model_name, i);
    const double seconds = isinf(t->best) ? 0 : t->best,
                 share = w.multiply_adds > 0
                             ? w.multiply_adds * t->largest_share / t->best / peak_for(t->peak)
                             : 0;
    const contender timed = {.name = t->name, .seconds = seconds, .cpu_seconds = seconds, .iterations = 1};
    cJSON *record = report_record(r, &w, c->name, &timed, threads);
    if (record) {
      cJSON_AddNumberToObject(record, "share_of_peak", share);
      cJSON_AddNumberToObject(record, "parts", (double)t->parts);
      cJSON_AddNumberToObject(record, "largest_share", t->largest_share);
      cJSON_AddNumberToObject(record, "total_share", t->total_share);
      continue;
    }
    report_text(r, "%s", t->line.text);
    report_time(r, seconds);
    report_text(r, w.multiply_adds > 0 ? " %3.0f%% of peak  " : "               ", 100 * share);
    report_text(r, "%s\n", t->kernel);
  }
  free(all);
}

void bench_model(context_cache *contexts, report *r) {
  const settings *s = contexts->settings;
  const size_t threads = kern_context_threads(contexts->base);
  contender all[MAX_CONTENDERS];
  input_file *files = read_input_files(s);
  const size_t count = line_up(contexts, files, all);
  release_input_files(s, files);
  workload w = {.items = 1};
  snprintf(w.name, sizeof w.name, "model/threads:%zu", threads);
  require(model_buffers_observe(all[0].state, count_multiply_adds, &w.multiply_adds));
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
