/* What can be done to a graph once, whatever the shapes of its inputs. */
#pragma once

#include "model/plan/planner.h"
#include "model/weights/spent.h"

/* Replaces with constants all that does not depend on the graph's inputs and fits the budget, if any, expands
 * the nodes that need no shapes, and marks every constant permanent. */
kern_status fold_constants(plan_settings *settings, constant_owner *owner, graph *g, fold_budget *budget);
