/* Too little memory, too few files or too few threads give an error, never a hang or a worse context. The
 * parent process leaves kern untouched, so that each child makes its first call. */
#include "support/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORKED = 0, REFUSED = 1, WRONG = 2 };

static int quality(const void *unused) {
  (void)unused;
  int kernels = 0;
  while (kern_any_kernel_at(NULL, (size_t)kernels)) kernels++;
  return (kernels + (int)(kern_cpu()->l1d_bytes >> 10)) % 256;
}

typedef struct {
  int resource, full_quality;
  rlim_t limit;
} squeeze;

static int first_call_under(const void *argument) {
  const squeeze *s = argument;
  struct rlimit usual;
  float max = 0;
  getrlimit(s->resource, &usual);
  setrlimit(s->resource, &(struct rlimit){s->limit, usual.rlim_max});
  const kern_status status = kern_rmax_f32(NULL, 1, &(float){1}, &max);
  setrlimit(s->resource, &usual);
  if (quality(NULL) != s->full_quality) return WRONG;
  return status == KERN_OK ? WORKED : status == KERN_ERROR_MEMORY ? REFUSED : WRONG;
}

static void assert_never_degrades(int resource, rlim_t first, rlim_t step) {
  squeeze s = {resource, status_in_child(quality, NULL), first};
  int status = REFUSED;
  for (; status == REFUSED; s.limit += step) status = status_in_child(first_call_under, &s);
  assert_int_equal(status, WORKED);
  if (s.limit == first + step) skip(); /* an emulator ignores the limit */
}

TEST(a_first_call_with_little_address_space_fails_and_is_tried_again) {
  char text[64] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  assert_non_null(fgets(text, sizeof text, file));
  fclose(file);
  assert_never_degrades(RLIMIT_AS, strtoul(text, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE), 128 << 10);
}

TEST(so_does_one_with_few_file_descriptors) { assert_never_degrades(RLIMIT_NOFILE, 3, 1); }

/* A process limit that also holds for root, and that can take a slot away at a chosen moment. */
static atomic_int free_slots = 1000, starts_until_theft = -1;

typedef struct {
  void *(*function)(void *);
  void *argument;
} start;

static void *run_and_free_slot(void *argument) {
  const start s = *(start *)argument;
  free(argument);
  void *result = s.function(s.argument);
  free_slots++;
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
KERN_API int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                            void *argument) {
  if (starts_until_theft-- == 0) return EAGAIN;
  if (free_slots-- <= 0) {
    free_slots++;
    return EAGAIN;
  }
  start *s = checked_calloc(1, sizeof *s);
  *s = (start){function, argument};
  return ((__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes,
                                                                            run_and_free_slot, s);
}

static int create_pool(const void *unused) {
  (void)unused;
  kern_context *ctx = NULL;
  const kern_status status = kern_context_create(OPTIONS(.threads = 4, .isa = "scalar"), &ctx);
  kern_context_destroy(ctx);
  return status == KERN_OK                                                          ? WORKED
         : status == KERN_ERROR_MEMORY && strstr(kern_last_error(), "threads is 4") ? REFUSED
                                                                                    : WRONG;
}

static void *create_pools(void *is_wrong) {
  for (int i = 0; i < 30; i++) *(bool *)is_wrong |= create_pool(NULL) == WRONG;
  return NULL;
}

static int race_for_slots(const void *unused) {
  (void)unused;
  bool is_wrong[2] = {false};
  pthread_t other;
  free_slots = 6;
  if (pthread_create(&other, NULL, create_pools, &is_wrong[1]) != 0) return WRONG;
  create_pools(&is_wrong[0]);
  pthread_join(other, NULL);
  return is_wrong[0] || is_wrong[1] ? WRONG : WORKED;
}

TEST(two_threads_that_race_for_the_last_slots_do_not_hang) {
  if (is_quick_run()) skip();
  assert_int_equal(status_in_child(race_for_slots, NULL), WORKED);
}

static int lose_the_last_workers_slot(const void *unused) {
  starts_until_theft = 1000;
  if (create_pool(unused) != WORKED) return WRONG;
  starts_until_theft = 1000 - starts_until_theft - 1;
  return create_pool(unused);
}

TEST(a_slot_that_another_process_takes_meanwhile_is_an_error) {
  if (is_quick_run()) skip();
  assert_int_equal(status_in_child(lose_the_last_workers_slot, NULL), REFUSED);
}

RUN_TESTS(CASE(a_first_call_with_little_address_space_fails_and_is_tried_again),
          CASE(so_does_one_with_few_file_descriptors),
          CASE(two_threads_that_race_for_the_last_slots_do_not_hang),
          CASE(a_slot_that_another_process_takes_meanwhile_is_an_error))
