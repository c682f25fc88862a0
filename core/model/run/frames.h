/* Runs a model's graphs, a segment at a time. Each graph has a frame, which holds the tensors between its
 * segments and the segments that have been bound. No graph runs within itself, so one frame is enough. */
#pragma once

#include "model/run/buffer.h"
#include "model/run/model.h"

/* Where a tensor is written. It has two sides, so that one can be read while the other is written. */
typedef struct {
  growing_buffer sides[2];
  size_t side;
  size_t output;   /* which of the main graph's outputs it is, from 1; or 0 */
  bool is_carried; /* by a loop, whose body writes it while reading the value of the turn before */
} tensor_home;

typedef struct {
  const outline *outline;
  /* These go by the tensors' ids, or are as long. */
  value *values;
  tensor_home *own_homes, **homes; /* a branch writes its results to the homes of its caller */
  void **addresses;                /* of one segment's inputs and outputs */
  segment **kept;                  /* for each position, those that start there, the last used first */
  bool has_run;
} frame;

/* Where a run was told to put an output. */
typedef struct {
  void *data; /* NULL for its home */
  size_t bytes;
  bool was_asked;
  bool is_an_input; /* it starts where one does */
} output_place;

typedef struct {
  kern_model *model;
  frame *frames; /* for each graph */
  growing_buffer workspace, seconds;
  size_t turns_left;
  uint64_t work; /* of this run so far, until that is long */
  cache_counts counts;
  atomic_bool is_cancelled;
  bool is_rehearsing;       /* a branch that is not taken */
  kern_run_options options; /* of this run */
  output_place *places;     /* for each of the caller's outputs */
} frame_set;

/* On failure too, it must be released. */
kern_status frames_create(kern_model *model, frame_set *all);
void frames_release(frame_set *all);

/* The one that starts at this position and fits the frame's values. It is bound unless it has been kept. */
kern_status segment_at(frame_set *all, frame *f, size_t position, const segment **found);
/* Runs the frame's graph, whose inputs have their values. If it `ends_run`, nothing can fail after it. */
kern_status run_frame(frame_set *all, frame *f, bool ends_run);

/* Makes room in the tensor's home, where its value then is. */
kern_status allocate_value(const frame_set *all, frame *f, size_t id, const extents *shape, size_t bytes,
                           void **data);

/* A shape is large, and in a loop or a stream it is mostly the one that is there already. */
static inline void set_value(value *v, const extents *shape, const void *data, uint32_t open_axes) {
  if (!have_same_sizes(&v->shape, shape)) v->shape = *shape;
  v->data = data, v->open_axes = open_axes;
}

/* For a value that takes the place of another. One that has changed its shape may well do so again. */
static inline uint32_t open_axes_after(const value *before, const extents *shape, uint32_t open_axes) {
  return before->data && !have_same_sizes(&before->shape, shape) ? ALL_AXES : before->open_axes | open_axes;
}

/* ---- control_flow.c ---- */

kern_status run_branch(frame_set *all, frame *f, const node *n, bool ends_run);
kern_status run_loop(frame_set *all, frame *f, const node *n);

/* ---- outputs.c: the caller's outputs, by their index ---- */

static inline bool is_wanted(const frame_set *all, size_t index) {
  return index >= all->model->network.output_count || all->options.wanted == NULL ||
         all->options.wanted[index];
}
/* Sets its entry of `places`, unless this run has asked already. */
kern_status ask_for_place(frame_set *all, size_t index, const extents *shape);
/* Likewise for all that this run has computed so far. */
kern_status ask_for_earlier_places(frame_set *all);
/* Once the graph has run: moves to their places those that are not there yet, and describes all. */
kern_status deliver_outputs(frame_set *all, kern_tensor *outputs);
