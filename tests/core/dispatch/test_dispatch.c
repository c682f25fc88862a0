/* Which plugins load and which kernels run. Under an emulated CPU, $KERN_TEST_PLUGINS lists those
 * expected. */
#include "support/support.h"

static bool listed(const char *list, const char *name) {
  char padded_list[256], padded_name[64];
  snprintf(padded_list, sizeof padded_list, " %s ", list);
  snprintf(padded_name, sizeof padded_name, " %s ", name);
  return strstr(padded_list, padded_name) != NULL;
}

TEST(exactly_the_plugins_that_the_cpu_can_run_are_loaded) {
  const char *expected = getenv("KERN_TEST_PLUGINS");
  const kern_plugin_info *p = NULL;
  size_t found = 0, loaded = 0;
  for (; (p = kern_plugin_at(NULL, found)) != NULL; found++) {
    const bool fits = expected ? listed(expected, p->name) : (p->features & ~kern_cpu()->features) == 0;
    if (p->skipped && getenv("KERN_PLUGIN_PATH") && is_loaded(p->name))
      continue; /* another stands in for it */
    if (fits != !p->skipped)
      FAIL_TEST("%s: %s", p->name, p->skipped ? p->skipped : "loaded, but should not be");
    if (p->skipped) ASSERT_CONTAINS(p->skipped, "the CPU lacks");
    kern_context *ctx = NULL;
    if (p->skipped)
      ASSERT_FAILS(kern_context_create(OPTIONS(.isa = p->name), &ctx), KERN_ERROR_UNSUPPORTED,
                   "the CPU lacks");
    loaded += fits;
  }
  assert_true(found >= 2);
  char only[128], *rest = only;
  snprintf(only, sizeof only, "%s", getenv("KERN_TEST_ONLY") ? getenv("KERN_TEST_ONLY") : "scalar");
  for (const char *name; (name = strsep(&rest, ",")) != NULL;) assert_true(is_loaded(name));
  size_t words = 1;
  for (const char *c = expected; c && *c; c++) words += *c == ' ';
  if (expected) assert_int_equal(loaded, words);
}

/* The problem must run, and be right, on the first of these kernels whose plugin is loaded. */
static void expect_kernel(problem p, const char *choices) {
  char copy[384], *rest = copy;
  snprintf(copy, sizeof copy, "%s", choices);
  prepare(&p);
  const char *ran = assert_right(&p, NULL);
  problem_destroy(&p);
  for (char *kernel; (kernel = strsep(&rest, " ")) != NULL;) {
    char plugin[32];
    snprintf(plugin, sizeof plugin, "%.*s", (int)strcspn(kernel, "."), kernel);
    if (!is_loaded(plugin)) continue;
    assert_string_equal(ran, kernel);
    return;
  }
  FAIL_TEST("none of %s is loaded", choices);
}

#define EVERY_FLOAT(kernel)                                                                                  \
  "avx512." kernel " fma3." kernel " avx." kernel " sse2." kernel " neonfma." kernel " neon." kernel         \
  " vector." kernel
#ifdef KERN_ASSEMBLY
#  define FMA3_3X3 "avx512.dwconv_f32_3x3 fma3.dwconv_f32_3x3 "
#  define AVX2_3X3 "avx2.dwconv_q8_3x3_asm "
#else
#  define FMA3_3X3 "avx512.dwconv_f32_3x3 "
#  define AVX2_3X3 ""
#endif
#ifdef __i386__
#  define STRIDED_ROW "avx2.dwconv_q8 "
#else
#  define STRIDED_ROW                                                                                        \
    "avx512vnni.dwconv_q8_quads neondot.dwconv_q8_dot avx512.dwconv_q8_row avxvnni.dwconv_q8_row "           \
    "avx2.dwconv_q8_row "                                                                                    \
    "neon.dwconv_q8_row "
#endif
#define EVERY_INTEGER(kernel)                                                                                \
  "avx512." kernel " avx2." kernel " sse41." kernel " sse2." kernel " neon." kernel

TEST(streaming_operators_run_on_the_best_kernel) {
  expect_kernel((problem){.op = KERN_OPERATOR_RMAX, .n = 99},
                "avx512.rmax fma3.rmax avx.rmax sse2.rmax neon.rmax vector.rmax scalar.rmax");
  expect_kernel((problem){.op = KERN_OPERATOR_WINDOW, .batch = 1, .n = 99, .shift = 12},
                "avx512.window_shift12 avx2.window_shift12 ssse3.window_shift12 sse2.window "
                "neon.window_shift12 vector.window scalar.window");
  expect_kernel((problem){.op = KERN_OPERATOR_WINDOW, .batch = 1, .n = 99, .shift = 15},
                "avx512.window_shift15 avx2.window_shift15 sse2.window_shift15 neon.window_shift15 "
                "vector.window scalar.window");
  problem p = {.op = KERN_OPERATOR_REQUANTIZE,
               .n = 99,
               .requantize = {.scheme = KERN_REQUANTIZE_TFLITE, .type = KERN_TYPE_U8, .scale = 1e-4}};
  expect_kernel(p, EVERY_INTEGER("requantize") " vector.requantize scalar.requantize");
  p.requantize.scheme = KERN_REQUANTIZE_PRECISE;
  expect_kernel(p, "avx512.requantize avx2.requantize ssse3.requantize sse2.requantize neon.requantize "
                   "vector.requantize scalar.requantize");
}

TEST(convolutions_run_on_the_best_kernel) {
  const char *told = getenv("KERN_TEST_IN_ORDER");
  const bool in_order = told ? strcmp(told, "yes") == 0 : kern_cpu()->in_order;
  assert_int_equal(kern_cpu()->in_order, in_order);
  expect_kernel(square_layer(KERN_TYPE_F32, 9, 48, 3, 1),
                in_order ? "neonfma.dwconv_f32_3x3_in_order neon.dwconv_f32_3x3_in_order"
                         : FMA3_3X3 EVERY_FLOAT("dwconv_f32_3x3_tiles") " scalar.dwconv_f32_3x3_c4");
  expect_kernel(
      square_layer(KERN_TYPE_F32, 9, 48, 5, 2),
      "avx512.dwconv_f32_row fma3.dwconv_f32_row neonfma.dwconv_f32_row neon.dwconv_f32_row " EVERY_FLOAT(
          "dwconv_f32") " scalar.dwconv_f32");
  expect_kernel(square_layer(KERN_TYPE_F32, 9, 48, 9, 1), EVERY_FLOAT("dwconv_f32") " scalar.dwconv_f32");
  expect_kernel((problem){.op = KERN_OPERATOR_POINTWISE,
                          .n = 9,
                          .pointwise = {.input_channels = 9, .output_channels = 48}},
                EVERY_FLOAT("pointwise") " scalar.pointwise");
  expect_kernel(square_layer(KERN_TYPE_S8, 9, 48, 3, 1),
                "avx512vnni.dwconv_q8_quads neondot.dwconv_q8_dot_3x3 avx512.dwconv_q8_3x3 "
                "avxvnni.dwconv_q8_dot_3x3 " AVX2_3X3 EVERY_INTEGER(
                    "dwconv_q8_3x3") " vector.dwconv_q8 scalar.dwconv_q8");
  expect_kernel(square_layer(KERN_TYPE_S8, 9, 48, 5, 1),
                "avx512vnni.dwconv_q8_quads neondot.dwconv_q8_dot avx512.dwconv_q8 "
                "avxvnni.dwconv_q8_dot avx2.dwconv_q8 "
                "sse2.dwconv_q8 neon.dwconv_q8 vector.dwconv_q8 scalar.dwconv_q8");
  expect_kernel(square_layer(KERN_TYPE_S8, 9, 48, 5, 2),
                STRIDED_ROW "sse2.dwconv_q8 vector.dwconv_q8 scalar.dwconv_q8");
  expect_kernel(square_layer(KERN_TYPE_F32, 9, 3, 5, 1),
                "avx512.dwconv_f32_flat fma3.dwconv_f32_flat avx.dwconv_f32 sse2.dwconv_f32 "
                "neonfma.dwconv_f32_flat neon.dwconv_f32_flat vector.dwconv_f32 scalar.dwconv_f32");
  expect_kernel(square_layer(KERN_TYPE_S8, 9, 3, 3, 1),
                "avx512vnni.dwconv_q8_quads_3x3_narrow avx2.dwconv_q8_flat sse2.dwconv_q8 "
                "neon.dwconv_q8_flat vector.dwconv_q8 scalar.dwconv_q8");
  problem tflite = square_layer(KERN_TYPE_U8, 9, 48, 3, 2);
  tflite.layer.weight_zero_point = 151;
  tflite.requantize.scheme = KERN_REQUANTIZE_TFLITE;
  expect_kernel(tflite,
                "avx512vnni.dwconv_q8_3x3 avx512.dwconv_q8_3x3 avxvnni.dwconv_q8_3x3 " AVX2_3X3 EVERY_INTEGER(
                    "dwconv_q8_3x3") " vector.dwconv_q8 scalar.dwconv_q8");
}

RUN_TESTS(CASE(exactly_the_plugins_that_the_cpu_can_run_are_loaded),
          CASE(streaming_operators_run_on_the_best_kernel), CASE(convolutions_run_on_the_best_kernel))
