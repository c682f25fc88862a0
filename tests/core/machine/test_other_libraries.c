/* kern on other releases of cpuinfo and pthreadpool, which this program imitates. */
#include "support/support.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_size_t pool_calls;

/* A pool that has fewer threads than tasks. Each of its calls but the first wakes kern's workers. */
KERN_API void pthreadpool_parallelize_1d(void *pool, void (*task)(void *, size_t), void *argument,
                                         size_t count, uint32_t flags);
void pthreadpool_parallelize_1d(void *pool, void (*task)(void *, size_t), void *argument, size_t count,
                                uint32_t flags) {
  (void)pool, (void)flags;
  pool_calls++;
  for (size_t i = count; i-- > 0;) task(argument, i);
}

/* The hash must fit an exit status. A negative `fill` leaves the struct alone. */
static int hash_of_features(const void *fill) {
  bool (*initialize)(void) = (bool (*)(void))dlsym(RTLD_DEFAULT, "cpuinfo_initialize");
  void *isa = dlsym(RTLD_DEFAULT, "cpuinfo_isa");
#if defined(__x86_64__)
  if (*(const int *)fill >= 0 && initialize()) memset(isa, *(const int *)fill, 64);
#endif
  (void)fill, (void)initialize, (void)isa;
  return (int)(kern_cpu()->features % 251);
}

TEST(no_feature_comes_from_cpuinfos_struct) {
  const int expected = status_in_child(hash_of_features, &(int){-1});
  assert_in_range(expected, 0, 250);
  for (int fill = 0; fill <= 1; fill++) assert_int_equal(status_in_child(hash_of_features, &fill), expected);
}

TEST(the_frequency_is_known_where_the_system_tells) {
  char text[1024] = "";
  FILE *file = fopen("/proc/cpuinfo", "r");
  const bool tells = file && fread(text, 1, sizeof text - 1, file) && strstr(text, "cpu MHz");
  if (file) fclose(file);
  if (!tells) skip();
  assert_in_range(kern_cpu()->frequency_hz, 200000000, 10000000000);
}

static bool pool_is_called_soon(size_t calls_before) {
  for (int i = 0; i < 5000 && pool_calls == calls_before; i++) usleep(1000);
  return pool_calls > calls_before;
}

TEST(a_pool_may_run_its_tasks_in_turn) {
  kern_context *ctx = make_context(OPTIONS(.threads = 4));
  problem p = {.op = KERN_OPERATOR_RMAX, .n = 9000000};
  prepare(&p);
  assert_right(&p, ctx);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

TEST(small_calls_wake_the_workers_only_if_they_follow_closely) {
  if (kern_cpu()->usable_cores < 2 || is_quick_run()) skip();
  enum { COUNT = 1 << 20 };
  static float x[COUNT];
  float max = 0;
  pool_calls = 0;
  kern_context *ctx = make_context(OPTIONS(.threads = 2));
  assert_true(pool_is_called_soon(0));
  for (int i = 0; i < 12; i++, usleep(20000)) assert_int_equal(kern_rmax_f32(ctx, COUNT, x, &max), KERN_OK);
  assert_int_equal(pool_calls, 1);
  for (int i = 0; i < 5000 && pool_calls == 1; i++)
    assert_int_equal(kern_rmax_f32(ctx, COUNT, x, &max), KERN_OK);
  assert_true(pool_is_called_soon(1));
  kern_context_destroy(ctx);
}

RUN_TESTS(CASE(no_feature_comes_from_cpuinfos_struct), CASE(the_frequency_is_known_where_the_system_tells),
          CASE(a_pool_may_run_its_tasks_in_turn),
          CASE(small_calls_wake_the_workers_only_if_they_follow_closely))
