/* Ways down an image that dwconv_f32_3x3.c chooses among. Both take weights packed a vector at a time. */
#pragma once

#include "../kernels/dwconv_view.h"

void walk_columns(const view *v);
void walk_strips(const view *v); /* stride 2 only */
