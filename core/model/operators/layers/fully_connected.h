/* The product of rows and a matrix of weights, which is stored as outputs x inputs. */
#pragma once

#include "model/operators/layers/packing.h"

typedef struct {
  layer_epilogue epilogue;
  bool flattens;           /* the input is cut into rows whatever its shape, and the output has two axes */
  bool is_exact_in_double; /* exact 8-bit results come from multiplying each sum by a double */
  bool has_outputs_last;   /* its weights are stored as inputs x outputs instead */
  bool takes_only_matrices;
  bool allows_8_bits;         /* under weights in blocks, the input may be rounded to so few */
  kern_function curve;        /* 0, or a function of floats that follows the whole epilogue */
  size_t block_size;          /* of those weights: a multiple of 8, or at least the depth */
  size_t depth;               /* 0, or that of weights whose rows go on past it */
  const packed_layer *packed; /* of a packed_fully_connected_kind */
} fully_connected_options;

extern const node_kind fully_connected_kind;
/* The same, for weights or a bias that only a run can tell. Nothing is fused with it. */
extern const node_kind varying_fully_connected_kind;
/* The same, once its weights are packed with its bias and its epilogue. Of a layer's inputs it has only x and
 * the residual. */
extern const node_kind packed_fully_connected_kind;

static inline bool is_fully_connected(const node *n) {
  return n->kind == &fully_connected_kind || n->kind == &packed_fully_connected_kind;
}

/* These three need no shapes but the constants'. The last makes the node a packed_fully_connected_kind. */
size_t output_count_of(const node *n);
bool is_worth_packing_ahead(const node *n);
kern_status pack_ahead(planner *p, node *n);

bool rounds_as_double(const planner *p, const node *n);
