/* What the parts of the reader share. Field numbers and names are those of TFLite's schema.fbs. */
#pragma once

#include "model/formats/building.h"
#include "model/formats/tflite/flatbuffer.h"
#include "model/formats/tflite/names.h"

enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };

typedef struct {
  network *net;
  flat_vector subgraphs, codes, buffers;
  struct operator_code *known_codes; /* for each code */
  struct called_graph *called;       /* for each subgraph */
  struct variable *variables;
  size_t variable_count;
  size_t tensor_count, operator_count; /* in all the subgraphs that have been read */
} file_reader;

/* What a subgraph is read as. */
typedef enum { AS_MAIN, AS_START, AS_CALLED } subgraph_role;

typedef struct {
  file_reader *file;
  graph *graph;
  subgraph_role role;
  size_t depth, height; /* how many graphs call each other above it, and below it */
  flat_table table;
  tensor **tensors;
  size_t tensor_count;
  size_t *variable_numbers; /* by the ids of the tensors: the variable that one stands for, from 1; or 0 */
  size_t handle_count;
} subgraph_reader;

typedef struct {
  subgraph_reader *subgraph;
  node node;           /* a description, with the kind and function of the operator's row */
  flat_table options;  /* absent, if the file has none */
  const char *lacking; /* or NULL */
} operator_reader;

/* subgraphs.c */
/* Reads its tensors, inputs and operators into the reader's graph, but not its outputs. */
kern_status read_subgraph(subgraph_reader *r, int64_t index);
kern_status tensor_at(const subgraph_reader *r, int64_t index, tensor **found);
/* The graph of a branch or a loop. */
kern_status read_called_graph(subgraph_reader *caller, int64_t index, const graph **found);

/* tensors.c */
/* What the caller gives for an input takes the place of anything stored. */
kern_status read_tensor(const file_reader *file, flat_table from, bool is_input, graph *g, tensor **made);
uint32_t read_open_axes(flat_table tensor_table, size_t rank);
kern_status read_name(arena *memory, const char *prefix, flat_vector string, const char **text);
/* The contents of one of the model's buffers. */
flat_vector buffer_bytes(flat_table buffer);

/* operators.c */
kern_status prepare_operator_codes(file_reader *file);
kern_status read_operator(subgraph_reader *r, flat_table from, size_t index);

/* options.c. Each function adds the nodes of an operator. */
typedef kern_status operator_function(operator_reader *op);
/* Adds the described node with these options; or if something is lacking, a node that says what. */
kern_status emit(operator_reader *op, const void *options);
operator_function read_plain, read_convolution, read_depthwise_convolution, read_transposed_convolution,
    read_batch_matmul, read_fully_connected, read_average_pool, read_max_pool, read_arithmetic,
    read_unclamped, read_relu, read_relu6, read_relu_n1_to_1, read_relu_0_to_1, read_leaky_relu, read_softmax,
    read_reducer, read_bilinear_resize, read_nearest_resize, read_reshape, read_squeeze, read_depth_to_space,
    read_strided_slice, read_concatenation, read_pack, read_space_to_batch, read_gather, read_if, read_while;

/* variables.c */
operator_function read_call_once, read_variable_handle, read_variable_value, read_assignment;
/* Adds the variables that outlast a run to the inputs and outputs of the main graph. */
kern_status add_state(subgraph_reader *main_reader);

/* metadata.c */
kern_status read_metadata(flat_vector entries, flat_vector buffers, network *net);
