/* The same real values in another type or scale: quantizing, dequantizing and requantizing. */
#pragma once

#include "model/plan/planner.h"

extern const node_kind convert_kind;

kern_status add_conversion(planner *p, tensor *x, tensor *y);
/* Makes `to` a float constant with the values of an 8-bit one, which may have a scale for each channel. */
kern_status dequantize_constant(planner *p, const tensor *from, tensor *to);
