/* The features that speech models start from. */
#pragma once

#include "model/graph/graph.h"

/* From samples x channels to channels x frames x frequencies. A frame gets a periodic Hann window, and zeros
 * up to a power of two. */
typedef struct {
  int64_t frame, hop; /* in samples */
  bool is_squared;
} spectrogram_options;
extern const node_kind spectrogram_kind;

/* Mel-frequency cepstral coefficients, along the last axis of a squared spectrogram. The second input is the
 * rate of samples. */
typedef struct {
  int64_t bands, coefficients;
  double lowest, highest; /* in hertz */
} mfcc_options;
extern const node_kind mfcc_kind;
