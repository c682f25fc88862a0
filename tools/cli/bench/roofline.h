/* The least time that work could take on one core: the longer of copying its bytes and of its multiply-adds
 * at the measured peak. */
#pragma once

#include "cli/bench/measure.h"
#include "testkit/problem.h"

/* Multiply-adds a second, with the best instructions that the CPU has. Those of integers are exact. */
typedef enum { FLOAT_PEAK, INT16_PEAK, BYTES_PEAK, PEAK_KINDS } peak_kind;
double roofline_peak(peak_kind kind);

/* Reads the problem's input and writes its output, with no arithmetic to speak of. */
contender roofline_copy(problem *p);
/* Reads the buffer in four streams, and fetches ahead. */
contender roofline_read(buffer *b);
