#include "dispatch/kernel_table.h"

#include "base/memory.h"
#include "dispatch/former_names.h"
#include "machine/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The windows that every WINOGRAD kernel expects. */
static bool is_square_or_line(const kern_shape *s) {
  const bool is_square =
      s->kernel_height == 3 && s->kernel_width == 3 && s->dilation_height == 1 && s->dilation_width == 1;
  return s->stride_height == 1 && s->stride_width == 1 &&
         (is_square || s->kernel_height == 1 || s->kernel_width == 1);
}

static bool takes(const kernel_table *table, const table_kernel *kernel, const kern_shape *shape) {
  const kern_kernel *code = &kernel->code;
  if (code->op != shape->op) return false;
  if (find_operator(table->operators, code->op)->types && !(code->types & KERN_TYPE_BIT(shape->type)))
    return false;
  if (has_own_order(kernel) && kern_extended(shape)->precision == KERN_PRECISION_EXACT) return false;
  if (code->op == KERN_OPERATOR_WINOGRAD && !(code->flags & KERN_KERNEL_ANY_WINDOW) &&
      !is_square_or_line(shape))
    return false;
  return code->accepts == NULL || code->accepts(shape);
}

static bool round_alike(const table_kernel *a, const table_kernel *b) {
  return ((a->code.flags ^ b->code.flags) & KERN_KERNEL_ARITHMETIC) == 0;
}

static const table_kernel *find(const kernel_table *table, const char *name) {
  for (size_t i = 0; i < table->kernel_count; i++)
    if (strcmp(table->kernels[i].name, name) == 0) return &table->kernels[i];
  return NULL;
}

static kern_status find_or_explain(const kernel_table *table, const char *field, const char *name,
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

kernel_choice choose_by_rule(const kernel_table *table, const kern_shape *shape) {
  const uint32_t unsuited =
      KERN_KERNEL_ALIAS | (table->machine->traits & KERN_TRAIT_IN_ORDER ? 0 : KERN_KERNEL_IN_ORDER);
  const char *reason = "It has the highest priority of the kernels that can compute this shape.";
  for (const table_kernel *kernel = table->kernels; kernel < table->kernels + table->kernel_count; kernel++) {
    if ((kernel->info.flags & unsuited) || !takes(table, kernel, shape)) continue;
    const char *objection = kernel->code.declines ? kernel->code.declines(shape, table->machine) : NULL;
    if (objection == NULL) return (kernel_choice){kernel, reason};
    reason = objection;
  }
  return (kernel_choice){NULL, reason};
}

kernel_choice choose_kernel(const kernel_table *table, const kern_shape *shape) {
  if (table->preferred && takes(table, table->preferred, shape))
    return (kernel_choice){table->preferred, "It is the context's preferred kernel."};
  const kernel_choice by_rule = choose_by_rule(table, shape);
  const char *tuned_name = tuning_lookup(&table->tuning, shape);
  const table_kernel *tuned = tuned_name ? find(table, tuned_name) : NULL;
  if (tuned && by_rule.kernel && round_alike(tuned, by_rule.kernel) && takes(table, tuned, shape))
    return (kernel_choice){tuned, "The tuning file names it for this shape."};
  return by_rule;
}

const table_kernel *named_kernel_for(const kernel_table *table, const kern_shape *shape, const char *name) {
  const table_kernel *kernel = find(table, name);
  return kernel && takes(table, kernel, shape) ? kernel : NULL;
}

kern_status choose_named_kernel(const kernel_table *table, const kern_shape *shape, const char *name,
                                kernel_choice *chosen) {
  chosen->reason = "The descriptor names it.";
  TRY(find_or_explain(table, "kernel", name, &chosen->kernel));
  if (takes(table, chosen->kernel, shape)) return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED,
              "kernel is \"%s\", which does not take this operator, type or shape; %s does", name,
              choose_kernel(table, shape).kernel->name);
}

kernel_choice choose_kernel_like(const kernel_table *table, const kern_shape *shape,
                                 const table_kernel *model) {
  for (const table_kernel *kernel = table->kernels; kernel < table->kernels + table->kernel_count; kernel++)
    if (round_alike(kernel, model) && takes(table, kernel, shape))
      return (kernel_choice){kernel, "It is the first that can stand in with the same rounding."};
  return choose_kernel(table, shape);
}

const table_kernel *kernel_from_source(const kernel_table *table, const kern_kernel *source) {
  for (const table_kernel *kernel = table->kernels; kernel < table->kernels + table->kernel_count; kernel++)
    if (kernel->source == source && !(kernel->info.flags & KERN_KERNEL_ALIAS)) return kernel;
  return NULL;
}

static void insert(kernel_table *table, const plugin *from, const kern_kernel *source, const char *alias) {
  const kern_kernel code = kernel_in_this_layout(source);
  if (find_operator(table->operators, code.op) == NULL) return;
  table_kernel *place = &table->kernels[table->kernel_count++];
  for (; place > table->kernels && place[-1].code.priority < code.priority; place--) *place = place[-1];
  place->code = code;
  place->source = source;
  place->info =
      (kern_kernel_info){.plugin = from->name,
                         .op = code.op,
                         .types = code.types,
                         .priority = code.priority,
                         .flags = (code.flags & ~(uint32_t)(KERN_KERNEL_SELECTS | KERN_KERNEL_ALIAS)) |
                                  (code.select_dwconv || code.conv_path ? KERN_KERNEL_SELECTS : 0) |
                                  (alias ? KERN_KERNEL_ALIAS : 0)};
  snprintf(place->name, sizeof place->name, "%s.%s", from->name, alias ? alias : code.name);
}

static kern_status collect_kernels(kernel_table *table) {
  size_t total = 0;
  for (const plugin *p = table->plugins; p; p = p->next)
    total += p->entry.kernel_count + p->entry.alias_count;
  table->kernels = allocate(total, sizeof *table->kernels, "the dispatch table");
  if (table->kernels == NULL) return KERN_ERROR_MEMORY;
  for (const plugin *p = table->plugins; p; p = p->next) {
    for (size_t i = 0; i < p->entry.kernel_count; i++) insert(table, p, p->entry.kernels[i], NULL);
    for (size_t i = 0; i < p->entry.alias_count; i++)
      insert(table, p, p->entry.aliases[i].kernel, p->entry.aliases[i].name);
  }
  for (size_t i = 0; i < table->kernel_count; i++) table->kernels[i].info.name = table->kernels[i].name;
  return KERN_OK;
}

/* Brings a former name up to date. False if the entry's kernel is missing even so. */
static bool resolve_entry(const kernel_table *table, tuning_entry *entry) {
  const char *successor = NULL;
  if (find(table, entry->kernel)) return true;
  if (!is_former_kernel(entry->kernel, &successor)) return false;
  if (successor == NULL) return true; /* it names no kernel, so its shape gets the default */
  char name[sizeof table->kernels->name];
  snprintf(name, sizeof name, "%.*s.%s", (int)strcspn(entry->kernel, "."), entry->kernel, successor);
  const table_kernel *found = find(table, name);
  if (found) entry->kernel = found->name;
  return found != NULL;
}

static kern_status adopt_tuning(kernel_table *table, const char *path) {
  char *report = table->tuning_report;
  const size_t capacity = sizeof table->tuning_report;
  snprintf(report, capacity, "none");
  if (path == NULL || path[0] == '\0') return KERN_OK;
  tuning *t = &table->tuning;
  TRY(tuning_read(path, table->operators, t));
  if (!cpu_has_id(t->cpu)) {
    snprintf(report, capacity, "ignored, using the defaults: the file is for another CPU, %.128s (%.256s)",
             t->cpu, path);
    t->count = 0;
    return KERN_OK;
  }
  size_t missing = 0;
  const char *example = NULL;
  for (size_t i = 0; i < t->count; i++)
    if (!resolve_entry(table, &t->entries[i]) && missing++ == 0) example = t->entries[i].kernel;
  if (missing)
    snprintf(report, capacity,
             "%zu of %zu entries use the defaults: they name a missing kernel, such as %.128s (%.256s)",
             missing, t->count, example, path);
  else
    snprintf(report, capacity, "%zu entries in use (%.256s)", t->count, path);
  if (t->skipped)
    snprintf(report + strlen(report), capacity - strlen(report),
             "; %zu skipped, for an unknown operator such as %.64s", t->skipped, t->skipped_example);
  return KERN_OK;
}

kern_status kernel_table_fill(kernel_table *table, const char *preferred_kernel, const char *tuning_file) {
  TRY(collect_kernels(table));
  if (preferred_kernel) TRY(find_or_explain(table, "preferred_kernel", preferred_kernel, &table->preferred));
  return adopt_tuning(table, tuning_file);
}

void kernel_table_release(kernel_table *table) {
  tuning_release(&table->tuning);
  free(table->kernels);
}

const kern_kernel *kern_kernel_code(const kern_kernel_info *info) {
  return info ? &((const table_kernel *)((const char *)info - offsetof(table_kernel, info)))->code : NULL;
}
