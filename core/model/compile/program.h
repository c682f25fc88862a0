/* A program is some neighbouring nodes of a graph, rewritten and with their weights packed, for all sizes
 * that pass its guards. It is immutable, so all runners may share it.
 *
 * Most graphs are one program. But where a value that is computed decides a shape or a branch, the program
 * ends. The next one is compiled once that value is there. */
#pragma once

#include "model/compile/outline.h"
#include "model/plan/planner.h"

#define ALL_AXES UINT32_MAX

/* A tensor between programs. A graph has an array of them, by the tensors' ids. */
typedef struct {
  extents shape;
  const void *data;   /* NULL while only the shape is known */
  uint32_t open_axes; /* a bit for each whose size may well be another next time */
  tensor *compiled;   /* while a program is compiled, what stands for it there; else NULL */
} value;

/* A value that a program takes or gives. */
typedef struct {
  size_t id;
  extents shape;           /* an open size is a variable */
  const void *data;        /* of a condition that must have these bytes */
  const sym_int *symbolic; /* of one whose elements are variables */
  size_t bytes;
  uint32_t open_axes; /* of an output */
} port;

typedef struct program {
  arena memory;
  size_t first, end; /* positions */
  graph graph;
  symbol_table symbols;
  weight_store *store;
  port *inputs, *outputs; /* those of its graph */
  port *conditions;       /* the values that it was compiled with */
  size_t input_count, output_count, condition_count;
  size_t most_tensors, most_options; /* of one node. The second is in bytes */

  /* These are for whoever keeps it. */
  struct program *next;
  size_t users;
} program;

typedef struct {
  plan_settings *settings;
  const outline *outline;
  size_t first;
  value *values;        /* set for all that the nodes before `first` have left */
  bool describes_steps; /* of the plan */
} program_request;

/* A program from position 0 has all the graph's inputs, in order. If it is the whole of the main graph, the
 * same goes for the outputs. */
kern_status compile_program(const program_request *request, program **made);
/* Whether it serves these values. If so, `sizes` gets the value of each of its symbols. */
bool program_fits(const program *self, const value *values, int64_t *sizes);
/* Where what its steps need is kept. A model with one plan lets go of the program. */
static inline weight_store *store_of(const program *self, plan_settings *settings) {
  return settings->keeps_constants ? self->store : &settings->packed_weights;
}
static inline size_t program_size(const program *self) { return self->memory.size + self->store->bytes; }
void destroy_program(program *self);
