/* Waiting for another thread that is expected to be done very soon. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <unistd.h>

enum {
  POLLS_BEFORE_YIELDING = 256,
  POLLS_BEFORE_NAPPING = POLLS_BEFORE_YIELDING + 2048,
  NAP_MICROSECONDS = 50
};

static inline void pause_briefly(void) {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#endif
}

/* After a few microseconds it offers the core to others, in case the awaited thread has none. After about a
 * millisecond it sleeps between polls, which also lets a thread of lower priority finish. */
static inline void wait_after_poll(size_t polls) {
  if (polls < POLLS_BEFORE_YIELDING)
    pause_briefly();
  else if (polls < POLLS_BEFORE_NAPPING)
    sched_yield();
  else
    usleep(NAP_MICROSECONDS);
}
