/* Every kernel name of a release keeps working. Add each release's new names here, and never remove one. */
#include "support/support.h"

#define F32 "dwconv_f32 dwconv_f32_row dwconv_f32_3x3 dwconv_f32_3x3_narrow pointwise "
#define WIDE "dwconv_f32_3x3_wide "
#define Q8 "dwconv_q8_3x3 dwconv_q8_row "
#define WINDOWS "window window_shift12 window_shift15 "
#ifdef KERN_ASSEMBLY
#  define IN_ASSEMBLY(names) names
#else
#  define IN_ASSEMBLY(names)
#endif
#ifdef __aarch64__
#  define ON_AARCH64(names) names
#else
#  define ON_AARCH64(names)
#endif

static const char *const released[][2] = {
    /* 1.0.0 */
    {"scalar", "rmax window requantize dwconv_f32 dwconv_f32_3x3_c2 dwconv_f32_3x3_c4 dwconv_q8 pointwise"},
    {"vector", F32 WIDE "rmax window requantize dwconv_q8"},
    {"sse2", F32 WIDE Q8 "rmax window window_shift15 requantize dwconv_q8"},
    {"ssse3", "window_shift12 requantize"},
    {"sse41", Q8 "requantize"},
    {"avx", F32 WIDE "rmax"},
    {"fma3", F32 WIDE "rmax dwconv_f32_flat" IN_ASSEMBLY(
                 " dwconv_f32_3x3_strips dwconv_f32_3x3_lean dwconv_f32_3x3_streamed")},
    {"avx2", WINDOWS Q8 "requantize dwconv_q8 dwconv_q8_flat" IN_ASSEMBLY(" dwconv_q8_3x3_lean")},
    {"avx512", F32 WINDOWS Q8
     "rmax requantize dwconv_q8 dwconv_f32_3x3_streamed dwconv_f32_3x3_strips dwconv_f32_3x3_columns"},
    {"avx512vnni", Q8 "dwconv_q8_dot dwconv_q8_stacked"},
    {"neon", F32 WIDE WINDOWS Q8 "rmax requantize dwconv_q8" ON_AARCH64(" dwconv_f32_3x3_in_order")},
    {"neonfma", F32 WIDE "dwconv_f32_3x3_in_order"},
    {"neondot", "dwconv_q8_dot dwconv_q8_dot_3x3"},
};

static void assert_works(const char *name) {
  const kern_kernel_info *kernel = NULL;
  size_t i = 0;
  while ((kernel = kern_any_kernel_at(NULL, i)) != NULL && strcmp(kernel->name, name) != 0) i++;
  if (kernel == NULL) FAIL_TEST("%s is gone", name);
  check_result result;
  if (!check_kernel(&(check_plan){*OPTIONS(), 1, 2, NULL}, kernel, &result))
    FAIL_TEST("%s: %s", name, result.complaint);
}

TEST(every_released_name_is_listed_and_can_be_forced) {
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(released); i++) {
    if (!is_loaded(released[i][0]) || !is_under_test(released[i][0])) continue;
    for (const char *rest = released[i][1]; *rest; rest += *rest == ' ', count++) {
      char name[128];
      const size_t length = strcspn(rest, " ");
      snprintf(name, sizeof name, "%s.%.*s", released[i][0], (int)length, rest);
      assert_works(name);
      rest += length;
    }
  }
  assert_true(count >= 8);
}

TEST(programs_of_the_release_meet_no_operator_that_it_lacked) {
  size_t listed = 0;
  const kern_kernel_info *kernel = NULL;
  for (size_t i = 0; (kernel = kern_any_kernel_at(NULL, i)) != NULL; i++)
    if (kernel->op <= KERN_OPERATOR_POINTWISE) assert_ptr_equal(kern_kernel_at(NULL, listed++), kernel);
  assert_null(kern_kernel_at(NULL, listed));
}

RUN_TESTS(CASE(programs_of_the_release_meet_no_operator_that_it_lacked),
          CASE(every_released_name_is_listed_and_can_be_forced))
