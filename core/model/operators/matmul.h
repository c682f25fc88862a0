/* The product of rows and a matrix of weights, which is stored as outputs x inputs. */
#pragma once

#include "model/operators/layer.h"

typedef struct {
  layer_ending ending;
  bool flattens;           /* the input is cut into rows whatever its shape, and the output has two axes */
  bool is_exact_in_double; /* exact 8-bit results come from multiplying each sum by a double */
  bool shares_scale;       /* with 8-bit weights under floats, all rows get one scale, and not each its own */
  bool has_outputs_last;   /* its weights are stored as inputs x outputs instead */
} matmul_options;

extern const node_kind matmul_kind;
/* The same, for weights or a bias that only a run can tell. Nothing is fused with it. */
extern const node_kind varying_matmul_kind;

bool rounds_as_double(const planner *p, const node *n);
