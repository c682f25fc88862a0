#include "dispatch.h"

#include "error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool takes(const table_kernel *kernel, const kern_shape *shape) {
  const bool typed = shape->op == KERN_OPERATOR_DWCONV || shape->op == KERN_OPERATOR_REQUANTIZE;
  return kernel->code.op == shape->op && (!typed || (kernel->code.types & KERN_TYPE_BIT(shape->type))) &&
         (kernel->code.accepts == NULL || kernel->code.accepts(shape));
}

static const table_kernel *find(const dispatch *table, const char *name) {
  for (size_t i = 0; i < table->kernel_count; i++)
    if (strcmp(table->kernels[i].name, name) == 0) return &table->kernels[i];
  return NULL;
}

static kern_status find_or_explain(const dispatch *table, const char *field, const char *name,
                                   const table_kernel **kernel) {
  *kernel = find(table, name);
  if (*kernel) return KERN_OK;
  for (const plugin *p = table->plugins; p; p = p->next) {
    const size_t length = strlen(p->name);
    if (p->info.skipped && strncmp(name, p->name, length) == 0 && name[length] == '.')
      return FAIL(p->refusal, "%s is \"%.128s\", whose plugin is not in use: %s", field, name, p->reason);
  }
  return REFUSE("%s is \"%.128s\"; it must be a kernel that `kern info` lists", field, name);
}

/* Never fails: the scalar kernels take every shape. */
static const table_kernel *best(const dispatch *table, const kern_shape *shape) {
  if (table->preferred && takes(table->preferred, shape)) return table->preferred;
  const uint32_t unsuited = kern_cpu()->in_order ? 0 : KERN_KERNEL_IN_ORDER;
  const table_kernel *kernel = table->kernels;
  while ((kernel->code.flags & unsuited) || !takes(kernel, shape)) kernel++;

  const char *tuned_name = tuning_lookup(&table->tuning, shape);
  const table_kernel *tuned = tuned_name ? find(table, tuned_name) : NULL;
  const bool same_results = tuned && ((tuned->code.flags ^ kernel->code.flags) & KERN_KERNEL_ARITHMETIC) == 0;
  return same_results && takes(tuned, shape) ? tuned : kernel;
}

kern_status dispatch_choose(const dispatch *table, const kern_shape *shape, const char *forced,
                            const table_kernel **chosen) {
  if (forced == NULL) {
    *chosen = best(table, shape);
    return KERN_OK;
  }
  TRY(find_or_explain(table, "kernel", forced, chosen));
  if (takes(*chosen, shape)) return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED,
              "kernel is \"%s\", which does not take this operator, type or shape; %s does", forced,
              best(table, shape)->name);
}

static void insert(dispatch *table, const plugin *from, const kern_kernel *code) {
  table_kernel *place = &table->kernels[table->kernel_count++];
  for (; place > table->kernels && place[-1].code.priority < code->priority; place--) *place = place[-1];
  place->code = *code;
  place->info = (kern_kernel_info){.plugin = from->name,
                                   .op = code->op,
                                   .types = code->types,
                                   .priority = code->priority,
                                   .flags = code->flags};
  snprintf(place->name, sizeof place->name, "%s.%s", from->name, code->name);
}

static kern_status collect_kernels(dispatch *table) {
  size_t total = 0;
  for (const plugin *p = table->plugins; p; p = p->next) total += p->entry ? p->entry->kernel_count : 0;
  table->kernels = allocate(total, sizeof *table->kernels, "the dispatch table");
  if (table->kernels == NULL) return KERN_ERROR_MEMORY;
  for (const plugin *p = table->plugins; p; p = p->next)
    for (size_t i = 0; p->entry && i < p->entry->kernel_count; i++) {
      const kern_kernel code = plugin_entry_kernel(p->entry, i);
      if (is_known_operator(code.op)) insert(table, p, &code);
    }
  for (size_t i = 0; i < table->kernel_count; i++) table->kernels[i].info.name = table->kernels[i].name;
  return KERN_OK;
}

static kern_status adopt_tuning(dispatch *table, const char *path) {
  char *report = table->tuning_report;
  const size_t capacity = sizeof table->tuning_report;
  snprintf(report, capacity, "none");
  if (path == NULL || path[0] == '\0') return KERN_OK;
  tuning *t = &table->tuning;
  TRY(tuning_read(path, t));
  if (strcmp(t->cpu, kern_cpu()->id) != 0) {
    snprintf(report, capacity, "ignored, using the defaults: the file is for another CPU, %.128s (%.256s)",
             t->cpu, path);
    t->count = 0;
    return KERN_OK;
  }
  size_t missing = 0;
  const char *example = NULL;
  for (size_t i = 0; i < t->count; i++)
    if (find(table, t->entries[i].kernel) == NULL && missing++ == 0) example = t->entries[i].kernel;
  if (missing)
    snprintf(report, capacity,
             "%zu of %zu entries use the defaults: they name a missing kernel, such as %.128s (%.256s)",
             missing, t->count, example, path);
  else
    snprintf(report, capacity, "%zu entries in use (%.256s)", t->count, path);
  return KERN_OK;
}

kern_status dispatch_fill(dispatch *table, const kern_context_options *options, const char *isa_source) {
  TRY(plugins_load(options->plugin_path, options->isa, isa_source, &table->plugins));
  TRY(collect_kernels(table));
  if (options->preferred_kernel)
    TRY(find_or_explain(table, "preferred_kernel", options->preferred_kernel, &table->preferred));
  TRY(adopt_tuning(table, options->tuning_file));
  table->rmax = best(table, &(kern_shape){.op = KERN_OPERATOR_RMAX});
  for (uint32_t shift = 0; shift < WINDOW_SHIFTS; shift++)
    table->window[shift] = best(table, &(kern_shape){.op = KERN_OPERATOR_WINDOW, .shift = shift});
  return KERN_OK;
}

void dispatch_release(dispatch *table) {
  tuning_release(&table->tuning);
  free(table->kernels);
  plugins_unload(table->plugins);
}
