/* The library as a module: this program does not link to it. */
#include <dlfcn.h>
#include <kern/kern.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CALL(library, function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void load_use_and_unload(void) {
  void *library = dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_LOCAL);
  assert_non_null(library);
  const kern_context_options options = {.struct_size = sizeof options, .threads = 2};
  const float x[] = {1, 3, 2};
  kern_context *ctx = NULL;
  float own = 0, by_default = 0;
  assert_int_equal(CALL(library, kern_context_create, &options, &ctx), KERN_OK);
  assert_int_equal(CALL(library, kern_rmax_f32, ctx, 3, x, &own), KERN_OK);
  assert_int_equal(CALL(library, kern_rmax_f32, NULL, 3, x, &by_default), KERN_OK);
  assert_int_equal(CALL(library, kern_rmax_f32, NULL, 0, x, &own), KERN_ERROR_ARGUMENT);
  assert_true(own == 3 && by_default == 3);
  CALL(library, kern_context_destroy, ctx);
  assert_int_equal(dlclose(library), 0);
}

static void unloading_repeatedly_leaks_nothing(void **state) {
  (void)state;
  for (int i = 0; i < 20; i++) load_use_and_unload();
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 200; i++) load_use_and_unload();
  /* The allocator's caches wander a little; the smallest leak would take 32 bytes each time. */
  assert_true(mallinfo2().uordblks < before + (size_t)200 * 32);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(unloading_repeatedly_leaks_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
