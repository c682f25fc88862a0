#define LOOPS whole_loops
#include "stacked_loops.h"
