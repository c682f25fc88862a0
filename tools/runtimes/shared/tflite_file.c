#include "runtimes/shared/tflite_file.h"

#include "runtimes/shared/failure.h"
#include "runtimes/shared/models.h"

#include <stdlib.h>
#include <string.h>

/* The catalogue lists one graph's tensors after another's. */
static size_t start_of_graph(const kern_model *catalogue, size_t graph) {
  size_t start = 0;
  for (const kern_tensor_info *t; (t = kern_model_tensor(catalogue, start)) && t->graph < graph;) start++;
  return start;
}

const kern_tensor_info *stored_tensor(const kern_model *catalogue, size_t graph, size_t index) {
  const kern_tensor_info *t = kern_model_tensor(catalogue, start_of_graph(catalogue, graph) + index);
  return t && t->graph == graph && t->index == index ? t : NULL;
}

bool uses_resource_variables(const kern_model *catalogue, size_t graph) {
  const kern_tensor_info *t = NULL;
  for (size_t i = start_of_graph(catalogue, graph);
       (t = kern_model_tensor(catalogue, i)) && t->graph == graph; i++)
    if (strcmp(t->stored_type, "RESOURCE") == 0) return true;
  return false;
}

static int compare_signature_names(const void *a, const void *b) {
  return strcmp((*(const kern_tensor_info *const *)a)->signature_name,
                (*(const kern_tensor_info *const *)b)->signature_name);
}

static void read_side(signature_info *s, tensor_list *list, signature_side *side) {
  const kern_tensor_info *t = NULL;
  for (size_t i = 0; i < KERN_MAX_MODEL_EDGES && (t = list(s->description, i)); i++) {
    s->graph = t->graph;
    if (t->signature_name) side->tensors[side->count++] = t;
  }
  qsort((void *)side->tensors, side->count, sizeof(const kern_tensor_info *), compare_signature_names);
}

kern_status read_signature(const tflite_file *file, const char *key, signature_info *read) {
  const kern_model_options options = {sizeof options, KERN_MODEL_DESCRIBE, .signature = key};
  *read = (signature_info){0};
  TRY(from_kern(kern_model_load_bytes(NULL, file->bytes, file->size, &options, &read->description)));
  read_side(read, kern_model_input, &read->inputs);
  read_side(read, kern_model_output, &read->outputs);
  return KERN_OK;
}
