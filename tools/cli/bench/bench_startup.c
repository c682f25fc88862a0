/* What kern costs before its first call: time, and bytes on disk. */
#include "cli/bench/bench.h"

#include <dlfcn.h>
#include <sys/stat.h>

static double file_bytes(const char *path) {
  struct stat file;
  return path && stat(path, &file) == 0 ? (double)file.st_size : 0;
}

static void report_step(report *r, const char *label, double seconds) {
  report_record(r, &(workload){.name = "startup"}, label,
                &(contender){.name = label, .seconds = seconds, .cpu_seconds = seconds, .iterations = 1}, 1);
  report_text(r, "%-16s", label);
  report_time(r, seconds);
  report_text(r, "\n");
}

void bench_startup(const settings *s) {
  const double start = seconds_now();
  kern_cpu();
  const double detected = seconds_now();
  kern_context *ctx = open_context(&s->context, NULL);
  const double created = seconds_now();

  report r = report_begin(s, ctx);
  report_step(&r, "cpu_detection", detected - start);
  report_step(&r, "first_context", created - detected);
  Dl_info core;
  const double core_bytes = dladdr(kern_version(), &core) ? file_bytes(core.dli_fname) : 0;
  double plugin_bytes = 0;
  for (size_t i = 0; kern_plugin_at(ctx, i); i++) plugin_bytes += file_bytes(kern_plugin_at(ctx, i)->path);
  report_text(&r, "%-16s %7.0f KB\n%-16s %7.0f KB\n", "core", core_bytes / 1000, "all plugins",
              plugin_bytes / 1000);
  if (r.root) {
    cJSON_AddNumberToObject(cJSON_GetObjectItem(r.root, "context"), "core_bytes", core_bytes);
    cJSON_AddNumberToObject(cJSON_GetObjectItem(r.root, "context"), "plugin_bytes", plugin_bytes);
  }
  report_end(&r);
  kern_context_destroy(ctx);
}
