#include "operators/table.h"

/* `member` is the operator's function in a kern_kernel, and its name in tuning files. */
#define OPERATOR(id, member) KERN_OPERATOR_##id, #member, offsetof(kern_kernel, member)

const operator_info operator_table[] = {
    {OPERATOR(RMAX, rmax), .key = NOT_TUNED},
    {OPERATOR(WINDOW, window), .key = NOT_TUNED},
    {OPERATOR(REQUANTIZE, requantize), .has_types = true, .key = NOT_TUNED},
    {OPERATOR(DWCONV, dwconv), .has_types = true, .key = TUNED_BY_LAYER},
    {OPERATOR(POINTWISE, pointwise), .key = TUNED_BY_CHANNELS},
    {0},
};
