/* Files become networks here. Only this folder knows a format's names, numbers and layouts. */
#pragma once

#include "model/formats/building.h"

/* Of the options it takes the signature, the outputs and KERN_MODEL_DESCRIBE. The network's arenas are set,
 * and constants may point into the file. What is sound but unsupported is no error here: it becomes a
 * `lacking` node or tensor. */
kern_status read_network(model_file file, const kern_model_options *options, network *net);
