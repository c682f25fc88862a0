/* The reader of .tflite files. */
#pragma once

#include "model/flatbuffer.h"
#include "model/graph.h"

/* Reads the first subgraph. Constants may point into `bytes`. What is sound but unsupported is no error here:
 * it is noted in the `lacking` of its node or tensor. */
kern_status tflite_read(const void *bytes, size_t size, graph *g);

/* Its parts. */
kern_status tflite_check_format(const uint8_t *bytes, size_t size);
kern_status tflite_read_tensor(flat_table from, flat_vector buffers, arena *memory, tensor *t);
kern_status tflite_read_options(flat_table from, arena *memory, node *n);
/* A copy of a string after `prefix`, cut to a sane length and without control characters. */
kern_status tflite_read_text(const char *prefix, flat_vector string, arena *memory, const char **text);
/* From a vector of int32 or int64. The latter saturate. */
kern_status tflite_read_integers(flat_vector from, arena *memory, const int32_t **values);
