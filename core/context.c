#include "context.h"

#include "validate.h"

#include <stdlib.h>

_Atomic(kern_context *) default_context;

const char *kern_version(void) { return KERN_VERSION_STRING; }

static const char *or_environment(const char *given, const char *variable) {
  if (given) return given;
  const char *value = secure_getenv(variable);
  return value && value[0] ? value : NULL;
}

kern_status kern_context_create(const kern_context_options *options, kern_context **ctx) {
  REQUIRE_POINTER(ctx);
  kern_context_options known = {0};
  if (options) TRY(read_struct("options", options, &known, sizeof known));
  TRY(check_range("flags", known.flags, 0, KERN_CONTEXT_SPIN));
  const char *isa_source = known.isa ? "isa" : "isa ($KERN_ISA)";
  known.isa = or_environment(known.isa, "KERN_ISA");
  known.plugin_path = or_environment(known.plugin_path, "KERN_PLUGIN_PATH");
  known.tuning_file = or_environment(known.tuning_file, "KERN_TUNING");

  kern_context *made = allocate(1, sizeof *made, "a context");
  if (made == NULL) return KERN_ERROR_MEMORY;
  made->references = 1;
  kern_status status = dispatch_fill(&made->table, &known, isa_source);
  if (status == KERN_OK) status = threads_start(&made->threads, &known);
  if (status == KERN_OK)
    *ctx = made;
  else
    kern_context_destroy(made);
  return status;
}

void kern_context_destroy(kern_context *ctx) {
  if (ctx == NULL || --ctx->references > 0) return;
  threads_stop(&ctx->threads);
  dispatch_release(&ctx->table);
  free(ctx);
}

/* No lock: a fork could leave one held, and a failure must be free to be tried again. */
kern_status context_make_default(void) {
  kern_context *made = NULL, *none = NULL;
  TRY(kern_context_create(NULL, &made));
  if (!atomic_compare_exchange_strong(&default_context, &none, made)) kern_context_destroy(made);
  return KERN_OK;
}

const kern_plugin_info *kern_plugin_at(kern_context *ctx, size_t index) {
  if (context_resolve(&ctx) != KERN_OK) return NULL;
  const plugin *p = ctx->table.plugins;
  for (; p && index > 0; index--) p = p->next;
  return p ? &p->info : NULL;
}

const kern_kernel_info *kern_kernel_at(kern_context *ctx, size_t index) {
  return context_resolve(&ctx) == KERN_OK && index < ctx->table.kernel_count ? &ctx->table.kernels[index].info
                                                                             : NULL;
}

const char *kern_context_isa(kern_context *ctx) {
  if (context_resolve(&ctx) != KERN_OK) return NULL;
  const plugin *top = ctx->table.plugins;
  for (const plugin *p = top->next; p; p = p->next)
    if (p->entry && p->info.level > top->info.level) top = p;
  return top->name;
}

size_t kern_context_threads(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? ctx->threads.count : 0;
}

const char *kern_context_tuning(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? ctx->table.tuning_report : NULL;
}
