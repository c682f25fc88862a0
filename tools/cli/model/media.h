/* The libraries for pictures, sounds and archives. Each has a module in cli/media/, which is built only where
 * the library is installed, and loaded only when a file needs it. So kern installs and runs without them. */
#pragma once

#include "cli/model/picture.h"
#include "cli/model/sound.h"

/* NULL if the module can be used. Otherwise what to install, in words that follow "needs". */
const char *media_need(const char *module);
/* It fails with a message that says what `doing` to the file needs. */
void *media_function(const char *module, const char *name, const char *doing, const char *path);
#define MEDIA(module, function, doing, path)                                                                 \
  ((__typeof__(&(function)))media_function(#module, #function, doing, path))

/* ---- What the modules export. These fail with a message that names `path` ---- */

#pragma GCC visibility push(default)

/* png */
picture decode_png(const char *path, const uint8_t *bytes, size_t size);
/* Of 8 bits. */
void save_png(const char *path, const picture *p);

/* jpeg */
picture decode_jpeg(const char *path, const uint8_t *bytes, size_t size);

/* exif */
int orientation_in_exif(const uint8_t *block, size_t size);

/* stb */
typedef struct {
  uint16_t *values;
  size_t height, width;
} pixel_grid;
void resize_pixels(pixel_grid from, pixel_grid to, size_t channels);

typedef struct {
  float left, top, right, bottom;
} stroke;
enum { MOST_LETTERS = 48, MOST_STROKES = 20 * MOST_LETTERS, LINE_HEIGHT = 11 };
typedef struct {
  size_t width, count;
  stroke strokes[MOST_STROKES];
} lettering;
/* The font has only ASCII. The text starts inside a margin. */
void spell(const char *text, lettering *to);

/* sndfile: any file that is neither a .npy file nor a picture. */
sound decode_sound(const char *path, char *bytes, size_t size);

/* mpg123 */
void read_mpeg(const mixer *m, const char *bytes, size_t size);

/* samplerate */
void resample(const char *path, sound *s, size_t rate);

/* zip. A text that is shorter than `most_bytes`, to release with free(); or NULL. */
char *read_archived_text(const char *path, const char *name, size_t most_bytes);

#pragma GCC visibility pop
