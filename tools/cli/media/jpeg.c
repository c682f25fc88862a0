#include "cli/fail.h"
#include "cli/model/media.h"

#include <stdio.h>

// clang-format off
#include <jpeglib.h> /* needs stdio.h before it */
#include <jerror.h>
// clang-format on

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

picture decode_jpeg(const char *path, const uint8_t *bytes, size_t size) {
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
    orientation = orientation_in(path, m->data, m->data_length);
  const picture p = blank_picture(path, jpeg.image_height, jpeg.image_width, UINT8_MAX);
  if (jpeg.out_color_space != JCS_CMYK) jpeg.out_color_space = JCS_EXT_RGBA;
  jpeg_start_decompress(&jpeg);
  for (size_t y = 0; y < p.height; y++) jpeg_read_scanlines(&jpeg, &(JSAMPROW){bytes_of_row(&p, y)}, 1);
  widen_rows(&p);
  if (jpeg.out_color_space == JCS_CMYK) convert_cmyk(&p);
  jpeg_destroy_decompress(&jpeg);
  return turned_upright(path, p, orientation);
}
