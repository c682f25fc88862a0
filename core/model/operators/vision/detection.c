/* Candidates are taken from the best down, and one is kept unless it overlaps a box that is kept already. So
 * only those that are reached need to be decoded.
 *
 * By class, all pairs of a box and a class are candidates together. That keeps the same ones as suppressing
 * within each class and then merging the classes would. */
#include "model/operators/vision/detection.h"

#include "base/validate.h"
#include "model/operators/formula.h"
#include "model/operators/reduce/ranking.h"
#include "model/operators/vision/boxes.h"

enum { MOST_DETECTIONS = 1 << 16, BEST_SCORES = DETECTOR_ANCHORS + 1 };

static kern_status check_options(const detection_options *o) {
  TRY(check_range("its max_detections", (uint64_t)o->most_detections, 1, MOST_DETECTIONS));
  TRY(check_range("its max_classes_per_detection", (uint64_t)o->classes_of_a_box, 1, MOST_DETECTIONS));
  TRY(check_range("its num_classes", (uint64_t)o->classes, 1, KERN_MAX_TENSOR_ELEMENTS));
  if (o->is_by_class)
    TRY(check_range("its detections_per_class", (uint64_t)o->most_of_a_class, 1, INT32_MAX));
  if (o->most_overlap > 0 && o->most_overlap <= 1) return KERN_OK;
  return REFUSE("its nms_iou_threshold is %g; it must be above 0 and at most 1", (double)o->most_overlap);
}

static kern_status infer(node *n) {
  const detection_options *o = n->options;
  const extents *offsets = &n->inputs[DETECTOR_OFFSETS]->shape, *scores = &n->inputs[DETECTOR_SCORES]->shape,
                *anchors = &n->inputs[DETECTOR_ANCHORS]->shape;
  TRY(check_options(o));
  const size_t boxes = anchors->dims[0];
  if (!are_equal(anchors, &SHAPE(boxes, 4)) ||
      !are_equal(offsets, &SHAPE(1, boxes, max_size(offsets->dims[2], 4))) ||
      !are_equal(scores, &SHAPE(1, boxes, scores->dims[2])) || scores->dims[2] - (size_t)o->classes > 1)
    return REFUSE("its boxes, %s, its scores, %s, and its anchors, %s, do not fit %lld classes",
                  describe_shape(offsets).text, describe_shape(scores).text, describe_shape(anchors).text,
                  (long long)o->classes);
  const size_t room = to_dimension(o->most_detections * o->classes_of_a_box);
  const extents shapes[] = {SHAPE(1, room, 4), SHAPE(1, room), SHAPE(1, room), SHAPE(1)};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    if (n->outputs[i]->type != KERN_TYPE_F32) return REFUSE("its outputs must be FLOAT32");
    TRY(set_shape(n->outputs[i], shapes[i]));
  }
  return KERN_OK;
}

static box decoded(const float *offsets, const float *anchor, const float *divisors) {
  box b;
  for (size_t i = 0; i < 2; i++) {
    const float centre = (float)((double)offsets[i] / divisors[i] * anchor[2 + i] + anchor[i]),
                half = (float)(exp((double)offsets[2 + i] / divisors[2 + i]) * anchor[2 + i] / 2);
    b.low[i] = centre - half, b.high[i] = centre + half;
  }
  return b;
}

typedef struct {
  detection_options options;
  size_t boxes, offsets_of_a_box, room;
} detection_step;

/* Each is in a slot of the outputs. Without classes apart, a detection has several slots. */
typedef struct {
  box *boxes;
  float *classes, *scores;
  size_t count, slots_each;
} detections;

static bool is_suppressed(const detection_options *o, const detections *kept, const box *b, size_t label) {
  int64_t rivals = 0;
  for (size_t i = 0; i < kept->count * kept->slots_each; i += kept->slots_each) {
    if (o->is_by_class && kept->classes[i] != (float)label) continue;
    if (overlap_of(&kept->boxes[i], b) > o->most_overlap) return true;
    rivals++;
  }
  return o->is_by_class && rivals >= o->most_of_a_class;
}

/* Of those that reach the least score. With `ways` to a box, a candidate's index counts through all boxes for
 * each way in turn. */
static ranking rank_scores(const float *scores, size_t boxes, size_t ways, float least, candidate *room) {
  ranking r = {room, 0};
  for (size_t i = 0; i < boxes; i++)
    for (size_t way = 0; way < ways; way++)
      if (scores[i * ways + way] >= least || least == -INFINITY)
        r.each[r.count++] = (candidate){key_of_float(scores[i * ways + way]), way * boxes + i};
  start_ranking(&r);
  return r;
}

static void run_detection(const step *given, const step_args *args) {
  const detection_step *s = given->details;
  const detection_options *o = &s->options;
  const size_t classes = (size_t)o->classes, ways = o->is_by_class ? classes : 1;
  detections kept = {(void *)args->outputs[DETECTED_BOXES], (void *)args->outputs[DETECTED_CLASSES],
                     (void *)args->outputs[DETECTED_SCORES], 0,
                     o->is_by_class ? 1 : (size_t)o->classes_of_a_box};
  memset(kept.boxes, 0, s->room * sizeof *kept.boxes);
  memset(kept.classes, 0, s->room * sizeof(float));
  memset(kept.scores, 0, s->room * sizeof(float));
  candidate *room = args->scratch;
  ranking all =
      rank_scores((const void *)args->inputs[BEST_SCORES], s->boxes, ways, o->least_score, room + classes);
  while (all.count > 0 && kept.count < (size_t)o->most_detections) {
    const size_t best = take_best(&all), index = best % s->boxes;
    const float *scores = (const float *)args->inputs[DETECTOR_SCORES] + index * classes;
    const box b = decoded((const float *)args->inputs[DETECTOR_OFFSETS] + index * s->offsets_of_a_box,
                          (const float *)args->inputs[DETECTOR_ANCHORS] + index * 4, o->divisors);
    if (is_suppressed(o, &kept, &b, best / s->boxes)) continue;
    ranking own = rank_scores(scores, 1, o->is_by_class ? 0 : classes, -INFINITY, room);
    for (size_t i = 0; i < min_size(kept.slots_each, classes); i++) {
      const size_t slot = kept.count * kept.slots_each + i,
                   label = o->is_by_class ? best / s->boxes : take_best(&own);
      kept.boxes[slot] = b, kept.classes[slot] = (float)label, kept.scores[slot] = scores[label];
    }
    kept.count++;
  }
  *(float *)args->outputs[DETECTED_COUNT] = (float)kept.count;
}

/* The step takes only the classes' scores, and then the best of each box as a fourth input. */
static tensor *decompose(formula *f, const node *n) {
  if (n->input_count > BEST_SCORES) return NULL;
  const detection_options *o = n->options;
  tensor *given = n->inputs[DETECTOR_SCORES],
         *y[] = {n->outputs[0], n->outputs[1], n->outputs[2], n->outputs[3]};
  const size_t classes = (size_t)o->classes;
  tensor *scores = sliced(f, given, 2, last_dim(given) - classes, classes),
         *inputs[] = {n->inputs[DETECTOR_OFFSETS], scores, n->inputs[DETECTOR_ANCHORS],
                      o->is_by_class ? scores : reduced_along(f, KERN_FUNCTION_MAXIMUM, scores, 2)};
  apply_for_several(f, WITH_OPTIONS(detection, o), inputs, COUNT_OF(inputs), y, COUNT_OF(y));
  for (size_t i = 1; i < COUNT_OF(y); i++) finish(f, y[i], n->outputs[i]);
  return y[0];
}

static kern_status lower(planner *p, const node *n) {
  const detection_options *o = n->options;
  tensor *offsets = n->inputs[DETECTOR_OFFSETS], *scores = n->inputs[DETECTOR_SCORES],
         *best = n->inputs[BEST_SCORES], *const *y = n->outputs;
  const detection_step s = {*o, offsets->shape.dims[1], last_dim(offsets), element_count(y[DETECTED_SCORES])};
  return add_step(
      p,
      (step_request){
          .name = "detection",
          .run = run_detection,
          DETAILS(s),
          .inputs = OPERANDS(whole(offsets), whole(scores), whole(n->inputs[DETECTOR_ANCHORS]), whole(best)),
          .outputs = OPERANDS(whole(y[0]), whole(y[1]), whole(y[2]), whole(y[3])),
          .scratch_bytes = bytes_of((uint64_t)o->classes + element_count(best), sizeof(candidate)),
          .division.items = 1,
          .folding_work = work_of(element_count(best), (uint64_t)o->most_detections)});
}

const node_kind detection_kind = {.options_size = sizeof(detection_options),
                                  .types = F32_TYPE,
                                  .infer = infer,
                                  .decompose = decompose,
                                  .lower = lower};
