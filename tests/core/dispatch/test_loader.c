/* Whatever lies in a plugin folder, the process lives and is told why. */
#include "support/support.h"

#include <kern/plugin.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

static const kern_plugin_info *plugin_from(kern_context *ctx, const char *path) {
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++)
    if (p->path && strcmp(p->path, path) == 0) return p;
  FAIL_TEST("%s was not seen", path);
}

static float rmax_in(kern_context *ctx) {
  float max = 0;
  ASSERT_OK(kern_rmax_f32(ctx, 3, (const float[]){1, 3, 2}, &max));
  return max;
}

static void assert_skipped_in(const char *search_path, const char *path, const char *reason) {
  kern_context *ctx = make_context(OPTIONS(.plugin_path = search_path)), *named = NULL;
  const kern_plugin_info *p = plugin_from(ctx, path);
  ASSERT_CONTAINS(p->skipped, reason);
  assert_true(rmax_in(ctx) == 3);
  assert_int_not_equal(kern_context_create(OPTIONS(.plugin_path = search_path, .isa = p->name), &named),
                       KERN_OK);
  ASSERT_CONTAINS(kern_last_error(), reason);
  kern_context_destroy(ctx);
}

static void assert_skipped(const char *path, const char *reason) { assert_skipped_in(path, path, reason); }

static void assert_skipped_in_folder(const char *reason) {
  const char *path = scratch_path("libkern_odd.so");
  char folder[256];
  snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
  assert_skipped_in(folder, path, reason);
  assert_int_equal(remove(path), 0);
}

static void assert_bytes_skipped(const void *data, size_t bytes, const char *reason) {
  write_file(scratch_path("libkern_odd.so"), data, bytes);
  assert_skipped_in_folder(reason);
}

static void assert_runs_rmax(const char *path, const char *kernel) {
  kern_context *ctx = make_context(OPTIONS(.plugin_path = path));
  assert_string_equal(kern_rmax_kernel(ctx)->name, kernel);
  assert_true(rmax_in(ctx) == 3);
  kern_context_destroy(ctx);
}

TEST(things_that_are_not_libraries_are_skipped) {
  assert_bytes_skipped("", 0, "empty");
  assert_bytes_skipped("#!/bin/sh\n", 10, "not an ELF file");
  assert_int_equal(mkdir(scratch_path("libkern_odd.so"), 0700), 0);
  assert_skipped_in_folder("a directory");
  assert_int_equal(mkfifo(scratch_path("libkern_odd.so"), 0600), 0);
  assert_skipped_in_folder("a FIFO");
  assert_int_equal(symlink("nowhere", scratch_path("libkern_odd.so")), 0);
  assert_skipped_in_folder("a dangling link");
}

TEST(damaged_and_foreign_libraries_are_skipped) {
  size_t bytes = 0;
  char *good = read_file(FIXTURE("good"), &bytes);
  if (good == NULL) FAIL_TEST("the fixture is missing");
  for (size_t kept = 4; kept < bytes; kept += kept < 64 ? 29 : bytes / 9)
    assert_bytes_skipped(good, kept, "truncated");
  assert_bytes_skipped(good, bytes - 1, "truncated");
  ElfW(Ehdr) *header = (ElfW(Ehdr) *)good;
  header->e_machine ^= 1;
  assert_bytes_skipped(good, bytes, "another architecture");
  header->e_machine ^= 1;
  memset(good + bytes / 2, 0, bytes - bytes / 2); /* preallocated, and half written */
  assert_bytes_skipped(good, bytes, "truncated");
  header->e_shnum = 0; /* with no section table, the segments give it away */
  assert_bytes_skipped(good, 1024, "truncated");
  free(good);
}

TEST(libraries_that_do_not_fit_are_skipped) {
  assert_skipped(FIXTURE("no_plugin"), "not a kern plugin");
  assert_skipped(FIXTURE("missing_dependency"), "libkern_test_absent.so");
  assert_skipped(FIXTURE("newer_major"), "plugin ABI 2");
  assert_skipped(FIXTURE("trapping"), "the CPU lacks");
  assert_skipped(FIXTURE("unknown_feature"), "has no probe");
  assert_skipped(FIXTURE("probe_no"), "its probe rejects");
  assert_skipped(FIXTURE("no_function"), "malformed kernel list: kernel 0 lacks the function");
  assert_skipped(FIXTURE("null_kernel"), "malformed kernel list: kernel 1 is NULL");
  assert_skipped(FIXTURE("twin_kernels"), "malformed kernel list: kernel 1 has a duplicate name");
  assert_skipped(FIXTURE("stray_alias"),
                 "malformed kernel list: alias 0 is for a kernel that is not in the list");
}

TEST(the_first_of_two_plugins_of_one_name_wins) {
  kern_context *ctx = make_context(OPTIONS(.plugin_path = FIXTURE("good") ":" FIXTURE("same_name")));
  assert_null(plugin_from(ctx, FIXTURE("good"))->skipped);
  ASSERT_CONTAINS(plugin_from(ctx, FIXTURE("same_name"))->skipped, "a duplicate name");
  kern_context_destroy(ctx);
}

TEST(between_equal_priorities_the_first_found_wins) {
  assert_runs_rmax(FIXTURE("good") ":" FIXTURE("probe_yes"), "good.rmax");
  assert_runs_rmax(FIXTURE("probe_yes") "::/no/such/folder:" FIXTURE("good"), "probe_yes.rmax");
}

TEST(a_plugin_of_a_newer_minor_version_loads) {
  assert_runs_rmax(FIXTURE("newer_minor"), "newer_minor.rmax");
}

TEST(the_environment_names_folders_but_the_working_directory_is_never_searched) {
  setenv("KERN_PLUGIN_PATH", FIXTURE("good"), 1);
  assert_runs_rmax(NULL, "good.rmax");
  assert_int_equal(chdir(FIXTURE_FOLDER), 0);
  setenv("KERN_PLUGIN_PATH", ":", 1);
  assert_runs_rmax("", kern_rmax_kernel(NULL)->name);
  kern_context *ctx = make_context(NULL);
  for (size_t i = 0; kern_plugin_at(ctx, i); i++)
    assert_string_not_equal(kern_plugin_at(ctx, i)->name, "good");
  kern_context_destroy(ctx);
  unsetenv("KERN_PLUGIN_PATH");
}

static void copy_file(const char *from, const char *to) {
  size_t bytes = 0;
  char *data = read_file(from, &bytes);
  write_file(to, data, bytes);
  free(data);
}

/* The two fixtures tell themselves apart by their kernels: only "wrong" has one called "crashes". */
TEST(a_name_that_now_leads_to_another_file_runs_the_new_code) {
  for (int folder = 0; folder < 2; folder++)
    assert_int_equal(mkdir(scratch_path(folder ? "b" : "a"), 0700), 0);
  copy_file(FIXTURE("good"), scratch_path("a/libkern_x.so"));
  copy_file(FIXTURE("wrong"), scratch_path("b/libkern_x.so"));
  assert_int_equal(chdir(scratch_path("a")), 0);
  kern_context *first = make_context(OPTIONS(.plugin_path = "."));
  assert_int_equal(chdir(scratch_path("b")), 0);
  assert_runs_rmax(".", "wrong.crashes");
  assert_int_equal(chdir(scratch_path("a")), 0);
  assert_int_equal(rename(scratch_path("b/libkern_x.so"), scratch_path("a/libkern_x.so")), 0);
  assert_runs_rmax(".", "wrong.crashes");
  assert_string_equal(kern_rmax_kernel(first)->name, "good.rmax");
  assert_true(rmax_in(first) == 3);
  kern_context_destroy(first);
}

TEST(loading_leaves_the_floating_point_mode_alone) {
  assert_runs_rmax(FIXTURE("flushing"), "flushing.rmax");
  volatile float tiny = 0x1p-130f;
  assert_true(tiny * 2 > 0);
}

RUN_TESTS(CASE(a_name_that_now_leads_to_another_file_runs_the_new_code),
          CASE(loading_leaves_the_floating_point_mode_alone), CASE(things_that_are_not_libraries_are_skipped),
          CASE(damaged_and_foreign_libraries_are_skipped), CASE(libraries_that_do_not_fit_are_skipped),
          CASE(the_first_of_two_plugins_of_one_name_wins),
          CASE(between_equal_priorities_the_first_found_wins), CASE(a_plugin_of_a_newer_minor_version_loads),
          CASE(the_environment_names_folders_but_the_working_directory_is_never_searched))
