/* All that a file says of a model, for any shapes of its inputs. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  arena memory, constants; /* of all its graphs */

  /* The first is the main graph. Its inputs and outputs are the caller's, and then the state: what a run
   * leaves in such an output, the next one finds in the input. The others are branches and parts of loops. */
  graph **graphs;
  size_t graph_count, state_count;
  kern_tensor_info *state;
  graph *start; /* it has no inputs, and its outputs are the state before the first run */

  /* The caller's inputs and outputs, with the shapes that the file stores. */
  kern_tensor_info *inputs, *outputs, *optional_inputs;
  size_t input_count, output_count, optional_input_count;

  kern_tensor_info *tensors; /* of one that is only described, which has no graphs */
  size_t tensor_count;
  kern_metadata *metadata;
  size_t metadata_count;
  size_t stored_bytes;     /* of the file, and of those beside it that hold its weights */
  bool rescales_in_floats; /* as its format defines 8-bit results */
  const char **signatures; /* their names */
  size_t signature_count;
  const char *lacking; /* what kern would need, apart from what nodes and tensors name; or NULL */
} network;

/* Calls the function for each use of a tensor, as a node's input or output or as a graph's output, until it
 * fails. */
kern_status visit_tensors(const network *net, kern_status (*visit)(void *argument, tensor *t),
                          void *argument);
