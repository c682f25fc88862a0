#include "cli/model/outputs.h"

#include "cli/model/detections.h"
#include "testkit/names.h"

#include <math.h>

static void find_extremes(output *o) {
  o->least = o->most = NAN;
  for (size_t i = 0, count = tensor_elements(o->info); i < count; i++) {
    const double value = real_at(o->info, o->data, i);
    o->nans += isnan(value) != 0;
    if (value > o->most || isnan(o->most)) o->most = value, o->place_of_most = i;
    o->least = fmin(o->least, value);
  }
}

/* Each of a quantized softmax's many small values may round to 0. */
static bool are_probabilities(const output *o) {
  const size_t count = tensor_elements(o->info);
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += real_at(o->info, o->data, i);
  const double slack = fmin(0.01 + o->info->scale / 2 * (double)count, 0.5);
  return o->least >= 0 && o->most <= 1 && fabs(sum - 1) <= slack;
}

static bool has_whole_numbers(const kern_tensor_info *t) { return !is_float_type(t->type) && t->scale == 0; }

/* Whether two neighbouring axes of an input have these sizes. */
static bool is_size_of_input(const kern_model *model, const size_t *sides) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; (t = kern_model_input(model, i)) != NULL; i++)
    for (size_t axis = 1; t->rank == 4 && axis <= 2; axis++)
      if (t->shape[axis] == sides[0] && t->shape[axis + 1] == sides[1]) return true;
  return false;
}

static bool is_colour_count(size_t n) { return n == 1 || n == 3; }

/* Returns how well the axes suit an image that way round: not at all at 0. */
static int rate_layout(const kern_model *model, const size_t *sides, size_t channels,
                       const label_list *labels) {
  enum { SMALLEST_PICTURE = 8 };
  if (sides[0] < 2 || sides[1] < 2 || channels == 0) return 0;
  return 4 * (labels_for(labels, channels) != NULL) + 2 * is_size_of_input(model, sides) +
         (is_colour_count(channels) && sides[0] >= SMALLEST_PICTURE && sides[1] >= SMALLEST_PICTURE);
}

static bool find_layout(const kern_model *model, const label_list *labels, output *o) {
  const size_t rank = o->info->rank, *dims = o->info->shape;
  if ((rank != 3 && rank != 4) || dims[0] != 1) return false;
  if (rank == 3) {
    o->height = dims[1], o->width = dims[2], o->channels = 1;
    return is_size_of_input(model, dims + 1) && dims[1] > 1 && dims[2] > 1;
  }
  const int as_pixels = rate_layout(model, dims + 1, dims[3], labels),
            as_planes = rate_layout(model, dims + 2, dims[1], labels);
  o->is_planar = as_planes > as_pixels;
  o->height = dims[1 + o->is_planar], o->width = dims[2 + o->is_planar],
  o->channels = dims[o->is_planar ? 1 : 3];
  return as_pixels || as_planes ||
         (o->info->meaning.content == KERN_CONTENT_PICTURE && tensor_elements(o->info));
}

static bool are_class_numbers(const output *o) {
  return o->channels == 1 && has_whole_numbers(o->info) && o->info->type != KERN_TYPE_U8 && o->least >= 0 &&
         o->most < MOST_SEGMENT_CLASSES;
}

static output_kind kind_of_image(output *o, const label_list *labels) {
  if (are_class_numbers(o) ||
      (o->channels == 1 && has_whole_numbers(o->info) && o->least >= 0 && o->most < (double)labels->count)) {
    o->names = labels->names, o->name_count = labels->count;
    return SEGMENTS;
  }
  o->names = labels_for(labels, o->channels), o->name_count = o->names ? o->channels : 0;
  const bool is_mask = o->names && o->least >= 0 && o->most <= 1;
  if (o->channels == 1) return is_mask ? SEGMENTS : PICTURE;
  if (o->channels == 3 && o->names == NULL) return PICTURE;
  return o->channels <= MOST_SEGMENT_CLASSES ? SEGMENTS : NUMBERS;
}

output examine_output(const settings *s, const model_buffers *b, size_t index, const label_list *labels) {
  output o = {&b->results[index], .data = b->outputs[index]};
  const size_t count = tensor_elements(o.info);
  find_extremes(&o);
  labels += index;
  if (o.info->meaning.content >= KERN_CONTENT_BOXES && has_detections(b)) {
    o.kind = DETECTIONS;
  } else if (is_flat(o.info) && count > 0) {
    o.names = labels_for(labels, count), o.name_count = o.names ? count : 0;
    const bool are_scores = !has_whole_numbers(o.info) && count > 1 && are_probabilities(&o);
    o.kind = o.names || s->top || are_scores ? CLASSES : NUMBERS;
  } else if (find_layout(b->model, labels, &o)) {
    o.kind = kind_of_image(&o, labels);
  }
  return o;
}

const char *name_of_class(const output *o, size_t number) {
  return number < o->name_count ? o->names[number] : NULL;
}

double pixel_value(const output *o, size_t pixel, size_t channel) {
  return real_at(o->info, o->data,
                 o->is_planar ? channel * o->height * o->width + pixel : pixel * o->channels + channel);
}

size_t class_of_pixel(const output *o, size_t pixel) {
  double best = pixel_value(o, pixel, 0);
  if (o->channels == 1) return has_whole_numbers(o->info) ? (size_t)best : best > 0.5 ? 0 : NO_CLASS;
  size_t found = 0;
  for (size_t c = 1; c < o->channels; c++) {
    const double score = pixel_value(o, pixel, c);
    if (score > best) best = score, found = c;
  }
  return found;
}
