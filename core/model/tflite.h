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
kern_status tflite_check_version(int64_t version, arena *memory, node *n);
kern_status tflite_read_metadata(flat_vector entries, flat_vector buffers, graph *g);
/* The contents of one of the model's buffers. */
flat_vector tflite_buffer_bytes(flat_table buffer);
