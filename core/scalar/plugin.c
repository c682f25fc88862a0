#include "scalar.h"

static const kern_kernel *const kernels[] = {
    &scalar_rmax,
    &scalar_window,
    &scalar_requantize,
    &scalar_dwconv_f32,
    &scalar_dwconv_f32_3x3_c2,
    &scalar_dwconv_f32_3x3_c4,
    &scalar_dwconv_q8,
    &scalar_pointwise,
};

const kern_plugin scalar_plugin = {sizeof(kern_plugin), NULL, sizeof kernels / sizeof(const kern_kernel *),
                                   kernels};
