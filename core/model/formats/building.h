/* What any format's reader needs in order to build a network that makes sense. */
#pragma once

#include "model/graph/network.h"
#include "model/operators/formula.h"

typedef struct {
  const uint8_t *bytes;
  size_t size;
  const char *path; /* NULL if it was given as bytes, which are then the caller's and must stay as they are */
} model_file;

kern_status add_graph(network *net, graph **made);
/* Adds the node at the end, if all that it reads has a value by now and nothing that it writes has. */
kern_status append_checked_node(graph *g, const node *description);
kern_status add_checked_input(graph *g, tensor *t);
kern_status add_checked_output(graph *g, tensor *t);

typedef struct {
  tensor *first;          /* in the start graph */
  tensor *before, *after; /* a run of the main graph */
  size_t file_index;      /* or SIZE_MAX */
} state_tensors;
/* After the main graph's other inputs and outputs. */
kern_status add_to_state(network *net, state_tensors t);

/* A copy of a name after `prefix`, cut to a sane length and without control characters. */
kern_status copy_name(arena *memory, const char *prefix, const uint8_t *name, size_t length,
                      const char **text);

/* A formula whose nodes have no shapes yet. They are checked, and go at the end. */
formula formula_without_shapes(graph *g, node_origin origin, const char *name);
