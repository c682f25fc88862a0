/* The outputs that are a whole number of strides apart form a phase. They all take the same few taps, so each
 * phase is an ordinary convolution at stride 1, whose output is written with gaps for the other phases. No
 * zeros are put between the inputs, and so none are multiplied.
 *
 *   for each piece of the output that fits the cache, for each phase: convolve */
#pragma once

#include "model/operators/layers/packing.h"

/* A phase along one axis. Its output j is the node's `first + j * stride`, and reads inputs from `start + j`,
 * which are `dilation` apart. Its taps are the node's from `last_tap` down, `tap_step` apart. */
typedef struct {
  int64_t first, count, start, taps, last_tap, tap_step, dilation;
  bool is_empty; /* of taps */
} phase_axis;

static inline int64_t reach_of_phase(const phase_axis *a) { return (a->taps - 1) * a->dilation + 1; }

/* Its inputs are x and the output's shape. */
typedef struct {
  window window;
  size_t down, across, together; /* the phases along each axis, and how many count as one across */
  size_t weight_count;
  const packed_layer **phases;
} packed_transposed_options;
extern const node_kind packed_transposed_kind;

/* Of the phase with that index, for the output y. */
void find_phase_axes(const packed_transposed_options *o, size_t index, const tensor *y, phase_axis axes[2]);
