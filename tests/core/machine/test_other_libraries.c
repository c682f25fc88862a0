/* kern on other releases of cpuinfo and pthreadpool, which this program imitates. */
#include "support/support.h"

#include <dlfcn.h>

static size_t parallel_calls;

/* Only Google's fork has the first function. The second counts the calls that wake the workers. */
KERN_API void pthreadpool_parallelize_1d_tile_1d_dynamic(void);
void pthreadpool_parallelize_1d_tile_1d_dynamic(void) {}

KERN_API void pthreadpool_parallelize_1d(void *pool, void (*task)(void *, size_t), void *argument,
                                         size_t count, uint32_t flags);
void pthreadpool_parallelize_1d(void *pool, void (*task)(void *, size_t), void *argument, size_t count,
                                uint32_t flags) {
  (void)pool, (void)flags;
  parallel_calls++;
  for (size_t i = 0; i < count; i++) task(argument, i);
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

TEST(workers_that_do_not_spin_get_only_large_work) {
  kern_context *ctx = make_context(OPTIONS(.threads = 2, .flags = KERN_CONTEXT_SPIN));
  for (size_t large = 0; large <= 1; large++) {
    problem p = {.op = KERN_OPERATOR_RMAX, .n = large ? 9000000 : 700000};
    prepare(&p);
    parallel_calls = 0;
    assert_right(&p, ctx);
    assert_int_equal(parallel_calls, large);
    problem_destroy(&p);
  }
  kern_context_destroy(ctx);
}

RUN_TESTS(CASE(no_feature_comes_from_cpuinfos_struct), CASE(the_frequency_is_known_where_the_system_tells),
          CASE(workers_that_do_not_spin_get_only_large_work))
