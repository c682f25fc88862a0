/* Runs a model's graphs, a segment at a time. Each graph has a frame, which holds the tensors between its
 * segments and the segments that have been planned. No graph runs within itself, so one frame is enough. */
#pragma once

#include "model/run/model.h"

/* Memory that only grows, and that loses its contents when it does. */
typedef struct {
  char *bytes;
  size_t size;
} growing_buffer;

/* The contents may lie in the buffer itself. If it fails, the buffer is as it was. */
kern_status fill_buffer(growing_buffer *b, const void *contents, size_t bytes);

/* Where a tensor is written. It has two sides, so that one can be read while the other is written. */
typedef struct {
  growing_buffer sides[2];
  size_t side;
} tensor_home;

typedef struct {
  const outline *outline;
  /* These three go by the tensors' ids, or are as long. */
  value *values;
  tensor_home *homes;
  void **addresses; /* of one segment's inputs and outputs */
  segment **kept;   /* for each position, those that start there, the last used first */
} frame;

typedef struct {
  kern_model *model;
  frame *frames; /* for each graph */
  growing_buffer workspace, seconds;
  size_t turns_left;
  kern_step_observer observer; /* or NULL */
  void *observer_argument;
} frame_set;

/* On failure too, it must be released. */
kern_status frames_create(kern_model *model, frame_set *all);
void frames_release(frame_set *all);

/* With the values of the main graph's inputs set, computes those of its outputs. */
kern_status frames_run(frame_set *all);
