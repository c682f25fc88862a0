#include "runtimes/shared/stop_flag.h"

void set_flag(stop_flag *flag, bool is_raised) {
  pthread_mutex_lock(&flag->lock);
  flag->is_raised = is_raised;
  for (const watcher *w = flag->watchers; is_raised && w; w = w->next) kern_runner_cancel(w->runner);
  pthread_mutex_unlock(&flag->lock);
}

void start_watching(watcher *w) {
  if (w->flag == NULL) return;
  pthread_mutex_lock(&w->flag->lock);
  w->next = w->flag->watchers, w->flag->watchers = w, w->is_watching = true;
  if (w->flag->is_raised) kern_runner_cancel(w->runner);
  pthread_mutex_unlock(&w->flag->lock);
}

void stop_watching(watcher *w) {
  if (!w->is_watching) return;
  pthread_mutex_lock(&w->flag->lock);
  watcher **link = &w->flag->watchers;
  while (*link != w) link = &(*link)->next;
  *link = w->next, w->is_watching = false;
  pthread_mutex_unlock(&w->flag->lock);
}
