/* The boxes that a detector's outputs list. */
#pragma once

#include "cli/model/labels.h"
#include "cli/settings.h"
#include "testkit/model_buffers.h"

typedef struct {
  size_t number;     /* of its class */
  const char *label; /* or NULL */
  double score;
  double left, top, right, bottom; /* as shares of the picture's width and height */
} detection;

typedef struct {
  detection *items; /* those that reach the threshold, best first. Release with free() */
  size_t count;
  double best_score; /* of all; NaN if there is none */
} detection_list;

/* These two are for after a run. `labels` has a list for each output. */
bool has_detections(const model_buffers *b);
detection_list read_detections(const settings *s, const model_buffers *b, const label_list *labels);
