/* The structs of 3x3_strips_fma3.c, in bytes, for its assembly. */
#pragma once

#define STRIP_INPUT 0
#define STRIP_AHEAD 8
#define STRIP_OUTPUT 16
#define STRIP_INPUT_ROW 24
#define STRIP_INPUT_PIXEL 32
#define STRIP_OUTPUT_PIXEL 40
#define STRIP_WEIGHTS 48
#define STRIP_KEPT 56
#define STRIP_STEPS 72
#define STRIP_STEPS_END 80
#define STRIP_ROWS 88
#define STRIP_MIN 96
#define STRIP_MAX 100
#define STRIP_TOP_IS_PADDING 104
#define STRIP_BOTTOM_IS_PADDING 105
#define STRIP_IS_ON_BOTTOM_PADDING 106
#define STRIP_WHOLE_STEPS_END 112

#define STEP_INPUT 0
#define STEP_AHEAD 8
#define STEP_OUTPUT 16
#define STEP_SIZE 24

#define STRIP_COLUMNS_1 7
#define STRIP_COLUMNS_2 4
