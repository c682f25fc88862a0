/* `kern check`: every kernel that the command line selects, against the reference. */
#include "cli/bench/layers.h"
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/isolate.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool report_on(const check_plan *plan, const kern_kernel_info *kernel, double timeout) {
  const isolated_result r = check_in_child(plan, kernel, timeout);
  if (r.is_right)
    printf("%-8s %-42s %zu cases\n", r.verdict, kernel->name, r.result.cases);
  else
    printf("%-8s %-42s %s\n", r.verdict, kernel->name, r.result.complaint);
  if (!r.is_right && r.result.current[0]) printf("         in %s\n", r.result.current);
  return r.is_right;
}

static bool takes(const kern_kernel_info *kernel, const problem *p) {
  const operator_kit *kit = kit_of(p->op);
  const kern_shape shape = kit->shape(p);
  const kern_kernel *code = kern_kernel_code(kernel);
  return kernel->op == p->op &&
         (p->op == KERN_OPERATOR_POINTWISE || (kernel->types & KERN_TYPE_BIT(shape.type))) &&
         (code->accepts == NULL || code->accepts(&shape));
}

/* The name that the file declares. */
static const char *plugin_at_path(kern_context *ctx, const char *path) {
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++) {
    if (p->path == NULL || strcmp(p->path, path) != 0) continue;
    if (p->skipped) fatal("%s cannot be used: %s", path, p->skipped);
    return p->name;
  }
  fatal("%s is not a plugin: it must be a file whose name ends in .so, with no colon in its path", path);
}

int command_check(const settings *given) {
  settings s = *given;
  char path[PATH_MAX];
  s.context.tuning_file = "";
  if (s.operand) {
    snprintf(path, sizeof path, "%s%s", strchr(s.operand, '/') ? "" : "./", s.operand);
    s.context.plugin_path = path;
  }
  kern_context *ctx = open_context(&s.context, NULL);
  const char *only = s.operand ? plugin_at_path(ctx, path) : NULL;
  const problem layer = s.shape.channels ? given_layer(&s) : (problem){0};
  const check_plan plan = {s.context, s.seed, or_default(s.cases, layer.op ? 10 : 300),
                           layer.op ? &layer : NULL};

  const kern_plugin_info *p = NULL;
  for (size_t i = 0; !only && (p = kern_plugin_at(ctx, i)) != NULL; i++)
    if (p->skipped) printf("skipped  %-42s %s\n", p->name, p->skipped);
  size_t checked = 0, passed = 0;
  const kern_kernel_info *kernel = NULL;
  for (size_t i = 0; (kernel = kern_any_kernel_at(ctx, i)) != NULL; i++) {
    if ((only && strcmp(kernel->plugin, only) != 0) || !kernel_selected(&s, kernel)) continue;
    if (plan.only && !takes(kernel, plan.only)) continue;
    checked++;
    passed += report_on(&plan, kernel, s.timeout);
  }
  if (checked == 0)
    fatal("no usable kernel matches%s; `kern info` lists them", plan.only ? " and takes that shape" : "");
  printf("%zu of %zu kernels are right; replay with --seed %" PRIu64 "\n", passed, checked, s.seed);
  kern_context_destroy(ctx);
  return passed == checked ? EXIT_SUCCESS : EXIT_FAILURE;
}
