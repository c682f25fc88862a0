/* Turns a network as it was read into one that segments can be planned from. */
#pragma once

#include "model/run/model.h"
#include "model/run/spent.h"

/* Checks it, folds its constants, gives the inputs the options' shapes, and makes the outlines. */
kern_status prepare_network(kern_model *model, const constant_owner *owner,
                            const kern_model_options *options);
