#include "runtimes/onnxruntime/objects.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct OrtStatus {
  OrtErrorCode code;
  const char *message; /* it follows in the same allocation */
};

OrtStatus *out_of_memory(void) {
  static OrtStatus status = {ORT_FAIL, "out of memory"};
  return &status;
}

OrtStatus *CreateStatus(OrtErrorCode code, const char *message) {
  if (message == NULL) message = "";
  OrtStatus *status = malloc(sizeof *status + strlen(message) + 1);
  if (status == NULL) return out_of_memory();
  *status = (OrtStatus){code, memcpy(status + 1, message, strlen(message) + 1)};
  return status;
}

OrtErrorCode GetErrorCode(const OrtStatus *status) { return status ? status->code : ORT_OK; }
const char *GetErrorMessage(const OrtStatus *status) { return status ? status->message : ""; }

void ReleaseStatus(OrtStatus *status) {
  if (status != out_of_memory()) free(status);
}

OrtStatus *failure(OrtErrorCode code, const char *format, ...) {
  char message[FAILURE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return CreateStatus(code, message);
}

OrtStatus *status_of(kern_status status) {
  if (status == KERN_OK) return NULL;
  return failure(status == KERN_ERROR_ARGUMENT      ? ORT_INVALID_ARGUMENT
                 : status == KERN_ERROR_UNSUPPORTED ? ORT_NOT_IMPLEMENTED
                                                    : ORT_FAIL,
                 "%s", failure_text());
}
