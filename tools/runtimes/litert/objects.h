/* The insides of the API's objects. */
#pragma once

#include "runtimes/litert/api.h"
#include "runtimes/shared/failure.h"
#include "runtimes/shared/stop_flag.h"
#include "runtimes/shared/subgraph.h"

/* ---- reporter.c. The API has no other way to tell why a call has failed ---- */

typedef struct {
  TfLiteErrorReporter *report; /* NULL for stderr, as in LiteRT */
  void *user_data;
} reporter;

/* Reports failure_text() unless the status is KERN_OK. */
TfLiteStatus reported(reporter to, kern_status status);

/* ---- model.c ---- */

struct TfLiteModel {
  atomic_size_t references; /* the caller's, and each interpreter's */
  const void *bytes;
  size_t size;
  char *path; /* NULL if the bytes are the caller's */
  kern_model *catalogue;
  reporter reporter;
};

/* ---- options.c ---- */

struct TfLiteInterpreterOptions {
  int32_t threads, delegate_threads;
  reporter reporter;
  bool can_cancel, replaces_builtin;
};

bool is_own_delegate(const TfLiteDelegate *delegate);

/* ---- graph.c: a subgraph, with the TfLiteTensors that have been asked of it ---- */

typedef struct graph {
  TfLiteInterpreter *owner;
  subgraph *subgraph;
  struct shown_tensor *tensors;
  struct graph *next;
} graph;

/* Finds or makes the interpreter's graph of that index. */
kern_status open_graph(TfLiteInterpreter *owner, size_t index, const char *signature, graph **opened);
void destroy_graph(graph *g);
/* These report their failures. */
TfLiteStatus resize_graph_input(graph *g, held_tensor *input, const int *dims, int32_t rank, bool strict);
TfLiteStatus allocate_graph(graph *g);
TfLiteStatus invoke_graph(graph *g);

/* ---- tensor.c ---- */

/* By its index in the file. It lasts as long as the graph. NULL after a failure, which it reports. */
TfLiteTensor *show_tensor(graph *g, size_t index);
/* Brings their shapes and addresses up to date. */
void refresh_tensors(const graph *g);
void destroy_tensors(graph *g);

/* ---- interpreter.c ---- */

struct TfLiteInterpreter {
  TfLiteModel *model;
  TfLiteInterpreterOptions options;
  tflite_file file;
  graph *graphs; /* the file's first, and then those of the signatures that have been asked for */
  stop_flag stop;
  int input_indices[KERN_MAX_MODEL_EDGES], output_indices[KERN_MAX_MODEL_EDGES];
};
