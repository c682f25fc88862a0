/* The command line, parsed. */
#pragma once

#include "cli/fail.h"
#include "testkit/problem.h"

typedef enum { PAD_HALF, PAD_SAME, PAD_VALID, PAD_CAUSAL } padding_style;

/* A convolution. Zero means 1. */
typedef struct {
  size_t height, width, channels;
  uint32_t taps[2], stride[2], dilation[2], multiplier;
  padding_style padding;
  size_t batch;
} layer_shape;

typedef struct {
  size_t count; /* 0: not given */
  double values[4];
} number_list;

typedef struct {
  const char *command, *operand;
  kern_context_options context;
  bool json, warm, cold, flush_denormals, malloc_alignment, no_peers, per_layer;
  const char *kernel, *set, *output;
  bool has_window;   /* whether --taps or another flag of a window was given */
  layer_shape shape; /* given if its channels are not 0 */
  size_t outputs, size[2], channels, cases;
  kern_type type;
  int scheme, shift; /* -1: not given */
  bool has_seed;
  uint64_t seed;
  double min_time, timeout;

  const char *model, *labels, *signature;
  const char *input_shapes; /* --shape, if there is a model */
  char *const *inputs;      /* files; or for exec, the program and its arguments */
  size_t input_count, top;  /* the second is 0 unless it is given, as are the next two */
  size_t rate, hop;
  const char *drawing;
  double threshold;
  bool exact, fast, replaces, is_bgr, is_verbose, has_no_fallback;
  number_list range;           /* what a picture's black and white become... */
  number_list mean, deviation; /* ...before they are normalized by these */
} settings;

/* Exits on a mistake, and after --help or --version. */
settings settings_parse(int argc, char **argv);
