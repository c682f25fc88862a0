/* Calls of an object with state take turns. A forked child has only the thread that forked, so a turn that
 * another thread had would never end there, and its state would be half written. So a fork waits until nobody
 * has a turn, and keeps new calls waiting meanwhile. The GIL guards the counts. */
#include "native.h"

#include <unistd.h>

static size_t turns, waiting_forks;
/* Python code may run during a turn, as in a finalizer. It waits neither for itself nor for a fork that waits
 * for it. */
static _Thread_local size_t own_turns;

static void let_others_run(void) {
  PyThreadState *thread_state = PyEval_SaveThread();
  usleep(100);
  PyEval_RestoreThread(thread_state);
}

void wait_for_turn(PyThread_type_lock lock) {
  if (!lock) return;
  while (waiting_forks > 0 && own_turns == 0) let_others_run();
  turns++, own_turns++;
  if (PyThread_acquire_lock(lock, NOWAIT_LOCK)) return;
  PyThreadState *thread_state = PyEval_SaveThread();
  PyThread_acquire_lock(lock, WAIT_LOCK);
  PyEval_RestoreThread(thread_state);
}

void end_turn(PyThread_type_lock lock) {
  if (!lock) return;
  PyThread_release_lock(lock);
  turns--, own_turns--;
}

static PyObject *before_fork(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  waiting_forks++;
  while (turns > 0 && own_turns == 0) let_others_run();
  Py_RETURN_NONE;
}

static PyObject *after_fork_in_parent(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  waiting_forks -= waiting_forks > 0; /* the module may have been imported since the fork began */
  Py_RETURN_NONE;
}

static PyObject *after_fork_in_child(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  waiting_forks = 0;
  turns = own_turns;
  after_fork_for_interrupts();
  Py_RETURN_NONE;
}

PyMethodDef fork_functions[] = {{"before_fork", before_fork, METH_NOARGS, NULL},
                                {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
                                {"after_fork_in_child", after_fork_in_child, METH_NOARGS, NULL},
                                {0}};
