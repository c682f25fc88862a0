/* What 3x3_tiles_fma3.c hands to its assembly: the layout of a job in bytes, and the families of tiles. */
#pragma once

#define JOB_INPUT 0
#define JOB_OUTPUT 8
#define JOB_INPUT_ROW 16
#define JOB_INPUT_PIXEL 24
#define JOB_OUTPUT_ROW 32
#define JOB_OUTPUT_PIXEL 40
#define JOB_WEIGHTS 48
#define JOB_WEIGHTS_END 56
#define JOB_LAST_BUNDLE 64
#define JOB_INPUT_AHEAD 72
#define JOB_OUTPUT_AHEAD 80
#define JOB_TILES 88
#define JOB_LAST_WEIGHTS 96
#define JOB_MIN 104
#define JOB_MAX 108
#define JOB_TOP_IS_PADDING 112
#define JOB_BOTTOM_IS_PADDING 113

#define MAX_TILE_ROWS 2
#define MAX_TILE_COLUMNS 4

/* Name and stride; a tile's most rows and columns, its vectors of channels and their lanes; whether it
 * prefetches. A streamed tile is narrow, since memory is fastest when read in order. */
#define EACH_FAMILY(X)                                                                                       \
  X(HALF_1, 1, 2, 4, 1, 4, 0)                                                                                \
  X(WHOLE_1, 1, 2, 4, 1, 8, 0)                                                                               \
  X(STREAMED_1, 1, 2, 2, 2, 8, 1)                                                                            \
  X(HALF_2, 2, 2, 4, 1, 4, 0)                                                                                \
  X(WHOLE_2, 2, 2, 4, 1, 8, 0)                                                                               \
  X(STREAMED_2, 2, 2, 1, 2, 8, 1)
