#include "operators/contexts.h"

#include "base/types.h"
#include "operators/table.h"
#include "scalar/functions.h"

_Atomic(kern_context *) default_context;

kern_status kern_context_create(const kern_context_options *options, kern_context **ctx) {
  return context_create(operator_table, options, ctx);
}

/* Threads may race here; the losers drop their contexts. After a failure, the next call tries again. */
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

const kern_kernel_info *kern_any_kernel_at(kern_context *ctx, size_t index) {
  return context_resolve(&ctx) == KERN_OK && index < ctx->table.kernel_count ? &ctx->table.kernels[index].info
                                                                             : NULL;
}

const kern_kernel_info *kern_kernel_at(kern_context *ctx, size_t index) {
  const kern_kernel_info *kernel = NULL;
  for (size_t i = 0; (kernel = kern_any_kernel_at(ctx, i)) != NULL; i++)
    if (kernel->op <= KERN_OPERATOR_POINTWISE && index-- == 0) break;
  return kernel;
}

const char *kern_context_isa(kern_context *ctx) {
  if (context_resolve(&ctx) != KERN_OK) return NULL;
  const plugin *top = ctx->table.plugins;
  for (const plugin *p = top->next; p; p = p->next)
    if (is_in_use(p) && p->info.level > top->info.level) top = p;
  return top->name;
}

const char *kern_context_warning(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK && ctx->warning[0] ? ctx->warning : NULL;
}

size_t kern_context_threads(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? ctx->threads.count : 0;
}

const char *kern_context_tuning(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? ctx->table.tuning_report : NULL;
}

const char *kern_context_cache(kern_context *ctx) {
  return context_resolve(&ctx) == KERN_OK ? ctx->cache.in_words : NULL;
}

const kern_kernel_info *kern_kernel_for(kern_context *ctx, const kern_shape *shape) {
  const operator_info *op = shape ? find_operator(operator_table, shape->op) : NULL;
  if (op == NULL || (unsigned)shape->type >= PUBLIC_TYPE_COUNT ||
      (op->types && !(op->types & KERN_TYPE_BIT(shape->type))))
    return NULL;
  const bool is_family = shape->op >= KERN_OPERATOR_UNARY && shape->op <= KERN_OPERATOR_REDUCE;
  if ((is_family && !is_known_function(shape)) || context_resolve(&ctx) != KERN_OK) return NULL;
  const table_kernel *kernel = choose_kernel(&ctx->table, shape).kernel;
  return kernel ? &kernel->info : NULL;
}
