/* Turns a network as it was read into one that segments can be planned from. */
#pragma once

#include "model/compile/outline.h"
#include "model/plan/planner.h"
#include "model/weights/spent.h"

/* Checks it, folds its constants, gives the inputs the options' shapes, packs what can be packed ahead, and
 * makes an outline for each graph. */
kern_status compile_network(plan_settings *settings, constant_owner *owner, const kern_model_options *options,
                            outline **outlines);

bool has_open_axes(const network *net);
/* Whether the plan for the stored shapes is all that it will ever need. */
bool has_one_plan(const network *net, const outline *outlines);
