/* The kinds of node that kern has. */
#pragma once

#include "model/plan.h"

typedef enum {
  CALCULATES = 1,     /* so its 8-bit tensors need scales */
  TAKES_INTEGERS = 2, /* as constants. It also takes empty tensors, as the elementwise kinds do */
  ONLY_CONSTANTS = 4, /* it is for the arithmetic on shapes */
  ONLY_INTEGERS = 8,
  CHANGES_TYPE = 16, /* otherwise the output has the first input's type */
  HAS_WEIGHTS = 32,  /* the second input, which may have a scale for each channel. A bias may follow */
  CLAMPS = 64,       /* to the node's min and max */
  IS_ELEMENTWISE = 128,
} kind_flag;

enum { ANY_NUMBER = KERN_MAX_MODEL_TENSORS };

typedef struct kind {
  int32_t code;
  /* The first `data_inputs` may vary. The others must be constant. */
  uint32_t data_inputs, least_inputs, most_inputs;
  uint32_t flags; /* of kind_flag */
  kern_status (*infer)(node *n);
  kern_status (*lower)(planner *p, const node *n);
} kind;

/* NULL if there is none. */
const kind *find_kind(int32_t code);
