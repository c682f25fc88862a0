/* The command line, parsed. */
#pragma once

#include "../problem/problem.h"

enum { EXIT_USAGE = 2 };

typedef enum { PAD_HALF, PAD_SAME, PAD_VALID, PAD_CAUSAL } padding_style;

/* A depthwise layer. Zero means 1. */
typedef struct {
  size_t height, width, channels;
  uint32_t taps[2], stride[2], dilation[2], multiplier;
  padding_style padding;
  size_t batch;
} layer_shape;

typedef struct {
  const char *command, *operand;
  kern_context_options context;
  bool json, cold, flush_denormals, malloc_alignment, no_peers, per_layer;
  const char *kernel, *set, *output;
  layer_shape shape; /* given if its channels are not 0 */
  size_t outputs, size[2], channels, cases;
  kern_type type;
  int scheme, shift; /* -1: not given */
  uint64_t seed;
  double min_time;
} settings;

/* Exits on a mistake, and after --help or --version. */
settings settings_parse(int argc, char **argv);

/* These print "kern: ..." and exit. */
__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fatal(const char *format, ...);
void require(kern_status status);

kern_context *open_context(const kern_context_options *options, const char *preferred_kernel);
/* Whether --kernel, a glob, lets this kernel through. */
bool kernel_selected(const settings *s, const char *name);

int command_info(const settings *s);
int command_bench(const settings *given);
int command_check(const settings *given);
int command_tune(const settings *given);
