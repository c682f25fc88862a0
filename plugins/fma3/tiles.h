/* What dwconv_f32_3x3_lean.c hands to tiles.S: the layout of a job in bytes, and the families of tiles. */
#pragma once

#define JOB_INPUT 0
#define JOB_OUTPUT 8
#define JOB_INPUT_ROW 16
#define JOB_INPUT_PIXEL 24
#define JOB_OUTPUT_ROW 32
#define JOB_OUTPUT_PIXEL 40
#define JOB_WEIGHTS 48
#define JOB_WEIGHTS_END 56
#define JOB_LAST_BLOCK 64
#define JOB_INPUT_AHEAD 72
#define JOB_OUTPUT_AHEAD 80
#define JOB_TILES 88
#define JOB_MIN 96
#define JOB_MAX 100
#define JOB_TOP_IS_PADDING 104
#define JOB_BOTTOM_IS_PADDING 105

/* What a tile prefetches, of the pixels that the tile above and the one before did not read. */
#define FETCH_NOTHING 0
#define FETCH_NEXT_TILE 1 /* in order, which suits memory best; L1 must have room for it */
#define FETCH_OWN 2       /* its own later channels */

#define MAX_TILE_ROWS 2
#define MAX_TILE_COLUMNS 4

/* Name and stride; a tile's most rows and columns, its vectors of channels and their lanes; what it
 * prefetches. */
#define EACH_FAMILY(X)                                                                                       \
  X(SINGLE_1, 1, 2, 4, 1, 1, FETCH_NOTHING)                                                                  \
  X(HALF_1, 1, 2, 4, 1, 4, FETCH_NOTHING)                                                                    \
  X(SMALL_1, 1, 2, 4, 1, 8, FETCH_NOTHING)                                                                   \
  X(MIDDLING_1, 1, 2, 4, 1, 8, FETCH_NEXT_TILE)                                                              \
  X(LARGE_1, 1, 2, 4, 1, 8, FETCH_OWN)                                                                       \
  X(CROWDED_1, 1, 2, 3, 2, 8, FETCH_OWN)                                                                     \
  X(SINGLE_2, 2, 2, 4, 1, 1, FETCH_NOTHING)                                                                  \
  X(HALF_2, 2, 2, 4, 1, 4, FETCH_NOTHING)                                                                    \
  X(SMALL_2, 2, 2, 4, 1, 8, FETCH_NOTHING)                                                                   \
  X(MIDDLING_2, 2, 2, 2, 2, 8, FETCH_NEXT_TILE)                                                              \
  X(LARGE_2, 2, 2, 4, 1, 8, FETCH_OWN)                                                                       \
  X(CROWDED_2, 2, 2, 2, 2, 8, FETCH_OWN)                                                                     \
  X(JAMMED_2, 2, 1, 3, 4, 8, FETCH_OWN)
