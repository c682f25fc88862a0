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

RUN_TESTS(CASE(every_kernel_matches_the_reference_on_random_cases))
