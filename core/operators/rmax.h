/* What models need of the maximum beyond its public functions. */
#pragma once

#include "operators/contexts.h"

/* kern_rmax_rows_f32 without its checks, on this thread. */
void rmax_rows(const kern_context *ctx, size_t rows, size_t n, const float *x, size_t stride, float *max);
