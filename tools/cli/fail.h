/* How the command gives up. These print "kern: ..." and exit. */
#pragma once

#include <kern/kern.h>

enum { EXIT_USAGE = 2 };

__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fatal(const char *format, ...);
/* Fails with the library's message unless the status is KERN_OK. */
void require(kern_status status);
/* Exits with `status`, or fails if what was printed could not be written. */
_Noreturn void finish(int status);
