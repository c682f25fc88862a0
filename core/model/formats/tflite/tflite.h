/* The reader of .tflite files. */
#pragma once

#include "model/graph/network.h"

/* As read_network. */
kern_status tflite_read(const void *bytes, size_t size, const kern_model_options *options, network *net);
