#include "support/support.h"

#include <sys/stat.h>

/* Under this ISA the default is scalar.dwconv_f32_3x3_c4, on every machine. */
#define TUNED "scalar.dwconv_f32_3x3_c2"
#define DEFAULT "scalar.dwconv_f32_3x3_c4"
#define ENTRY "dwconv f32 32 32 3x3 1x1 1x1 "

/* `text` has %s for the CPU. */
static const char *tuning_file(const char *text) {
  char content[1024];
  const char *place = strstr(text, "%s"), *path = scratch_path("tuning");
  const int length = place ? snprintf(content, sizeof content, "%.*s%s%s", (int)(place - text), text,
                                      kern_cpu()->id, place + 2)
                           : snprintf(content, sizeof content, "%s", text);
  write_file(path, content, (size_t)length);
  return path;
}

static void assert_chooses(const kern_context_options *options, size_t channels, const char *kernel,
                           const char *report) {
  kern_context *ctx = make_context(options);
  problem p = square_layer(KERN_TYPE_F32, 5, channels, 3, 1);
  prepare(&p);
  ASSERT_CONTAINS(assert_right(&p, ctx), kernel);
  ASSERT_CONTAINS(kern_context_tuning(ctx), report);
  problem_destroy(&p);
  kern_context_destroy(ctx);
}

static void assert_file_chooses(const char *text, const char *kernel, const char *report) {
  assert_chooses(OPTIONS(.isa = "scalar", .tuning_file = tuning_file(text)), 32, kernel, report);
}

static void assert_path_refused(const char *path, const char *words) {
  kern_context *ctx = NULL;
  ASSERT_REFUSED(kern_context_create(OPTIONS(.tuning_file = path), &ctx), words);
  assert_null(ctx);
}

static void assert_damaged(const char *text, const char *words) {
  assert_path_refused(tuning_file(text), words);
}

TEST(a_version_1_file_changes_the_kernel_of_its_shapes_only) {
  const char *text = "kern-tuning 1\ncpu %s\n" ENTRY TUNED "\npointwise 32 64 scalar.pointwise\nend\n";
  assert_file_chooses(text, TUNED, "2 entries in use");
  assert_chooses(OPTIONS(.isa = "scalar", .tuning_file = tuning_file(text)), 33, DEFAULT, "in use");
  setenv("KERN_TUNING", tuning_file(text), 1);
  assert_chooses(OPTIONS(.isa = "scalar"), 32, TUNED, "in use");
  assert_chooses(OPTIONS(.isa = "scalar", .tuning_file = ""), 32, DEFAULT, "none");
  unsetenv("KERN_TUNING");
}

TEST(files_as_people_save_them_read_the_same) {
  const char *texts[] = {
      "\xEF\xBB\xBFkern-tuning 1\r\ncpu %s\r\n" ENTRY TUNED "\r\nend\r\n",
      "kern-tuning 1\rcpu %s\r" ENTRY TUNED "\rend",
      "# caf\xE9\n\n  kern-tuning\t1  \n\ncpu %s # mine\n \t \n dwconv  f32 32\xC2\xA0"
      "32 3x3 1x1 1x1\t" TUNED "#fast\nend\n\n# bye\n",
      "kern-tuning 1\ncpu %s\n" ENTRY DEFAULT "\n" ENTRY TUNED "\nend\n",
  };
  for (size_t i = 0; i < COUNT_OF(texts); i++) assert_file_chooses(texts[i], TUNED, "in use");
}

TEST(another_cpu_or_a_missing_kernel_falls_back_and_says_so) {
  assert_file_chooses("kern-tuning 1\ncpu Z80\n" ENTRY TUNED "\nend\n", DEFAULT, "another CPU, Z80");
  assert_file_chooses("kern-tuning 1\ncpu %s\n" ENTRY "gone.kernel\nend\n", DEFAULT,
                      "missing kernel, such as gone.kernel");
  assert_file_chooses("kern-tuning 1\ncpu %s\n" ENTRY "scalar.rmax\nend\n", DEFAULT, "");
}

static const char *file_for_cpu(const char *name, unsigned microarchitecture, unsigned long long features) {
  static char text[512];
  snprintf(text, sizeof text, "kern-tuning 1\ncpu %s/%x/%llx\n" ENTRY TUNED "\nend\n", name,
           microarchitecture, features);
  return text;
}

TEST(a_newer_cpuinfo_or_a_new_feature_bit_does_not_orphan_a_file) {
  char name[128];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(kern_cpu()->id, "/"), kern_cpu()->id);
  const uint64_t features = kern_cpu()->features;
  assert_file_chooses(file_for_cpu(name, 0, features), TUNED, "1 entries in use");
  assert_file_chooses(file_for_cpu(name, 0x20010C, features | UINT64_C(1) << 14), TUNED, "1 entries in use");
  assert_file_chooses(file_for_cpu(name, 0, features ^ KERN_FEATURE_AVX2), DEFAULT, "another CPU");
  assert_file_chooses(file_for_cpu("Z80", 0, features), DEFAULT, "another CPU");
}

TEST(an_entry_for_an_unknown_operator_is_skipped) {
  assert_file_chooses("kern-tuning 1\ncpu %s\nattention 1 2 3 4 5 6 7 8 9 10 a.b\n" ENTRY TUNED "\nend\n",
                      TUNED, "1 skipped, for an unknown operator such as attention");
}

TEST(tuning_never_changes_results) {
  problem p = square_layer(KERN_TYPE_F32, 5, 32, 3, 1);
  prepare(&p);
  instance untuned;
  ASSERT_OK(instance_create(&p, NULL, &untuned));
  const char *expected = untuned.kernel->flags & KERN_KERNEL_ARITHMETIC ? untuned.kernel->name : TUNED;
  assert_chooses(OPTIONS(.tuning_file = tuning_file("kern-tuning 1\ncpu %s\n" ENTRY TUNED "\nend\n")), 32,
                 expected, "");
  instance_destroy(&untuned);
  problem_destroy(&p);
}

TEST(damage_is_reported_with_its_line) {
  assert_damaged("", "line 1: the file is empty");
  assert_damaged("hello\n", "line 1: expected \"kern-tuning 1\"");
  assert_damaged("\n\nkern-tuning 2\n", "line 3: the format's version is newer");
  assert_damaged("kern-tuning 1\r\nend\r\n", "line 2: expected \"cpu ID\"");
  assert_damaged("kern-tuning 1\ncpu %s\n" ENTRY TUNED "\n", "line 4: the file is cut short");
  assert_damaged("kern-tuning 1\ncpu %s\n" ENTRY "\nend\n", "line 3: expected \"dwconv TYPE");
  assert_damaged("kern-tuning 1\ncpu %s\n" ENTRY "a b c d\nend\n", "line 3");
  assert_damaged("kern-tuning 1\ncpu %s\ndwconv f16 32 32 3x3 1x1 1x1 k\nend\n", "line 3");
  assert_damaged("kern-tuning 1\ncpu %s\npointwise -1 4 k\nend\n", "line 3: expected \"pointwise");
  assert_damaged("kern-tuning 1\ncpu %s\npointwise 99999999999 4 k\nend\n", "line 3");
  assert_damaged("kern-tuning 1\ncpu %s\ndwconv f32 32 32 3\xC3\x97"
                 "3 1x1 1x1 k\nend\n",
                 "line 3: it holds a character");
  assert_damaged("kern-tuning 1\ncpu %s\nend\nmore\n", "line 4: there is text after");
  write_file(scratch_path("tuning"), "\xFF\xFEk\0e\0r\0n\0", 10);
  assert_path_refused(scratch_path("tuning"), "UTF-16");
}

TEST(oversized_absent_and_special_files_are_refused) {
  const size_t size = KERN_MAX_TUNING_BYTES + 5;
  char *blank = memset(checked_calloc(size, 1), '\n', size);
  write_file(scratch_path("tuning"), blank, size);
  free(blank);
  assert_path_refused(scratch_path("tuning"), "the file is too large");
  assert_path_refused(scratch_path("absent"), "cannot be read");
  assert_int_equal(mkfifo(scratch_path("fifo"), 0600), 0);
  assert_path_refused(scratch_path("fifo"), "not a regular file");
}

RUN_TESTS(CASE(a_newer_cpuinfo_or_a_new_feature_bit_does_not_orphan_a_file),
          CASE(an_entry_for_an_unknown_operator_is_skipped),
          CASE(a_version_1_file_changes_the_kernel_of_its_shapes_only),
          CASE(files_as_people_save_them_read_the_same),
          CASE(another_cpu_or_a_missing_kernel_falls_back_and_says_so), CASE(tuning_never_changes_results),
          CASE(damage_is_reported_with_its_line), CASE(oversized_absent_and_special_files_are_refused))
