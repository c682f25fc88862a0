/* Defines LOOPS, for the width of vector that is set. */
#pragma once

#include "stacked_3x3.h"
#include "stacked_5x5.h"
#include "stacked_tall.h"

const loops LOOPS[METHODS] = {[SWEEP_3X3] = {size_3x3, pack_3x3, loop_3x3},
                              [SWEEP_5X5] = {size_5x5, pack_5x5, loop_5x5},
                              [TALL] = {size_tall, pack_tall, loop_tall}};
