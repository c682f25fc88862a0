/* Adds dot products of bytes. */
PLUGIN("neondot", KERN_FEATURE_NEON_DOT)

#include "isa/parts/q8_dot.h"
USE(dwconv_q8_dot_3x3, "dwconv/q8/3x3_quads.c")
