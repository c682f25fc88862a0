#include "cli/fail.h"
#include "cli/model/media.h"
#include "testkit/buffer.h"

#include <math.h>
#include <samplerate.h>
#include <stdlib.h>

void resample(const char *path, sound *s, size_t rate) {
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
