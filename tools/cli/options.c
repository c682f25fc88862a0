#include "cli/options.h"

#include "cli/fail.h"
#include "testkit/types.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAYER_COMMANDS "info check tune"
#define STREAMING "rmax window requantize"
#define OPERATORS "dwconv conv pointwise " STREAMING

const option_info options[OPTION_COUNT] = {
    [ISA] = {"isa", "NAME", NULL, "use this plugin and those below it"},
    [PLUGIN_PATH] = {"plugin-path", "DIRS", NULL, "colon-separated folders to search first"},
    [TUNING] = {"tuning", "FILE", "run exec info bench", "load a tuning file"},
    [JSON] = {"json", NULL, "run info bench", "print JSON; a benchmark's is in Google Benchmark's schema"},
    [KERNEL] = {"kernel", "GLOB", "check model mobilenet " OPERATORS,
                "only these kernels; also `all` or `default`"},
    [THREADS] = {"threads", "N", "run info tune model mobilenet threads " OPERATORS, "a count, or `auto`"},
    [MODEL] = {"model", "FILE", "info tune", "show this model's plan, or tune its layers"},
    [EXACT] = {"exact", NULL, "run info model tune conv",
               "give the bits of LiteRT's reference kernels, and direct sums of floats"},
    [FAST] = {"fast", NULL, "run exec info model tune",
              "let float layers round their inputs and weights to 16 bits"},
    [SIGNATURE] = {"signature", "NAME", "run info model tune", "which of the model's signatures to take"},
    [LABELS] = {"labels", "FILE", "run",
                "the names of the classes, one to a line, perhaps after their numbers"},
    [TOP] = {"top", "N", "run",
             "how many classes to print (5); it makes any list of numbers count as classes"},
    [RANGE] = {"range", "BLACK,WHITE", "run model",
               "the values of a picture's darkest and brightest, if the model does not say"},
    [MEAN] = {"mean", "R,G,B", "run model",
              "what to take from its values, 0 to 255 or --range; one number or each channel's"},
    [DEVIATION] = {"std", "R,G,B", "run model", "what to divide them by after that"},
    [BGR] = {"bgr", NULL, "run model", "the model takes blue first; --mean and --std then go in that order"},
    [RATE] = {"rate", "HZ", "run info model", "the sample rate that the model takes, if it does not say"},
    [HOP] = {"hop", "SAMPLES", "run", "from one window of a sound to the next (a whole window)"},
    [THRESHOLD] = {"threshold", "SCORE", "run", "the least score of a detection that is shown (0.5)"},
    [DRAW] = {"draw", "FILE.png", "run", "draw the boxes, the segments or the picture that the model gives"},
    [SET] = {"set", "NAME", "dwconv conv tune",
             "layers: mobilenet, large, other, sweep or scaling; for conv first, narrow or resnet"},
    [TYPE] = {"type", "TYPE", "dwconv conv pointwise requantize " LAYER_COMMANDS, "f32, s8 or u8"},
    [SCHEME] = {"scheme", "NAME", "dwconv conv pointwise requantize " LAYER_COMMANDS,
                "fp32, precise, q31, gemmlowp or tflite"},
    [SHAPE] = {"shape", "HxWxC", "run model dwconv conv pointwise product " LAYER_COMMANDS,
               "a model's input, such as 4x224x224x3, with commas between several; or your own layer's"},
    [TAPS] = {"taps", "HxW", "dwconv conv " LAYER_COMMANDS, "  its kernel (3x3)"},
    [STRIDE] = {"stride", "HxW", "dwconv conv " LAYER_COMMANDS, "  its stride (1)"},
    [DILATION] = {"dilation", "HxW", "dwconv conv " LAYER_COMMANDS, "  its dilation (1)"},
    [MULTIPLIER] = {"multiplier", "N", "dwconv " LAYER_COMMANDS, "  its channel multiplier (1)"},
    [PADDING] = {"padding", "STYLE", "dwconv conv " LAYER_COMMANDS,
                 "  half (the default), same, valid or causal"},
    [BATCH] = {"batch", "N", "dwconv conv " LAYER_COMMANDS, "  its batch (1)"},
    [OUTPUTS] = {"outputs", "N", "conv pointwise product " LAYER_COMMANDS,
                 "  its output channels, which make it pointwise, or with --taps dense"},
    [SIZE] = {"size", "[ROWSx]N", STREAMING, "elements; for rmax and window, rows too"},
    [SHIFT] = {"shift", "N", "window", "window's shift"},
    [CHANNELS] = {"channels", "N", "requantize", "requantize with a scale for each of N channels"},
    [LAYERS] = {"layers", NULL, "model mobilenet", "break a network's time down by layer"},
    [CACHE] = {"cache", "STATE", "info tune " OPERATORS, "where the images are: warm or cold"},
    [ALIGN] = {"align", "HOW", "info tune model mobilenet " OPERATORS,
               "buffers start at a cache `line` (the default), or as `malloc`'s do"},
    [FLUSH] = {"flush-denormals", NULL, "bench", "time with denormals flushed to zero"},
    [NO_PEERS] = {"no-peers", NULL, "bench", "leave out other libraries"},
    [MIN_TIME] = {"min-time", "SECONDS", "bench tune", "time each contender for at least this long (0.1)"},
    [SEED] = {"seed", "N", "check cliffs", "of the random cases, to replay them"},
    [CASES] = {"cases", "N", "check cliffs",
               "random cases: to check, 300 a kernel or 10 with --shape; for cliffs, 100"},
    [TIMEOUT] = {"timeout", "SECONDS", "check", "a case that takes longer has hung (10)"},
    [OUTPUT] = {"output", "PATH", "run tune", "the tuning file to add to; for run, a folder for .npy files"},
    [REPLACE] = {"replace", NULL, "tune", "discard what the tuning file holds"},
    [VERBOSE] = {"verbose", NULL, "exec", "say which models run on kern"},
    [NO_FALLBACK] = {"no-fallback", NULL, "exec", "in Python too, let a model that kern refuses fail"},
    [HELP] = {"help", NULL, NULL, "show this"},
    [VERSION] = {"version", NULL, NULL, "show the library's version"},
};

int place_in(const char *words, const char *word) {
  for (int place = 0; word && *words; place++) {
    const size_t length = strcspn(words, " ");
    if (length == strlen(word) && strncmp(words, word, length) == 0) return place;
    words += length + (words[length] == ' ');
  }
  return -1;
}

bool option_applies(option_id id, const char *command, const char *benchmark) {
  const char *scope = options[id].scope;
  return scope == NULL || place_in(scope, command) >= 0 || place_in(scope, benchmark) >= 0;
}

static const struct {
  const char *command, *benchmark, *usage, *help;
} usages[] = {
    {"run", NULL, "run MODEL INPUT...", "run a .tflite or ONNX model on a picture, a sound or .npy files"},
    {"exec", NULL, "exec PROGRAM [ARGUMENT...]",
     "run a program with kern in place of ONNX Runtime and LiteRT"},
    {"info", NULL, "info", "show the CPU, the plugins and the kernels, or a model's plan"},
    {"bench", "model", "bench model MODEL", "time a model"},
    {"bench", "dwconv conv pointwise", "bench dwconv|conv|pointwise", "time convolutions"},
    {"bench", "product", "bench product", "time products of matrices, by type and by rows"},
    {"bench", STREAMING, "bench rmax|window|requantize", "time the other operators"},
    {"bench", "mobilenet", "bench mobilenet", "time MobileNets that are made of single calls"},
    {"bench", "threads", "bench threads", "show what threads gain"},
    {"bench", "startup", "bench startup", "time making the first context"},
    {"bench", "cliffs", "bench cliffs", "list shapes on which the default is slow"},
    {"check", NULL, "check [PLUGIN.so]", "test kernels against the reference"},
    {"tune", NULL, "tune --output FILE", "find the fastest kernels for this CPU"},
};

static void show_option(option_id id) {
  printf("  --%s %-*s %s\n", options[id].name, 20 - (int)strlen(options[id].name),
         options[id].value ? options[id].value : "", options[id].help);
}

void show_help(const char *command, const char *benchmark) {
  if (place_in(COMMANDS, command) < 0) command = NULL;
  const bool is_bench = place_in("bench", command) == 0;
  if (!is_bench || place_in(BENCHMARKS, benchmark) < 0) benchmark = NULL;
  const char *lead = "usage:";
  for (size_t i = 0; i < COUNT_OF(usages); i++) {
    if ((command && strcmp(usages[i].command, command) != 0) ||
        (benchmark && place_in(usages[i].benchmark, benchmark) < 0))
      continue;
    printf("%6s kern %-29s %s\n", lead, usages[i].usage, usages[i].help);
    lead = "";
  }
  putchar('\n');
  for (option_id id = 0; id < OPTION_COUNT; id++)
    if (command == NULL || option_applies(id, command, benchmark)) show_option(id);
  if (command == NULL) puts("\n`kern COMMAND --help` shows only that command's flags.");
  if (is_bench && benchmark == NULL) puts("\n`kern bench WHAT --help` adds the flags of that benchmark.");
  finish(EXIT_SUCCESS);
}
