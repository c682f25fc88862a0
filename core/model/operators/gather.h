/* Takes the slices that the second input's indices name. An index outside its axis fails the run. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  int32_t axis;
  int32_t batch_axes; /* the first so many go together in both inputs. It may count from the indices' end */
  bool has_tuples;    /* the indices' last axis holds an index for each of several axes, from `axis` on */
} gather_options;
extern const node_kind gather_kind;
