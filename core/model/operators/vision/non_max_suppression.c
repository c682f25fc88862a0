#include "model/operators/vision/non_max_suppression.h"

#include "model/operators/reduce/ranking.h"
#include "model/operators/vision/boxes.h"
#include "model/plan/planner.h"

#include <math.h>

typedef struct {
  non_max_suppression_options options;
  size_t images, classes, boxes, room;
} suppression_step;

static kern_status infer(node *n) {
  non_max_suppression_options *o = n->options;
  const extents *boxes = &n->inputs[0]->shape, *scores = &n->inputs[1]->shape;
  if (scores->rank != 3 || !are_equal(boxes, &SHAPE(scores->dims[0], scores->dims[2], 4)))
    return REFUSE("its boxes, %s, do not fit its scores, %s", describe_shape(boxes).text,
                  describe_shape(scores).text);
  o->most_of_a_class = min_size(o->most_of_a_class, scores->dims[2]);
  TRY(set_shape(n->outputs[0],
                SHAPE(max_size(scores->dims[0] * scores->dims[1] * o->most_of_a_class, 1), 3)));
  return set_shape(n->outputs[1], SHAPE(1));
}

static box box_at(const float *given, bool has_centres) {
  box b;
  for (size_t i = 0; i < 2; i++) {
    b.low[i] = has_centres ? given[i] - given[2 + i] / 2 : fminf(given[i], given[2 + i]);
    b.high[i] = has_centres ? given[i] + given[2 + i] / 2 : fmaxf(given[i], given[2 + i]);
  }
  return b;
}

/* The scratch holds the candidates, and then the boxes that are kept. */
static void run_suppression(const step *given, const step_args *args) {
  const suppression_step *s = given->details;
  const non_max_suppression_options *o = &s->options;
  int64_t *const first = (void *)args->outputs[0], *row = first;
  box *kept = (void *)((candidate *)args->scratch + s->boxes);
  memset(first, 0, s->room * 3 * sizeof *first);
  for (size_t list = 0; list < s->images * s->classes; list++) {
    const float *scores = (const float *)args->inputs[1] + list * s->boxes,
                *boxes = (const float *)args->inputs[0] + list / s->classes * s->boxes * 4;
    ranking r = {args->scratch, 0};
    for (size_t i = 0; i < s->boxes; i++)
      if (scores[i] > o->floor) r.each[r.count++] = (candidate){key_of_float(scores[i]), i};
    start_ranking(&r);
    for (size_t count = 0; r.count > 0 && count < o->most_of_a_class;) {
      const size_t best = take_best(&r);
      kept[count] = box_at(boxes + 4 * best, o->has_centres);
      size_t rival = 0;
      while (rival < count && !(overlap_of(&kept[rival], &kept[count]) > o->most_overlap)) rival++;
      if (rival < count) continue;
      *row++ = (int64_t)(list / s->classes), *row++ = (int64_t)(list % s->classes), *row++ = (int64_t)best;
      count++;
    }
  }
  set_integer(args->outputs[1], KERN_TYPE_I64, 0, (row - first) / 3);
}

static kern_status lower(planner *p, const node *n) {
  const size_t *dims = n->inputs[1]->shape.dims;
  const suppression_step s = {*(const non_max_suppression_options *)n->options, dims[0], dims[1], dims[2],
                              n->outputs[0]->shape.dims[0]};
  return add_step(
      p, (step_request){.name = "suppression",
                        .run = run_suppression,
                        DETAILS(s),
                        .inputs = OPERANDS(whole(n->inputs[0]), whole(n->inputs[1])),
                        .outputs = OPERANDS(whole(n->outputs[0]), whole(n->outputs[1])),
                        .scratch_bytes = bytes_of(s.boxes + 1, sizeof(candidate) + sizeof(box)),
                        .division.items = 1,
                        .folding_work = work_of(element_count(n->inputs[1]), s.options.most_of_a_class)});
}

const node_kind non_max_suppression_kind = {.options_size = sizeof(non_max_suppression_options),
                                            .types = F32_TYPE,
                                            .flags = TAKES_EMPTY | CHANGES_TYPE,
                                            .infer = infer,
                                            .lower = lower};
