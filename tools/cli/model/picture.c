#include "cli/model/picture.h"

#include "cli/fail.h"
#include "testkit/buffer.h"

#include <kern/model.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#include <jpeglib.h> /* needs stdio.h before it */
#include <jerror.h>

enum { MOST_PIXELS = 1 << 28 };
// clang-format on

enum { UPRIGHT = 1 };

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

/* Decoders write each row's bytes at its start, with the high byte of 16 bits first. */
static uint8_t *bytes_of_row(const picture *p, size_t y) {
  return (uint8_t *)(p->rgba + y * p->width * RGBA);
}

static void widen_rows(const picture *p) {
  for (size_t y = 0; y < p->height; y++) {
    const uint8_t *bytes = bytes_of_row(p, y);
    for (size_t i = p->width * RGBA; i-- > 0;)
      p->rgba[y * p->width * RGBA + i] =
          p->white == UINT8_MAX ? bytes[i] : (uint16_t)(bytes[2 * i] << 8 | bytes[2 * i + 1]);
  }
}

/* Of a block that starts with "Exif". Any other counts as upright. */
static int orientation_in(const uint8_t *bytes, size_t size) {
  ExifData *exif = exif_data_new_from_data(bytes, (unsigned)size);
  if (exif == NULL) fatal("out of memory");
  const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  const int orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)
                              ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                              : UPRIGHT;
  exif_data_unref(exif);
  return orientation;
}

/* Orientations 2 to 4 are mirrored or upside down, and 5 to 8 have their rows and columns swapped too. */
static picture turned_upright(const char *path, picture stored, int orientation) {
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

/* ---- PNG. libpng's simplified API would convert the gamma, which the pictures that train a model do not
 * get. ---- */

static void fail_in_png(png_structp png, const char *cause) {
  fatal("%s is a damaged picture: %s", (const char *)png_get_error_ptr(png), cause);
}
static void ignore_png_warning(png_structp png, const char *cause) { (void)png, (void)cause; }

static int orientation_of_png(png_structp png, png_infop info) {
  static const char prefix[] = {'E', 'x', 'i', 'f', 0, 0};
  png_uint_32 size = 0;
  png_bytep exif = NULL;
  if (!png_get_eXIf_1(png, info, &size, &exif)) return UPRIGHT;
  uint8_t *block = checked_calloc(sizeof prefix + size, 1);
  memcpy(block, prefix, sizeof prefix);
  memcpy(block + sizeof prefix, exif, size);
  const int orientation = orientation_in(block, sizeof prefix + size);
  free(block);
  return orientation;
}

static picture decode_png(const char *path, const uint8_t *bytes, size_t size) {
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
  const int orientation = orientation_of_png(png, info);
  png_destroy_read_struct(&png, &info, NULL);
  fclose(file);
  return turned_upright(path, p, orientation);
}

/* ---- JPEG ---- */

static void fail_in_jpeg(j_common_ptr jpeg) {
  char cause[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, cause);
  fatal("%s is a damaged picture: %s", (const char *)jpeg->client_data, cause);
}

/* After most warnings libjpeg goes on with invented pixels. These few leave the picture whole, and cameras
 * cause them. */
static void judge_jpeg_message(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL &&
      code != JWRN_ADOBE_XFORM)
    fail_in_jpeg(jpeg);
}

/* Such files hold each ink inverted, as Photoshop writes it. */
static void convert_cmyk(const picture *p) {
  for (uint16_t *pixel = p->rgba; pixel < p->rgba + p->height * p->width * RGBA; pixel += RGBA) {
    for (size_t c = 0; c < 3; c++) pixel[c] = (uint16_t)((pixel[c] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
    pixel[3] = UINT8_MAX;
  }
}

static picture decode_jpeg(const char *path, const uint8_t *bytes, size_t size) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = (void *)path};
  errors.error_exit = fail_in_jpeg;
  errors.emit_message = judge_jpeg_message;
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, bytes, size);
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
  jpeg_read_header(&jpeg, TRUE);
  int orientation = UPRIGHT;
  for (jpeg_saved_marker_ptr m = jpeg.marker_list; m && orientation == UPRIGHT; m = m->next)
    orientation = orientation_in(m->data, m->data_length);
  const picture p = blank_picture(path, jpeg.image_height, jpeg.image_width, UINT8_MAX);
  if (jpeg.out_color_space != JCS_CMYK) jpeg.out_color_space = JCS_EXT_RGBA;
  jpeg_start_decompress(&jpeg);
  for (size_t y = 0; y < p.height; y++) jpeg_read_scanlines(&jpeg, &(JSAMPROW){bytes_of_row(&p, y)}, 1);
  widen_rows(&p);
  if (jpeg.out_color_space == JCS_CMYK) convert_cmyk(&p);
  jpeg_destroy_decompress(&jpeg);
  return turned_upright(path, p, orientation);
}

picture decode_picture(const char *path, const uint8_t *bytes, size_t size) {
  if (png_sig_cmp(bytes, 0, size) == 0) return decode_png(path, bytes, size);
  return size >= 2 && bytes[0] == 0xFF && bytes[1] == 0xD8 ? decode_jpeg(path, bytes, size) : (picture){0};
}
