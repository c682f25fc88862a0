/* Files become networks here. Only this folder knows a format's names, numbers and layouts. */
#pragma once

#include "model/graph/network.h"

/* Of the options it takes the signature, the outputs and KERN_MODEL_DESCRIBE. The network's arenas are set,
 * and constants may point into `bytes`. What is sound but unsupported is no error here: it becomes a
 * `lacking` node or tensor. */
kern_status read_network(const void *bytes, size_t size, const kern_model_options *options, network *net);
