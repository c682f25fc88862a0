#include "cli/settings.h"

#include "cli/combinations.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* From `least` to `most` numbers joined by 'x'. Returns how many. */
static size_t read_numbers(option_id id, size_t least, size_t most, uint64_t low, uint64_t high,
                           uint64_t *values) {
  size_t count = 0;
  for (char *at = optarg; count < most && isdigit((unsigned char)*at); at++) {
    errno = 0;
    values[count] = strtoull(at, &at, 10);
    if (errno || values[count] < low || values[count] > high) break;
    if (++count >= least && *at == '\0') return count;
    if (*at != 'x') break;
  }
  usage_error("--%s is \"%s\"; it must be %s, in whole numbers from %llu to %llu", options[id].name, optarg,
              options[id].value, (unsigned long long)low, (unsigned long long)high);
}

static uint64_t read_number(option_id id, uint64_t low, uint64_t high) {
  uint64_t value = 0;
  read_numbers(id, 1, 1, low, high, &value);
  return value;
}

static double read_seconds(option_id id) {
  char *end = NULL;
  const double seconds = strtod(optarg, &end);
  if (end == optarg || *end || !(seconds >= 0 && seconds <= 3600))
    usage_error("--%s is \"%s\"; it must be 0 to 3600 seconds", options[id].name, optarg);
  return seconds;
}

static number_list read_list(option_id id, size_t least, size_t most, const char *form) {
  number_list list = {0};
  for (char *at = optarg, *end = NULL; list.count < most; at = end + 1) {
    const double value = list.values[list.count++] = strtod(at, &end);
    if (end == at || !isfinite((float)value) || (id == DEVIATION && value <= 0)) break;
    if (*end == '\0' && list.count >= least) return list;
    if (*end != ',') break;
  }
  usage_error("--%s is \"%s\"; it must be %s", options[id].name, optarg, form);
}

static void read_pair(option_id id, uint32_t pair[2]) {
  uint64_t values[2] = {0};
  const size_t count = read_numbers(id, 1, 2, 1, KERN_MAX_STEP, values);
  pair[0] = (uint32_t)values[0];
  pair[1] = (uint32_t)values[count - 1];
}

static int read_choice(option_id id, const char *choices) {
  const int place = place_in(choices, optarg);
  if (place < 0) usage_error("--%s is \"%s\"; it must be one of: %s", options[id].name, optarg, choices);
  return place;
}

static void apply(settings *s, option_id id) {
  uint64_t values[3] = {0};
  switch (id) {
  case ISA:
    s->context.isa = optarg;
    break;
  case PLUGIN_PATH:
    s->context.plugin_path = optarg;
    break;
  case TUNING:
    s->context.tuning_file = optarg;
    break;
  case JSON:
    s->json = true;
    break;
  case KERNEL:
    s->kernel = optarg;
    break;
  case THREADS:
    s->context.threads =
        strcmp(optarg, "auto") ? (size_t)read_number(id, 1, KERN_MAX_THREADS) : kern_cpu()->usable_cores;
    break;
  case MODEL:
    s->model = optarg;
    break;
  case FAST:
    s->fast = true;
    break;
  case EXACT:
    s->exact = true;
    break;
  case SIGNATURE:
    s->signature = optarg;
    break;
  case LABELS:
    s->labels = optarg;
    break;
  case TOP:
    s->top = (size_t)read_number(id, 1, 1000);
    break;
  case RANGE:
    s->range = read_list(id, 2, 2, "two numbers, such as 0,1 or 0,255");
    break;
  case MEAN:
    s->mean =
        read_list(id, 1, COUNT_OF(s->mean.values), "a number, or one for each channel with commas between");
    break;
  case DEVIATION:
    s->deviation = read_list(id, 1, COUNT_OF(s->mean.values),
                             "a positive number, or one for each channel with commas between");
    break;
  case BGR:
    s->is_bgr = true;
    break;
  case RATE:
    s->rate = (size_t)read_number(id, 1, 1 << 20);
    break;
  case HOP:
    s->hop = (size_t)read_number(id, 1, INT32_MAX);
    break;
  case THRESHOLD:
    s->threshold = read_list(id, 1, 1, "a number, such as 0.3").values[0];
    break;
  case DRAW:
    s->drawing = optarg;
    break;
  case REPLACE:
    s->replaces = true;
    break;
  case VERBOSE:
    s->is_verbose = true;
    break;
  case NO_FALLBACK:
    s->has_no_fallback = true;
    break;
  case SET:
    s->set = optarg;
    break;
  case TYPE:
    s->type = (kern_type)read_choice(id, "f32 s8 u8");
    break;
  case SCHEME:
    s->scheme = read_choice(id, "fp32 precise q31 gemmlowp tflite");
    break;
  case SHAPE: /* what it means depends on whether there is a model */
    s->input_shapes = optarg;
    break;
  case TAPS:
    read_pair(id, s->shape.taps);
    break;
  case STRIDE:
    read_pair(id, s->shape.stride);
    break;
  case DILATION:
    read_pair(id, s->shape.dilation);
    break;
  case MULTIPLIER:
    s->shape.multiplier = (uint32_t)read_number(id, 1, KERN_MAX_CHANNELS);
    break;
  case PADDING:
    s->shape.padding = (padding_style)read_choice(id, "half same valid causal");
    break;
  case BATCH:
    s->shape.batch = (size_t)read_number(id, 1, INT32_MAX);
    break;
  case OUTPUTS:
    s->outputs = (size_t)read_number(id, 1, KERN_MAX_CHANNELS);
    break;
  case SIZE: {
    const size_t count = read_numbers(id, 1, 2, 1, INT32_MAX, values);
    s->size[0] = count == 2 ? (size_t)values[0] : 1;
    s->size[1] = (size_t)values[count - 1];
    break;
  }
  case SHIFT:
    s->shift = (int)read_number(id, 0, 31);
    break;
  case CHANNELS:
    s->channels = (size_t)read_number(id, 1, KERN_MAX_CHANNELS);
    break;
  case LAYERS:
    s->per_layer = true;
    break;
  case CACHE:
    s->cold = read_choice(id, "warm cold");
    s->warm = !s->cold;
    break;
  case ALIGN:
    s->malloc_alignment = read_choice(id, "line malloc");
    break;
  case FLUSH:
    s->flush_denormals = true;
    break;
  case NO_PEERS:
    s->no_peers = true;
    break;
  case MIN_TIME:
    s->min_time = read_seconds(id);
    break;
  case TIMEOUT:
    s->timeout = read_seconds(id);
    break;
  case SEED:
    s->seed = read_number(id, 0, UINT64_MAX);
    s->has_seed = true;
    break;
  case CASES:
    s->cases = (size_t)read_number(id, 1, 1000000);
    break;
  case OUTPUT:
    s->output = optarg;
    break;
  case VERSION:
    printf("kern %s\n", kern_version());
    finish(EXIT_SUCCESS);
  case HELP:
  case OPTION_COUNT:
    break;
  }
}

static void read_operands(settings *s, char *const *words) {
  if (*words == NULL) usage_error("a command is needed: run, exec, info, bench, check or tune");
  s->command = *words++;
  const bool is_run = strcmp(s->command, "run") == 0;
  const bool shows_model = s->model && strcmp(s->command, "info") == 0;
  if (!is_run && !shows_model && *words) s->operand = *words++;
  if (is_run || (strcmp(s->command, "bench") == 0 && place_in("model", s->operand) == 0)) {
    if (*words == NULL) usage_error("%s needs a .tflite or ONNX file", is_run ? "run" : "bench model");
    s->model = *words++;
  }
  for (s->inputs = words; s->model && strcmp(s->command, "tune") != 0 && *words; words++) s->input_count++;
  if (*words) usage_error("\"%s\" is one argument too many", *words);
}

static void read_layer_shape(settings *s) {
  uint64_t values[3] = {0};
  optarg = (char *)s->input_shapes;
  read_numbers(SHAPE, 3, 3, 1, KERN_MAX_CHANNELS, values);
  s->shape.height = (size_t)values[0];
  s->shape.width = (size_t)values[1];
  s->shape.channels = (size_t)values[2];
}

enum { FIRST_ID = 256 }; /* of the long options, for getopt */

static bool command_is_exec(int argc, char **argv, const struct option *long_options) {
  while (getopt_long(argc, argv, "+:h", long_options, NULL) != -1) {
  }
  const bool is_exec = optind < argc && strcmp(argv[optind], "exec") == 0;
  optind = 0;
  return is_exec;
}

/* Up to the next operand if they are `in_order`; else wherever they stand. */
static void read_options(settings *s, int argc, char **argv, const struct option *long_options, bool in_order,
                         bool *given) {
  for (int found; (found = getopt_long(argc, argv, in_order ? "+:h" : ":h", long_options, NULL)) != -1;) {
    if (found == 'h') found = FIRST_ID + HELP;
    if (found < FIRST_ID)
      usage_error(found == ':' ? "%s needs a value" : "there is no option %s", argv[optind - 1]);
    given[found - FIRST_ID] = true;
    apply(s, (option_id)(found - FIRST_ID));
  }
}

settings settings_parse(int argc, char **argv) {
  settings s = {.context = {.struct_size = sizeof s.context},
                .shape = {.taps = {3, 3}},
                .scheme = -1,
                .shift = -1,
                .threshold = 0.5,
                .min_time = 0.1,
                .timeout = 10,
                .seed = (uint64_t)time(NULL)};
  struct option long_options[OPTION_COUNT + 1] = {{0}};
  bool given[OPTION_COUNT] = {false};
  for (int i = 0; i < OPTION_COUNT; i++)
    long_options[i] = (struct option){options[i].name, options[i].value ? required_argument : no_argument,
                                      NULL, FIRST_ID + i};
  const bool is_exec = command_is_exec(argc, argv, long_options);
  read_options(&s, argc, argv, long_options, is_exec, given);
  if (is_exec) { /* the options after the program's name are its own */
    s.command = argv[optind++];
    read_options(&s, argc, argv, long_options, true, given);
    s.inputs = argv + optind;
  }
  if (given[HELP]) show_help(is_exec ? s.command : argv[optind], argv[optind] ? argv[optind + 1] : NULL);
  if (is_exec && optind == argc) usage_error("exec needs a program to run");
  if (!is_exec) read_operands(&s, argv + optind);
  if (given[SHAPE] && s.model == NULL) read_layer_shape(&s);
  check_combination(&s, given);
  for (size_t i = TAPS; i < OUTPUTS; i++) s.has_window |= given[i];
  return s;
}
