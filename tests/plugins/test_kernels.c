/* Every kernel against the reference, on random cases. */
#include "support/support.h"

TEST(every_kernel_matches_the_reference_on_random_cases) {
  const char *given = getenv("KERN_TEST_SEED");
  const unsigned long long seed = given ? strtoull(given, NULL, 10) : 1;
  const kern_kernel_info *kernel = NULL;
  size_t count = 0;
  for (; (kernel = kern_any_kernel_at(NULL, count)) != NULL; count++) {
    check_result result;
    if (!is_under_test(kernel->plugin)) continue;
    /* The paths of a dense convolution also get the cases of the kernel that chooses among them. */
    const size_t cases =
        kernel->op == KERN_OPERATOR_CONV && kernel->priority < 0 ? test_cases() / 5 + 1 : test_cases();
    if (!check_kernel(&(check_plan){*OPTIONS(), seed, cases, NULL}, kernel, &result))
      FAIL_TEST("%s, with KERN_TEST_SEED=%llu, on %s: %s", kernel->name, seed, result.current,
                result.complaint);
    assert_int_equal(result.cases, cases);
  }
  assert_true(count >= 8);
}

static void compare_integer_cells(kern_context *ctx, void *scalar) {
  rng r = {1};
  for (size_t index = 0; index < 35; index++) {
    problem p;
    problem_draw(&p, KERN_OPERATOR_INTEGER_LSTM, KERN_TYPE_BIT(KERN_TYPE_S8), index, &r);
    p.n += is_quick_run() ? 64 : 1 << 14;
    assert_true(problem_allocate(&p, PLACE_BEFORE_GUARD));
    problem_fill_with_edge_values(&p, &r);
    run_once(&p, scalar);
    void *expected = copy_of_output(&p);
    run_once(&p, ctx);
    assert_memory_equal(p.output.data, expected, p.output.bytes);
    free(expected);
    problem_destroy(&p);
  }
}

/* Its reference is the formula in real numbers, which would let a wrong rounding pass. */
TEST(an_integer_lstm_has_the_same_bits_on_every_isa) {
  kern_context *scalar = NULL;
  ASSERT_OK(kern_context_create(OPTIONS(.isa = "scalar"), &scalar));
  for_each_isa(compare_integer_cells, scalar);
  kern_context_destroy(scalar);
}

RUN_TESTS(CASE(every_kernel_matches_the_reference_on_random_cases),
          CASE(an_integer_lstm_has_the_same_bits_on_every_isa))
