/* Works out what a model's outputs are, from its metadata, their shapes and their values. */
#pragma once

#include "cli/model/labels.h"
#include "cli/settings.h"
#include "testkit/model_buffers.h"

typedef enum {
  NUMBERS,  /* of which nothing more is known */
  CLASSES,  /* a score for each */
  SEGMENTS, /* for each pixel, a class or a score for each class */
  PICTURE,
  DETECTIONS /* one of the outputs that together list the boxes */
} output_kind;

typedef struct {
  const kern_tensor_info *info;
  const void *data;
  double least, most; /* NaN if it has no number */
  size_t place_of_most, nans;
  size_t height, width, channels; /* of segments or a picture */
  bool is_planar;
  output_kind kind;
  const char *const *names; /* of its classes */
  size_t name_count;
} output;

/* After a run. `labels` has a list for each output. */
output examine_output(const settings *s, const model_buffers *b, size_t index, const label_list *labels);
/* NULL if it has none. */
const char *name_of_class(const output *o, size_t number);

double pixel_value(const output *o, size_t pixel, size_t channel);
#define NO_CLASS SIZE_MAX
enum { MOST_SEGMENT_CLASSES = 1 << 16 };
/* Of segments. A mask of one channel has class 0 where it is above a half, and elsewhere NO_CLASS. */
size_t class_of_pixel(const output *o, size_t pixel);
