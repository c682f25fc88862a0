/* Decodes PNG and JPEG files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t height, width;
  uint8_t *rgba; /* release with free() */
} picture;

/* The picture as a viewer shows it, so turned as its EXIF data says. Fails with a message that names `path`.
 */
picture decode_picture(const char *path, const uint8_t *bytes, size_t size);
