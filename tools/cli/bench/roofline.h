/* The least time that work could take on one core: the longer of copying its bytes and of its multiply-adds
 * at the measured peak. */
#pragma once

#include "cli/bench/measure.h"
#include "testkit/problem.h"

/* Multiply-adds a second in f32, or exactly on bytes, with the best instructions that the CPU has. */
double roofline_peak(bool on_bytes);

/* Reads the problem's input and writes its output, with no arithmetic to speak of. */
contender roofline_copy(problem *p);
