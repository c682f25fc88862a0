/* The last pass of compiling. It leaves only nodes that add their steps directly, so that binding has no
 * nodes to make and no weights to pack. */
#pragma once

#include "model/plan/planner.h"

kern_status decompose_graph(planner *p);
