/* Where cpuinfo cannot start, its getters abort. This program's definition replaces the library's. */
#include "support/support.h"

__attribute__((visibility("default"))) bool cpuinfo_initialize(void);
bool cpuinfo_initialize(void) { return false; }

TEST(kern_still_runs_with_vector_code) {
  assert_string_equal(kern_cpu()->name, "unknown");
  assert_int_equal(kern_cpu()->l1d_bytes, 0);
#if defined(__x86_64__)
  assert_true(kern_cpu()->features & KERN_FEATURE_SSE2);
#elif defined(__aarch64__) || defined(__arm__)
  assert_true(kern_cpu()->features & KERN_FEATURE_NEON);
  ASSERT_CONTAINS(kern_context_isa(NULL), "neon");
#endif
  kern_context *ctx = make_context(OPTIONS(.threads = 2));
  problem p = square_layer(KERN_TYPE_F32, 9, 20, 3, 1);
  prepare(&p);
  assert_right(&p, ctx);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

RUN_TESTS(CASE(kern_still_runs_with_vector_code))
