/* The loops of kernels/dwconv_f32_strips.h: a pass over the strip's blocks for each row of outputs. A block is
 * two vectors of channels, and its sums are the first vector registers. */
#include "steps.inc"
#include "strips.h"

#define line rsi /* the block in hand, in the strip's first pixel */
#define ahead rcx /* the same, some blocks later */
#define output rdx
#define weights rax
#define kept r8
#define step r9
#define kept_later r15 /* at stride 1 */
#define next_line r14 /* at stride 2 */
#define next_ahead r15

#define WEIGHT(slot, kx) (8 - stride + 3 * (slot) + (kx))
#define CARRY(j) (STRIP_COLUMNS_2 + ((j) & 1))
#define BIAS 12
#define LOADED 13

#define PIXELS ((columns - 1) * stride + 3 - left_is_padding - right_is_padding)

.set lanes, 8

.macro each_vector action
  .irp half, 0, 1
    .set vector, \half
    \action \half
  .endr
.endm

.macro each_pixel action
  .set x, left_is_padding
  .rept PIXELS
    .set uses, 0
    each_use count_use
    .set has_first_tap, x / stride * stride == x && x / stride < columns
    \action
    .set x, x + 1
  .endr
.endm

.macro each_column action
  .set j, 0
  .rept columns
    \action
    .set j, j + 1
  .endr
.endm

/* Calls `action` with each sum that pixel x belongs to, from the left, and its weight. */
.macro each_use action
  .irp tap, 2, 1, 0
    .set kx, \tap
    .set sum, (x - kx) / stride
    .set weight, WEIGHT(0, kx)
    when (x >= kx && sum * stride + kx == x && sum < columns), \action
  .endr
.endm

.macro load_weights slot, ky
  .irp tap, 0, 1, 2
    .set weight, WEIGHT(\slot, \tap)
    emit load, weight, 32*(10*vector+1+3*\ky+\tap), weights
  .endr
.endm

.macro load_bias
  emit load, BIAS, 32*10*vector, weights
.endm

.macro copy_bias
  emit copy, j, BIAS
.endm

/* Each vector of a block does half of the prefetches. */
.macro fetch_pixel base
  when ((x & 1) == vector), at_pixel \base, x, 0, fetch
.endm

.macro store_sum
  store_output j, output, j, 32*vector
.endm

.macro skip_if flag, label
  cmp byte ptr [job + \flag], 0
  jne \label
.endm

/* The last block's step leads to the first block of the next pass. */
.macro pass body, has_outputs
  mov weights, [job + STRIP_WEIGHTS]
  mov step, [job + STRIP_STEPS]
  mov kept, [job + STRIP_KEPT]
  .if stride == 1
    mov kept_later, [job + STRIP_KEPT + 8]
    mov [job + STRIP_KEPT], kept_later
    mov [job + STRIP_KEPT + 8], kept
  .endif
  .p2align 4
1:
  .set vector, 0
  \body 0
8:
  .set vector, 1
  \body 1
  .if !\has_outputs /* in a network, the weights come from memory */
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
      fetch weights+64*\k
    .endr
  .endif
  add line, [step + STEP_INPUT]
  add ahead, [step + STEP_AHEAD]
  when \has_outputs, add output, [step + STEP_OUTPUT]
  .if stride == 1
    add kept, 64 * PIXELS
    add kept_later, 64 * PIXELS
  .else
    add next_line, [step + STEP_INPUT]
    add next_ahead, [step + STEP_AHEAD]
    add kept, 64 * columns
  .endif
  add weights, 10 * 64
  add step, STEP_SIZE
  cmp step, [job + STRIP_WHOLE_STEPS_END]
  jb 1b
  cmp step, [job + STRIP_STEPS_END]
  jne 8b
.endm

/* Stride 1 keeps the two rows of inputs above the one that it reads, which then replaces the upper. */

.macro keep_pixel
  .set source, LOADED
  at_pixel line, x, 32*vector, load_source
  emit store, source, 64*(x-left_is_padding)+32*vector, kept
  fetch_pixel ahead
.endm

.macro keep_row half
  each_pixel keep_pixel
.endm

.macro use_or_begin
  .if kx == 0
    emit_with begin_sum, sum, weight, BIAS
  .else
    use_source
  .endif
.endm

.macro add_kept base, action
  .if uses == 1 && source == LOADED
    use_once \base+64*(x-left_is_padding)+32*vector
  .else
    load_source \base+64*(x-left_is_padding)+32*vector
    each_use \action
  .endif
.endm

.macro add_upper_pixel
  .set source, LOADED
  when has_first_tap, .set source, x
  add_kept kept, use_or_begin
.endm

.macro add_middle_pixel
  .set source, LOADED
  add_kept kept_later, use_source
.endm

.macro add_lower_pixel
  keep_pixel
  each_use use_source
.endm

.macro row_at_stride_1 half
  load_bias
  skip_if STRIP_TOP_IS_PADDING, 4\half\()f
  load_weights 0, 0
  when left_is_padding, emit copy, 0, BIAS
  each_pixel add_upper_pixel
5\half:
  load_weights 0, 1
  each_pixel add_middle_pixel
  skip_if STRIP_IS_ON_BOTTOM_PADDING, 3f
  load_weights 0, 2
  each_pixel add_lower_pixel
3:
  each_column store_sum
.endm

.macro begin_under_padding half
4\half:
  each_column copy_bias
  jmp 5\half\()b
.endm

.macro start_at_stride_1
  lea output_pixel_5, [output_pixel_1 + 4 * output_pixel_1]
  skip_if STRIP_TOP_IS_PADDING, 2f
  pass keep_row, 0
2:
  pass keep_row, 0
.endm

/* Stride 2 reads two rows. The second is also the upper row of the next outputs, whose sums it keeps. */

.macro use_or_resume
  .if kx == 0
    emit begin_sum_from, sum, weight, kept+64*sum+32*vector
  .else
    use_source
  .endif
.endm

.macro resume_with_pixel
  .set source, LOADED
  when has_first_tap, .set source, x / 2
  .if uses == 1 && !has_first_tap
    at_pixel line, x, 32*vector, use_once
  .else
    at_pixel line, x, 32*vector, load_source
    each_use use_or_resume
  .endif
  fetch_pixel ahead
.endm

.macro use_in_carry
  .set j, sum
  .set sum, CARRY(j)
  .set weight, WEIGHT(1, kx)
  use_or_begin
  when (kx == 2 || x == left_is_padding + PIXELS - 1), emit store, sum, 64*j+32*vector, kept
.endm

.macro carry_pixel
  .set source, LOADED
  when has_first_tap, .set source, CARRY(x / 2)
  at_pixel next_line, x, 32*vector, load_source
  when finishes_sums, each_use use_source
  each_use use_in_carry
  fetch_pixel next_ahead
.endm

.macro carry_row finishes
  .set finishes_sums, \finishes
  load_weights 1, 0
  when left_is_padding, emit copy, STRIP_COLUMNS_2, BIAS
  each_pixel carry_pixel
.endm

.macro carry_bias
  emit store, BIAS, 64*j+32*vector, kept
.endm

.macro carry_padding half
  load_bias
  each_column carry_bias
.endm

.macro carry_first_row half
  load_bias
  carry_row 0
.endm

.macro row_at_stride_2 half
  load_weights 0, 1
  when left_is_padding, emit load, 0, 32*vector, kept
  each_pixel resume_with_pixel
  skip_if STRIP_IS_ON_BOTTOM_PADDING, 3f
  load_bias
  load_weights 0, 2
  carry_row 1
3:
  each_column store_sum
.endm

.macro start_at_stride_2
  mov next_line, [job + STRIP_INPUT_ROW]
  lea next_ahead, [ahead + next_line]
  add next_line, line
  skip_if STRIP_TOP_IS_PADDING, 2f
  pass carry_first_row, 0
  jmp 3f
2:
  pass carry_padding, 0
3:
.endm

.macro function spacing, width, edges
  .set stride, \spacing
  .set columns, \width
  .set left_is_padding, \edges & 1
  .set right_is_padding, \edges / 2
  begin_function strip_stride\spacing\()_columns\width\()_edges\edges
  mov line, [job + STRIP_INPUT]
  mov ahead, [job + STRIP_AHEAD]
  mov output, [job + STRIP_OUTPUT]
  load_pixel_steps STRIP_INPUT_PIXEL, STRIP_OUTPUT_PIXEL
  emit load_bound, LEAST, STRIP_MIN, job
  emit load_bound, MOST, STRIP_MAX, job
  start_at_stride_\spacing
6:
  cmp qword ptr [job + STRIP_ROWS], 1
  sete al
  and al, [job + STRIP_BOTTOM_IS_PADDING]
  mov [job + STRIP_IS_ON_BOTTOM_PADDING], al
  pass row_at_stride_\spacing, 1
  mov byte ptr [job + STRIP_TOP_IS_PADDING], 0
  dec qword ptr [job + STRIP_ROWS]
  jnz 6b
  .if stride == 1
    jmp 7f
    each_vector begin_under_padding
  7:
  .endif
  end_function strip_stride\spacing\()_columns\width\()_edges\edges
.endm

  function_table strip_loops
  .irp spacing, 1, 2
    .irp width, 1, 2, 3, 4, 5, 6, 7
      .irp edges, 0, 1, 2, 3
        .if \spacing == 1 || \width <= STRIP_COLUMNS_2
          function \spacing, \width, \edges
        .else
          table_entry 0
        .endif
      .endr
    .endr
  .endr
