/* The files that a user gives with a model. Each function fails with a message that names the file. */
#pragma once

#include "cli/settings.h"

#include <kern/model.h>

kern_model *open_model(const settings *s, kern_context *ctx);

/* From a .npy file, or from a picture, which is resized. */
void read_input(const settings *s, const char *path, const kern_tensor_info *t, void *data);
