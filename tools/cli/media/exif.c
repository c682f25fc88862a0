#include "cli/fail.h"
#include "cli/model/media.h"

#include <libexif/exif-data.h>

int orientation_in_exif(const uint8_t *block, size_t size) {
  ExifData *exif = exif_data_new_from_data(block, (unsigned)size);
  if (exif == NULL) fatal("out of memory");
  const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  const int orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)
                              ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                              : UPRIGHT;
  exif_data_unref(exif);
  return orientation;
}
