/* A child works, whatever kern was doing on the parent's other threads. The default context is never made
 * here, since it would keep the plugins loaded. */
#include "support/support.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_bool stop;

static int use_a_context(const void *unused) {
  (void)unused;
  kern_context *ctx = NULL;
  float max = 0;
  const bool works =
      kern_context_create(NULL, &ctx) == KERN_OK && kern_rmax_f32(ctx, 2, (float[]){1, 2}, &max) == KERN_OK;
  kern_context_destroy(ctx);
  return !works || max != 2;
}

static void *churn(void *unused) {
  while (!stop) use_a_context(unused);
  return NULL;
}

TEST(forking_while_another_thread_makes_and_destroys_contexts) {
  if (is_quick_run()) skip(); /* emulators and sanitizers have locks of their own */
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, churn, NULL), 0);
  int status = 0;
  for (int i = 0; i < 100 && status == 0; i++) status = status_in_child(use_a_context, NULL);
  stop = true;
  pthread_join(other, NULL);
  assert_int_equal(status, 0);
}

RUN_TESTS(CASE(forking_while_another_thread_makes_and_destroys_contexts))
