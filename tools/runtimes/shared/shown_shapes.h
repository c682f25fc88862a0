/* The shapes of an ONNX model's inputs and outputs, as ONNX Runtime shows them. */
#pragma once

#include <kern/model.h>

enum { OPEN_SIZE = -1 };

typedef struct {
  bool has_rank;
  size_t rank;
  int64_t sizes[KERN_MAX_RANK];
  const char *names[KERN_MAX_RANK]; /* of open sizes, or NULL. They are the model's */
} shown_shape;

shown_shape declared_shape(const kern_tensor_info *t);

/* Gives one for each output: what the file declares, with its gaps filled where the inputs' shapes tell. That
 * may take as long as a first run's planning does. */
kern_status infer_output_shapes(const kern_model *model, shown_shape *shapes);
