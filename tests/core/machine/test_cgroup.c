/* The core's reading of CPU quotas, on made-up cgroup trees. */
#include "support/support.h"

#include "machine/cores.h"

#include <sys/stat.h>

static void put(const char *name, const char *text) { write_file(scratch_path(name), text, strlen(text)); }

static size_t quota(const char *membership) {
  put("membership", membership);
  return cpu_cgroup_quota(scratch_path("membership"), scratch_path("fs"));
}

TEST(the_tightest_quota_of_a_group_and_its_ancestors_counts) {
  const char *folders[] = {"fs", "fs/a", "fs/a/b", "fs/cpu", "fs/cpu/old"};
  for (size_t i = 0; i < COUNT_OF(folders); i++) assert_int_equal(mkdir(scratch_path(folders[i]), 0700), 0);
  assert_true(quota("0::/a/b\n") == SIZE_MAX);
  put("fs/a/b/cpu.max", "max 100000\n");
  assert_true(quota("0::/a/b\n") == SIZE_MAX);
  put("fs/a/cpu.max", "350000 100000\n");
  assert_int_equal(quota("0::/a/b\n"), 3);
  put("fs/a/b/cpu.max", "50000 100000\n");
  assert_int_equal(quota("0::/a/b\n"), 1);
  put("fs/cpu.max", "600000 100000\n"); /* in a container, the group's own folder is the mount */
  assert_int_equal(quota("0::/elsewhere\n"), 6);

  put("fs/cpu/old/cpu.cfs_period_us", "100000\n");
  put("fs/cpu/old/cpu.cfs_quota_us", "-1\n");
  assert_true(quota("4:cpu,cpuacct:/old\n") == SIZE_MAX);
  put("fs/cpu/old/cpu.cfs_quota_us", "200000\n");
  assert_int_equal(quota("5:memory:/\n4:cpuacct,cpu:/old\n"), 2);
  assert_true(quota("3:cpuset:/old\ngarbage\n") == SIZE_MAX);
}

RUN_TESTS(CASE(the_tightest_quota_of_a_group_and_its_ancestors_counts))
