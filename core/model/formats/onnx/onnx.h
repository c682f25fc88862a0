/* The reader of ONNX files. README.md explains it. */
#pragma once

#include "model/formats/building.h"

/* As read_network. */
kern_status onnx_read(model_file given, const kern_model_options *options, network *net);
