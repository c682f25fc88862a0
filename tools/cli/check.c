/* Each kernel is checked in a child process, so that a crash or a hang costs only that kernel. */
#include "../problem/kernel_check.h"
#include "settings.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool check_in_child(const settings *s, const kern_kernel_info *kernel, check_result *shared) {
  memset(shared, 0, sizeof *shared);
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(60 + (unsigned)(s->cases / 5));
    _exit(check_kernel(s->context, kernel, s->seed, s->cases, shared) ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    fatal("a child process cannot be run: %s", strerror(errno));
  if (status == 0 && shared->cases > 0) {
    printf("ok       %-36s %zu cases\n", kernel->name, shared->cases);
    return true;
  }
  const int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const char *cause = signal_number == SIGSEGV   ? "a segmentation fault; did it read or write past a buffer?"
                      : signal_number == SIGALRM ? "it did not finish"
                      : signal_number            ? strsignal(signal_number)
                      : shared->complaint[0]     ? shared->complaint
                                                 : "it ended the process";
  printf("%-8s %-36s %s\n         in %s\n", signal_number ? "CRASHED" : "FAILED", kernel->name, cause,
         shared->current);
  return false;
}

/* The name that the file declares. */
static const char *plugin_at_path(kern_context *ctx, const char *path) {
  const kern_plugin_info *p = NULL;
  for (size_t i = 0; (p = kern_plugin_at(ctx, i)) != NULL; i++) {
    if (p->path == NULL || strcmp(p->path, path) != 0) continue;
    if (p->skipped) fatal("%s cannot be used: %s", path, p->skipped);
    return p->name;
  }
  fatal("%s is not a plugin: it must be a file whose name ends in .so, with no colon in its path", path);
}

int command_check(const settings *given) {
  settings s = *given;
  char path[PATH_MAX];
  s.context.tuning_file = "";
  if (s.operand) {
    snprintf(path, sizeof path, "%s%s", strchr(s.operand, '/') ? "" : "./", s.operand);
    s.context.plugin_path = path;
  }
  kern_context *ctx = open_context(&s.context, NULL);
  const char *only = s.operand ? plugin_at_path(ctx, path) : NULL;
  check_result *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fatal("out of memory");

  const kern_plugin_info *p = NULL;
  for (size_t i = 0; !only && (p = kern_plugin_at(ctx, i)) != NULL; i++)
    if (p->skipped) printf("skipped  %-36s %s\n", p->name, p->skipped);
  size_t checked = 0, passed = 0;
  const kern_kernel_info *kernel = NULL;
  for (size_t i = 0; (kernel = kern_kernel_at(ctx, i)) != NULL; i++) {
    if ((only && strcmp(kernel->plugin, only) != 0) || !kernel_selected(&s, kernel->name)) continue;
    checked++;
    passed += check_in_child(&s, kernel, shared);
  }
  if (checked == 0) fatal("no usable kernel matches; `kern info` lists them");
  printf("%zu of %zu kernels are right; replay with --seed %" PRIu64 "\n", passed, checked, s.seed);
  munmap(shared, sizeof *shared);
  kern_context_destroy(ctx);
  return passed == checked ? EXIT_SUCCESS : EXIT_FAILURE;
}
