/* libpng's simplified API would convert the gamma as it reads, which the pictures that train a model do not
 * get. */
#include "cli/fail.h"
#include "cli/model/media.h"
#include "cli/replace_file.h"
#include "testkit/buffer.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail_in_png(png_structp png, const char *cause) {
  fatal("%s is a damaged picture: %s", (const char *)png_get_error_ptr(png), cause);
}
static void ignore_png_warning(png_structp png, const char *cause) { (void)png, (void)cause; }

static int orientation_of_png(const char *path, png_structp png, png_infop info) {
  static const char prefix[] = {'E', 'x', 'i', 'f', 0, 0};
  png_uint_32 size = 0;
  png_bytep exif = NULL;
  if (!png_get_eXIf_1(png, info, &size, &exif)) return UPRIGHT;
  uint8_t *block = checked_calloc(sizeof prefix + size, 1);
  memcpy(block, prefix, sizeof prefix);
  memcpy(block + sizeof prefix, exif, size);
  const int orientation = orientation_in(path, block, sizeof prefix + size);
  free(block);
  return orientation;
}

picture decode_png(const char *path, const uint8_t *bytes, size_t size) {
  FILE *file = fmemopen((void *)bytes, size, "rb");
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, fail_in_png, ignore_png_warning);
  png_infop info = png_create_info_struct(png);
  if (file == NULL || info == NULL) fatal("out of memory");
  png_init_io(png, file);
  png_read_info(png, info);
  const picture p = blank_picture(path, png_get_image_height(png, info), png_get_image_width(png, info),
                                  png_get_bit_depth(png, info) == 16 ? UINT16_MAX : UINT8_MAX);
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, p.white, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < p.height; y++) png_read_row(png, bytes_of_row(&p, y), NULL);
  widen_rows(&p);
  png_read_end(png, info);
  const int orientation = orientation_of_png(path, png, info);
  png_destroy_read_struct(&png, &info, NULL);
  fclose(file);
  return turned_upright(path, p, orientation);
}

void save_png(const char *path, const picture *p) {
  uint8_t *rgba = checked_calloc(p->height * p->width, RGBA);
  for (size_t i = 0; i < p->height * p->width * RGBA; i++) rgba[i] = (uint8_t)p->rgba[i];
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)p->width,
                     .height = (png_uint_32)p->height,
                     .format = PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  char *bytes = checked_calloc(size, 1);
  if (!png_image_write_to_memory(&image, bytes, &size, 0, rgba, 0, NULL))
    fatal("%s cannot be written: %s", path, image.message);
  replace_file(path, bytes, size);
  free(bytes);
  free(rgba);
}
