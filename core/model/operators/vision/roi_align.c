/* A sample's weights are those down times those across. So are a bin's, where several samples share a pixel.
 */
#include "model/operators/vision/roi_align.h"

#include "base/validate.h"
#include "model/operators/movement/weighted_gather.h"

enum { BOXES = 1, IMAGE_INDICES };

typedef struct {
  roi_align_options options;
  bool is_mean;
  size_t sides[2], channels;
  size_t most_taps[2]; /* of a bin, along each axis */
} roi_step;

typedef struct {
  int32_t *places;
  float *weights;
  size_t count;
} tap_list;

/* Samples come in order, so a place that is there already is one of the last two. */
static void add_tap(tap_list *t, bool merges, size_t place, float weight) {
  for (size_t i = t->count - min_size(t->count, 2); merges && i < t->count; i++)
    if (t->places[i] == (int32_t)place) {
      t->weights[i] += weight;
      return;
    }
  t->places[t->count] = (int32_t)place, t->weights[t->count++] = weight;
}

/* A sample more than a pixel outside counts as 0. One tap without weight stands for all of those. */
static void find_taps(const roi_step *s, size_t axis, const float *box, size_t bin, tap_list *t) {
  const roi_align_options *o = &s->options;
  const size_t side = s->sides[axis];
  const float offset = o->shifts_boxes ? 0.5f : 0, start = box[1 - axis] * o->scale - offset,
              length = box[3 - axis] * o->scale - offset - start,
              bin_size = (o->shifts_boxes ? length : fmaxf(length, 1)) / (float)o->bins[axis],
              samples = o->samples ? (float)o->samples : ceilf(bin_size),
              corner = start + (float)bin * bin_size;
  /* A huge bin has too many samples to try them all, so they start just before the image. */
  const float skipped = o->samples ? 0 : fmaxf(floorf((-1 - corner) * samples / bin_size) - 1, 0);
  size_t inside = 0;
  t->count = 0;
  for (size_t k = 0; skipped + (float)k < samples && 2 * k + 2 < s->most_taps[axis]; k++) {
    const float given = corner + (skipped + (float)k + 0.5f) * bin_size / samples;
    if (!(given >= -1 && given <= (float)side)) continue;
    const size_t low = min_size(given > 0 ? (size_t)given : 0, side - 1);
    const float fraction = given > 0 && low < side - 1 ? given - (float)low : 0,
                share = s->is_mean ? 1 / samples : 1;
    add_tap(t, s->is_mean, low, (1 - fraction) * share);
    add_tap(t, s->is_mean, min_size(low + 1, side - 1), fraction * share);
    inside++;
  }
  if (inside == 0 || (float)inside < samples) add_tap(t, false, 0, 0);
}

static tap_list take_list(char **scratch, size_t room) {
  const tap_list list = {(void *)*scratch, (float *)*scratch + room, 0};
  *scratch += 2 * room * sizeof(float);
  return list;
}

static size_t own_scratch(const roi_step *s) {
  const uint64_t taps = (uint64_t)(s->most_taps[0] + 1) * (s->most_taps[1] + 1);
  return round_up(bytes_of(taps, 2 * sizeof(float)), CACHE_LINE);
}

/* The items are rows of bins. */
static void run_bins(const step *given, const step_args *args) {
  const roi_step *s = given->details;
  const size_t *bins = s->options.bins, *sides = s->sides;
  char *scratch = args->scratch;
  tap_list down = take_list(&scratch, s->most_taps[0]), across = take_list(&scratch, s->most_taps[1]);
  const tap_list both = take_list(&scratch, s->most_taps[0] * s->most_taps[1]);
  for (size_t row = args->items.begin; row < args->items.end; row++) {
    const float *box = (const float *)args->inputs[BOXES] + row / bins[0] * 4;
    const size_t image = (size_t)((const int64_t *)args->inputs[IMAGE_INDICES])[row / bins[0]];
    find_taps(s, 0, box, row % bins[0], &down);
    for (size_t column = 0; column < bins[1]; column++) {
      find_taps(s, 1, box, column, &across);
      for (size_t i = 0, at = 0; i < down.count; i++)
        for (size_t k = 0; k < across.count; k++, at++) {
          both.places[at] = down.places[i] * (int32_t)sides[1] + across.places[k];
          both.weights[at] = down.weights[i] * across.weights[k];
        }
      run_weighted_gather(given, (char *)args->scratch + own_scratch(s),
                          (kern_weighted_gather_args){
                              .groups = 1,
                              1,
                              s->channels,
                              down.count * across.count,
                              (const float *)args->inputs[0] + image * sides[0] * sides[1] * s->channels,
                              both.places,
                              both.weights,
                              (float *)args->outputs[0] + (row * bins[1] + column) * s->channels,
                              .tap_stride = 1});
    }
  }
}

static kern_status infer(node *n) {
  const roi_align_options *o = n->options;
  const extents *boxes = &n->inputs[BOXES]->shape, *indices = &n->inputs[IMAGE_INDICES]->shape;
  TRY(check_range("its number of samples", o->samples, 0, KERN_MAX_KERNEL_SIDE));
  if (n->inputs[BOXES]->type != KERN_TYPE_F32 || indices->rank != 1 ||
      !has_shape(n->inputs[BOXES], SYM_SHAPE(size_at(indices, 0), fixed(4))))
    return REFUSE("its boxes, %s, must be four FLOAT32 for each of its indices, %s",
                  describe_shape(boxes).text, describe_shape(indices).text);
  return set_shape(output_of(n), SYM_SHAPE(size_at(boxes, 0), fixed((int64_t)o->bins[0]),
                                           fixed((int64_t)o->bins[1]), last_size(n->inputs[0])));
}

static kern_status lower(planner *p, const node *n) {
  enum { USUAL_TAPS = 16 };
  tensor *x = n->inputs[0], *y = output_of(n);
  const size_t *from = x->shape.dims, rows = y->shape.dims[0] * y->shape.dims[1];
  roi_step s = {*(const roi_align_options *)n->options,
                n->function == KERN_FUNCTION_ADD,
                {from[1], from[2]},
                from[3],
                {0}};
  /* Samples whose number goes by a bin's size are more than half a pixel apart. */
  for (size_t axis = 0; axis < 2; axis++)
    s.most_taps[axis] =
        bytes_of(s.options.samples ? s.options.samples : 2 * (uint64_t)s.sides[axis] + 6, 2) + 1;
  const uint64_t terms = work_of(element_count(y), USUAL_TAPS);
  return add_kernel_step(
      p, weighted_gather_kernel(n->function),
      (step_request){.name = "roi_align",
                     .run = run_bins,
                     DETAILS(s),
                     .inputs = OPERANDS(whole(x), whole(n->inputs[BOXES]), whole(n->inputs[IMAGE_INDICES])),
                     .outputs = OPERANDS(in_items_of(byte_count(y) / rows, y)),
                     .scratch_bytes = own_scratch(&s),
                     .division = {rows, .work = 4 * terms},
                     .folding_work = work_of(element_count(y), s.most_taps[0] * s.most_taps[1])});
}

const node_kind roi_align_kind = {.options_size = sizeof(roi_align_options),
                                  .types = F32_TYPE,
                                  .flags = MIXES_TYPES | TAKES_OPEN_SIZES,
                                  .infer = infer,
                                  .lower = lower};
