/* Why a call of this folder's code has failed. It is as kern_last_error() is, which only the library can set.
 */
#pragma once

#include <kern/kern.h>

enum { FAILURE_BYTES = 8192 };

/* This thread's latest. */
const char *failure_text(void);
__attribute__((cold, format(printf, 1, 2))) void set_failure(const char *format, ...);

#define FAIL(status, ...) (set_failure(__VA_ARGS__), (status))
#define REFUSE(...) FAIL(KERN_ERROR_ARGUMENT, __VA_ARGS__)
#define OUT_OF_MEMORY FAIL(KERN_ERROR_MEMORY, "out of memory")

/* Passes on what a call of the library has returned, with its message. */
static inline kern_status from_kern(kern_status status) {
  return status == KERN_OK ? KERN_OK : FAIL(status, "%s", kern_last_error());
}

#define TRY(call)                                                                                            \
  do {                                                                                                       \
    const kern_status tried = (call);                                                                        \
    if (tried != KERN_OK) return tried;                                                                      \
  } while (0)
