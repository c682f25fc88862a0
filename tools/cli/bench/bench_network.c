/* Whole networks, once for each 3x3 kernel and each thread count. */
#include "cli/bench/bench.h"
#include "cli/bench/peer.h"

#include <math.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOGIT_TOLERANCE 1e-3

typedef struct {
  kern_context *ctx;
  inference run;
  double layer_seconds[MAX_LAYERS]; /* the best of each */
} own_entry;

typedef struct {
  contender contenders[MAX_CONTENDERS];
  own_entry *own[MAX_CONTENDERS];
  size_t count, own_count;
} field;

static void run_own(void *state) {
  own_entry *e = state;
  double start = seconds_now();
  for (size_t i = 0; i < e->run.net->count; i++) {
    require(inference_run_layer(&e->run, i));
    const double end = seconds_now();
    e->layer_seconds[i] = fmin(e->layer_seconds[i], end - start);
    start = end;
  }
}

static void destroy_own(void *state) {
  own_entry *e = state;
  inference_destroy(&e->run);

  free(e);
}

static const char *layer_kernel(const inference *run, size_t i) {
  const layer *l = &run->net->layers[i];
  return (run->depthwise[i]
              ? kern_dwconv_path(run->depthwise[i], l->side, l->side, run->activations[l->from].data,
                                 run->activations[l->to].data, NULL)
              : kern_conv_kernel(run->dense[i]))
      ->name;
}

/* Adds the default dispatch, or a kernel if it takes any of the 3x3 layers. */
static void add_own(field *f, const settings *s, kern_context *ctx, const network *net, const char *kernel) {
  own_entry *e = checked_calloc(1, sizeof *e);
  e->ctx = ctx;
  require(inference_create(net, e->ctx, s->malloc_alignment ? PLACE_LIKE_MALLOC : PLACE_ALIGNED, &e->run));
  bool used = kernel == NULL;
  for (size_t i = 0; i < net->count; i++) {
    e->layer_seconds[i] = INFINITY;
    problem p = layer_problem(&net->layers[i]);
    p.layer.kernel = kernel;
    kern_dwconv *forced = NULL;
    if (kernel == NULL || net->layers[i].kind != LAYER_DEPTHWISE ||
        kern_dwconv_create(e->ctx, &p.layer, &forced) != KERN_OK)
      continue;
    kern_dwconv_destroy(e->run.depthwise[i]);
    e->run.depthwise[i] = forced;
    used = true;
  }
  if (!used || f->count + MAX_PEERS == MAX_CONTENDERS) {
    destroy_own(e);
    return;
  }
  f->own[f->count] = e;
  f->contenders[f->count] =
      (contender){.name = kernel ? kernel : "kern", .run = run_own, .destroy = destroy_own, .state = e};
  f->own_count = ++f->count;
}

static void add_all_own(field *f, const settings *s, kern_context *ctx, const network *net) {
  if (s->kernel == NULL || strcmp(s->kernel, "all") == 0 || strcmp(s->kernel, "default") == 0)
    add_own(f, s, ctx, net, NULL);
  const kern_kernel_info *k = NULL;
  for (size_t i = 0; (k = kern_any_kernel_at(ctx, i)) != NULL; i++)
    if (k->op == KERN_OPERATOR_DWCONV && (k->types & KERN_TYPE_BIT(KERN_TYPE_F32)) && kernel_selected(s, k))
      add_own(f, s, ctx, net, k->name);
  if (f->count == 0) fatal("--kernel is \"%s\"; no usable f32 3x3 kernel has that name", s->kernel);
}

/* Returns the largest difference from the first contender. */
static double compare_logits(const field *f, float *peer_logits) {
  double largest = 0;
  for (size_t i = 0; i < f->count; i++) {
    for (size_t c = 0; c < CLASSES; c++) peer_logits[c] = NAN;
    f->contenders[i].run(f->contenders[i].state);
    const float *logits = i < f->own_count ? inference_logits(&f->own[i]->run) : peer_logits;
    for (size_t c = 0; c < CLASSES; c++) {
      const double difference = fabs((double)logits[c] - inference_logits(&f->own[0]->run)[c]);
      if (!(difference <= LOGIT_TOLERANCE))
        fatal("%s and %s differ by %g in logit %zu", f->contenders[i].name, f->contenders[0].name, difference,
              c);
      largest = fmax(largest, difference);
    }
  }
  return largest;
}

static double depthwise_share(const own_entry *e) {
  double total = 0, depthwise = 0;
  for (size_t i = 0; i < e->run.net->count; i++) {
    total += e->layer_seconds[i];
    if (e->run.net->layers[i].kind == LAYER_DEPTHWISE) depthwise += e->layer_seconds[i];
  }
  return depthwise / total;
}

static void report_layers(report *r, const own_entry *e, const char *label, size_t threads) {
  static const char *const kinds[] = {"stem", "depthwise", "pointwise", "pool"};
  for (size_t i = 0; i < e->run.net->count; i++) {
    const layer *l = &e->run.net->layers[i];
    const double seconds = e->layer_seconds[i];
    workload w = {.multiply_adds = layer_multiply_adds(l)};
    snprintf(w.name, sizeof w.name, "%s/threads:%zu/layer:%zu", e->run.net->name, threads, i);
    report_record(
        r, &w, label,
        &(contender){
            .name = layer_kernel(&e->run, i), .seconds = seconds, .cpu_seconds = seconds, .iterations = 1},
        threads);
    report_text(r, "    %2zu %-9s %3zux%-3zu %4zu to %-4zu s%zu", i, kinds[l->kind], l->side, l->side,
                l->inputs, l->outputs, l->stride);
    report_time(r, seconds);
    report_text(r, " %6.1f GFLOP/s  %s\n", 2 * w.multiply_adds / seconds / 1e9, layer_kernel(&e->run, i));
  }
}

static void report_field(report *r, const field *f, const workload *w, size_t threads,
                         const double *first_seconds) {
  double best_peer = INFINITY;
  for (size_t i = f->own_count; i < f->count; i++) best_peer = fmin(best_peer, f->contenders[i].seconds);
  for (size_t i = 0; i < f->count; i++) {
    const contender *c = &f->contenders[i];
    cJSON *record = report_record(r, w, c->name, c, threads);
    report_text(r, "%-24s %-30s", w->name, c->name);
    report_time(r, c->seconds);
    report_text(r, " %7.2fx", first_seconds[i] / c->seconds);
    if (i < f->own_count) {
      report_text(r, " %9.1f%%", 100 * depthwise_share(f->own[i]));
      if (record) cJSON_AddNumberToObject(record, "depthwise_share", depthwise_share(f->own[i]));
      if (isfinite(best_peer)) report_text(r, " %7.2fx", best_peer / c->seconds);
      if (isfinite(best_peer) && record) cJSON_AddNumberToObject(record, "speedup", best_peer / c->seconds);
    }
    report_text(r, "\n");
    if (i < f->own_count && r->settings->per_layer) report_layers(r, f->own[i], c->name, threads);
  }
}

static void bench_at(const context_cache *contexts, const network *net, size_t threads, double *first_seconds,
                     report *r) {
  settings s = *contexts->settings;
  s.context.threads = threads;
  field f = {0};
  kern_context *ctx = open_context(&s.context, NULL);
  add_all_own(&f, &s, ctx, net);
  float peer_logits[CLASSES];
  const peer_list peers = s.no_peers ? (peer_list){0} : peers_load(0);
  for (size_t i = 0; i < peers.count; i++) {
    f.contenders[f.count] = (contender){.name = peers.items[i]->name};
    f.count += peers.items[i]->prepare_network(net, threads, peer_logits, &f.contenders[f.count]);
  }
  const double difference = compare_logits(&f, peer_logits);
  workload w = {.items = 1};
  snprintf(w.name, sizeof w.name, "%s/threads:%zu", net->name, threads);
  measure(f.contenders, f.count,
          &(timing){.min_time = 5 * s.min_time, .settle = threads > 1, .label = w.name});
  for (size_t i = 0; i < f.count; i++)
    if (first_seconds[i] == 0) first_seconds[i] = f.contenders[i].seconds;
  report_field(r, &f, &w, threads, first_seconds);
  if (f.count > 1) report_text(r, "The logits agree within %.1e.\n", difference);
  report_text(r, "\n");
  for (size_t i = 0; i < f.count; i++) f.contenders[i].destroy(f.contenders[i].state);
  kern_context_destroy(ctx);
}

void bench_networks(context_cache *contexts, report *r) {
  const size_t asked = contexts->settings->context.threads,
               most = or_default(asked, kern_cpu()->usable_cores);
  report_text(r, "%-24s %-30s %10s %8s %10s %8s\n", "network", "3x3 kernel, or peer", "time", "scaling",
              "depthwise", "speed-up");
  for (int version = 1; version <= 2; version++) {
    network *net = network_create(version, IMAGE_SIDE, 1);
    double first_seconds[MAX_CONTENDERS] = {0};
    for (size_t threads = or_default(asked, 1); threads < 2 * most; threads *= 2)
      bench_at(contexts, net, threads < most ? threads : most, first_seconds, r);
    network_destroy(net);
  }
}
