/* Where results go: a table for people, or JSON in Google Benchmark's schema. */
#pragma once

#include "cli/bench/layers.h"
#include "cli/bench/measure.h"
#include "cli/json.h"

typedef struct {
  const settings *settings;
  cJSON *root, *benchmarks; /* NULL for a table */
} report;

report report_begin(const settings *s, kern_context *ctx);
void report_end(report *r);

/* Prints only in a table. */
__attribute__((format(printf, 2, 3))) void report_text(const report *r, const char *format, ...);
/* A column of 11 with the time in a fitting unit, or a dash for 0. */
void report_time(const report *r, double seconds);

/* Records only in JSON, as "<workload>/<label>", and returns the record for more fields. */
cJSON *report_record(report *r, const workload *w, const char *label, const contender *c, size_t threads);
