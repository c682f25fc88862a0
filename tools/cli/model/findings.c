#include "cli/model/findings.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_TOP = 5 };

typedef struct {
  size_t number;
  double value;
} entry;

/* Of equal values the first comes first, and NaN comes last. */
static int by_falling_value(const void *a, const void *b) {
  const entry *first = a, *second = b;
  const double x = fmax(first->value, -INFINITY), y = fmax(second->value, -INFINITY);
  return x != y ? (x < y) - (x > y) : (first->number > second->number) - (first->number < second->number);
}

/* Sorts the entries, and returns the end of the `top` highest. */
static const entry *rank_entries(entry *entries, size_t count, size_t top) {
  qsort(entries, count, sizeof *entries, by_falling_value);
  return entries + (top < count ? top : count);
}

static cJSON *append_class(cJSON *list, size_t number, const char *label, const char *key, double value) {
  cJSON *item = json_append_object(list);
  cJSON_AddNumberToObject(item, "class", (double)number);
  json_add_text(item, "label", label);
  cJSON_AddNumberToObject(item, key, value);
  return item;
}

static void add_classes(cJSON *list, const output *o, size_t top) {
  const size_t count = tensor_elements(o->info);
  entry *scores = checked_calloc(count, sizeof *scores);
  for (size_t i = 0; i < count; i++) scores[i] = (entry){i, real_at(o->info, o->data, i)};
  for (const entry *e = scores, *end = rank_entries(scores, count, top); e < end; e++)
    append_class(list, e->number, name_of_class(o, e->number), "score", e->value);
  free(scores);
}

static void add_segments(cJSON *list, const output *o, size_t top) {
  const size_t pixels = o->height * o->width, count = o->channels > 1 ? o->channels : (size_t)o->most + 1;
  entry *areas = checked_calloc(count, sizeof *areas);
  for (size_t i = 0; i < count; i++) areas[i].number = i;
  for (size_t pixel = 0, number; pixel < pixels; pixel++)
    if ((number = class_of_pixel(o, pixel)) < count) areas[number].value++;
  for (const entry *e = areas, *end = rank_entries(areas, count, top); e < end && e->value > 0; e++)
    append_class(list, e->number, name_of_class(o, e->number), "share", e->value / (double)pixels);
  free(areas);
}

void add_output(cJSON *result, const settings *s, const output *o) {
  static const char *const kinds[] = {"numbers", "classes", "segments", "picture", "detections"};
  cJSON *item = json_append_object(cJSON_GetObjectItem(result, "outputs"));
  json_add_text(item, "name", o->info->name);
  json_add_text(item, "kind", kinds[o->kind]);
  json_add_shape(item, "shape", o->info);
  cJSON_AddNumberToObject(item, "min", o->least);
  cJSON_AddNumberToObject(item, "max", o->most);
  cJSON_AddNumberToObject(item, "nans", (double)o->nans);
  if (is_flat(o->info) && tensor_elements(o->info) > 1)
    cJSON_AddNumberToObject(item, "argmax", (double)o->place_of_most);
  if (o->kind == CLASSES)
    add_classes(cJSON_AddArrayToObject(item, "classes"), o, or_default(s->top, USUAL_TOP));
  if (o->kind == SEGMENTS)
    add_segments(cJSON_AddArrayToObject(item, "segments"), o, or_default(s->top, SIZE_MAX));
}

void add_detections(cJSON *result, const detection_list *found, const picture *shown) {
  const double width = shown ? (double)shown->width : 1, height = shown ? (double)shown->height : 1;
  cJSON *list = cJSON_AddArrayToObject(result, "detections");
  for (const detection *d = found->items; d < found->items + found->count; d++) {
    cJSON *item = append_class(list, d->number, d->label, "score", d->score);
    cJSON_AddNumberToObject(item, "left", d->left * width);
    cJSON_AddNumberToObject(item, "top", d->top * height);
    cJSON_AddNumberToObject(item, "right", d->right * width);
    cJSON_AddNumberToObject(item, "bottom", d->bottom * height);
  }
  cJSON_AddNumberToObject(result, "best_score", found->best_score);
}
