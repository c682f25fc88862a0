/* Decodes PNG and JPEG files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t height, width;
  uint8_t *rgba; /* release with free() */
} picture;

enum { RGBA = 4 };

/* The real values that a channel's 0 and 255 stand for. */
typedef struct {
  double black, white;
} value_range;

/* Both fail with a message that names `path`. */
picture blank_picture(const char *path, size_t height, size_t width);
/* The picture as a viewer shows it, so turned as its EXIF data says. It has no pixels if the file is of
 * another kind. */
picture decode_picture(const char *path, const uint8_t *bytes, size_t size);
