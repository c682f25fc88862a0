/* An operator holds no image size, so layers that differ only in that share one entry and are timed
 * together. */
#include "cli/bench/layers.h"
#include "cli/bench/lineup.h"
#include "cli/commands.h"
#include "cli/model/files.h"
#include "cli/model/steps.h"
#include "cli/tuning_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Within this, a difference is noise and the default stays. */
#define WORTHWHILE_GAIN 1.02

typedef struct {
  char text[96];
} entry_key;

static entry_key key_of(const problem *p) {
  entry_key key;
  const kern_dwconv_desc *d = &p->layer;
  if (p->op == KERN_OPERATOR_POINTWISE)
    snprintf(key.text, sizeof key.text, "pointwise %zu %zu", p->pointwise.input_channels,
             p->pointwise.output_channels);
  else
    snprintf(key.text, sizeof key.text, "%s %s %zu %zu %ux%u %zux%zu %zux%zu", operator_name(p->op),
             type_name(d->type), d->channels, problem_output_layout(p).length, d->kernel_height,
             d->kernel_width, or_default(d->stride_height, 1), or_default(d->stride_width, 1),
             or_default(d->dilation_height, 1), or_default(d->dilation_width, 1));
  return key;
}

enum { WARM, COLD, CACHE_STATES };

/* Totals of the kernels that took every layer of a key, by their place in the first layer's lineup. */
typedef struct {
  const char *names[MAX_CONTENDERS];
  double seconds[CACHE_STATES][MAX_CONTENDERS]; /* 0 for a state that is not timed */
  size_t layers[MAX_CONTENDERS], count;
} tally;

static void time_layer(const settings *s, context_cache *contexts, problem p, tally *t) {
  prepare_problem(s, &p);
  lineup l;
  lineup_create(contexts, &p, LINEUP_SAME_RESULTS, &l);
  const bool first = t->count == 0;
  double seconds[CACHE_STATES][MAX_CONTENDERS] = {{0}};
  for (size_t state = s->cold ? COLD : WARM; state <= (s->warm ? WARM : COLD); state++) {
    measure(l.contenders, l.count,
            &(timing){
                .min_time = s->min_time / 2, .evicted = state == COLD ? &p : NULL, .label = key_of(&p).text});
    for (size_t i = 0; i < l.count; i++) seconds[state][i] = l.contenders[i].seconds;
  }
  for (size_t i = 0; i < l.count; i++) {
    if (first) t->names[t->count++] = l.contenders[i].name;
    for (size_t j = 0; j < t->count; j++) {
      if (strcmp(t->names[j], l.contenders[i].name) != 0) continue;
      for (size_t state = 0; state < CACHE_STATES; state++) t->seconds[state][j] += seconds[state][i];
      t->layers[j]++;
    }
  }
  lineup_destroy(&l);
  problem_destroy(&p);
}

/* Over the default, as a mean of the cache states. 0 if it loses in either, since an entry serves both. */
static double gain_of(const tally *t, size_t kernel) {
  double product = 1, states = 0;
  for (size_t state = 0; state < CACHE_STATES; state++) {
    if (t->seconds[state][0] == 0) continue;
    const double gain = t->seconds[state][0] / t->seconds[state][kernel];
    if (gain * WORTHWHILE_GAIN < 1 || t->layers[kernel] != t->layers[0]) return 0;
    product *= gain;
    states++;
  }
  return pow(product, 1 / states);
}

static void tune_all(const settings *s, const problem *layers, size_t count, FILE *text) {
  context_cache contexts = context_cache_create(s);
  bool *done = checked_calloc(count + 1, sizeof *done);
  for (size_t i = 0; i < count; i++) {
    if (done[i]) continue;
    const entry_key key = key_of(&layers[i]);
    tally t = {0};
    for (size_t j = i; j < count; j++) {
      if (strcmp(key_of(&layers[j]).text, key.text) != 0) continue;
      time_layer(s, &contexts, layers[j], &t);
      done[j] = true;
    }
    size_t best = 0;
    for (size_t j = 1; j < t.count; j++)
      if (gain_of(&t, j) > fmax(WORTHWHILE_GAIN, gain_of(&t, best))) best = j;
    fprintf(text, "%s %s\n", key.text, t.names[best]);
    printf("%-36s %-42s %.2fx the default\n", key.text, t.names[best], gain_of(&t, best));
  }
  free(done);
  context_cache_destroy(&contexts);
}

static bool is_conv_set(const char *set) {
  return strcmp(set, "first") == 0 || strcmp(set, "narrow") == 0 || strcmp(set, "resnet") == 0;
}

/* Release with free(). */
static problem *layers_to_tune(const settings *s, size_t *count) {
  if (s->model) {
    kern_context *ctx = open_context(&s->context, NULL);
    kern_model *model = open_model(s, ctx, NULL);
    problem *layers = layers_of_model(model, s->exact ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32, count);
    kern_model_destroy(model);
    kern_context_destroy(ctx);
    return layers;
  }
  problem_list *layers = checked_calloc(1, sizeof *layers);
  if (s->shape.channels) {
    add_given_layer(s, layers);
  } else if (s->set) {
    (is_conv_set(s->set) ? add_conv_layers : add_dwconv_layers)(s, layers);
  } else {
    add_dwconv_layers(s, layers);
    add_pointwise_layers(s, layers);
    add_conv_layers(s, layers);
  }
  *count = layers->count;
  return layers->items; /* its first member */
}

int command_tune(const settings *given) {
  settings s = *given;
  if (s.output == NULL || s.output[0] == '\0') usage_error("tune needs --output FILE");
  check_tuning_file(&s);
  s.context.tuning_file = "";
  s.context.flags = KERN_CONTEXT_SPIN;
  size_t count = 0;
  problem *layers = layers_to_tune(&s, &count);

  char *text = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (stream) tune_all(&s, layers, count, stream);
  if (stream == NULL || fclose(stream) != 0) fatal("out of memory");
  add_to_tuning_file(&s, text);
  printf("wrote %s; load it with KERN_TUNING or the tuning_file option\n", s.output);
  free(text);
  free(layers);
  return EXIT_SUCCESS;
}
