/* Decodes sound files, and changes their rate. These fail with a message that names `path`. */
#pragma once

#include <stddef.h>

typedef struct {
  float *samples; /* mixed to mono, from -1 to 1. Release with free() */
  size_t count, rate;
  size_t stored_channels, stored_rate;
} sound;

/* For a file that is neither a .npy file nor a picture. */
sound decode_sound(const char *path, char *bytes, size_t size);
void resample(const char *path, sound *s, size_t rate);
