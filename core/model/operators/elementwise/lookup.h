/* A table of 256 bytes, which is what any function of one 8-bit value comes to. */
#pragma once

#include "model/plan/planner.h"

/* The second input is the table. */
extern const node_kind lookup_kind;

/* y is the entry that the byte x names. */
kern_status add_lookup(planner *p, const uint8_t entries[TABLE_BYTES], tensor *x, tensor *y);
