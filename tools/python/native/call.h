/* One call of a model, from its arrays to its results. */
#pragma once

#include "native.h"

/* What all calls of a model have in common. */
typedef struct {
  const kern_model *model;
  size_t input_count, output_count;
  bool needs_runner; /* at the stored shapes too, if only so that a long run can be interrupted */
} call_form;
call_form form_of_calls(const kern_model *model);

/* What one call needs for itself. A caller keeps as many as there ever were calls at once. */
typedef struct call {
  const call_form *form;
  struct call *next_idle;
  void *workspace; /* made on first use, as is the runner */
  kern_runner *runner;
  /* Each has the inputs, and then the outputs. */
  array_view *views;
  kern_tensor *tensors;
  void **addresses;
  /* These are for the outputs. */
  array_maker *makers;
  block **blocks;
  spares *spares;
} call;

call *create_call(const call_form *form);
void destroy_call(call *c);

typedef struct {
  PyObject *arrays;   /* a tuple */
  const bool *wanted; /* NULL, or one for each output. The others become None */
  PyObject *steps;    /* NULL, or a list that gets a tuple for each step that runs */
  PyObject *places;   /* NULL, or a list with None or a writable array for each output, to put it in */
  stop_flag *stop;    /* or NULL */
  int64_t number;     /* among the runs of a model that counts them */
  bool was_interrupted;
} call_request;
/* A list of the outputs. Returns NULL without an exception if the arrays cannot be used as they are, or if
 * SIGINT has stopped the run. */
PyObject *make_call(call *c, call_request *request);
