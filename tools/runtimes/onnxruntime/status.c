#include "runtimes/onnxruntime/objects.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct OrtStatus {
  OrtErrorCode code;
  const char *message; /* it follows in the same allocation */
};

OrtStatus memory_shortage = {ORT_FAIL, "out of memory"};

static OrtStatus *allocate_status(OrtErrorCode code, const char *message) {
  OrtStatus *status = malloc(sizeof *status + strlen(message) + 1);
  if (status) *status = (OrtStatus){code, memcpy(status + 1, message, strlen(message) + 1)};
  return status;
}

OrtStatus *CreateStatus(OrtErrorCode code, const char *message) {
  return or_out_of_memory(allocate_status(code, message ? message : ""));
}

OrtErrorCode GetErrorCode(const OrtStatus *status) { return status ? status->code : ORT_OK; }
const char *GetErrorMessage(const OrtStatus *status) { return status ? status->message : ""; }

void ReleaseStatus(OrtStatus *status) {
  if (status != out_of_memory()) free(status);
}

OrtStatus *format_status(OrtErrorCode code, const char *format, ...) {
  char message[FAILURE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return allocate_status(code, message);
}
