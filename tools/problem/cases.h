/* Random problems, rich in edge values, for checking kernels. */
#pragma once

#include "problem.h"

/* Describes a problem of this operator and one of these types. Streaming lengths count up with `index`. */
void cases_draw(problem *p, kern_operator op, uint32_t types, size_t index, rng *r);
/* Fills an allocated problem. */
void cases_fill(problem *p, rng *r);
