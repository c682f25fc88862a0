#include "cli/bench/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* 0 if unknown. */
static double cpu_megahertz(void) { return round((double)kern_cpu()->frequency_hz / 1e6); }

static void add_context(cJSON *context, const settings *s, kern_context *ctx) {
  const kern_cpu_info *cpu = kern_cpu();
  char date[32], host[256] = "";
  const time_t now = time(NULL);
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", gmtime(&now));
  gethostname(host, sizeof host - 1);
  json_add_text(context, "date", date);
  json_add_text(context, "host_name", host);
  json_add_text(context, "executable", "kern");
  cJSON_AddNumberToObject(context, "num_cpus", (double)cpu->usable_cores);
  cJSON_AddNumberToObject(context, "mhz_per_cpu", cpu_megahertz());
  cJSON *caches = cJSON_AddArrayToObject(context, "caches");
  const size_t sizes[] = {cpu->l1d_bytes, cpu->l2_bytes, cpu->l3_bytes};
  for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i]; i++) {
    cJSON *cache = json_append_object(caches);
    json_add_text(cache, "type", i == 0 ? "Data" : "Unified");
    cJSON_AddNumberToObject(cache, "level", (double)i + 1);
    cJSON_AddNumberToObject(cache, "size", (double)sizes[i]);
  }
  cJSON_AddNumberToObject(context, "json_schema_version", 1);
  json_add_text(context, "cpu_name", cpu->name);
  json_add_text(context, "kern_version", kern_version());
  json_add_text(context, "isa", kern_context_isa(ctx));
  json_add_text(context, "cache_state", s->cold ? "cold" : "warm");
  json_add_text(context, "alignment", s->malloc_alignment ? "malloc" : "line");
  cJSON_AddBoolToObject(context, "flush_denormals", s->flush_denormals);
}

report report_begin(const settings *s, kern_context *ctx) {
  report r = {.settings = s};
  cJSON *skipped = NULL;
  if (s->json) {
    r.root = cJSON_CreateObject();
    cJSON *context = cJSON_AddObjectToObject(r.root, "context");
    add_context(context, s, ctx);
    skipped = cJSON_AddArrayToObject(context, "skipped_plugins");
    r.benchmarks = cJSON_AddArrayToObject(r.root, "benchmarks");
  }
  const kern_cpu_info *cpu = kern_cpu();
  const double megahertz = cpu_megahertz();
  report_text(&r, "%s", cpu->name);
  if (megahertz > 0) report_text(&r, " at %.0f MHz", megahertz);
  report_text(&r, "; L1d %zu KiB, L2 %zu KiB, L3 %zu KiB; ISA %s; %s caches%s%s\n", cpu->l1d_bytes >> 10,
              cpu->l2_bytes >> 10, cpu->l3_bytes >> 10, kern_context_isa(ctx), s->cold ? "cold" : "warm",
              s->malloc_alignment ? "; malloc's alignment" : "",
              s->flush_denormals ? "; denormals flushed" : "");
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++) {
    if (p->skipped == NULL) continue;
    report_text(&r, "skipped %s: %s\n", p->name, p->skipped);
    if (skipped == NULL) continue;
    cJSON *item = json_append_object(skipped);
    json_add_text(item, "name", p->name);
    json_add_text(item, "reason", p->skipped);
  }
  report_text(&r, "\n");
  return r;
}

void report_end(report *r) {
  if (r->root) json_print_and_delete(r->root);
}

void report_text(const report *r, const char *format, ...) {
  if (r->root) return;
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
}

void report_time(const report *r, double seconds) {
  if (seconds == 0)
    report_text(r, " %10s", "-");
  else if (seconds < 1e-6)
    report_text(r, " %7.1f ns", seconds * 1e9);
  else
    report_text(r, seconds < 1e-3 ? " %7.2f us" : " %7.3f ms", seconds * (seconds < 1e-3 ? 1e6 : 1e3));
}

cJSON *report_record(report *r, const workload *w, const char *label, const contender *c, size_t threads) {
  if (r->root == NULL) return NULL;
  char name[256];
  snprintf(name, sizeof name, "%s/%s", w->name, label);
  const int index = cJSON_GetArraySize(r->benchmarks);
  cJSON *record = json_append_object(r->benchmarks);
  json_add_text(record, "name", name);
  cJSON_AddNumberToObject(record, "family_index", index);
  cJSON_AddNumberToObject(record, "per_family_instance_index", 0);
  json_add_text(record, "run_name", name);
  json_add_text(record, "run_type", "iteration");
  cJSON_AddNumberToObject(record, "repetitions", 1);
  cJSON_AddNumberToObject(record, "repetition_index", 0);
  cJSON_AddNumberToObject(record, "threads", (double)threads);
  cJSON_AddNumberToObject(record, "iterations", (double)c->iterations);
  cJSON_AddNumberToObject(record, "real_time", c->seconds * 1e9);
  cJSON_AddNumberToObject(record, "cpu_time", c->cpu_seconds * 1e9);
  json_add_text(record, "time_unit", "ns");
  if (w->bytes > 0) cJSON_AddNumberToObject(record, "bytes_per_second", w->bytes / c->seconds);
  if (w->items > 0) cJSON_AddNumberToObject(record, "items_per_second", w->items / c->seconds);
  if (w->multiply_adds > 0)
    cJSON_AddNumberToObject(record, "flops_per_second", 2 * w->multiply_adds / c->seconds);
  json_add_text(record, "label", c->name);
  return record;
}
