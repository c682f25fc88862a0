/* The commands and their flags: what each is called, where it applies, and its help. */
#pragma once

#include <stdbool.h>

typedef enum {
  ISA,
  PLUGIN_PATH,
  TUNING,
  JSON,
  KERNEL,
  THREADS,
  MODEL,
  EXACT,
  FAST,
  SIGNATURE,
  LABELS,
  TOP,
  RANGE,
  MEAN,
  DEVIATION,
  BGR,
  RATE,
  HOP,
  THRESHOLD,
  DRAW,
  SET,
  TYPE,
  SCHEME,
  SHAPE,
  TAPS,
  STRIDE,
  DILATION,
  MULTIPLIER,
  PADDING,
  BATCH,
  OUTPUTS,
  SIZE,
  SHIFT,
  CHANNELS,
  LAYERS,
  CACHE,
  ALIGN,
  FLUSH,
  NO_PEERS,
  MIN_TIME,
  SEED,
  CASES,
  TIMEOUT,
  OUTPUT,
  REPLACE,
  VERBOSE,
  NO_FALLBACK,
  HELP,
  VERSION,
  OPTION_COUNT
} option_id;

typedef struct {
  const char *name, *value;
  const char *scope; /* the commands and benchmarks that take it; NULL: all */
  const char *help;
} option_info;
extern const option_info options[OPTION_COUNT];

#define COMMANDS "run exec info bench check tune"
#define BENCHMARKS                                                                                           \
  "model dwconv conv pointwise product rmax window requantize mobilenet threads startup cliffs"

/* The place of `word` among the space-separated `words`, or -1. The word may be NULL. */
int place_in(const char *words, const char *word);
/* `benchmark` is NULL unless the command is `bench`. */
bool option_applies(option_id id, const char *command, const char *benchmark);
/* Of one command or benchmark, or else the list of commands. Either may be NULL. */
_Noreturn void show_help(const char *command, const char *benchmark);
