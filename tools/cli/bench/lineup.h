/* The kernels that compete on a problem, each through a context that prefers it. */
#pragma once

#include "cli/bench/measure.h"
#include "cli/contexts.h"

typedef struct {
  const settings *settings;
  kern_context *base;        /* with no preference */
  kern_context **preferring; /* by kernel index, made when first needed */
  size_t kernel_count;
} context_cache;

context_cache context_cache_create(const settings *s);
kern_context *context_preferring(context_cache *cache, size_t kernel_index);
void context_cache_destroy(context_cache *cache);

typedef enum {
  LINEUP_DEFAULT,     /* the kernel that dispatch chooses */
  LINEUP_SELECTED,    /* those that --kernel lets through */
  LINEUP_SAME_RESULTS /* those that tuning may choose */
} lineup_rule;

/* kern's contenders come first, and the default first among them. Others may be appended. */
typedef struct {
  contender contenders[MAX_CONTENDERS];
  size_t count, own_count;
  bool has_default;
  instance instances[MAX_CONTENDERS];
} lineup;

void lineup_create(context_cache *contexts, const problem *p, lineup_rule rule, lineup *l);
void lineup_add(lineup *l, kern_context *ctx, const problem *p);
void lineup_destroy(lineup *l);
