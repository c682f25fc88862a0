/* A graph: nodes in an order in which they can run, joined by tensors. The functions that change it keep each
 * tensor's producer and readers up to date. */
#pragma once

#include "model/graph/arena.h"
#include "model/graph/kind.h"
#include "model/graph/tensor.h"

/* The file's operator that a node came from. */
typedef struct {
  size_t index;
  const char *name;  /* of its type */
  const char *label; /* its own name, or NULL */
  bool is_float16;   /* the file has it compute in that type */
  bool keeps_floats; /* even in the fast mode */
} node_origin;

typedef struct node {
  const node_kind *kind;
  kern_function function; /* of a unary, binary or reduce node; else 0 */
  void *options;          /* the kind's own struct */
  node_origin origin;
  size_t input_count, output_count;
  tensor **inputs, **outputs; /* an input that is left out is NULL */
  struct node *previous, *next;
  /* Its floats are on their way to 8 bits. It then takes only kernels whose bits are the same on every ISA.
   */
  bool needs_same_bits;
} node;

typedef struct graph {
  arena *memory, *constants; /* the second is for the data of constants */
  size_t index;              /* among the graphs of its model */
  node *first, *last;
  size_t node_count, tensor_count;
  tensor **inputs, **outputs;
  size_t input_count, output_count;
} graph;

static inline tensor *output_of(const node *n) { return n->outputs[0]; }
/* NULL if the node has no such input. */
static inline tensor *optional_input(const node *n, size_t index) {
  return index < n->input_count ? n->inputs[index] : NULL;
}

bool has_constant_inputs(const node *n);
/* The node may be NULL. */
static inline bool has_role(const node *n, quantization_role role) { return n && n->kind->role == role; }
/* Pins the open sizes of its inputs, and the values of its parameters, unless its kind takes them. */
kern_status pin_what_it_reads(graph *g, const node *n);
/* That, and then the kind's `infer`. */
kern_status infer_node(graph *g, node *n);

/* A new tensor with the name, the type and the first scale of `like`. */
kern_status new_tensor(graph *g, const tensor *like, extents shape, tensor **made);
/* The same, with all its scales and any contents. */
kern_status copy_tensor(graph *g, const tensor *source, extents shape, tensor **copy);
/* Gives it zeroed contents, for the caller to fill. */
kern_status make_constant(graph *g, tensor *t, void *data_pointer);
/* Makes it a constant with those values, or symbolic if any has a symbol. */
kern_status set_values(graph *g, tensor *t, const sym_int *values);
/* Likewise, for a list of those sizes. */
kern_status set_values_to_shape(graph *g, tensor *t, const extents *shape);
/* Makes a symbolic tensor a constant. */
kern_status pin_values(graph *g, tensor *t);
/* A new constant with a copy of the data. */
kern_status new_constant(graph *g, const tensor *like, extents shape, const void *data, tensor **made);

kern_status add_input(graph *g, tensor *t);
kern_status add_output(graph *g, tensor *t);

/* A copy of the description with its own lists and options, which is not yet part of the graph. Options that
 * are NULL become zeros. */
kern_status new_node(graph *g, const node *description, node **made);
/* Puts it before another node, or with NULL at the end. */
void insert_node(graph *g, node *n, node *before);
/* Both of those. */
kern_status add_node(graph *g, const node *description, node *before);

/* The caller sees to it that the order ends up sound. */
void move_to_end(graph *g, node *n);

/* Removes that node alone. */
void detach_node(graph *g, node *n);
/* These four also remove whatever only that node needed. */
void remove_node(graph *g, node *n);
/* Makes `n` do what the description says. It keeps its outputs and its place. */
kern_status replace_node(graph *g, node *n, const node *description);
/* The same, for a kind that has no options. */
kern_status turn_into(graph *g, node *n, const node_kind *kind, tensor *const *inputs, size_t count);
void replace_input(graph *g, node *n, size_t index, tensor *t);
/* Removes the nodes whose outputs nothing reads. One without outputs is there for its effect, and stays. */
void remove_unused_nodes(graph *g);

/* Puts the node's number and name before the last error, unless the status is KERN_OK. */
kern_status blame(node_origin origin, kern_status status);
