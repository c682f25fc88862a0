/* The path that is reported is the one that runs, and it follows the machine and the caches. */
#include "support/support.h"

#include <sys/prctl.h>

static const char *path_in(const kern_context_options *options, const problem *p) {
  static char name[128];
  kern_context *ctx = make_context(options);
  instance i;
  const char *reason = NULL;
  ASSERT_OK(instance_create(p, ctx, &i));
  ASSERT_OK(instance_run(&i));
  snprintf(name, sizeof name, "%s", instance_path(&i, &reason)->name);
  assert_int_equal(reason[strlen(reason) - 1], '.');
  instance_destroy(&i);
  kern_context_destroy(ctx);
  return name;
}

/* The fixture's two paths write 1 and 2, which shows which one ran. */
static void assert_fixture_takes(const char *cache, size_t side, const char *path, float written) {
  const kern_context_options *options = OPTIONS(.plugin_path = FIXTURE("selecting"), .cache = cache);
  problem p = square_layer(KERN_TYPE_F32, side, 1, 1, 1);
  prepare(&p);
  assert_string_equal(path_in(options, &p), path);
  assert_true(*(const float *)p.output.data == written);
  problem_destroy(&p);
}

TEST(the_option_and_the_variable_choose_the_path_that_runs) {
  assert_fixture_takes("warm", 4, "selecting.warm", 1);
  assert_fixture_takes("cold", 4, "selecting.cold", 2);
  assert_fixture_takes("auto", 4, "selecting.warm", 1);
  setenv("KERN_CACHE", "cold", 1);
  assert_fixture_takes(NULL, 4, "selecting.cold", 2);
  assert_fixture_takes("warm", 4, "selecting.warm", 1);
  unsetenv("KERN_CACHE");
}

TEST(auto_takes_an_image_past_the_caches_for_cold) {
  kern_context *ctx = make_context(OPTIONS(.plugin_path = FIXTURE("selecting"), .cache = "auto"));
  problem p = square_layer(KERN_TYPE_F32, 1, 1, 1, 1);
  prepare(&p);
  instance i;
  ASSERT_OK(instance_create(&p, ctx, &i));
  assert_string_equal(kern_dwconv_path(i.op, 16000, 16000, NULL, NULL, NULL)->name, "selecting.cold");
  assert_null(kern_dwconv_path(i.op, SIZE_MAX, 1, NULL, NULL, NULL));
  instance_destroy(&i);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

static void compare_warm_with_cold(kern_context *ctx, void *argument) {
  const problem *p = argument;
  const char *isa = kern_context_isa(ctx);
  instance i;
  ASSERT_OK(instance_create(p, ctx, &i));
  const bool selects = i.kernel->flags & KERN_KERNEL_SELECTS;
  instance_destroy(&i);
  if (!selects) return;
  assert_null(strstr(path_in(OPTIONS(.isa = isa, .cache = "warm"), p), "streamed"));
  void *warm = copy_of_output(p);
  problem_reset_output(p);
  ASSERT_CONTAINS(path_in(OPTIONS(.isa = isa, .cache = "cold"), p), "streamed");
  assert_memory_equal(p->output.data, warm, p->output.bytes);
  free(warm);
}

TEST(cold_images_take_the_streamed_paths_with_the_same_results) {
  if (strcmp(kern_context_isa(NULL), "scalar") == 0) skip();
  for (uint32_t i = 0; i < 8; i++) {
    problem p = square_layer(i & 1 ? KERN_TYPE_S8 : KERN_TYPE_F32, 9, 125, i & 2 ? 5 : 3, i & 4 ? 2 : 1);
    prepare(&p);
    for_each_isa(compare_warm_with_cold, &p);
    problem_destroy(&p);
  }
}

static int run_without_the_counter(const void *p) {
  kern_context *before = NULL, *after = NULL;
  instance i, threaded;
  if (kern_context_create(NULL, &before) || instance_create(p, before, &i)) return 1;
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) return 77;
  return instance_run(&i) || kern_context_create(OPTIONS(.threads = 2), &after) ||
         instance_create(p, after, &threaded) || instance_run(&threaded);
}

TEST(a_process_may_forbid_the_time_stamp_counter_at_any_time) {
  if (is_quick_run()) skip(); /* emulators and sanitizers read it themselves */
  problem p = square_layer(KERN_TYPE_F32, 28, 96, 3, 1);
  prepare(&p);
  const int status = status_in_child(run_without_the_counter, &p);
  problem_destroy(&p);
  if (status == 77) skip();
  assert_int_equal(status, 0);
}

/* A rule is a pure function, so it can be asked about machines that are not at hand. The output starts
 * `offset` bytes further into its page than the input. */
static void assert_path_on(const kern_machine *m, const char *selector, size_t side, size_t channels,
                           size_t offset, const char *path) {
  problem p = square_layer(KERN_TYPE_F32, side, channels, 3, 1);
  p.layer.kernel = selector;
  prepare(&p);
  instance i;
  ASSERT_OK(instance_create(&p, NULL, &i));
  const kern_shape shape = kit_of(p.op)->shape(&p);
  const size_t row = side * channels;
  /* Rules read no tensor, so one can stand for both. */
  const kern_dwconv_args args = {
      &shape, NULL, p.input.data, side,    side, row, channels, 1, 1, (char *)p.input.data + offset,
      side,   side, row,          channels};
  assert_string_equal(kern_kernel_code(i.kernel)->select_dwconv(&args, m, false).kernel->name, path);
  instance_destroy(&i);
  problem_destroy(&p);
}

TEST(rules_follow_the_ways_and_sizes_of_the_caches) {
  if (!is_loaded("avx512")) skip();
  const kern_machine
      zen4 = {sizeof zen4, 32 << 10, 8, 1 << 20, 8, 32 << 20, .traits = KERN_TRAIT_FAST_L3},
      zen5 = {sizeof zen5, 48 << 10, 12, 1 << 20, 16, 32 << 20, .traits = KERN_TRAIT_FAST_L3},
      xeon = {sizeof xeon, 48 << 10, 12, 2 << 20, 16, 260 << 20, .traits = 0},
      skylake = {sizeof skylake, 32 << 10, 8, 1 << 20, 16, 36 << 20, .traits = KERN_TRAIT_SLOW_PREFETCH};
  const struct {
    const kern_machine *machine;
    size_t side, channels;
    const char *path;
  } cases[] = {
      {&zen4, 7, 1024, "dwconv_f32_3x3_columns_delayed"}, {&zen5, 7, 1024, "dwconv_f32_3x3_tiles"},
      {&zen5, 14, 512, "dwconv_f32_3x3_tiles"},           {&zen5, 14, 384, "dwconv_f32_3x3_columns"},
      {&zen4, 56, 128, "dwconv_f32_3x3_columns"},         {&xeon, 56, 128, "dwconv_f32_3x3_streamed"},
      {&skylake, 56, 128, "dwconv_f32_3x3_tiles"},        {&xeon, 14, 576, "dwconv_f32_3x3_columns"}};
  for (size_t k = 0; k < COUNT_OF(cases); k++)
    assert_path_on(cases[k].machine, "avx512.dwconv_f32_3x3", cases[k].side, cases[k].channels, 0,
                   cases[k].path);
}

TEST(outputs_that_would_evict_their_inputs_are_buffered) {
#ifndef KERN_ASSEMBLY
  skip();
#endif
  if (!is_loaded("fma3")) skip();
  const kern_machine zen3 = {sizeof zen3, 32 << 10, 8, 512 << 10, 8, 32 << 20, .traits = KERN_TRAIT_FAST_L3};
  for (size_t offset = 0; offset <= 256; offset += 16)
    assert_path_on(&zen3, "fma3.dwconv_f32_3x3", 7, 1024, offset,
                   offset <= 128 ? "dwconv_f32_3x3_strips_buffered" : "dwconv_f32_3x3_strips");
}

static void assert_dense_paths(kern_context *ctx, void *unused) {
  static const struct {
    size_t side, inputs;
    uint32_t taps, stride;
    const char *path;
  } cases[] = {{9, 24, 1, 1, "conv_f32_in_place"},
               {40, 8, 3, 1, "conv_f32_rows"},
               {9, 8, 2, 3, "conv_f32_patches"},
               {4, 256, 3, 1, "conv_f32_pointers"},
               {1, 24, 1, 1, "conv_f32_single"}};
  (void)unused;
  if (strcmp(kern_context_isa(ctx), "scalar") == 0) return;
  for (size_t k = 0; k < COUNT_OF(cases); k++) {
    problem p =
        dense_layer(KERN_TYPE_F32, cases[k].side, cases[k].inputs, 64, cases[k].taps, cases[k].stride);
    prepare(&p);
    const char *path = path_in(OPTIONS(.isa = kern_context_isa(ctx)), &p);
    assert_string_equal(strchr(path, '.') + 1, cases[k].path);
    p.layer.kernel = path;
    assert_string_equal(assert_right(&p, ctx), path);
    problem_destroy(&p);
  }
}

TEST(dense_convolution_reports_paths_that_can_be_forced) { for_each_isa(assert_dense_paths, NULL); }

TEST(a_kernel_that_declines_a_shape_can_still_be_forced) {
  if (!is_loaded("avx2")) skip();
  problem p = square_layer(KERN_TYPE_S8, 9, 12, 9, 1);
  prepare(&p);
  assert_string_equal(path_in(OPTIONS(.isa = "avx2"), &p), "sse2.dwconv_q8");
  p.layer.kernel = "avx2.dwconv_q8";
  assert_string_equal(assert_right(&p, NULL), "avx2.dwconv_q8");
  problem_destroy(&p);
}

TEST(a_bias_that_rules_out_the_assembly_is_reported) {
#ifdef KERN_ASSEMBLY
  if (!is_loaded("avx2")) skip();
  problem p = square_layer(KERN_TYPE_S8, 9, 32, 3, 1);
  prepare(&p);
  assert_string_equal(path_in(OPTIONS(.isa = "avx2", .cache = "warm"), &p), "avx2.dwconv_q8_3x3_asm_warm");
  *(int32_t *)p.bias.data = 1 << 24;
  assert_string_equal(path_in(OPTIONS(.isa = "avx2"), &p), "avx2.dwconv_q8_3x3");
  problem_destroy(&p);
#else
  skip();
#endif
}

RUN_TESTS(CASE(the_option_and_the_variable_choose_the_path_that_runs),
          CASE(auto_takes_an_image_past_the_caches_for_cold),
          CASE(cold_images_take_the_streamed_paths_with_the_same_results),
          CASE(a_process_may_forbid_the_time_stamp_counter_at_any_time),
          CASE(rules_follow_the_ways_and_sizes_of_the_caches),
          CASE(outputs_that_would_evict_their_inputs_are_buffered),
          CASE(dense_convolution_reports_paths_that_can_be_forced),
          CASE(a_kernel_that_declines_a_shape_can_still_be_forced),
          CASE(a_bias_that_rules_out_the_assembly_is_reported))
