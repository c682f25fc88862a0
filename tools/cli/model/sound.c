#include "cli/model/sound.h"

#include "cli/fail.h"
#include "testkit/buffer.h"

#include <kern/model.h>
#include <math.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>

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
  if (samples > KERN_MAX_TENSOR_ELEMENTS)
    fatal("%s has more than the limit of %d samples", path, KERN_MAX_TENSOR_ELEMENTS);
}

/* The header's length is not believed, since recorders that stream leave it unset. */
static void read_as_mono(const char *path, SNDFILE *from, sound *s) {
  enum { FRAMES = 4096 };
  const size_t channels = s->stored_channels;
  float *frames = checked_calloc(FRAMES * channels, sizeof *frames);
  size_t bytes = 0;
  FILE *to = open_memstream((char **)&s->samples, &bytes);
  for (size_t count; to && (count = (size_t)sf_readf_float(from, frames, FRAMES)) > 0;) {
    for (size_t i = 0; i < count; i++) {
      double sum = 0;
      for (size_t c = 0; c < channels; c++) sum += frames[i * channels + c];
      frames[i] = (float)(sum / (double)channels);
      if (!isfinite(frames[i])) fatal("%s has a sample that is NaN or infinite", path);
    }
    check_length(path, (double)(s->count += count));
    if (fwrite(frames, sizeof *frames, count, to) != count) fatal("out of memory");
  }
  if (to == NULL || fclose(to) != 0) fatal("out of memory");
  free(frames);
}

sound decode_sound(const char *path, char *bytes, size_t size) {
  memory_file file = {fmemopen(bytes, size, "rb"), size};
  if (file.stream == NULL) fatal("out of memory");
  SF_VIRTUAL_IO calls = {size_of_file, seek_in_file, read_from_file, NULL, place_in_file};
  SF_INFO info = {0};
  SNDFILE *from = sf_open_virtual(&calls, SFM_READ, &info, &file);
  if (from == NULL)
    fatal("%s is no .npy file, PNG or JPEG, and cannot be read as a sound: %s", path, sf_strerror(NULL));
  sound s = {.rate = (size_t)info.samplerate,
             .stored_channels = (size_t)info.channels,
             .stored_rate = (size_t)info.samplerate};
  read_as_mono(path, from, &s);
  if (sf_error(from)) fatal("%s is a damaged sound: %s", path, sf_strerror(from));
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
