/* A segment is a plan for some neighbouring nodes of a graph, and what it was made for. Most graphs are one.
 * But where a value that is computed decides a shape or a branch, the segment ends. The next one is planned
 * once that value is there. */
#pragma once

#include "model/compile/outline.h"
#include "model/plan/planner.h"

/* A tensor between segments. A graph has an array of them, by the tensors' ids. */
typedef struct {
  extents shape;
  const void *data; /* NULL while only the shape is known */
  tensor *planned;  /* while a segment is planned, what stands for it there; else NULL */
} value;

typedef struct {
  size_t id, bytes;
  extents shape;
  const void *data; /* of a condition */
} port;

typedef struct segment {
  plan plan;
  size_t first, end;      /* positions */
  port *inputs, *outputs; /* those of the plan */
  port *conditions;       /* the values that it was made for */
  size_t input_count, output_count, condition_count;
  struct segment *next; /* for whoever keeps it */
} segment;

typedef struct {
  plan_settings *settings;
  const outline *outline;
  size_t first;
  value *values;     /* set for all that the nodes before `first` have left */
  size_t file_bytes; /* which bound its memory */
} segment_request;

/* A segment from position 0 has all the graph's inputs, in order. If it is the whole of the main graph, the
 * same goes for the outputs. */
kern_status plan_segment(const segment_request *request, segment **made);
bool segment_fits(const segment *s, const value *values);
void destroy_segment(segment *s);
