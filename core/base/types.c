#include "base/types.h"

const element_type element_types[TYPE_COUNT] = {
    [KERN_TYPE_F32] = {"FLOAT32", 32}, [KERN_TYPE_F64] = {"FLOAT64", 64}, [KERN_TYPE_S8] = {"INT8", 8},
    [KERN_TYPE_U8] = {"UINT8", 8},     [KERN_TYPE_I32] = {"INT32", 32},   [KERN_TYPE_I64] = {"INT64", 64},
    [KERN_TYPE_BOOL] = {"BOOL", 8},    [TYPE_COMPLEX] = {"COMPLEX64", 64}};
