#include "cli/fail.h"
#include "cli/model/media.h"

#include <stb/stb_easy_font.h>
#include <stb/stb_image_resize.h>

void resize_pixels(pixel_grid from, pixel_grid to, size_t channels) {
  if (!stbir_resize_uint16_generic(from.values, (int)from.width, (int)from.height, 0, to.values,
                                   (int)to.width, (int)to.height, 0, (int)channels, STBIR_ALPHA_CHANNEL_NONE,
                                   0, STBIR_EDGE_CLAMP, STBIR_FILTER_DEFAULT, STBIR_COLORSPACE_LINEAR, NULL))
    fatal("out of memory");
}

void spell(const char *text, lettering *to) {
  struct {
    float x, y, z;
    uint8_t unused_colour[RGBA];
  } corners[MOST_STROKES][4];
  to->width = (size_t)stb_easy_font_width((char *)text) + 3;
  to->count = (size_t)stb_easy_font_print(2, 2, (char *)text, NULL, corners, sizeof corners);
  for (size_t i = 0; i < to->count; i++)
    to->strokes[i] = (stroke){corners[i][0].x, corners[i][0].y, corners[i][2].x, corners[i][2].y};
}
