/* Sounds, and what their decoders share. These fail with a message that names `path`. */
#pragma once

#include <stdio.h>

typedef struct {
  float *samples; /* mixed to mono, from -1 to 1. Release with free() */
  size_t count, rate;
  size_t stored_channels, stored_rate;
} sound;

void check_length(const char *path, double samples);

/* Collects a sound's frames, each mixed to one sample. */
typedef struct {
  const char *path;
  sound *sound;
  FILE *samples;
} mixer;

enum { FRAMES_AT_ONCE = 4096 };

/* It overwrites the frames. */
void mix_to_mono(const mixer *m, float *frames, size_t count);
