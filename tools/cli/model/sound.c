#include "cli/model/sound.h"

#include "cli/fail.h"
#include "testkit/buffer.h"

#include <kern/model.h>
#include <math.h>
#include <mpg123.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 1 << 28 };

/* The file has been read already, since it may be a pipe. libsndfile gets it through these. */
typedef struct {
  FILE *stream;
  size_t size;
} memory_file;

static sf_count_t size_of_file(void *file) { return (sf_count_t)((memory_file *)file)->size; }
static sf_count_t place_in_file(void *file) { return ftell(((memory_file *)file)->stream); }
static sf_count_t seek_in_file(sf_count_t offset, int from, void *file) {
  FILE *stream = ((memory_file *)file)->stream;
  if (fseeko(stream, offset, from) != 0)
    fseeko(stream, 0, SEEK_END); /* a header may promise more than there is */
  return place_in_file(file);
}
static sf_count_t read_from_file(void *to, sf_count_t bytes, void *file) {
  return (sf_count_t)fread(to, 1, (size_t)bytes, ((memory_file *)file)->stream);
}

static void check_length(const char *path, double samples) {
  if (samples > MOST_SAMPLES) fatal("%s has more than the limit of %d samples", path, MOST_SAMPLES);
}

/* Collects a sound's frames, each mixed to one sample. */
typedef struct {
  const char *path;
  sound *sound;
  FILE *samples;
} mixer;

enum { FRAMES_AT_ONCE = 4096 };

/* It overwrites the frames. */
static void mix_to_mono(const mixer *m, float *frames, size_t count) {
  const size_t channels = m->sound->stored_channels;
  for (size_t i = 0; i < count; i++) {
    double sum = 0;
    for (size_t c = 0; c < channels; c++) sum += frames[i * channels + c];
    frames[i] = (float)(sum / (double)channels);
    if (!isfinite(frames[i])) fatal("%s has a sample that is NaN or infinite", m->path);
  }
  check_length(m->path, (double)(m->sound->count += count));
  if (fwrite(frames, sizeof *frames, count, m->samples) != count) fatal("out of memory");
}

/* The header's length is not believed, since recorders that stream leave it unset. */
static void read_frames(const mixer *m, SNDFILE *from) {
  float *frames = checked_calloc(FRAMES_AT_ONCE * m->sound->stored_channels, sizeof *frames);
  for (size_t count; (count = (size_t)sf_readf_float(from, frames, FRAMES_AT_ONCE)) > 0;)
    mix_to_mono(m, frames, count);
  if (sf_error(from)) fatal("%s is a damaged sound: %s", m->path, sf_strerror(from));
  free(frames);
}

/* libsndfile stops at the length that it guesses from an MP3's first frame, so its decoder is called
 * directly. */
static void read_mpeg(const mixer *m, const char *bytes, size_t size) {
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

static bool is_mpeg(int format) {
  enum { LAYER_I = 0x80, LAYER_III = 0x82 }; /* which libsndfile names only since 1.1 */
  return (format & SF_FORMAT_SUBMASK) >= LAYER_I && (format & SF_FORMAT_SUBMASK) <= LAYER_III;
}

/* Whether a page begins a stream after an ordinary page. libsndfile would read only the first stream. */
static bool is_chained_ogg(const char *bytes, size_t size) {
  static const char ordinary[] = {'O', 'g', 'g', 'S', 0, 0}, beginning[] = {'O', 'g', 'g', 'S', 0, 2};
  const char *page = memmem(bytes, size, ordinary, sizeof ordinary);
  return page && memmem(page, size - (size_t)(page - bytes), beginning, sizeof beginning);
}

sound decode_sound(const char *path, char *bytes, size_t size) {
  memory_file file = {fmemopen(bytes, size, "rb"), size};
  if (file.stream == NULL) fatal("out of memory");
  SF_VIRTUAL_IO calls = {size_of_file, seek_in_file, read_from_file, NULL, place_in_file};
  SF_INFO info = {0};
  SNDFILE *from = sf_open_virtual(&calls, SFM_READ, &info, &file);
  if (from == NULL)
    fatal("%s is no .npy file, PNG or JPEG, and cannot be read as a sound: %s", path, sf_strerror(NULL));
  if ((info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG && is_chained_ogg(bytes, size))
    fatal("%s has several Ogg streams, one after another; convert it to one", path);
  sound s = {.rate = (size_t)info.samplerate,
             .stored_channels = (size_t)info.channels,
             .stored_rate = (size_t)info.samplerate};
  size_t mixed_bytes = 0;
  const mixer m = {path, &s, open_memstream((char **)&s.samples, &mixed_bytes)};
  if (m.samples == NULL) fatal("out of memory");
  if (is_mpeg(info.format))
    read_mpeg(&m, bytes, size);
  else
    read_frames(&m, from);
  if (fclose(m.samples) != 0) fatal("out of memory");
  if (s.count == 0) fatal("%s is a sound without any samples", path);
  sf_close(from);
  fclose(file.stream);
  return s;
}

void resample(const char *path, sound *s, size_t rate) {
  if (rate == s->rate) return;
  const double ratio = (double)rate / (double)s->rate, count = ceil((double)s->count * ratio);
  if (!src_is_valid_ratio(ratio))
    fatal("%s has %zu samples a second, which is too far from the model's %zu", path, s->rate, rate);
  check_length(path, count);
  SRC_DATA job = {s->samples, checked_calloc((size_t)count, sizeof(float)), (long)s->count, (long)count,
                  .src_ratio = ratio};
  const int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1);
  if (error) fatal("%s cannot be resampled: %s", path, src_strerror(error));
  free(s->samples);
  s->samples = job.data_out;
  s->count = (size_t)count;
  s->rate = rate;
}
