/* Turns a picture into a model's input. Where the model does not say how, it fails and names what to give. */
#pragma once

#include "cli/model/picture.h"
#include "cli/model/preparation.h"
#include "cli/settings.h"

#include <kern/model.h>

preparation feed_picture(const settings *s, const char *path, const picture *p, const kern_tensor_info *t,
                         void *data);

/* Gives an open height and width the picture's. If only one of them is open, the picture keeps its
 * proportions. */
void fit_open_axes_to_picture(const char *path, const picture *p, const kern_tensor_info *t, size_t *dims);
