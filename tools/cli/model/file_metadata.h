/* What the command reads from a model's file beyond its tensors: packed files, and the usual keys of ONNX
 * metadata. */
#pragma once

#include "cli/model/labels.h"

#include <kern/model.h>

/* The names that the file has for this output's classes. The list is empty if there are none. */
label_list stored_labels(const char *model_path, const kern_model *model, const kern_tensor_info *output);
/* 0 if there is none. */
size_t stated_sample_rate(const kern_model *model);
