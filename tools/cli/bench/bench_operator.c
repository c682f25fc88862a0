/* One operator on its cases: kern's kernels, the peers and the roofline, verified and then timed together. */
#include "cli/bench/bench.h"
#include "cli/bench/peer.h"
#include "cli/bench/roofline.h"
#include "cli/bench/streaming_cases.h"
#include "testkit/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  context_cache *contexts;
  report *report;
  peer_list peers;
  lineup_rule rule;
  double peak; /* 0 where there is no roofline */
  size_t threads;
  size_t timed, compared;
  double log_rate_sum, log_ratio_sum, worst_ratio;
} comparison;

static void verify(const problem *p, const lineup *l, const char *name) {
  const reference expected = reference_compute(p, ORDER_ANY, p->op == KERN_OPERATOR_CONV);
  for (size_t i = 0; i < l->count; i++) {
    char complaint[256];
    problem_reset_output(p);
    l->contenders[i].run(l->contenders[i].state);
    if (l->contenders[i].convert_output) l->contenders[i].convert_output(p);
    /* Other libraries round quantized convolutions in their own ways. */
    const int slack = i >= l->own_count && p->op >= KERN_OPERATOR_DWCONV;
    if (!reference_matches(p, &expected, slack, complaint, sizeof complaint))
      fatal("%s is wrong on %s: %s", l->contenders[i].name, name, complaint);
  }
  free(expected.outputs);
}

static void print_header(const comparison *s) {
  report_text(s->report, "%-32s   %-40s %10s %8s %7s", "case", "path (* default)", "time",
              s->peak ? "GFLOP/s" : "Gelem/s", "GB/s");
  if (s->peak) report_text(s->report, " %10s", "roofline");
  for (size_t i = 0; i < s->peers.count; i++) report_text(s->report, " %10s", s->peers.items[i]->name);
  report_text(s->report, s->peers.count ? " speed-up\n" : "\n");
}

/* `rivals` has a time for each peer, or 0. */
static void report_own(comparison *s, const workload *w, const contender *c, bool is_default, double roofline,
                       const double *rivals) {
  report *r = s->report;
  const char *path = instance_path(c->state, NULL)->name;
  report_text(r, "%-32s %c %-40s", strchr(w->name, '/') + 1, is_default ? '*' : ' ', path);
  report_time(r, c->seconds);
  report_text(r, " %8.2f %7.1f", (s->peak ? 2 * w->multiply_adds : w->items) / c->seconds / 1e9,
              w->bytes / c->seconds / 1e9);
  if (s->peak) report_time(r, roofline);
  double best = INFINITY;
  for (size_t i = 0; i < s->peers.count; i++) {
    report_time(r, rivals[i]);
    if (rivals[i] > 0) best = fmin(best, rivals[i]);
  }
  cJSON *record = report_record(r, w, is_default ? "kern" : c->name, c, s->threads);
  if (record) json_add_text(record, "path", path);
  if (record && s->peak) cJSON_AddNumberToObject(record, "roofline_time", roofline * 1e9);
  if (isfinite(best)) {
    const double ratio = best / c->seconds;
    report_text(r, " %7.2fx", ratio);
    if (record) cJSON_AddNumberToObject(record, "speedup", ratio);
    if (is_default) {
      s->compared++;
      s->log_ratio_sum += log(ratio);
      s->worst_ratio = fmin(s->worst_ratio, ratio);
    }
  }
  report_text(r, "\n");
}

static void time_lineup(comparison *s, problem *p, lineup *l) {
  const settings *options = s->contexts->settings;
  const workload w = workload_of(p);
  const contender *rivals[MAX_PEERS] = {NULL};
  for (size_t i = 0; i < s->peers.count; i++) {
    l->contenders[l->count] = (contender){.name = s->peers.items[i]->name};
    if (s->peers.items[i]->prepare(p, s->threads, &l->contenders[l->count]))
      rivals[i] = &l->contenders[l->count++];
  }
  verify(p, l, w.name);
  if (s->peak) l->contenders[l->count++] = roofline_copy(p);
  measure(
      l->contenders, l->count,
      &(timing){
          .min_time = options->min_time, .cold = options->cold, .settle = s->threads > 1, .label = w.name});

  const double roofline = s->peak ? fmax(l->contenders[l->count - 1].seconds, w.multiply_adds / s->peak) : 0;
  double rival_seconds[MAX_PEERS] = {0};
  for (size_t i = 0; i < s->peers.count; i++) {
    if (rivals[i] == NULL) continue;
    rival_seconds[i] = rivals[i]->seconds;
    report_record(s->report, &w, rivals[i]->name, rivals[i], s->threads);
  }
  for (size_t i = 0; i < l->own_count; i++)
    report_own(s, &w, &l->contenders[i], i == 0 && l->has_default, roofline, rival_seconds);
  if (l->own_count > 1) report_text(s->report, "\n");
  fflush(stdout);
  if (s->peak) s->log_rate_sum += log(w.multiply_adds / l->contenders[0].seconds);
  s->timed++;
}

void bench_operator(context_cache *contexts, kern_operator op, report *r) {
  static void (*const add_cases[])(const settings *, problem_list *) = {NULL,
                                                                        add_rmax_cases,
                                                                        add_window_cases,
                                                                        add_requantize_cases,
                                                                        add_dwconv_layers,
                                                                        add_pointwise_layers,
                                                                        add_conv_layers};
  const settings *options = contexts->settings;
  problem_list *cases = checked_calloc(1, sizeof *cases);
  add_cases[op](options, cases);
  const bool convolution = op >= KERN_OPERATOR_DWCONV;
  /* Depthwise layers cannot fill the lanes of a dot product, so they keep the f32 peak as their yardstick. */
  const bool has_integer_peak = op > KERN_OPERATOR_DWCONV && options->type != KERN_TYPE_F32;
  const bool only_default = options->kernel ? strcmp(options->kernel, "default") == 0 : convolution;
  comparison s = {.contexts = contexts,
                  .report = r,
                  .rule = only_default ? LINEUP_DEFAULT : LINEUP_SELECTED,
                  .peak = convolution ? roofline_peak(has_integer_peak ? BYTES_PEAK : FLOAT_PEAK) : 0,
                  .threads = kern_context_threads(contexts->base),
                  .worst_ratio = INFINITY};
  if (!options->no_peers) s.peers = peers_load(cases->items[0].op);
  print_header(&s);
  for (problem *p = cases->items; p < cases->items + cases->count; p++) {
    lineup l;
    p->allows_winograd = op == KERN_OPERATOR_CONV && !options->exact;
    prepare_problem(options, p);
    lineup_create(contexts, p, s.rule, &l);
    if (l.count) time_lineup(&s, p, &l);
    lineup_destroy(&l);
    problem_destroy(p);
  }
  free(cases);
  if (s.timed == 0)
    fatal("--kernel is \"%s\"; no usable kernel of that name takes these cases", options->kernel);
  report_text(r, "Every result was verified against the reference.");
  if (s.peak)
    report_text(r, " The %s peak is %.1f GFLOP/s, and kern reaches %.0f%% of it (geometric mean).",
                has_integer_peak ? "int8" : "f32", 2 * s.peak / 1e9,
                100 * exp(s.log_rate_sum / (double)s.timed) / s.peak);
  report_text(r, "\n");
  if (s.compared)
    report_text(r, "Speed-up over the faster peer: %.2fx (geometric mean of %zu), %.2fx at worst.\n",
                exp(s.log_ratio_sum / (double)s.compared), s.compared, s.worst_ratio);
}
