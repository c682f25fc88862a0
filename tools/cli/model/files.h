/* A model and its input files, as the command line names them. These end the program on a failure. */
#pragma once

#include "cli/model/picture.h"
#include "cli/model/sound_input.h"

/* A .npy file, a picture or a sound. */
typedef struct {
  const char *path;
  char *bytes;
  size_t size;
  picture picture;   /* its pixels are NULL for the other kinds */
  sound sound;       /* likewise */
  sound_roles roles; /* of a sound, once the model is open */
  sound_windows windows;
  preparation preparation; /* once it has been fed; empty for a .npy file */
} input_file;

/* One for each of the settings' inputs. */
input_file *read_input_files(const settings *s);
void release_input_files(const settings *s, input_file *files);

/* Its inputs have the shapes of --shape, or else on their open axes those of the files. A sound gets the
 * model's rate. `files` may be NULL. */
kern_model *open_model(const settings *s, kern_context *ctx, input_file *files);
/* Of a sound, it feeds the first window. */
void feed_inputs(const settings *s, input_file *files, const model_buffers *b);
