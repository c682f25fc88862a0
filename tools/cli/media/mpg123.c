/* libsndfile stops at the length that it guesses from an MP3's first frame, so its decoder is called
 * directly. */
#include "cli/fail.h"
#include "cli/model/media.h"

#include <mpg123.h>

void read_mpeg(const mixer *m, const char *bytes, size_t size) {
  mpg123_handle *decoder = mpg123_new(NULL, NULL);
  if (decoder == NULL) fatal("out of memory");
  mpg123_param(decoder, MPG123_ADD_FLAGS, MPG123_FORCE_FLOAT | MPG123_QUIET, 0);
  mpg123_param(decoder, MPG123_RESYNC_LIMIT, -1, 0); /* tags may lie between joined files, and at the end */
  int status = mpg123_open_feed(decoder);
  if (status == MPG123_OK) status = mpg123_feed(decoder, (const unsigned char *)bytes, size);
  while (status == MPG123_OK || status == MPG123_NEW_FORMAT) {
    long rate = 0;
    int channels = 0;
    if (status == MPG123_NEW_FORMAT && mpg123_getformat(decoder, &rate, &channels, NULL) == MPG123_OK &&
        ((size_t)rate != m->sound->rate || (size_t)channels != m->sound->stored_channels))
      fatal("%s changes its rate or its channels on the way", m->path);
    float frames[FRAMES_AT_ONCE];
    size_t decoded = 0;
    status = mpg123_read(decoder, (unsigned char *)frames, sizeof frames, &decoded);
    mix_to_mono(m, frames, decoded / sizeof *frames / m->sound->stored_channels);
  }
  if (status != MPG123_NEED_MORE && status != MPG123_DONE)
    fatal("%s is a damaged sound: %s", m->path, mpg123_strerror(decoder));
  mpg123_delete(decoder);
}
