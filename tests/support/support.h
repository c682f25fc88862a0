/* What the cmocka programs share. */
#pragma once

#include "testkit/kernel_check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test(name)
#define RUN_TESTS(...)                                                                                       \
  int main(void) {                                                                                           \
    const struct CMUnitTest tests[] = {__VA_ARGS__};                                                         \
    return cmocka_run_group_tests(tests, NULL, NULL);                                                        \
  }

/* cmocka's failures jump away, but are not declared so. */
#define FAIL_TEST(...)                                                                                       \
  do {                                                                                                       \
    fail_msg(__VA_ARGS__);                                                                                   \
    abort();                                                                                                 \
  } while (0)

#define ASSERT_OK(call)                                                                                      \
  do {                                                                                                       \
    if ((call) != KERN_OK) FAIL_TEST("%s: %s", #call, kern_last_error());                                    \
  } while (0)

#define ASSERT_CONTAINS(text, part) assert_contains(text, part, __FILE__, __LINE__)
void assert_contains(const char *text, const char *part, const char *file, int line);

#define ASSERT_FAILS(call, status, words)                                                                    \
  do {                                                                                                       \
    assert_int_equal(call, status);                                                                          \
    ASSERT_CONTAINS(kern_last_error(), words);                                                               \
  } while (0)
#define ASSERT_REFUSED(call, words) ASSERT_FAILS(call, KERN_ERROR_ARGUMENT, words)

#define FIXTURE(name) FIXTURE_FOLDER "/libkern_" name ".so"

#define OPTIONS(...) (&(kern_context_options){.struct_size = sizeof(kern_context_options), __VA_ARGS__})
kern_context *make_context(const kern_context_options *options);

bool is_loaded(const char *name); /* a plugin, in the default context */
/* $KERN_TEST_ONLY leaves out the plugins, scalar apart, whose names do not start with one of its
 * comma-separated words. */
bool is_under_test(const char *plugin);
/* Calls `visit` with a context for each ISA under test, scalar first. */
void for_each_isa(void (*visit)(kern_context *ctx, void *argument), void *argument);

/* $KERN_TEST_CASES is lowered under emulation, where large cases are left out too. */
size_t test_cases(void);
bool is_quick_run(void);

/* A square layer with half its kernel of padding, ready for problem_allocate. */
problem square_layer(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride);
problem dense_layer(kern_type type, size_t side, size_t inputs, size_t outputs, uint32_t taps,
                    uint32_t stride);
/* Gives a dense layer a residual, and either kind of layer an activation. */
problem with_residual(problem p, bool in_place);
problem with_activation(problem p, kern_activation kind);
/* Allocates between guard pages, and fills. */
void prepare(problem *p);
/* Resets the output, and computes it. */
void run_once(const problem *p, kern_context *ctx);
/* Release with free(). */
void *copy_of_output(const problem *p);
/* Fails the test unless the output equals the reference's. Returns the kernel's name. */
const char *assert_right(const problem *p, kern_context *ctx);

/* Forces each kernel and path that takes the problem. The reference is slow, so it judges the first of each
 * arithmetic, and the others must equal that one. */
void compare_every_kernel(const problem *given);
/* Prepares the problem, and does that. */
void right_on_every_isa(problem p);

/* Runs `body` in a forked child, which is killed after a minute. Returns its exit status, or -1 for
 * a signal. */
int status_in_child(int (*body)(const void *argument), const void *argument);

/* A path in a folder that is removed at exit. The text is valid for the next few calls. */
const char *scratch_path(const char *name);
void write_file(const char *path, const void *data, size_t bytes);
/* With a zero after the end; NULL if it cannot be opened. Release with free(). */
char *read_file(const char *path, size_t *bytes);
