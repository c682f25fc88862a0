#include "cli/model/picture.h"

#include "cli/fail.h"
#include "cli/model/media.h"
#include "testkit/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PIXELS = 1 << 28 };

picture blank_picture(const char *path, size_t height, size_t width, uint16_t white) {
  if ((uint64_t)height * width > MOST_PIXELS)
    fatal("%s has more than the limit of %d pixels", path, MOST_PIXELS);
  return (picture){height, width, checked_calloc(height * width, RGBA * sizeof white), white};
}

bool has_transparency(const picture *p) {
  for (size_t i = 0; i < p->height * p->width; i++)
    if (p->rgba[i * RGBA + 3] != p->white) return true;
  return false;
}

uint16_t colour_on_white(const picture *p, size_t pixel, size_t channel) {
  const uint16_t *rgba = p->rgba + pixel * RGBA;
  return (uint16_t)(p->white - ((uint32_t)(p->white - rgba[channel]) * rgba[3] + p->white / 2) / p->white);
}

uint8_t *bytes_of_row(const picture *p, size_t y) { return (uint8_t *)(p->rgba + y * p->width * RGBA); }

void widen_rows(const picture *p) {
  for (size_t y = 0; y < p->height; y++) {
    const uint8_t *bytes = bytes_of_row(p, y);
    for (size_t i = p->width * RGBA; i-- > 0;)
      p->rgba[y * p->width * RGBA + i] =
          p->white == UINT8_MAX ? bytes[i] : (uint16_t)(bytes[2 * i] << 8 | bytes[2 * i + 1]);
  }
}

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic) {
  return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

int orientation_in(const char *path, const uint8_t *block, size_t size) {
  if (!starts_with(block, size, "Exif")) return UPRIGHT;
  return MEDIA(exif, orientation_in_exif, "reading which way is up", path)(block, size);
}

/* Orientations 2 to 4 are mirrored or upside down, and 5 to 8 have their rows and columns swapped too. */
picture turned_upright(const char *path, picture stored, int orientation) {
  if (orientation <= UPRIGHT || orientation > 8) return stored;
  const bool is_swapped = orientation >= 5,
             flips_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7,
             flips_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const picture shown = blank_picture(path, is_swapped ? stored.width : stored.height,
                                      is_swapped ? stored.height : stored.width, stored.white);
  for (size_t y = 0; y < stored.height; y++)
    for (size_t x = 0; x < stored.width; x++) {
      const size_t row = flips_rows ? stored.height - 1 - y : y,
                   column = flips_columns ? stored.width - 1 - x : x;
      memcpy(shown.rgba + RGBA * (is_swapped ? column * shown.width + row : row * shown.width + column),
             stored.rgba + RGBA * (y * stored.width + x), RGBA * sizeof *stored.rgba);
    }
  free(stored.rgba);
  return shown;
}

picture decode_picture(const char *path, const uint8_t *bytes, size_t size) {
  if (starts_with(bytes, size, "\x89PNG\r\n\x1A\n"))
    return MEDIA(png, decode_png, "reading it", path)(path, bytes, size);
  if (starts_with(bytes, size, "\xFF\xD8"))
    return MEDIA(jpeg, decode_jpeg, "reading it", path)(path, bytes, size);
  return (picture){0};
}
