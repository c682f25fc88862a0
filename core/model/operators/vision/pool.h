/* The maximum or the average of each window of an image. */
#pragma once

#include "model/operators/clamp.h"
#include "model/operators/window.h"

typedef struct {
  float_range clamp;
  window window; /* without dilation */
  bool is_average;
} pool_options;

extern const node_kind pool_kind;

typedef struct {
  kern_operator op;
  const window *window;
  float_range clamp;
  kern_scale scale; /* of a MEAN */
  tensor *x, *y;
  const size_t *image, *result; /* the four dimensions that x and y are taken to have */
} pool_request;

kern_status add_pool(planner *p, const pool_request *request);
