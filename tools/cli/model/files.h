/* A model and its input files, as the command line names them. These end the program on a failure. */
#pragma once

#include "cli/model/picture.h"
#include "cli/settings.h"
#include "testkit/model_buffers.h"

/* A .npy file, or a picture. */
typedef struct {
  const char *path;
  char *bytes;
  size_t size;
  picture picture; /* its pixels are NULL for a .npy file */
} input_file;

/* One for each of the settings' inputs. */
input_file *read_input_files(const settings *s);
void release_input_files(const settings *s, input_file *files);

/* Its inputs have the shapes of --shape, or else on their open axes those of the files. `files` may be
 * NULL. */
kern_model *open_model(const settings *s, kern_context *ctx, const input_file *files);
void feed_inputs(const settings *s, const input_file *files, const model_buffers *b);
