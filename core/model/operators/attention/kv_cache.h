/* A cache of keys or of values, which a decoder gives as an output and takes again as an input. */
#pragma once

#include "model/graph/graph.h"

/* Appends rows to each matrix of the past ones, in one step that can work in place.
 *
 * The last two inputs are both NULL, or both given. They are then the rows of each output matrix, which are
 * at least the past ones; and for each index of the first axis an I32 that says how many past rows are in
 * use. That must be from a within_kind. Rows after the new ones become zeros, or in place stay as they are.
 */
enum { PAST_INPUT, NEW_ROWS_INPUT, CAPACITY_INPUT, LENGTHS_INPUT, APPEND_INPUTS };
extern const node_kind append_kind;

/* A view of its first input, of I32. It fails the run unless all is from 0 up to the number of its second.
 * The options are a `const char *` that names an element. */
extern const node_kind within_kind;
