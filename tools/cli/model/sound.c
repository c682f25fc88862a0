#include "cli/model/sound.h"

#include "cli/fail.h"

#include <math.h>

enum { MOST_SAMPLES = 1 << 28 };

void check_length(const char *path, double samples) {
  if (samples > MOST_SAMPLES) fatal("%s has more than the limit of %d samples", path, MOST_SAMPLES);
}

void mix_to_mono(const mixer *m, float *frames, size_t count) {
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
