#include "cli/model/preparation.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tell(preparation *p, const char *format, ...) {
  const size_t used = strlen(p->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(p->text + used, sizeof p->text - used, format, arguments);
  va_end(arguments);
}
