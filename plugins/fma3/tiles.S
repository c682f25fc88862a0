/* The loops of dwconv_f32_3x3_lean.c: a run of like tiles along a row, channels innermost. Compilers spend a
 * quarter more instructions on them, which shows most when a core runs two threads. */
#include "steps.inc"
#include "tiles.h"

#define input rsi /* of the tile */
#define output rdx
#define offset_in_pixel rcx
#define weights rax
#define line r8 /* the row in hand */
#define input_row r9
#define input_ahead r14
#define output_ahead r15

/* Vector registers by number: the sums, then two rows of weights, so that one load of an input serves both
 * rows of outputs. */
#define SUM(i, j, v) (((i) * columns + (j)) * vectors + (v))
#define WEIGHT(ky, kx) (8 + (((ky) + stride - 1) / stride & 1) * 3 + (kx))
#define IS_IN_TILE(i, ky) ((i) < rows && ky >= 0 && ky < 3)

#define LOADED MOST /* until the clamp */

/* Calls `action` with each sum that the input pixel at (y, x) belongs to, and its weight. */
.macro each_use action
  .irp i, 0, 1
    .irp j, 0, 1, 2, 3
      .set ky, y - \i * stride
      .set kx, x - \j * stride
      .if IS_IN_TILE(\i, ky) && \j < columns && kx >= 0 && kx < 3
        .set sum, SUM(\i, \j, vector)
        .set weight, WEIGHT(ky, kx)
        \action
      .endif
    .endr
  .endr
.endm

.macro add_pixel
  .set uses, 0
  each_use count_use
  .set source, LOADED
  .if uses == 1
    at_pixel line, x, vector_bytes*vector, use_once
  .elseif uses
    at_pixel line, x, vector_bytes*vector, load_source
    each_use use_source
  .endif
.endm

/* With one vector of channels, the second row of outputs finds its weights still loaded. */
.macro load_weights
  .irp i, 0, 1
    .set ky, y - \i * stride
    .if IS_IN_TILE(\i, ky) && (\i == 0 || vectors > 1 || (stride == 2 && ky > 0))
      .irp k, 0, 1, 2
        .set weight, WEIGHT(ky, \k)
        emit load, weight, (10*vector+1+3*ky+\k)*vector_bytes, weights
      .endr
    .endif
  .endr
.endm

/* The tile's share of a row, in order of address. */
.macro fetch_lines address, count
  .irp k, 0, 1
    when (\k < \count), fetch \address+64*\k
  .endr
.endm

.macro add_row
  .set vector, 0
  .rept vectors
    load_weights
    .if vector == 0 && y == 0
      cmp byte ptr [job + JOB_TOP_IS_PADDING], 0
      jne 3f
    .elseif vector == 0 && y == (rows - 1) * stride + 2
      cmp byte ptr [job + JOB_BOTTOM_IS_PADDING], 0
      jne 3f
    .endif
    .if fetches && vector == 0 && y >= 3 - stride
      fetch_lines line+input_ahead, (columns*stride)
    .endif
    .set x, left_is_padding
    .rept (columns - 1) * stride + 3 - left_is_padding - right_is_padding
      add_pixel
      .set x, x + 1
    .endr
    .set vector, vector + 1
  .endr
3:
.endm

.macro store_row i
  .if fetches
    fetch_lines line+output_ahead, columns
  .endif
  .irp j, 0, 1, 2, 3
    .set vector, 0
    .rept vectors * ((\j < columns) & 1)
      .set sum, SUM(\i, \j, vector)
      store_output sum, line, \j, vector_bytes*vector
      .set vector, vector + 1
    .endr
  .endr
.endm

.macro block_of_channels
  .set sum, 0
  .rept rows * columns * vectors
    .set bias, sum - sum / vectors * vectors
    .if sum == bias
      emit load, sum, 10*sum*vector_bytes, weights
    .else
      emit copy, sum, bias
    .endif
    .set sum, sum + 1
  .endr
  lea line, [input + offset_in_pixel]
  .set y, 0
  .rept (rows - 1) * stride + 3
    when y, add line, input_row
    add_row
    .set y, y + 1
  .endr
  emit load_bound, LEAST, JOB_MIN, job
  emit load_bound, MOST, JOB_MAX, job
  lea line, [output + offset_in_pixel]
  store_row 0
  .if rows == 2
    add line, [job + JOB_OUTPUT_ROW]
    store_row 1
  .endif
.endm

.macro function label
  begin_function \label
  mov input, [job + JOB_INPUT]
  mov output, [job + JOB_OUTPUT]
  mov input_row, [job + JOB_INPUT_ROW]
  load_pixel_steps JOB_INPUT_PIXEL, JOB_OUTPUT_PIXEL
1:
  mov weights, [job + JOB_WEIGHTS]
  xor offset_in_pixel, offset_in_pixel
  .if fetches
    mov input_ahead, [job + JOB_INPUT_AHEAD]
    mov output_ahead, [job + JOB_OUTPUT_AHEAD]
  .endif
  .p2align 4
2:
  block_of_channels
  .if fetches
    add input_ahead, vector_bytes * vectors * (columns * stride - 1)
    add output_ahead, vector_bytes * vectors * (columns - 1)
  .endif
  add offset_in_pixel, vector_bytes * vectors
  add weights, 10 * vector_bytes * vectors
  cmp weights, [job + JOB_LAST_WEIGHTS]
  cmove offset_in_pixel, [job + JOB_LAST_BLOCK]
  cmp weights, [job + JOB_WEIGHTS_END]
  jne 2b
  imul line, pixel_1, columns * stride
  add input, line
  imul line, output_pixel_1, columns
  add output, line
  dec qword ptr [job + JOB_TILES]
  jnz 1b
  end_function \label
.endm

/* A function for each size of tile and each pair of side edges. */
.macro family prefix, step, most_rows, most_columns, width, floats, policy
  .set stride, \step
  .set vectors, \width
  .set lanes, \floats
  .set vector_bytes, 4 * lanes
  .set fetches, \policy
  .irp r, 1, 2
    .irp c, 1, 2, 3, 4
      .irp edges, 0, 1, 2, 3
        .set rows, \r
        .set columns, \c
        .set left_is_padding, \edges & 1
        .set right_is_padding, \edges / 2
        .if rows <= \most_rows && columns <= \most_columns
          variant \prefix, \r, \c, \edges
        .else
          table_entry 0
        .endif
      .endr
    .endr
  .endr
.endm

.macro variant prefix, high, wide, sides
  function \prefix\()_rows\high\()_columns\wide\()_edges\sides
.endm

#define DEFINE_FAMILY(...) family __VA_ARGS__;
  function_table tiles
  EACH_FAMILY(DEFINE_FAMILY)
