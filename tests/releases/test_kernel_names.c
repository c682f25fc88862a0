/* A tuning file may hold any kernel name of a release. Add each release's new names here, and never remove
 * one. */
#include "support/support.h"

#define F32 "dwconv_f32 dwconv_f32_row dwconv_f32_3x3 dwconv_f32_3x3_narrow pointwise "
#define WIDE "dwconv_f32_3x3_wide "
#define Q8 "dwconv_q8_3x3 dwconv_q8_row "
#define ROW_PATHS "dwconv_f32_row_bands dwconv_f32_row_strips dwconv_f32_row_streamed "
#define F32_SINCE ROW_PATHS "conv_f32 dwconv_f32_3x3_tiles "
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
    {"scalar", "dwconv_f32 dwconv_f32_3x3_c2 dwconv_f32_3x3_c4 dwconv_q8 pointwise"},
    {"vector", F32 WIDE "dwconv_q8"},
    {"sse2", F32 WIDE Q8 "dwconv_q8"},
    {"sse41", Q8},
    {"avx", F32 WIDE},
    {"fma3", F32 WIDE
     "dwconv_f32_flat" IN_ASSEMBLY(" dwconv_f32_3x3_strips dwconv_f32_3x3_lean dwconv_f32_3x3_streamed")},
    {"avx2", Q8 "dwconv_q8 dwconv_q8_flat" IN_ASSEMBLY(" dwconv_q8_3x3_lean")},
    {"avx512", F32 Q8 "dwconv_q8 dwconv_f32_3x3_streamed dwconv_f32_3x3_strips dwconv_f32_3x3_columns"},
    {"avx512vnni", Q8 "dwconv_q8_dot dwconv_q8_stacked"},
    {"neon", F32 WIDE Q8 "dwconv_q8" ON_AARCH64(" dwconv_f32_3x3_in_order")},
    {"neonfma", F32 WIDE "dwconv_f32_3x3_in_order"},
    {"neondot", "dwconv_q8_dot dwconv_q8_dot_3x3"},
    /* 1.1.0 */
    {"scalar", "conv"},
    {"vector", F32_SINCE "conv_q8"},
    {"sse2", F32_SINCE "conv_q8 dwconv_f32_flat dwconv_q8_flat"},
    {"avx", F32_SINCE "dwconv_f32_flat"},
    {"fma3", F32_SINCE "conv_f32_planar dwconv_f32_repeated dwconv_f32_permuted"},
    {"avx2", "conv_q8 dwconv_q8_repeated" IN_ASSEMBLY(
                 " dwconv_q8_3x3_asm dwconv_q8_3x3_asm_warm dwconv_q8_3x3_asm_streamed")},
    {"avxvnni", Q8 "conv_q8_dot dwconv_q8_dot dwconv_q8_dot_3x3 dwconv_q8_repeated"},
    {"avx512", F32_SINCE
     "conv_f32_planar conv_f32_interleaved conv_q8 dwconv_f32_flat dwconv_f32_repeated dwconv_f32_permuted "
     "dwconv_f32_columns dwconv_f32_3x3_columns_delayed dwconv_q8_repeated"},
    {"avx512vnni",
     "conv_q8_dot conv_q8_dot_narrow dwconv_q8_flat dwconv_q8_picked dwconv_q8_repeated dwconv_q8_quads "
     "dwconv_q8_quads_3x3 dwconv_q8_quads_3x3_streamed dwconv_q8_quads_3x3_narrow dwconv_q8_quads_5x5 "
     "dwconv_q8_quads_5x5_streamed dwconv_q8_quads_tall dwconv_q8_quads_tall_streamed "
     "dwconv_q8_quads_spaced"},
    {"neon", F32_SINCE "conv_q8 dwconv_f32_flat dwconv_f32_repeated dwconv_q8_repeated dwconv_q8_flat"},
    {"neonfma", F32_SINCE "dwconv_f32_flat dwconv_f32_repeated"},
    {"neondot", "conv_q8_dot"},
    {"neoni8mm", "conv_q8_matrix"},
    /* 1.3.0 */
    {"fma3", "" IN_ASSEMBLY("dwconv_f32_3x3_strips_buffered")},
    {"avx2", "dwconv_q8_spaced"},
};

static FILE *start_tuning_file(void) {
  FILE *file = fopen(scratch_path("tuning"), "w");
  assert_non_null(file);
  fprintf(file, "kern-tuning 1\ncpu %s\n", kern_cpu()->id);
  return file;
}

static kern_context *open_tuning_file(FILE *file, const char *isa) {
  fputs("end\n", file);
  assert_int_equal(fclose(file), 0);
  return make_context(OPTIONS(.isa = isa, .tuning_file = scratch_path("tuning")));
}

TEST(no_released_name_counts_as_missing) {
  FILE *file = start_tuning_file();
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(released); i++)
    for (const char *rest = released[i][1]; *rest && is_loaded(released[i][0]); rest += *rest == ' ') {
      const size_t length = strcspn(rest, " ");
      fprintf(file, "pointwise 1 %zu %s.%.*s\n", ++count, released[i][0], (int)length, rest);
      rest += length;
    }
  kern_context *ctx = open_tuning_file(file, NULL);
  char report[64];
  snprintf(report, sizeof report, "%zu entries in use", count);
  ASSERT_CONTAINS(kern_context_tuning(ctx), report);
  kern_context_destroy(ctx);
}

static void assert_entry_runs(const char *isa, uint32_t taps, const char *named, const char *expected) {
  FILE *file = start_tuning_file();
  fprintf(file, "dwconv f32 32 32 %ux%u 1x1 1x1 %s\n", taps, taps, named);
  kern_context *ctx = open_tuning_file(file, isa);
  problem p = square_layer(KERN_TYPE_F32, 5, 32, taps, 1);
  prepare(&p);
  assert_string_equal(assert_right(&p, ctx), expected);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

TEST(a_former_name_means_its_successor_or_else_the_default) {
  if (!is_loaded("sse2") || !is_loaded("vector")) skip();
  assert_entry_runs("sse2", 3, "vector.dwconv_f32_3x3_wide", "vector.dwconv_f32_3x3_tiles");
  assert_entry_runs("sse2", 5, "vector.dwconv_f32_row", "sse2.dwconv_f32");
}

TEST(programs_of_the_release_meet_no_operator_that_it_lacked) {
  size_t listed = 0;
  const kern_kernel_info *kernel = NULL;
  for (size_t i = 0; (kernel = kern_any_kernel_at(NULL, i)) != NULL; i++)
    if (kernel->op <= KERN_OPERATOR_POINTWISE) assert_ptr_equal(kern_kernel_at(NULL, listed++), kernel);
  assert_null(kern_kernel_at(NULL, listed));
}

RUN_TESTS(CASE(programs_of_the_release_meet_no_operator_that_it_lacked),
          CASE(no_released_name_counts_as_missing),
          CASE(a_former_name_means_its_successor_or_else_the_default))
