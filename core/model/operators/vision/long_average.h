/* The step of a float average over more pixels than one running sum can add up accurately. */
#pragma once

#include "model/operators/window.h"

/* A float sum of so many equal values is off by less than 1e-5. */
enum { AVERAGED_BLOCK = 256 };

/* `shape` is that of the whole window, and `windows` is complete but for its shape. The request gets its
 * kernel, its function and its details, and is added. */
kern_status add_long_average(planner *p, const kern_shape *shape, window_step windows, step_request request);
