#include "cli/model/files.h"

#include "cli/model/picture_input.h"
#include "cli/read_file.h"
#include "testkit/npy.h"

#include <stdlib.h>

kern_model *open_model(const settings *s, kern_context *ctx) {
  kern_model *model = NULL;
  require(kern_model_load(ctx, s->model,
                          &(kern_model_options){sizeof(kern_model_options), s->exact ? KERN_MODEL_EXACT : 0},
                          &model));
  return model;
}

void read_input(const settings *s, const char *path, const kern_tensor_info *t, void *data) {
  size_t size = 0;
  char *bytes = read_file(path, 1 << 30, &size), complaint[512];
  if (!npy_has_magic(bytes, size)) {
    const picture decoded = decode_picture(path, (const uint8_t *)bytes, size);
    feed_picture(s, path, &decoded, t, data);
    free(decoded.rgba);
  } else if (!npy_read(bytes, size, t, data, complaint, sizeof complaint)) {
    fatal("%s: %s", path, complaint);
  }
  free(bytes);
}
