/* Python's handler of SIGINT only leaves a note for the interpreter, which a run would keep waiting. Looking
 * for that note would take the GIL, and so wait for other threads. So for the time of a long run, another
 * handler stands in front of Python's. */
#include "native.h"

#include <signal.h>
#include <stdatomic.h>

static unsigned long main_thread;
static struct sigaction pythons_action;
static _Atomic(kern_runner *) running;
static atomic_int active_handlers; /* on any thread. The runner must outlast them */

bool find_main_thread(void) {
  PyObject *threading = PyImport_ImportModule("threading");
  PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
  PyObject *number = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
  if (number) main_thread = PyLong_AsUnsignedLong(number);
  Py_XDECREF(threading);
  Py_XDECREF(thread);
  Py_XDECREF(number);
  return !PyErr_Occurred();
}

static void cancel_and_pass_on(int signal_number) {
  active_handlers++;
  kern_runner_cancel(running);
  active_handlers--;
  pythons_action.sa_handler(signal_number);
}

/* The thread that has forked is the child's main one. The parent's may have been in a run. */
void after_fork_for_interrupts(void) {
  main_thread = PyThread_get_thread_ident();
  if (running) sigaction(SIGINT, &pythons_action, NULL);
  running = NULL;
  active_handlers = 0;
}

bool start_listening(kern_runner *runner) {
  if (PyThread_get_thread_ident() != main_thread || sigaction(SIGINT, NULL, &pythons_action) != 0)
    return false;
  struct sigaction own = pythons_action;
  if (own.sa_flags & SA_SIGINFO || own.sa_handler == SIG_DFL || own.sa_handler == SIG_IGN) return false;
  own.sa_handler = cancel_and_pass_on;
  running = runner;
  sigaction(SIGINT, &own, NULL);
  return true;
}

void stop_listening(void) {
  sigaction(SIGINT, &pythons_action, NULL);
  running = NULL;
  while (active_handlers > 0) {
  }
}
