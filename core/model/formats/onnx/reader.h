/* What the parts of the reader share. Field numbers and names are those of onnx.proto. */
#pragma once

#include "model/formats/building.h"
#include "model/formats/onnx/operator.h"
#include "model/formats/onnx/wire.h"

enum {
  GRAPH_NODE = 1,
  GRAPH_NAME,
  GRAPH_INITIALIZER = 5,
  GRAPH_DOC = 10,
  GRAPH_INPUT,
  GRAPH_OUTPUT,
  GRAPH_SPARSE = 15
};
enum {
  NODE_INPUT = 1,
  NODE_OUTPUT,
  NODE_NAME,
  NODE_OPERATOR,
  NODE_ATTRIBUTE,
  NODE_DOMAIN = 7,
  NODE_OVERLOAD
};
enum {
  ATTRIBUTE_NAME = 1,
  ATTRIBUTE_FLOAT,
  ATTRIBUTE_INTEGER,
  ATTRIBUTE_STRING,
  ATTRIBUTE_TENSOR,
  ATTRIBUTE_GRAPH,
  ATTRIBUTE_FLOATS,
  ATTRIBUTE_INTEGERS,
  ATTRIBUTE_STRINGS,
  ATTRIBUTE_TYPE_VALUE = 14,
  ATTRIBUTE_TYPE = 20,
  ATTRIBUTE_REFERENCE
};
enum {
  FUNCTION_NAME = 1,
  FUNCTION_INPUT = 4,
  FUNCTION_OUTPUT,
  FUNCTION_NODE = 7,
  FUNCTION_OPSET = 9,
  FUNCTION_DOMAIN,
  FUNCTION_DEFAULT,
  FUNCTION_OVERLOAD = 13
};
enum { VALUE_NAME = 1, VALUE_TYPE, TENSOR_NAME = 8, ENTRY_KEY = 1, ENTRY_VALUE };
enum { FILE_FLOAT = 1, FILE_FLOAT16 = 10 };

typedef struct {
  network *net;
  model_file file;
  const kern_model_options *options;
  void *names, *functions, *data_files; /* trees of <search.h> */
  size_t operator_count, tensor_count;
  tensor *draw; /* NULL, or the state that counts the runs, for random numbers */
} file_reader;

/* Where names have their meaning: a graph, or one call of a function. */
typedef struct scope {
  file_reader *file;
  graph *graph;
  struct scope *outer; /* NULL in the main graph. A function has the graph of its caller, but not its names */
  int64_t opset;
  size_t depth;
  message call, function; /* in a function: the node that calls it, and itself */
  struct scope *caller;   /* the scope of that node */
  /* In a branch or a loop's body: the outer tensors that it takes, and the inputs that stand for them. */
  struct capture {
    tensor *outer, *inner;
    tensor *next, *last;               /* NULL, or in a loop its value after one turn, and after all */
    bool is_appended;                  /* as for a loop's options */
    const node *original, *repetition; /* NULL, or a node that reads it outside, and its copy in here */
  } * captures;
  size_t capture_count;
  tensor *turn, *draw; /* the first is a loop's counter, or NULL */
} scope;

/* A node of the file, while it is read. */
typedef struct {
  scope *scope;
  message message;
  node node;           /* a description */
  const char *lacking; /* or NULL */
} node_reader;

/* names.c */
kern_status name_as_text(const scope *s, const char *prefix, message name, const char **text);
kern_status new_scope(scope description, scope **made);
kern_status new_named_tensor(scope *s, message name, tensor **made);
/* With NULL, the name stands for an input that is left out. */
kern_status define_name(scope *s, message name, tensor *t);
/* Likewise. Of two constants with one name the later counts, as in ONNX Runtime. */
kern_status define_constant(scope *s, message name, tensor *t);
bool is_defined_in(const scope *s, message name);
kern_status look_up(scope *s, message name, tensor **found);
/* Adds a tensor of the graph around, and then each of its companions, to the scope's captures. */
kern_status take_in(scope *s, tensor *outer, tensor **inner);
/* The same, except that a constant is used where it lies. */
kern_status capture(scope *s, tensor *outer, tensor **inner);
/* The number of this draw of random numbers: it differs from run to run, and from turn to turn. */
kern_status look_up_draw(scope *s, tensor **found);
kern_status define_function(file_reader *file, message function);
/* Without bytes if there is none. */
message find_function_of(const file_reader *file, message node_message);
void release_trees(file_reader *file);

/* tensors.c */
/* Gives the tensor that type, or notes that it lacks it. FLOAT16 becomes F32. */
kern_status set_type(const scope *s, int64_t in_file, tensor *t);
const char *stored_type_name(int64_t in_file);
kern_status read_constant(scope *s, message m, tensor *t);
/* external.c: reads up to `bytes->size` of a tensor that is in another file, into the network's constants. */
kern_status read_external_bytes(file_reader *file, message tensor_message, const char *name, message *bytes);
/* attributes.c */
/* One of the node's attributes, after following a function's references. Without bytes if it has none
 * such. */
message attribute_named(const node_reader *r, const char *name);
/* Checks them all against the row. Those that it says become inputs, for which the node has room. */
kern_status read_attributes(node_reader *r, const char *allowed, onnx_options *options);
/* The value of an attribute of numbers, or of a tensor. */
kern_status read_attribute_tensor(scope *s, message m, tensor *t);

/* node_order.c */
typedef struct {
  message message;
  size_t index; /* in the file's order */
} listed_node;
/* Those in that field, each after the ones whose outputs it reads. */
kern_status list_nodes_in_order(arena *memory, message m, uint32_t field, listed_node **sorted,
                                size_t *count);

/* graphs.c */
/* The version of ONNX's own operators among such fields, or 0. */
int64_t read_opset(message m, uint32_t field);
kern_status read_initializers(scope *s, message graph_message);
kern_status read_nodes(scope *s, message m, uint32_t field);
/* Spells out the operators that stand for several, once the graph has its outputs. */
kern_status complete_graph(const scope *s);
/* Gives the names of the node's outputs their tensors. */
kern_status define_outputs(const node_reader *r);
/* Adds the described node with these options; or if something is lacking, a node that says what. */
kern_status add_read_node(node_reader *r, const void *options);
/* The node will be one that says so. A second such note gets a node of its own. */
kern_status note_lacking(node_reader *r, const char *what);

/* Each reads a node that has no row. */
typedef kern_status node_function(node_reader *r);

/* branches.c */
node_function read_branches;
/* Opens the graph that the attribute holds. */
kern_status open_graph(const node_reader *r, const char *name, message *m, scope **made);
kern_status look_up_outputs(scope *s, message m, tensor ***outputs, size_t *count);
kern_status add_input_like(graph *g, const tensor *like, tensor **made);

/* loops.c */
node_function read_loop, read_scan, read_sequence_map;

/* containers.c. A sequence's first companion is its table of items. An optional value's last is a BOOL. */
node_function read_optional, read_has_element, read_get_element, read_container_identity;
static inline bool is_sequence(const tensor *t) {
  return t->companion && t->companion->type == KERN_TYPE_I64;
}
/* Gives a new tensor the other's type, and companions like its. */
kern_status take_form(graph *g, tensor *t, const tensor *like);
kern_status check_same_form(const tensor *a, const tensor *b);
/* Appends the companions of all, in a new list. */
kern_status add_companions(arena *memory, tensor ***list, size_t *count);

/* values.c: a graph's input or output, as the file declares it. */
kern_status read_value_info(const scope *s, message value, kern_tensor_info *info, const char **lacking);
#define NOT_A_TENSOR "sequences, maps, optional values and sparse tensors as inputs or outputs"
