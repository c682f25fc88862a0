/* LiteRT's reference for a fully connected layer multiplies a sum by a double, and the kernels by 31 bits of
 * it. The two round differently only for a sum right at the border between two outputs, and there are 255
 * borders. So compiling tries the sums beside each, and lists the rare outputs that could be wrong. Where a
 * run produces one of those, this step works it out again. */
#include "model/operators/layers/double_rounding.h"

#include "base/memory.h"
#include "operators/scales.h"
#include "scalar/scalar.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  bool is_doubtful[TABLE_BYTES]; /* for each output byte */
} doubts;

typedef struct suspect {
  doubts outputs;
  size_t channel;
  double scale;
  int32_t bias;
  const void *weights;
  const struct suspect *next;
} suspect;

typedef struct {
  arena memory;
  const suspect *first;
  kern_type type;
  size_t depth, channels;
  int32_t input_zero_point, weight_zero_point, zero_point, min, max;
} correction;

static uint8_t finished(const correction *c, int64_t steps) {
  return (uint8_t)clamp_integer(steps + c->zero_point, c->min, c->max);
}
static uint8_t in_doubles(const correction *c, int32_t sum, double scale) {
  return finished(c, llround(sum * scale));
}

static bool try_sum(const correction *c, int32_t sum, double scale, doubts *found) {
  const kern_scale fixed = to_fixed_point(scale, KERN_REQUANTIZE_TFLITE);
  const uint8_t computed = finished(c, rescale(sum, &fixed, KERN_ROUNDING_ONCE));
  if (computed == in_doubles(c, sum, scale)) return false;
  return found->is_doubtful[computed] = true;
}

/* Both roundings are symmetric about 0, and their borders are less than two sums apart. */
static bool find_doubts(const correction *c, double scale, doubts *found) {
  bool has_any = false;
  *found = (doubts){0};
  for (int32_t steps = 0; steps <= UINT8_MAX && steps + 0.5 < scale * 0x1p31; steps++) {
    const double border = (steps + 0.5) / scale, doubt = border * 0x1p-30;
    for (int64_t sum = (int64_t)ceil(border - doubt); (double)sum <= border + doubt && sum <= INT32_MAX;
         sum++) {
      has_any |= try_sum(c, (int32_t)sum, scale, found);
      has_any |= try_sum(c, (int32_t)-sum, scale, found);
    }
  }
  return has_any;
}

static int32_t sum_of(const correction *c, const suspect *s, const void *x) {
  uint32_t sum = (uint32_t)s->bias;
  for (size_t i = 0; i < c->depth; i++)
    sum += (uint32_t)((byte_at(x, i, c->type) - c->input_zero_point) *
                      (byte_at(s->weights, i, c->type) - c->weight_zero_point));
  return (int32_t)sum;
}

/* The items are rows. */
static void run_correction(const step *given, const step_args *args) {
  const correction *c = *(const correction *const *)given->details;
  for (size_t row = args->items.begin; row < args->items.end; row++)
    for (const suspect *s = c->first; s; s = s->next) {
      uint8_t *y = (uint8_t *)args->outputs[0] + row * c->channels + s->channel;
      if (s->outputs.is_doubtful[*y])
        *y = in_doubles(c, sum_of(c, s, args->inputs[0] + row * c->depth), s->scale);
    }
}

static void destroy_correction(void *given) {
  arena_release(&((correction *)given)->memory);
  free(given);
}

kern_status create_double_rounding(const kern_conv_desc *layer, owned_operator *made) {
  const kern_conv_desc *d = layer;
  const kern_requantize_desc *r = d->requantize;
  correction *c = allocate(1, sizeof *c, "a layer");
  if (c == NULL) return KERN_ERROR_MEMORY;
  *c = (correction){{.left = UINT64_MAX},
                    NULL,
                    d->type,
                    d->input_channels,
                    d->output_channels,
                    d->input_zero_point,
                    d->weight_zero_point,
                    r->zero_point,
                    r->min,
                    r->max};
  *made = (owned_operator){c, destroy_correction};
  doubts outputs;
  bool has_doubts = false;
  for (size_t i = 0; i < c->channels; i++) {
    if (i == 0 || r->scales[i] != r->scales[i - 1]) has_doubts = find_doubts(c, r->scales[i], &outputs);
    if (!has_doubts) continue;
    suspect s = {outputs, i, r->scales[i], d->bias ? ((const int32_t *)d->bias)[i] : 0, NULL, c->first};
    TRY(arena_copy(&c->memory, (const char *)d->weights + i * c->depth, c->depth, (void *)&s.weights));
    TRY(arena_copy(&c->memory, &s, sizeof s, (void *)&c->first));
  }
  return KERN_OK;
}

kern_status add_double_rounding(planner *p, const void *rounding, tensor *x, tensor *y) {
  const correction *c = rounding;
  if (c->first == NULL) return KERN_OK;
  return add_step(p, (step_request){.name = "round",
                                    .run = run_correction,
                                    DETAILS(rounding),
                                    .inputs = OPERANDS(whole(x)),
                                    .outputs = OPERANDS(whole(y)),
                                    .division = {.items = element_count(y) / c->channels}});
}
