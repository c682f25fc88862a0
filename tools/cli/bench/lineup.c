#include "cli/bench/lineup.h"

#include <stdlib.h>
#include <string.h>

enum { ROOM_FOR_OTHERS = 8 };

context_cache context_cache_create(const settings *s) {
  context_cache cache = {.settings = s, .base = open_context(&s->context, NULL)};
  while (kern_any_kernel_at(cache.base, cache.kernel_count)) cache.kernel_count++;
  cache.preferring = checked_calloc(cache.kernel_count, sizeof(kern_context *));
  return cache;
}

kern_context *context_preferring(context_cache *cache, size_t kernel_index) {
  if (cache->preferring[kernel_index] == NULL)
    cache->preferring[kernel_index] =
        open_context(&cache->settings->context, kern_any_kernel_at(cache->base, kernel_index)->name);
  return cache->preferring[kernel_index];
}

void context_cache_destroy(context_cache *cache) {
  for (size_t i = 0; i < cache->kernel_count; i++) kern_context_destroy(cache->preferring[i]);
  free(cache->preferring);
  kern_context_destroy(cache->base);
}

static void run_instance(void *state) { instance_run(state); }
static void destroy_instance(void *state) { instance_destroy(state); }

void lineup_add(lineup *l, kern_context *ctx, const problem *p) {
  if (l->count + ROOM_FOR_OTHERS >= MAX_CONTENDERS)
    fatal("too many kernels take this case; narrow them with --kernel or --isa");
  instance *i = &l->instances[l->count];
  require(instance_create(p, ctx, i));
  require(instance_run(i));
  l->contenders[l->count] =
      (contender){.name = i->kernel->name, .run = run_instance, .destroy = destroy_instance, .state = i};
  l->own_count = ++l->count;
}

static void drop_last(lineup *l) {
  l->own_count = --l->count;
  instance_destroy(&l->instances[l->count]);
}

void lineup_create(context_cache *contexts, const problem *p, lineup_rule rule, lineup *l) {
  l->count = 0;
  lineup_add(l, contexts->base, p);
  const kern_kernel_info *chosen = l->instances[0].kernel;
  l->has_default = rule != LINEUP_SELECTED || kernel_selected(contexts->settings, chosen);
  if (!l->has_default) drop_last(l);
  for (size_t k = 0; rule != LINEUP_DEFAULT && k < contexts->kernel_count; k++) {
    const kern_kernel_info *kernel = kern_any_kernel_at(contexts->base, k);
    const bool can_serve =
        kernel->op == p->op || (kernel->op == KERN_OPERATOR_WINOGRAD && p->allows_winograd);
    if (kernel == chosen || !can_serve || !kernel_selected(contexts->settings, kernel)) continue;
    if (rule == LINEUP_SAME_RESULTS && ((kernel->flags ^ chosen->flags) & KERN_KERNEL_ARITHMETIC)) continue;
    lineup_add(l, context_preferring(contexts, k), p);
    if (strcmp(l->contenders[l->count - 1].name, kernel->name) != 0) drop_last(l); /* it declined the shape */
  }
}

void lineup_destroy(lineup *l) {
  for (contender *c = l->contenders; c < l->contenders + l->count; c++)
    if (c->destroy) c->destroy(c->state);
}
