#include "cli/model/detections.h"

#include <math.h>
#include <stdlib.h>

static size_t find_output(const model_buffers *b, kern_content content) {
  size_t i = 0;
  while (i < b->output_count && b->results[i].meaning.content != content) i++;
  return i;
}

static size_t elements_of(const model_buffers *b, kern_content content) {
  const size_t i = find_output(b, content);
  return i < b->output_count ? tensor_elements(&b->results[i]) : 0;
}

static double value_of(const model_buffers *b, kern_content content, size_t index) {
  const size_t i = find_output(b, content);
  return real_at(&b->results[i], b->outputs[i], index);
}

/* Raw detectors also describe their outputs as boxes and scores, but have no classes. */
bool has_detections(const model_buffers *b) {
  const size_t count = elements_of(b, KERN_CONTENT_BOX_SCORES);
  return count && elements_of(b, KERN_CONTENT_BOX_CLASSES) == count &&
         elements_of(b, KERN_CONTENT_BOXES) == 4 * count && elements_of(b, KERN_CONTENT_BOX_COUNT) <= 1;
}

static void read_box(const model_buffers *b, size_t index, detection *d) {
  const kern_meaning *m = &b->results[find_output(b, KERN_CONTENT_BOXES)].meaning;
  const kern_tensor_info *input = kern_model_input(b->model, 0);
  double n[4];
  for (size_t i = 0; i < 4; i++) {
    n[i] = value_of(b, KERN_CONTENT_BOXES, 4 * index + m->box_order[i]);
    if (m->box_in_pixels && input && input->rank == 4) n[i] /= (double)input->shape[i % 2 ? 1 : 2];
  }
  for (size_t axis = 0; axis < 2; axis++) {
    if (m->box_form == KERN_BOX_CENTRE) n[axis] -= n[axis + 2] / 2;
    if (m->box_form != KERN_BOX_SIDES) n[axis + 2] += n[axis];
  }
  for (size_t i = 0; i < 4; i++) n[i] = fmin(fmax(n[i], 0), 1);
  d->left = n[0], d->top = n[1], d->right = n[2], d->bottom = n[3];
}

/* Metadata that lists the outputs in another order has its labels on another of them. A user's file often
 * starts with a background that the detector does not count. */
static label_list labels_of_detector(const settings *s, const model_buffers *b, const label_list *labels) {
  if (s->labels) return without_background(labels[0]);
  size_t i = find_output(b, KERN_CONTENT_BOX_CLASSES);
  for (size_t k = 0; labels[i].count == 0 && k < b->output_count; k++) i = k;
  return labels[i];
}

static int by_falling_score(const void *a, const void *b) {
  const double first = ((const detection *)a)->score, second = ((const detection *)b)->score;
  return (first < second) - (first > second);
}

detection_list read_detections(const settings *s, const model_buffers *b, const label_list *labels) {
  double count = (double)elements_of(b, KERN_CONTENT_BOX_SCORES);
  if (elements_of(b, KERN_CONTENT_BOX_COUNT))
    count = fmin(count, fmax(value_of(b, KERN_CONTENT_BOX_COUNT, 0), 0));
  const label_list names = labels_of_detector(s, b, labels);
  detection_list found = {checked_calloc((size_t)count + 1, sizeof(detection)), .best_score = NAN};
  for (size_t i = 0; i < (size_t)count; i++) {
    detection d = {(size_t)fmin(fmax(value_of(b, KERN_CONTENT_BOX_CLASSES, i), 0), INT32_MAX),
                   .score = value_of(b, KERN_CONTENT_BOX_SCORES, i)};
    found.best_score = fmax(found.best_score, d.score);
    if (!(d.score >= s->threshold)) continue;
    d.label = d.number < names.count ? names.names[d.number] : NULL;
    read_box(b, i, &d);
    found.items[found.count++] = d;
  }
  qsort(found.items, found.count, sizeof(detection), by_falling_score);
  return found;
}
