/* A model that may need further plans has to keep whatever those could read. So its large fully connected
 * layers are packed at loading, in a form that serves all shapes, and their weights are let go. */
#pragma once

#include "model/plan/planner.h"
#include "model/weights/spent.h"

kern_status pack_large_layers(plan_settings *settings, constant_owner *owner);
