/* The inputs, outputs and workspace for running a model, and a runner if it needs one. */
#pragma once

#include "testkit/buffer.h"
#include "testkit/random.h"

#include <kern/model.h>

typedef struct {
  const kern_model *model;
  size_t input_count, output_count;
  void *inputs[KERN_MAX_MODEL_EDGES], *outputs[KERN_MAX_MODEL_EDGES], *workspace;
  kern_tensor_info results[KERN_MAX_MODEL_EDGES]; /* the outputs, with the shapes of the last run */
  kern_runner *runner;                            /* or NULL. The outputs are then its own */
  buffer memory[2 * KERN_MAX_MODEL_EDGES + 1];
} model_buffers;

model_buffers *model_buffers_create(const kern_model *model, placement place);
void model_buffers_destroy(model_buffers *b);
/* Integers are 0 or 1, which most indices, sizes and masks may be. */
void model_buffers_fill_inputs(const model_buffers *b, rng *r);
kern_status model_buffers_run(model_buffers *b);
/* Always on a runner. The observer may be NULL. */
kern_status model_buffers_observe(model_buffers *b, kern_step_observer observer, void *argument);

size_t tensor_elements(const kern_tensor_info *t);
/* Whether at most one axis is longer than 1. */
bool is_flat(const kern_tensor_info *t);
/* What an element stands for. */
double real_at(const kern_tensor_info *t, const void *data, size_t index);
/* How far apart two tensors are at most: in steps, or for floats as a share of the second one's largest
 * value. */
double tensor_distance(const kern_tensor_info *t, const void *actual, const void *expected);

typedef struct {
  char text[KERN_MAX_RANK * 21];
} dims_text;
dims_text describe_dims(const size_t *dims, size_t rank);
