#include "cli/isolate.h"

#include "cli/bench/measure.h"
#include "cli/fail.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  EXIT_STACK_OVERRUN = 3,
  STACK_MAPPING = 64 << 20, /* so large that no frame can jump over the unreadable part */
  OWN_FRAMES = 4 << 10,     /* the check's own share of the stack */
  POLL_MICROSECONDS = 2000
};

typedef struct {
  const check_plan *plan;
  const kern_kernel_info *kernel;
  check_result *shared;
} job;

static char *stack_bottom;

static void on_segmentation_fault(int number, siginfo_t *fault, void *unused) {
  (void)unused;
  if ((uintptr_t)fault->si_addr - (uintptr_t)stack_bottom < STACK_MAPPING) _exit(EXIT_STACK_OVERRUN);
  signal(number, SIG_DFL); /* returning repeats the fault */
}

/* All of this thread's stack beyond what a call may use is made unreadable. */
static void *check_on_short_stack(void *argument) {
  static char handler_stack[1 << 16];
  const job *j = argument;
  const size_t page = (size_t)sysconf(_SC_PAGESIZE),
               free_bytes = (size_t)((char *)__builtin_frame_address(0) - stack_bottom);
  mprotect(stack_bottom, (free_bytes - OWN_FRAMES - KERN_MAX_STACK_BYTES) / page * page, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
  sigaction(SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_segmentation_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
  _exit(check_kernel(j->plan, j->kernel, j->shared) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static _Noreturn void run_child(job j) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  stack_bottom =
      mmap(NULL, STACK_MAPPING, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  pthread_attr_t attributes;
  pthread_t thread;
  if (stack_bottom != MAP_FAILED && pthread_attr_init(&attributes) == 0 &&
      pthread_attr_setstack(&attributes, stack_bottom, STACK_MAPPING) == 0 &&
      pthread_create(&thread, &attributes, check_on_short_stack, &j) == 0)
    pthread_join(thread, NULL);
  fatal("out of memory for a thread to check %s on", j.kernel->name);
}

/* False if the child stopped making progress, and was killed. */
static bool wait_for(pid_t child, const volatile size_t *heartbeat, double timeout, int *status) {
  size_t seen = *heartbeat;
  for (double since = seconds_now(); waitpid(child, status, WNOHANG) == 0; usleep(POLL_MICROSECONDS)) {
    if (*heartbeat != seen) {
      seen = *heartbeat;
      since = seconds_now();
    } else if (seconds_now() - since > timeout) {
      kill(child, SIGKILL);
      waitpid(child, status, 0);
      return false;
    }
  }
  return true;
}

isolated_result check_in_child(const check_plan *plan, const kern_kernel_info *kernel, double timeout) {
  check_result *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  fflush(stdout);
  const pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child < 0) fatal("a child process cannot be run: %s", strerror(errno));
  if (child == 0) run_child((job){plan, kernel, shared});
  int status = -1;
  const bool finished = wait_for(child, &shared->heartbeat, timeout, &status);
  isolated_result r = {"FAILED", false, *shared};
  munmap(shared, sizeof *shared);

  char *complaint = r.result.complaint;
  const size_t capacity = sizeof r.result.complaint;
  if (!finished) {
    r.verdict = "HUNG";
    snprintf(complaint, capacity, "one case did not finish in %g seconds", timeout);
  } else if (WIFSIGNALED(status)) {
    r.verdict = "CRASHED";
    snprintf(complaint, capacity, "%s",
             WTERMSIG(status) == SIGSEGV ? "a segmentation fault; did it read or write past a buffer?"
                                         : strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) == EXIT_STACK_OVERRUN) {
    snprintf(complaint, capacity, "it overran its stack; a call may use %d KiB, the host's part included",
             KERN_MAX_STACK_BYTES >> 10);
  } else if (status == 0 && r.result.cases > 0) {
    r.verdict = "ok";
    r.is_right = true;
  } else if (!complaint[0]) {
    snprintf(complaint, capacity, "it ended the process");
  }
  return r;
}
