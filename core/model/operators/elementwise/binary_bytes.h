/* The functions of two 8-bit values that have no kernel of their own. */
#pragma once

#include "model/plan/planner.h"

/* The `lower` of such a binary node. */
kern_status lower_binary_of_bytes(planner *p, const node *n);
