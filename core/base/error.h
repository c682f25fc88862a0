/* Failures: each records its message for kern_last_error(). */
#pragma once

#include <kern/kern.h>

enum { ERROR_BYTES = 8192 }; /* room for a long list of what a model lacks */

__attribute__((cold, format(printf, 1, 2))) void set_error(const char *format, ...);

/* Puts the text and a colon before the last error, unless `status` is KERN_OK. Returns the status. */
__attribute__((format(printf, 2, 3))) kern_status failed_in(kern_status status, const char *format, ...);

#define FAIL(status, ...) (set_error(__VA_ARGS__), (status))
#define REFUSE(...) FAIL(KERN_ERROR_ARGUMENT, __VA_ARGS__)

#define TRY(call)                                                                                            \
  do {                                                                                                       \
    const kern_status tried = (call);                                                                        \
    if (tried != KERN_OK) return tried;                                                                      \
  } while (0)

#define REQUIRE_POINTER(pointer)                                                                             \
  do {                                                                                                       \
    if ((pointer) == NULL) return REFUSE(#pointer " is NULL; it must point to memory");                      \
  } while (0)
