/* A .tflite file, as the subgraphs of one interpreter have it. */
#pragma once

#include <kern/model.h>

/* Its maker keeps alive what it points to, since a subgraph may have to load it again. */
typedef struct {
  const void *bytes;
  size_t size;
  const kern_model *catalogue; /* from KERN_MODEL_DESCRIBE */
  kern_context *ctx;
  size_t flags;                /* of kern_model_flag */
  size_t graph_with_variables; /* from 1: the one that has used resource variables. It starts as 0 */
} tflite_file;

/* NULL if that graph has no such tensor. */
const kern_tensor_info *stored_tensor(const kern_model *catalogue, size_t graph, size_t index);
bool uses_resource_variables(const kern_model *catalogue, size_t graph);

/* Those of a signature's inputs or outputs that it has names for, sorted by these as LiteRT has them. */
typedef struct {
  size_t count;
  const kern_tensor_info *tensors[KERN_MAX_MODEL_EDGES];
} signature_side;

typedef struct {
  kern_model *description; /* which owns the tensors, and is the caller's to destroy */
  size_t graph;
  signature_side inputs, outputs;
} signature_info;

kern_status read_signature(const tflite_file *file, const char *key, signature_info *read);
