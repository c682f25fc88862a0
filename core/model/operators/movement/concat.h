/* Copies its inputs into parts of the output, one after another along an axis. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  int32_t axis;
  bool adds_axis; /* each input first gets an axis of size 1 there */
} concat_options;

extern const node_kind concat_kind;
