/* `kern run --output`: gathers each output over a sound's windows, and writes it as a .npy file. */
#pragma once

#include "testkit/model_buffers.h"

#include <stdio.h>

typedef struct {
  FILE *stream;
  char *bytes;
  size_t size, runs;
  kern_tensor_info first; /* its shape lies in `dims`, after the place for the number of runs */
  size_t dims[1 + KERN_MAX_RANK];
} saved_output;

/* It starts zeroed, and must not move. */
void keep_output(saved_output *saved, const kern_tensor_info *t, const void *data);
/* After several runs, the file has a first axis for them. Releases what was kept, and returns the path, to
 * release with free(). */
char *write_output(saved_output *saved, const char *folder, size_t index);
