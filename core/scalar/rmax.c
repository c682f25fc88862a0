#include "scalar/scalar.h"

#include <math.h>

enum { STEP = 4 };

static float rmax(size_t n, const float *x) {
  float max[STEP] = {x[0], x[0], x[0], x[0]};
  bool any_nan = false;
  size_t i = 0;
  for (; i + STEP <= n; i += STEP) {
    UNROLLED (j, STEP) max[j] = max[j] > x[i + j] ? max[j] : x[i + j];
    any_nan |= isunordered(x[i], x[i + 1]) || isunordered(x[i + 2], x[i + 3]);
  }
  for (; i < n; i++) {
    max[0] = max[0] > x[i] ? max[0] : x[i];
    any_nan |= isnan(x[i]) != 0;
  }
  UNROLLED (j, STEP) max[0] = max[0] > max[j] ? max[0] : max[j];
  return any_nan ? NAN : max[0];
}

const kern_kernel scalar_rmax = {sizeof(kern_kernel), "rmax", KERN_OPERATOR_RMAX, .rmax = rmax};
