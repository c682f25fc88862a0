#include "dispatch/context.h"

#include "base/memory.h"
#include "base/validate.h"
#include "dispatch/loader.h"
#include "machine/cpu.h"
#include "machine/forks.h"
#include "machine/system.h"

#include <stdlib.h>

static const char *or_variable(const char *given, const char *variable) {
  return given ? given : trusted_variable(variable);
}

static kern_status fill(kern_context *ctx, const kern_context_options *o) {
  kernel_table *table = &ctx->table;
  const cpu_description *cpu = cpu_describe();
  if (cpu == NULL) return KERN_ERROR_MEMORY;
  table->machine = &cpu->machine;
  TRY(cache_rule_create(table->machine, or_variable(o->cache, "KERN_CACHE"),
                        o->cache ? "cache" : "cache ($KERN_CACHE)", &ctx->cache));
  TRY(plugins_search(or_variable(o->plugin_path, "KERN_PLUGIN_PATH"), &table->plugins));
  TRY(plugins_load(table->plugins, table->operators, or_variable(o->isa, "KERN_ISA"),
                   o->isa ? "isa" : "isa ($KERN_ISA)"));
  plugins_describe_absence(table->plugins, ctx->warning, sizeof ctx->warning);
  TRY(kernel_table_fill(table, o->preferred_kernel, or_variable(o->tuning_file, "KERN_TUNING")));
  ctx->rmax = choose_kernel(table, &(kern_shape){.op = KERN_OPERATOR_RMAX}).kernel;
  for (uint32_t shift = 0; shift < WINDOW_SHIFTS; shift++)
    ctx->window[shift] =
        choose_kernel(table, &(kern_shape){.op = KERN_OPERATOR_WINDOW, .shift = shift}).kernel;
  return threads_start(&ctx->threads, o);
}

kern_status context_create(const operator_info *operators, const kern_context_options *options,
                           kern_context **ctx) {
  REQUIRE_POINTER(ctx);
  kern_context_options known = {0};
  if (options) TRY(read_struct("options", options, &known, sizeof known));
  if (known.flags & ~(size_t)KERN_CONTEXT_SPIN)
    return REFUSE("flags is %zu; it must be 0 or KERN_CONTEXT_SPIN", known.flags);
  kern_context *made = allocate(1, sizeof *made, "a context");
  if (made == NULL) return KERN_ERROR_MEMORY;
  made->references = 1;
  made->table.operators = operators;
  forks_hold();
  const kern_status status = fill(made, &known);
  forks_release();
  if (status == KERN_OK)
    *ctx = made;
  else
    kern_context_destroy(made);
  return status;
}

void kern_context_destroy(kern_context *ctx) {
  if (ctx == NULL || --ctx->references > 0) return;
  forks_hold();
  threads_stop(&ctx->threads);
  kernel_table_release(&ctx->table);
  plugins_unload(ctx->table.plugins);
  forks_release();
  free(ctx);
}
