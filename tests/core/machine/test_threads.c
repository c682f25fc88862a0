#include "support/support.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  void (*task)(void *argument, size_t index);
  void *argument;
  size_t index;
} piece;

static void *run_piece(void *argument) {
  const piece *p = argument;
  fesetenv(FE_DFL_ENV); /* as in a pool that was started long before */
  p->task(p->argument, p->index);
  return fegetround() == FE_TONEAREST ? NULL : argument;
}

/* A pool of the caller's: one thread after another, last task first. It counts the tasks. */
static void own_pool(void *pool, size_t count, void (*task)(void *argument, size_t index), void *argument) {
  *(size_t *)pool += count;
  while (count-- > 0) {
    pthread_t thread;
    void *mode_changed = NULL;
    assert_int_equal(pthread_create(&thread, NULL, run_piece, &(piece){task, argument, count}), 0);
    pthread_join(thread, &mode_changed);
    assert_null(mode_changed);
  }
}

static size_t live_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  size_t count = 0;
  while (tasks && readdir(tasks)) count++;
  if (tasks) closedir(tasks);
  return count;
}

static void *one_thread_output(const problem *p) {
  run_once(p, NULL);
  return copy_of_output(p);
}

static void splits_with_equal_results(problem p) {
  prepare(&p);
  void *expected = one_thread_output(&p);
  for (size_t threads = 2; threads <= 7; threads += 5) {
    size_t tasks = 0;
    kern_context *contexts[] = {
        make_context(OPTIONS(.threads = threads, .flags = KERN_CONTEXT_SPIN, .parallel_for = own_pool,
                             .parallel_for_pool = &tasks)),
        threads == 2 ? make_context(OPTIONS(.threads = threads, .flags = KERN_CONTEXT_SPIN)) : NULL};
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
      run_once(&p, contexts[i]);
      assert_memory_equal(p.output.data, expected, p.output.bytes);
      kern_context_destroy(contexts[i]);
    }
    assert_in_range(tasks, 2, threads);
  }
  free(expected);
  problem_destroy(&p);
}

TEST(every_operator_splits_large_work_with_equal_results) {
  splits_with_equal_results((problem){.op = KERN_OPERATOR_RMAX, .n = 700001});
  splits_with_equal_results(
      (problem){.op = KERN_OPERATOR_WINDOW, .batch = 1001, .n = 400, .hop = 160, .shift = 12});
  splits_with_equal_results(
      (problem){.op = KERN_OPERATOR_WINDOW, .batch = 2, .n = 200003, .shift = 14, .in_place = true});
  splits_with_equal_results((problem){.op = KERN_OPERATOR_REQUANTIZE,
                                      .n = (size_t)13 * 20001,
                                      .requantize = {.type = KERN_TYPE_S8, .scale = 2e-4, .channels = 13}});
  splits_with_equal_results((problem){.op = KERN_OPERATOR_POINTWISE,
                                      .n = 301,
                                      .has_residual = true,
                                      .pointwise = {.input_channels = 70, .output_channels = 67}});
  splits_with_equal_results((problem){
      .op = KERN_OPERATOR_POINTWISE, .n = 9, .pointwise = {.input_channels = 200, .output_channels = 1000}});
  /* In place, so that a piece which two threads took would be added twice. */
  for (size_t n = 301; n < 2000; n += 1400)
    splits_with_equal_results(
        (problem){.op = KERN_OPERATOR_POINTWISE,
                  .n = n,
                  .has_residual = true,
                  .in_place = true,
                  .pointwise = {.input_channels = 17, .output_channels = n == 301 ? 523 : 67}});
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
    problem batched = square_layer(type, 37, 96, 3, 2), dilated = square_layer(type, 37, 96, 3, 1),
            one_row = square_layer(type, 1, 70, 4, 1);
    problem mostly_padding = square_layer(type, 3, 32, 5, 1);
    batched.batch = 3;
    dilated.layer.dilation_height = dilated.layer.dilation_width = 3;
    one_row.layer.kernel_height = 1;
    one_row.layer.pad_top = one_row.layer.pad_bottom = 0;
    one_row.width = 3001;
    mostly_padding.layer.pad_top = mostly_padding.layer.pad_bottom = 400;
    splits_with_equal_results(with_activation(batched, KERN_ACTIVATION_PRELU));
    splits_with_equal_results(with_residual(dense_layer(type, 61, 3, 70, 5, 2), false));
    splits_with_equal_results(with_residual(dense_layer(type, 23, 70, 67, 1, 1), true));
    splits_with_equal_results(
        with_activation(with_residual(dense_layer(type, 3, 400, 1000, 1, 1), true), KERN_ACTIVATION_PRELU));
    splits_with_equal_results(batched);
    splits_with_equal_results(dilated);
    splits_with_equal_results(one_row);
    splits_with_equal_results(mostly_padding);
  }
}

typedef struct {
  size_t first; /* the task that runs first, while the other's core is held up */
  size_t rows_written;
  const problem *p;
} stalled_pool;

static void one_then_the_other(void *pool, size_t count, void (*task)(void *argument, size_t index),
                               void *argument) {
  stalled_pool *s = pool;
  assert_int_equal(count, 2);
  task(argument, s->first);
  const size_t row_bytes = s->p->output.bytes / layer_output_side(s->p, true);
  uint32_t untouched = 0;
  memset(&untouched, UNTOUCHED_BYTE, sizeof untouched);
  for (size_t y = 0; y < layer_output_side(s->p, true); y++)
    s->rows_written +=
        memcmp((const char *)s->p->output.data + y * row_bytes, &untouched, sizeof untouched) != 0;
  task(argument, 1 - s->first);
}

TEST(a_thread_that_is_ahead_takes_work_from_its_partner) {
  problem p = square_layer(KERN_TYPE_F32, 64, 32, 3, 1);
  prepare(&p);
  for (size_t first = 0; first < 2; first++) {
    stalled_pool pool = {.first = first, .p = &p};
    kern_context *ctx = make_context(OPTIONS(.threads = 2, .flags = KERN_CONTEXT_SPIN,
                                             .parallel_for = one_then_the_other, .parallel_for_pool = &pool));
    assert_right(&p, ctx);
    assert_in_range(pool.rows_written, 36, 40);
    kern_context_destroy(ctx);
  }
  problem_destroy(&p);
}

TEST(a_nan_in_any_threads_part_wins) {
  size_t tasks = 0;
  kern_context *ctx = make_context(OPTIONS(.threads = 3, .flags = KERN_CONTEXT_SPIN, .parallel_for = own_pool,
                                           .parallel_for_pool = &tasks));
  problem p = {.op = KERN_OPERATOR_RMAX, .n = 900000};
  prepare(&p);
  for (size_t at = 7; at < p.n; at += p.n / 3) {
    ((float *)p.input.data)[at] = __builtin_nanf("");
    assert_right(&p, ctx);
    ((float *)p.input.data)[at] = 0;
  }
  assert_int_equal(tasks, 9);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

TEST(small_work_stays_on_the_callers_thread_and_a_callback_starts_no_thread) {
  size_t tasks = 0;
  const size_t before = live_threads();
  kern_context *ctx =
      make_context(OPTIONS(.threads = 4, .parallel_for = own_pool, .parallel_for_pool = &tasks));
  assert_true(live_threads() <= before);
  problem p = square_layer(KERN_TYPE_F32, 14, 64, 3, 1);
  prepare(&p);
  assert_right(&p, ctx);
  assert_int_equal(tasks, 0);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

/* The rounding mode stands in for flush-to-zero, which C cannot set: both are part of the
 * same environment. */
TEST(workers_compute_in_the_callers_floating_point_mode) {
  size_t tasks = 0;
  kern_context *ctx = make_context(OPTIONS(.isa = "scalar", .threads = 2, .flags = KERN_CONTEXT_SPIN,
                                           .parallel_for = own_pool, .parallel_for_pool = &tasks));
  kern_context *alone = make_context(OPTIONS(.isa = "scalar"));
  problem p = square_layer(KERN_TYPE_F32, 40, 40, 3, 1);
  prepare(&p);
  void *nearest = checked_calloc(p.output.bytes, 1), *upward = checked_calloc(p.output.bytes, 1);
  run_once(&p, alone);
  memcpy(nearest, p.output.data, p.output.bytes);
  fesetround(FE_UPWARD);
  run_once(&p, alone);
  memcpy(upward, p.output.data, p.output.bytes);
  run_once(&p, ctx);
  const int mode_after = fegetround();
  fesetround(FE_TONEAREST);
  assert_int_equal(mode_after, FE_UPWARD);
  assert_int_equal(tasks, 2);
  assert_memory_not_equal(nearest, upward, p.output.bytes);
  assert_memory_equal(p.output.data, upward, p.output.bytes);
  free(nearest);
  free(upward);
  problem_destroy(&p);
  kern_context_destroy(alone);
  kern_context_destroy(ctx);
}

typedef struct {
  const kern_dwconv *op;
  const problem *shared;
  const void *expected;
  size_t height;
  bool right;
} caller;

static void *call_repeatedly(void *argument) {
  caller *c = argument;
  const size_t row_bytes = c->shared->output.bytes / c->shared->height;
  char *output = checked_calloc(c->height, row_bytes);
  c->right = true;
  for (int i = 0; i < 10; i++) { /* the last row of a shorter image differs */
    c->right &=
        kern_dwconv_run(c->op, 1, c->height, c->shared->width, c->shared->input.data, output) == KERN_OK &&
        memcmp(output, c->expected, (c->height - 1) * row_bytes) == 0;
    c->right &= kern_dwconv_run(c->op, 1, c->height, SIZE_MAX, c->shared->input.data, output) != KERN_OK &&
                strstr(kern_last_error(), "width is");
  }
  free(output);
  return NULL;
}

TEST(many_callers_share_one_context_and_operator) {
  problem p = square_layer(KERN_TYPE_F32, 40, 48, 3, 1);
  prepare(&p);
  void *expected = one_thread_output(&p);
  kern_context *ctx = make_context(OPTIONS(.threads = 2, .flags = KERN_CONTEXT_SPIN));
  kern_dwconv *op = NULL;
  ASSERT_OK(kern_dwconv_create(ctx, &p.layer, &op));
  ASSERT_REFUSED(kern_rmax_f32(ctx, 0, NULL, NULL), "n is 0");
  caller callers[4];
  pthread_t threads[COUNT_OF(callers)];
  for (size_t i = 0; i < COUNT_OF(callers); i++) {
    callers[i] = (caller){op, &p, expected, p.height - 3 * i, false};
    assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
  }
  for (size_t i = 0; i < COUNT_OF(callers); i++) {
    pthread_join(threads[i], NULL);
    assert_true(callers[i].right);
  }
  ASSERT_CONTAINS(kern_last_error(), "n is 0"); /* each thread has its own */
  kern_context_destroy(ctx);
  kern_dwconv_destroy(op);
  free(expected);
  problem_destroy(&p);
}

TEST(a_context_works_in_a_forked_child) {
  problem p = square_layer(KERN_TYPE_F32, 40, 48, 3, 1);
  prepare(&p);
  void *expected = one_thread_output(&p);
  kern_context *ctx = make_context(OPTIONS(.threads = 2, .flags = KERN_CONTEXT_SPIN));
  run_once(&p, ctx);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    run_once(&p, ctx);
    kern_context_destroy(ctx);
    _exit(memcmp(p.output.data, expected, p.output.bytes) != 0);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  run_once(&p, ctx);
  assert_memory_equal(p.output.data, expected, p.output.bytes);
  kern_context_destroy(ctx);
  free(expected);
  problem_destroy(&p);
}

/* By the CPU time consumed after a run. Linux books a worker's last moments of work late, so it may take a
 * few runs to see none. A spinning worker consumes time after every one. */
static void assert_idle_after_a_run(const kern_context_options *options) {
  problem p = {.op = KERN_OPERATOR_RMAX, .n = 10000000};
  prepare(&p);
  kern_context *ctx = make_context(options);
  bool is_idle = false;
  for (int run = 0; run < 10 && !is_idle; run++) {
    run_once(&p, ctx);
    const clock_t before = clock();
    usleep(100000);
    is_idle = clock() - before < CLOCKS_PER_SEC / 200;
  }
  assert_true(is_idle);
  assert_right(&p, ctx);
  kern_context_destroy(ctx);
  problem_destroy(&p);
}

TEST(an_idle_context_burns_no_cpu) {
  if (is_quick_run()) skip();
  assert_idle_after_a_run(OPTIONS(.threads = 2));
}

TEST(more_threads_than_cores_do_not_spin) {
  if (is_quick_run()) skip();
  assert_idle_after_a_run(OPTIONS(.threads = kern_cpu()->usable_cores + 1, .flags = KERN_CONTEXT_SPIN));
}

TEST(automatic_threads_respect_affinity) {
  cpu_set_t all, one;
  assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
  kern_context *pinned = make_context(OPTIONS(.threads = KERN_THREADS_AUTO));
  assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
  kern_context *free_to_move = make_context(OPTIONS(.threads = KERN_THREADS_AUTO));
  assert_int_equal(kern_context_threads(pinned), 1);
  assert_int_equal(kern_context_threads(free_to_move), kern_cpu()->usable_cores);
  assert_in_range(kern_cpu()->usable_cores, 1, CPU_COUNT(&all));
  kern_context_destroy(pinned);
  kern_context_destroy(free_to_move);
}

RUN_TESTS(CASE(every_operator_splits_large_work_with_equal_results),
          CASE(a_thread_that_is_ahead_takes_work_from_its_partner), CASE(a_nan_in_any_threads_part_wins),
          CASE(small_work_stays_on_the_callers_thread_and_a_callback_starts_no_thread),
          CASE(workers_compute_in_the_callers_floating_point_mode),
          CASE(many_callers_share_one_context_and_operator), CASE(a_context_works_in_a_forked_child),
          CASE(an_idle_context_burns_no_cpu), CASE(more_threads_than_cores_do_not_spin),
          CASE(automatic_threads_respect_affinity))
