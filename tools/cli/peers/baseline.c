/* Another build of kern, such as a release, so that a change is timed beside it in one process.
 * $KERN_BASELINE is the path of its libkern.so, and $KERN_ISA applies to both. */
#include "cli/bench/peer.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *library;

#define BASELINE(function) ((__typeof__(function) *)dlsym(library, #function))

typedef struct {
  const problem *p;
  void *op;
  void (*destroy)(void *op);
  void *run; /* looked up once, outside the timing */
} call;

static void run(void *state) {
  const call *c = state;
  const problem *p = c->p;
  void *input = p->input.data, *output = p->output.data;
  if (p->op == KERN_OPERATOR_RMAX)
    ((__typeof__(kern_rmax_f32) *)c->run)(NULL, p->n, input, output);
  else if (p->op == KERN_OPERATOR_WINDOW)
    ((__typeof__(kern_window_s16) *)c->run)(NULL, p->batch, p->n, input, p->hop, p->weights.data, p->shift,
                                            output);
  else if (p->op == KERN_OPERATOR_REQUANTIZE)
    ((__typeof__(kern_requantize) *)c->run)(c->op, p->n, input, output);
  else if (p->op == KERN_OPERATOR_DWCONV)
    ((__typeof__(kern_dwconv_run) *)c->run)(c->op, p->batch, p->height, p->width, input, output);
  else
    ((__typeof__(kern_pointwise_run) *)c->run)(c->op, p->n, input, NULL, output);
}

static void destroy(void *state) {
  call *c = state;
  if (c->op) c->destroy(c->op);
  free(c);
}

static kern_status create(const problem *p, call *c) {
  static const char *const names[][2] = {
      [KERN_OPERATOR_RMAX] = {"kern_rmax_f32", ""},
      [KERN_OPERATOR_WINDOW] = {"kern_window_s16", ""},
      [KERN_OPERATOR_REQUANTIZE] = {"kern_requantize", "kern_requantizer_destroy"},
      [KERN_OPERATOR_DWCONV] = {"kern_dwconv_run", "kern_dwconv_destroy"},
      [KERN_OPERATOR_POINTWISE] = {"kern_pointwise_run", "kern_pointwise_destroy"}};
  c->run = dlsym(library, names[p->op][0]);
  c->destroy = (void (*)(void *))dlsym(library, names[p->op][1]);
  if (p->op == KERN_OPERATOR_REQUANTIZE)
    return BASELINE(kern_requantizer_create)(NULL, &p->requantize, (kern_requantizer **)&c->op);
  if (p->op == KERN_OPERATOR_DWCONV)
    return BASELINE(kern_dwconv_create)(NULL, &p->layer, (kern_dwconv **)&c->op);
  if (p->op == KERN_OPERATOR_POINTWISE)
    return BASELINE(kern_pointwise_create)(NULL, &p->pointwise, (kern_pointwise **)&c->op);
  return KERN_OK;
}

static bool prepare(const problem *p, size_t threads, contender *contends) {
  if (library == NULL) library = dlopen(getenv("KERN_BASELINE"), RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) fprintf(stderr, "kern: leaving out the baseline: %s\n", dlerror());
  if (library == NULL || threads > 1 || (p->op == KERN_OPERATOR_RMAX && p->batch)) return false;
  call *c = checked_calloc(1, sizeof *c);
  c->p = p;
  *contends = (contender){.name = contends->name, .run = run, .destroy = destroy, .state = c};
  if (create(p, c) == KERN_OK) return true;
  destroy(c);
  return false;
}

EXPORT_PEERS({"baseline", (2 << KERN_OPERATOR_POINTWISE) - 2, prepare, NULL});
