#pragma once

#include "model/plan/planner.h"

enum { MOST_HEAD_DEPTH = 1 << 14 };

/* For an attention_kind whose inputs' batch axes come to those. */
kern_status add_attention_step(planner *p, const node *n, const extents *batch);
