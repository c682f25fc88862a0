/* Takes speech 10 ms at a time: windows the last 25 ms, and smooths each band's loudness with a causal
 * depthwise layer. It reads 16-bit mono samples at 16 kHz, and prints a line for each piece:
 *
 *     arecord -q -t raw -f S16_LE -r 16000 | ./stream */
#include <kern/kern.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HOP = 160, FRAME = 400, BANDS = 4, TAPS = 5 };
#define PI 3.14159265358979

static void require(kern_status status) {
  if (status == KERN_OK) return;
  fprintf(stderr, "%s\n", kern_last_error());
  exit(1);
}

/* Each output is the mean of a band's last five values. Padding on the left alone makes the layer causal. */
static kern_dwconv_stream *open_smoother(void) {
  float weights[TAPS * BANDS];
  for (int i = 0; i < TAPS * BANDS; i++) weights[i] = 1.0f / TAPS;
  const kern_dwconv_desc desc = {.struct_size = sizeof desc,
                                 .channels = BANDS,
                                 .kernel_height = 1,
                                 .kernel_width = TAPS,
                                 .pad_left = TAPS - 1,
                                 .weights = weights};
  kern_dwconv *op = NULL;
  kern_dwconv_stream *stream = NULL;
  require(kern_dwconv_create(NULL, &desc, &op));
  require(kern_dwconv_stream_create(op, &stream));
  kern_dwconv_destroy(op); /* the stream keeps it alive */
  return stream;
}

/* The amplitude at one frequency. A real front end would use an FFT and a mel filter bank. */
static float amplitude(const int16_t *frame, double hertz) {
  double real = 0, imaginary = 0;
  for (int i = 0; i < FRAME; i++) {
    real += frame[i] * cos(2 * PI * hertz * i / 16000);
    imaginary += frame[i] * sin(2 * PI * hertz * i / 16000);
  }
  return (float)(hypot(real, imaginary) * 4 / FRAME);
}

int main(void) {
  int16_t hann[FRAME], recent[FRAME] = {0}, frame[FRAME];
  for (int i = 0; i < FRAME; i++) hann[i] = (int16_t)lround(32767 * pow(sin(PI * i / FRAME), 2));
  kern_dwconv_stream *smoother = open_smoother();
  while (fread(recent + FRAME - HOP, sizeof *recent, HOP, stdin) == HOP) {
    float bands[BANDS], smooth[BANDS];
    size_t steps = 0;
    require(kern_window_s16(NULL, 1, FRAME, recent, 0, hann, 15, frame));
    for (int band = 0; band < BANDS; band++) bands[band] = amplitude(frame, 250 << band);
    require(kern_dwconv_stream_push(smoother, 1, bands, smooth, &steps));
    printf("%.0f %.0f %.0f %.0f\n", smooth[0], smooth[1], smooth[2], smooth[3]);
    memmove(recent, recent + HOP, (FRAME - HOP) * sizeof *recent);
  }
  kern_dwconv_stream_destroy(smoother);
  return 0;
}
