/* Pictures, and what their decoders share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t height, width;
  uint16_t *rgba; /* release with free() */
  uint16_t white; /* the highest value: that of 8 bits or of 16 */
} picture;

enum { RGBA = 4 };

/* The real values that a channel's 0 and 255 stand for. */
typedef struct {
  double black, white;
} value_range;

/* Both fail with a message that names `path`. */
picture blank_picture(const char *path, size_t height, size_t width, uint16_t white);
/* The picture as a viewer shows it, so turned as its EXIF data says. It has no pixels if the file is of
 * another kind. */
picture decode_picture(const char *path, const uint8_t *bytes, size_t size);

bool has_transparency(const picture *p);
/* A colour of a pixel, as it looks on a white ground. */
uint16_t colour_on_white(const picture *p, size_t pixel, size_t channel);

/* ---- For decoders ---- */

/* They write each row's bytes at its start, with the high byte of 16 bits first, and then widen the rows. */
uint8_t *bytes_of_row(const picture *p, size_t y);
void widen_rows(const picture *p);

enum { UPRIGHT = 1 };
/* Of a block that starts with "Exif". Any other counts as upright. */
int orientation_in(const char *path, const uint8_t *block, size_t size);
/* It takes over `stored`. */
picture turned_upright(const char *path, picture stored, int orientation);
