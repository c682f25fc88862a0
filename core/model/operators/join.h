/* Nodes that copy their inputs into parts of the output. */
#pragma once

#include "model/graph/graph.h"

/* The second input has the amounts before and after each axis. What is added stands for 0. */
extern const node_kind pad_kind;

typedef struct {
  int32_t axis;
  bool adds_axis; /* each input first gets an axis of size 1 there */
} join_options;

extern const node_kind join_kind;
