/* The loops of 3x3_tiles_fma3.c: a run of equal tiles along a band, with the channels innermost. Compilers spend a
 * quarter more instructions on them, which shows most when a core runs two threads.
 *
 *   vector registers
 *     0-7     sum      a tile's accumulators, by row, column and vector of the bundle
 *     8-13    weight   two kernel rows, so that one load of an input serves both rows of outputs
 *     14      least    the clamp's lower bound
 *     15      most     its upper bound, once the taps are added; until then `pixel`, the input in hand
 *
 * fma3.inc names the general registers that hold the job and the steps between pixels. The others are: */
#include "dwconv/f32/3x3_tiles_fma3.h"
#include "dwconv/f32/fma3.inc"

#define input rsi /* of the tile */
#define output rdx
#define offset_in_pixel rcx
#define weights rax
#define line r8 /* the row in hand */
#define input_row r9
#define input_ahead r14
#define output_ahead r15

#define SUM(i, j, v) (((i) * columns + (j)) * vectors + (v))
#define WEIGHT(ky, kx) (8 + (((ky) + stride - 1) / stride & 1) * 3 + (kx))
#define IS_IN_TILE(i, ky) ((i) < rows && ky >= 0 && ky < 3)

/* Assembles `statement` once for each output that the input at (y, x) belongs to, with its `sum` and `weight`. */
.macro each_use statement:vararg
  .irp i, 0, 1
    .irp j, 0, 1, 2, 3
      .set ky, y - \i * stride
      .set kx, x - \j * stride
      .if IS_IN_TILE(\i, ky) && \j < columns && kx >= 0 && kx < 3
        name_vector sum, (SUM(\i, \j, vector))
        name_vector weight, (WEIGHT(ky, kx))
        \statement
      .endif
    .endr
  .endr
.endm

.macro add_pixel
  .set uses, 0
  each_use count_use
  .if uses == 1
    on_input_pixel line, x, vector_bytes*vector, vfmadd231ps sum, weight,
  .elseif uses
    on_input_pixel line, x, vector_bytes*vector, vmovups pixel,
    each_use vfmadd231ps sum, weight, pixel
  .endif
.endm

/* With one vector of channels, the second row of outputs finds its weights still loaded. */
.macro load_weights
  .irp i, 0, 1
    .set ky, y - \i * stride
    .if IS_IN_TILE(\i, ky) && (\i == 0 || vectors > 1 || (stride == 2 && ky > 0))
      .irp k, 0, 1, 2
        name_vector weight, (WEIGHT(ky, \k))
        vmovups weight, [weights + (10 * vector + 1 + 3 * ky + \k) * vector_bytes]
      .endr
    .endif
  .endr
.endm

.macro fetch_lines address, count
  prefetcht0 [\address]
  when (\count > 1), prefetcht0 [\address + 64]
.endm

/* Adds input row y of the tile. The first and the last are left out when they are padding. */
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
      name_vector sum, (SUM(\i, \j, vector))
      store_output line, \j, vector_bytes*vector
      .set vector, vector + 1
    .endr
  .endr
.endm

.macro bundle_of_channels
  name_vector least, 14
  name_vector most, 15
  name_vector pixel, 15
  .set number, 0
  .rept rows * columns * vectors
    name_vector sum, number
    name_vector bias, (number - number / vectors * vectors)
    .if number < vectors
      vmovups sum, [weights + 10 * number * vector_bytes]
    .else
      vmovaps sum, bias
    .endif
    .set number, number + 1
  .endr
  lea line, [input + offset_in_pixel]
  .set y, 0
  .rept (rows - 1) * stride + 3
    when y, add line, input_row
    add_row
    .set y, y + 1
  .endr
  vbroadcastss least, [job + JOB_MIN]
  vbroadcastss most, [job + JOB_MAX]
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
  bundle_of_channels
  .if fetches
    add input_ahead, vector_bytes * vectors * (columns * stride - 1)
    add output_ahead, vector_bytes * vectors * (columns - 1)
  .endif
  add offset_in_pixel, vector_bytes * vectors
  add weights, 10 * vector_bytes * vectors
  cmp weights, [job + JOB_LAST_WEIGHTS]
  cmove offset_in_pixel, [job + JOB_LAST_BUNDLE]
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
  function_table tile_loops
  EACH_FAMILY(DEFINE_FAMILY)
