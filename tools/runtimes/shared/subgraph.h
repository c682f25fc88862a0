/* One of a .tflite file's graphs with its tensors, as LiteRT's interpreter holds them: the user resizes the
 * inputs, allocates, writes to the inputs, invokes and reads the outputs. Python's Interpreter and
 * libtensorflowlite_c.so both stand on it. One thread at a time may use it.
 *
 * Its state is of two kinds. Resource variables last as long as it does. Variable tensors, such as an LSTM's,
 * can be read and written like inputs, and start afresh whenever the tensors are allocated anew. */
#pragma once

#include "runtimes/shared/blocks.h"
#include "runtimes/shared/tflite_file.h"

typedef struct {
  const kern_tensor_info *stored; /* in the catalogue */
  kern_type type;
  size_t rank, shape[KERN_MAX_RANK], bytes;
  /* It stays the same for as long as `bytes` does. It is NULL until the tensors are allocated, and for a
   * variable until show_variable(). */
  block *memory;
  size_t state_index; /* of a variable */
} held_tensor;

typedef struct {
  held_tensor *items;
  size_t count;
} held_list;

typedef struct {
  tflite_file *file;
  size_t graph;
  char *signature; /* NULL for the first graph */
  kern_model *model;
  kern_runner *runner;
  held_list inputs, outputs, variables;
  bool has_chosen_outputs, uses_resource_variables;
  bool is_allocated;
  bool needs_trial; /* the outputs still have the shapes from before a resize */
} subgraph;

/* The file must outlast it. */
kern_status create_subgraph(tflite_file *file, size_t graph, const char *signature, subgraph **made);
void destroy_subgraph(subgraph *g);

/* By its index in the file. NULL if the list does not have it. */
held_tensor *find_held(const held_list *list, size_t index);
static inline kern_tensor tensor_of(const held_tensor *t) {
  return (kern_tensor){t->type, t->rank, t->shape, t->memory ? t->memory->data : NULL};
}

/* Loads the model again, to give these tensors of the file as its outputs. Only this moves held tensors. */
kern_status choose_outputs(subgraph *g, const size_t *indices, size_t count);

/* If it is `strict`, only the axes that the file leaves open may change. */
kern_status resize_input(subgraph *g, held_tensor *input, size_t rank, const size_t *shape, bool strict);
/* Does nothing unless an input has been resized since. Tensors whose size has changed hold zeros. */
kern_status allocate_tensors(subgraph *g);
/* Where values decide the outputs' shapes, only a run can tell them. This makes one, on zeros and apart from
 * the state, unless there has been one since the last resize. */
void find_output_shapes(subgraph *g);

typedef struct {
  block *const *inputs;                     /* NULL, or what to read instead of each input's memory */
  void (*before_long_work)(void *argument); /* as in kern_run_options */
  void *argument;
} invocation;
kern_status invoke(subgraph *g, invocation how);

/* Gives a variable its memory. From then on, runs take the state from there and leave it there. */
kern_status show_variable(subgraph *g, held_tensor *variable);
void reset_variables(subgraph *g);
