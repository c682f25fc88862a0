#define SIMD_HALF_WIDTH
#define LOOPS half_loops
#include "stacked_loops.h"
