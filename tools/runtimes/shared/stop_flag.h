/* A flag that cancels every run that watches it, whether it is raised during the run or before. By itself,
 * kern_runner_cancel() misses a run that has not quite started. */
#pragma once

#include <kern/model.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct watcher watcher;

typedef struct {
  pthread_mutex_t lock;
  watcher *watchers;
  atomic_bool is_raised;
} stop_flag;
#define LOWERED_FLAG ((stop_flag){.lock = PTHREAD_MUTEX_INITIALIZER})

/* One for each run, with the first two members set. */
struct watcher {
  stop_flag *flag; /* or NULL */
  kern_runner *runner;
  watcher *next;
  bool is_watching;
};

/* From any thread. */
void set_flag(stop_flag *flag, bool is_raised);
static inline bool is_raised(const stop_flag *flag) { return flag && flag->is_raised; }

/* For a run's `before_long_work`, so that short runs take no lock. */
void start_watching(watcher *w);
/* After the run, whether or not it has started to watch. */
void stop_watching(watcher *w);
