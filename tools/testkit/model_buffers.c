#include "testkit/model_buffers.h"

#include "testkit/arithmetic.h"
#include "testkit/draw.h"

#include <math.h>
#include <stdlib.h>

model_buffers *model_buffers_create(const kern_model *model, placement place) {
  model_buffers *b = checked_calloc(1, sizeof *b);
  b->model = model;
  buffer *next = b->memory;
  for (const kern_tensor_info *t; (t = kern_model_input(model, b->input_count)) != NULL; next++) {
    *next = buffer_create(t->bytes, place);
    b->inputs[b->input_count++] = next->data;
  }
  for (const kern_tensor_info *t; (t = kern_model_output(model, b->output_count)) != NULL; next++) {
    *next = buffer_create(t->bytes, place);
    b->outputs[b->output_count++] = next->data;
  }
  if (kern_model_workspace_size(model)) *next = buffer_create(kern_model_workspace_size(model), place);
  b->workspace = next->data;
  return b;
}

void model_buffers_destroy(model_buffers *b) {
  for (size_t i = 0; i <= b->input_count + b->output_count; i++) buffer_destroy(&b->memory[i]);
  free(b);
}

void model_buffers_fill_inputs(const model_buffers *b, rng *r) {
  for (size_t i = 0; i < b->input_count; i++)
    (kern_model_input(b->model, i)->type == KERN_TYPE_F32 ? fill_floats : fill_bytes)(&b->memory[i], r);
}

kern_status model_buffers_run(const model_buffers *b) {
  return kern_model_run(b->model, (const void *const *)b->inputs, b->outputs, b->workspace);
}

size_t tensor_elements(const kern_tensor_info *t) {
  return t->bytes / (t->type == KERN_TYPE_F32 ? sizeof(float) : 1);
}

double tensor_distance(const kern_tensor_info *t, const void *actual, const void *expected) {
  double distance = 0, largest = 0;
  for (size_t i = 0; i < tensor_elements(t); i++) {
    const double a = element_at(actual, t->type, i), e = element_at(expected, t->type, i);
    if (a != e && !(isnan(a) && isnan(e))) distance = fmax(distance, isnan(a - e) ? INFINITY : fabs(a - e));
    if (isfinite(e)) largest = fmax(largest, fabs(e));
  }
  return t->type == KERN_TYPE_F32 && distance > 0 ? distance / largest : distance;
}

dims_text describe_dims(const size_t *dims, size_t rank) {
  dims_text d = {"scalar"};
  for (size_t i = 0, at = 0; i < rank; i++)
    at += (size_t)snprintf(d.text + at, sizeof d.text - at, "%s%zu", i ? "x" : "", dims[i]);
  return d;
}
