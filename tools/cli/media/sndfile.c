#include "cli/fail.h"
#include "cli/model/media.h"
#include "testkit/buffer.h"

#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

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

/* The header's length is not believed, since recorders that stream leave it unset. */
static void read_frames(const mixer *m, SNDFILE *from) {
  float *frames = checked_calloc(FRAMES_AT_ONCE * m->sound->stored_channels, sizeof *frames);
  for (size_t count; (count = (size_t)sf_readf_float(from, frames, FRAMES_AT_ONCE)) > 0;)
    mix_to_mono(m, frames, count);
  if (sf_error(from)) fatal("%s is a damaged sound: %s", m->path, sf_strerror(from));
  free(frames);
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
    MEDIA(mpg123, read_mpeg, "reading it", path)(&m, bytes, size);
  else
    read_frames(&m, from);
  if (fclose(m.samples) != 0) fatal("out of memory");
  if (s.count == 0) fatal("%s is a sound without any samples", path);
  sf_close(from);
  fclose(file.stream);
  return s;
}
