/* An operator holds no image size, so layers that differ only in that share one entry and are timed together.
 */
#include "../bench/layers.h"
#include "../bench/lineup.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Within this, a difference is noise and the default stays. */
#define WORTHWHILE_GAIN 1.02

typedef struct {
  char text[96];
} entry_key;

static entry_key key_of(const problem *p) {
  entry_key key;
  const kern_dwconv_desc *d = &p->dwconv;
  if (p->op == KERN_OPERATOR_POINTWISE)
    snprintf(key.text, sizeof key.text, "pointwise %zu %zu", p->pointwise.input_channels,
             p->pointwise.output_channels);
  else
    snprintf(key.text, sizeof key.text, "dwconv %s %zu %zu %ux%u %zux%zu %zux%zu", type_name(d->type),
             d->channels, d->channels * or_default(d->multiplier, 1), d->kernel_height, d->kernel_width,
             or_default(d->stride_height, 1), or_default(d->stride_width, 1),
             or_default(d->dilation_height, 1), or_default(d->dilation_width, 1));
  return key;
}

/* Totals of the kernels that took every layer of a key, by their place in the first layer's lineup. */
typedef struct {
  const char *names[MAX_CONTENDERS];
  double seconds[MAX_CONTENDERS];
  size_t layers[MAX_CONTENDERS], count;
} tally;

static void time_layer(const settings *s, context_cache *contexts, problem p, tally *t) {
  prepare_problem(s, &p);
  lineup l;
  lineup_create(contexts, &p, LINEUP_SAME_RESULTS, &l);
  measure(l.contenders, l.count, &(timing){.min_time = s->min_time, .label = key_of(&p).text});
  const bool first = t->count == 0;
  for (size_t i = 0; i < l.count; i++) {
    if (first) t->names[t->count++] = l.contenders[i].name;
    for (size_t j = 0; j < t->count; j++)
      if (strcmp(t->names[j], l.contenders[i].name) == 0) {
        t->seconds[j] += l.contenders[i].seconds;
        t->layers[j]++;
      }
  }
  lineup_destroy(&l);
  problem_destroy(&p);
}

static void tune_all(const settings *s, const problem_list *layers, FILE *text) {
  context_cache contexts = context_cache_create(s);
  fprintf(text, "kern-tuning 1\ncpu %s\n", kern_cpu()->id);
  bool done[MAX_PROBLEMS] = {false};
  for (size_t i = 0; i < layers->count; i++) {
    if (done[i]) continue;
    const entry_key key = key_of(&layers->items[i]);
    tally t = {0};
    for (size_t j = i; j < layers->count; j++) {
      if (strcmp(key_of(&layers->items[j]).text, key.text) != 0) continue;
      time_layer(s, &contexts, layers->items[j], &t);
      done[j] = true;
    }
    size_t best = 0;
    for (size_t j = 1; j < t.count; j++)
      if (t.layers[j] == t.layers[0] && t.seconds[j] < t.seconds[best] &&
          t.seconds[j] * WORTHWHILE_GAIN < t.seconds[0])
        best = j;
    fprintf(text, "%s %s\n", key.text, t.names[best]);
    printf("%-36s %-32s %.2fx the default\n", key.text, t.names[best], t.seconds[0] / t.seconds[best]);
  }
  fputs("end\n", text);
  context_cache_destroy(&contexts);
}

/* Readers see the old file or the new one, never a part. */
static void replace_file(const char *path, const char *text, size_t size) {
  char temporary[PATH_MAX + 8];
  snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
  const mode_t mask = umask(0);
  umask(mask);
  const int fd = mkstemp(temporary);
  errno = fd < 0 ? errno : ENOSPC; /* what a short write means */
  if (fd >= 0 && write(fd, text, size) == (ssize_t)size && fchmod(fd, 0666 & ~mask) == 0 && fsync(fd) == 0 &&
      close(fd) == 0 && rename(temporary, path) == 0)
    return;
  const int cause = errno;
  if (fd >= 0) unlink(temporary);
  fatal("%s cannot be written: %s", path, strerror(cause));
}

/* Before minutes are spent timing; and a rename must not replace a device or a link to one. */
static void check_destination(const char *path) {
  struct stat existing;
  if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
    fatal("%s cannot be written: it is not a regular file", path);
  char folder[PATH_MAX];
  const char *slash = strrchr(path, '/');
  snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
  if (access(folder, W_OK) != 0) fatal("%s cannot be written: %s", path, strerror(errno));
}

int command_tune(const settings *given) {
  settings s = *given;
  if (s.output == NULL || s.output[0] == '\0') usage_error("tune needs --output FILE");
  check_destination(s.output);
  s.context.tuning_file = "";
  s.context.flags = KERN_CONTEXT_SPIN;
  problem_list *layers = checked_calloc(1, sizeof *layers);
  const bool own_layers = s.shape.channels || s.set || s.type != KERN_TYPE_F32;
  if (!s.outputs) add_dwconv_layers(&s, layers);
  if (s.outputs || !own_layers) add_pointwise_layers(&s, layers);

  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (stream) tune_all(&s, layers, stream);
  if (stream == NULL || fclose(stream) != 0) fatal("out of memory");
  replace_file(s.output, text, size);
  printf("wrote %s; load it with KERN_TUNING or the tuning_file option\n", s.output);
  free(text);
  free(layers);
  return EXIT_SUCCESS;
}
