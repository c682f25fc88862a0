/* A loaded model. Only its count of references, its programs and its store of packed weights ever change. */
#pragma once

#include "model/graph/network.h"
#include "model/run/segment_cache.h"

struct kern_model {
  plan_settings settings;
  atomic_size_t references; /* the caller's, and each runner's */
  network network;
  outline *outlines;          /* for each graph */
  shared_programs **programs; /* for each graph, and each position in it */
  size_t most_turns;
  char *file; /* NULL, or what its constants point into */

  segment *stored;          /* NULL, or the main graph's first one, for the stored shapes */
  bool shows_stored_only;   /* it then tells the steps, but its program is gone */
  const char *needs_runner; /* NULL if `stored` is all that a run takes; or else why not */
};

static inline const graph *main_graph(const kern_model *model) { return model->network.graphs[0]; }

static inline uint32_t open_axes_of(const kern_tensor_info *input) {
  return input->has_open_rank ? ALL_AXES : input->open_axes;
}

static inline kern_status require_runnable(const kern_model *model) {
  REQUIRE_POINTER(model);
  return model->outlines ? KERN_OK
                         : REFUSE("the model was loaded with KERN_MODEL_DESCRIBE, so it cannot run");
}
