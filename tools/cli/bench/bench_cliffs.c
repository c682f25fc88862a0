/* Sweeps seeded shapes of every operator, and lists the cliffs: shapes where the default is far slower than
 * another kernel with the same results, or than a neighbouring shape for each unit of work. */
#include "cli/bench/bench.h"
#include "cli/bench/cliff_shapes.h"

#include <math.h>
#include <stdlib.h>

#define KERNEL_FACTOR 1.5
#define NEIGHBOUR_FACTOR 2.0
#define LEAST_SECONDS 5e-7 /* of difference; a call's fixed cost explains less */
enum { USUAL_CASES = 100, QUICK_FRACTION = 200, CAREFUL_FRACTION = 10 /* of --min-time */ };

typedef struct {
  context_cache *contexts;
  report *report;
  size_t shapes, cliffs;
} sweep;

/* A multiply-add, or moving an element, which takes about as long as a few. */
static double work_of(const problem *p) {
  enum { MOVING_WORK = 4 };
  const workload w = workload_of(p);
  return w.multiply_adds + MOVING_WORK * w.bytes / (double)problem_output_layout(p).element_size;
}

/* Times two contenders again, with more care, and reports them if the first still takes `factor` times as
 * long as `scale` times the second. */
static void confirm(sweep *s, const problem *p, contender pair[2], double scale, double factor,
                    const char *other) {
  const double times[] = {0, s->contexts->settings->min_time / CAREFUL_FRACTION};
  for (size_t i = 0; i < COUNT_OF(times); i++) {
    if (i > 0) measure(pair, 2, &(timing){.min_time = times[i]});
    if (pair[0].seconds < fmax(factor * scale * pair[1].seconds, scale * pair[1].seconds + LEAST_SECONDS))
      return;
  }
  const workload w = workload_of(p);
  const double ratio = pair[0].seconds / (scale * pair[1].seconds);
  report_text(s->report, "%-48s %-38s", w.name, pair[0].name);
  report_time(s->report, pair[0].seconds);
  report_text(s->report, " %5.1fx  %s\n", ratio, other);
  cJSON *record = report_record(s->report, &w, "kern", &pair[0], 1);
  if (record) cJSON_AddNumberToObject(record, "slowdown", ratio);
  if (record) json_add_text(record, "beside", other);
  s->cliffs++;
}

static void time_quickly(const sweep *s, problem *p, lineup_rule rule, lineup *l) {
  prepare_problem(s->contexts->settings, p);
  lineup_create(s->contexts, p, rule, l);
  measure(l->contenders, l->count, &(timing){.min_time = s->contexts->settings->min_time / QUICK_FRACTION});
}

static void compare_with_neighbour(sweep *s, const problem *p, const contender *own, problem near) {
  if (problem_fault(&near)) return;
  lineup l;
  time_quickly(s, &near, LINEUP_DEFAULT, &l);
  const double scale = work_of(p) / work_of(&near);
  confirm(s, p, (contender[]){*own, l.contenders[0]}, scale, NEIGHBOUR_FACTOR, workload_of(&near).name);
  confirm(s, &near, (contender[]){l.contenders[0], *own}, 1 / scale, NEIGHBOUR_FACTOR, workload_of(p).name);
  lineup_destroy(&l);
  problem_destroy(&near);
}

static void examine(sweep *s, const swept_shape *shape) {
  problem p = shape->itself;
  if (problem_fault(&p)) return;
  lineup l;
  time_quickly(s, &p, LINEUP_SAME_RESULTS, &l);
  const contender *best = l.contenders;
  for (const contender *c = l.contenders; c < l.contenders + l.count; c++)
    if (c->seconds < best->seconds) best = c;
  confirm(s, &p, (contender[]){l.contenders[0], *best}, 1, KERNEL_FACTOR, best->name);
  for (size_t i = 0; i < shape->neighbour_count; i++)
    compare_with_neighbour(s, &p, l.contenders, shape->neighbours[i]);
  s->shapes += 1 + shape->neighbour_count;
  lineup_destroy(&l);
  problem_destroy(&p);
  fflush(stdout);
}

void bench_cliffs(context_cache *contexts, report *r) {
  const settings *options = contexts->settings;
  sweep s = {contexts, r, 0, 0};
  rng random = {options->has_seed ? options->seed : 1};
  report_text(r, "%-48s %-38s %10s %6s  %s\n", "shape", "default", "time", "slower", "than");
  for (size_t i = 0; i < or_default(options->cases, USUAL_CASES); i++)
    for (size_t k = 0; kit_at(k); k++) {
      /* Convolutions have far more ways to differ than the other operators. */
      if (kit_at(k)->multiply_adds == NULL && i % 10 != 0) continue;
      const swept_shape shape = draw_swept_shape(kit_at(k)->op, &random);
      examine(&s, &shape);
    }
  report_text(r,
              "\n%zu cliffs among %zu shapes. A cliff is %.1f times another kernel's time, or %.0f times a "
              "neighbour's for each unit of work.\n",
              s.cliffs, s.shapes, KERNEL_FACTOR, NEIGHBOUR_FACTOR);
}
