#include "cli/model/files.h"

#include "testkit/model_buffers.h"
#include "testkit/npy.h"

#include <errno.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stdlib.h>
#include <string.h>

kern_model *open_model(const settings *s, kern_context *ctx) {
  kern_model *model = NULL;
  require(kern_model_load(ctx, s->model,
                          &(kern_model_options){sizeof(kern_model_options), s->exact ? KERN_MODEL_EXACT : 0},
                          &model));
  return model;
}

/* With a zero after the end. It may be a pipe. */
static char *read_whole(const char *path, size_t limit, size_t *size) {
  char *bytes = NULL, block[1 << 16];
  FILE *from = fopen(path, "rb"), *to = from ? open_memstream(&bytes, size) : NULL;
  for (size_t count, total = 0; to && (count = fread(block, 1, sizeof block, from)) > 0;
       fwrite(block, 1, count, to))
    if ((total += count) > limit) fatal("%s is larger than the limit of %zu MiB", path, limit >> 20);
  if (to == NULL || ferror(from) || fclose(to) != 0) fatal("%s cannot be read: %s", path, strerror(errno));
  fclose(from);
  return bytes;
}

typedef struct {
  size_t height, width, channels;
  bool is_planar; /* channels come first, as from PyTorch */
} picture_shape;

static bool is_colour_count(size_t n) { return n == 1 || n == 3 || n == 4; }

static picture_shape picture_shape_of(const char *path, const kern_tensor_info *t) {
  const bool has_batch = t->rank >= 3 && t->shape[0] == 1;
  const size_t rank = t->rank - has_batch, *dims = t->shape + has_batch;
  if (rank == 2) return (picture_shape){dims[0], dims[1], 1, false};
  if (rank == 3 && is_colour_count(dims[2])) return (picture_shape){dims[0], dims[1], dims[2], false};
  if (rank == 3 && is_colour_count(dims[0])) return (picture_shape){dims[1], dims[2], dims[0], true};
  fatal("%s is a picture, but the model takes %s; give it a .npy file", path,
        describe_dims(t->shape, t->rank).text);
}

static void read_picture(const settings *s, const char *path, const uint8_t *bytes, size_t size,
                         const kern_tensor_info *t, void *data) {
  int width = 0, height = 0, colours = 0;
  if (!stbi_info_from_memory(bytes, (int)size, &width, &height, &colours))
    fatal("%s is no .npy file, PNG or JPEG", path);
  if ((int64_t)width * height > KERN_MAX_TENSOR_ELEMENTS)
    fatal("%s has more than the limit of %d pixels", path, KERN_MAX_TENSOR_ELEMENTS);
  const picture_shape shape = picture_shape_of(path, t);
  uint8_t *decoded = stbi_load_from_memory(bytes, (int)size, &width, &height, &colours, (int)shape.channels);
  if (decoded == NULL) fatal("%s is a damaged picture: %s", path, stbi_failure_reason());
  const size_t pixels = shape.height * shape.width;
  uint8_t *resized = checked_calloc(pixels, shape.channels);
  if (width == (int)shape.width && height == (int)shape.height) /* resizing would blur it */
    memcpy(resized, decoded, pixels * shape.channels);
  else if (!stbir_resize_uint8(decoded, width, height, 0, resized, (int)shape.width, (int)shape.height, 0,
                               (int)shape.channels))
    fatal("out of memory");

  double black = -1, white = 1;
  if (s->has_range) {
    black = s->range[0];
    white = s->range[1];
  } else if (t->type != KERN_TYPE_F32) {
    const double scale = t->scale > 0 ? t->scale : 1;
    black = ((t->type == KERN_TYPE_S8 ? INT8_MIN : 0) - t->zero_point) * scale;
    white = black + UINT8_MAX * scale;
  }
  for (size_t i = 0; i < pixels * shape.channels; i++)
    store_real(t, data, shape.is_planar ? i % shape.channels * pixels + i / shape.channels : i,
               black + (white - black) * resized[i] / UINT8_MAX);
  free(resized);
  stbi_image_free(decoded);
}

void read_input(const settings *s, const char *path, const kern_tensor_info *t, void *data) {
  size_t size = 0;
  char *bytes = read_whole(path, 1 << 30, &size), complaint[512];
  if (!npy_has_magic(bytes, size))
    read_picture(s, path, (const uint8_t *)bytes, size, t, data);
  else if (!npy_read(bytes, size, t, data, complaint, sizeof complaint))
    fatal("%s: %s", path, complaint);
  free(bytes);
}

label_list read_labels(const char *path) {
  size_t size = 0;
  char *text = read_whole(path, 64 << 20, &size);
  label_list labels = {text, checked_calloc(size + 1, sizeof(char *)), 0};
  if (strlen(labels.text) != size) fatal("%s holds a NUL byte; it must be text in UTF-8, not UTF-16", path);
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  char *at = labels.text + (strncmp(labels.text, byte_order_mark, 3) == 0 ? 3 : 0);
  while (at[strspn(at, " \t\r\n")]) { /* blank lines at the end are no labels */
    char *line = at + strspn(at, " \t"), *end = line + strcspn(line, "\r\n");
    at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    labels.lines[labels.count++] = line;
  }
  return labels;
}
