/* This is no mutex, because holders call dlopen: a library constructor that creates a context already has the
 * dynamic loader's lock, and would deadlock with a holder that is waiting for it. */
#include "machine/forks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { FORKING = -1, POLL_MICROSECONDS = 100, COURTESY_POLLS = 1000 };

static atomic_int holds; /* by all threads, or FORKING */
static atomic_int waiting_forks;
static atomic_uint generation;
static _Thread_local int own_holds;

void forks_hold(void) {
  /* Letting a fork go first keeps it from starving. That wait is bounded, for the constructor's sake. */
  for (int i = 0; own_holds == 0 && waiting_forks > 0 && i < COURTESY_POLLS; i++) usleep(POLL_MICROSECONDS);
  for (int seen = holds; seen == FORKING || !atomic_compare_exchange_strong(&holds, &seen, seen + 1);
       seen = holds)
    if (seen == FORKING) usleep(POLL_MICROSECONDS);
  own_holds++;
}

void forks_release(void) {
  own_holds--;
  holds--;
}

unsigned fork_generation(void) { return generation; }

/* A plugin's constructor may fork, so a thread does not wait for its own holds. */
static void before_fork(void) {
  waiting_forks++;
  for (int own = own_holds; !atomic_compare_exchange_strong(&holds, &own, FORKING); own = own_holds)
    usleep(POLL_MICROSECONDS);
  waiting_forks--;
}

static void in_parent(void) { holds = own_holds; }

static void in_child(void) {
  holds = own_holds;
  waiting_forks = 0;
  generation++;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
