/* The loops of 3x3_strips_fma3.c: one strip from top to bottom, with a pass over its bundles for each row of outputs. A
 * bundle is two vectors of channels, done one after the other.
 *
 *   vector registers   at stride 1                at stride 2
 *     sum              0-6, one for each column   0-3
 *     carried sums     -                          4-5, for the next row of outputs
 *     weight           7-9, one kernel row        6-8, and 9-11 for the next row of outputs
 *     bias             12
 *     pixel            13, the input in hand; or the register of the sum that it is about to start
 *     least, most      14 and 15, the clamp
 *
 * fma3.inc names the general registers that hold the job and the steps between pixels. The others are: */
#include "dwconv/f32/3x3_strips_fma3.h"
#include "dwconv/f32/fma3.inc"

#define line rsi /* the bundle in hand, in the strip's first pixel */
#define ahead rcx /* the same, some bundles later */
#define output rdx
#define weights rax
#define kept r8
#define step r9
#define kept_later r15 /* at stride 1 */
#define next_line r14 /* at stride 2 */
#define next_ahead r15

#define WEIGHT(slot, kx) (8 - stride + 3 * (slot) + (kx))
#define CARRY(j) (STRIP_COLUMNS_2 + ((j) & 1))
#define LOADED 13

#define PIXELS ((columns - 1) * stride + 3 - left_is_padding - right_is_padding)
#define KEPT_PIXEL (64 * (x - left_is_padding) + 32 * vector) /* where input x waits, at stride 1 */
#define KEPT_SUM (64 * j + 32 * vector)                       /* where sum j waits, at stride 2 */

.set lanes, 8
name_vector bias, 12
name_vector least, 14
name_vector most, 15

/* Assembles `action` for each input x of a row that is not padding. */
.macro each_pixel action
  .set x, left_is_padding
  .rept PIXELS
    .set uses, 0
    each_use count_use
    .set has_first_tap, x / stride * stride == x && x / stride < columns
    name_vector pixel, LOADED
    \action
    .set x, x + 1
  .endr
.endm

/* Assembles `statement` for each column j of outputs, with its `sum`. */
.macro each_column statement:vararg
  .set j, 0
  .rept columns
    name_vector sum, j
    \statement
    .set j, j + 1
  .endr
.endm

/* The same for each output that input x belongs to, from the left, with its `sum` and `weight`. */
.macro each_use statement:vararg
  .irp tap, 2, 1, 0
    .if x >= \tap && (x - \tap) / stride * stride + \tap == x && (x - \tap) / stride < columns
      .set kx, \tap
      .set j, (x - kx) / stride
      name_vector sum, j
      name_vector weight, (WEIGHT(0, kx))
      \statement
    .endif
  .endr
.endm

.macro load_weights slot, ky
  .irp tap, 0, 1, 2
    name_vector weight, (WEIGHT(\slot, \tap))
    vmovups weight, [weights + 32 * (10 * vector + 1 + 3 * \ky + \tap)]
  .endr
.endm

.macro load_bias
  vmovups bias, [weights + 32 * 10 * vector]
.endm

/* Each vector of a bundle does half of the prefetches. */
.macro fetch_pixel base
  when ((x & 1) == vector), on_input_pixel \base, x, 0, prefetcht0
.endm

/* For its first tap, an input was loaded into the register of the sum, and becomes the sum. That saves copying the
 * bias. */
.macro add_or_start
  .if kx == 0
    vfmadd213ps sum, weight, bias
  .else
    vfmadd231ps sum, weight, pixel
  .endif
.endm

.macro skip_if flag, label
  cmp byte ptr [job + \flag], 0
  jne \label
.endm

/* Runs `body` on both vectors of each bundle. A last bundle that overlaps its neighbour by half needs only its second
 * vector. Its step leads to the first bundle of the next pass. */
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
      prefetcht0 [weights + 64 * \k]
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

/* ---- Stride 1 keeps the two rows of inputs above the one that it reads, which then replaces the upper ---- */

.macro keep_pixel
  on_input_pixel line, x, 32*vector, vmovups pixel,
  vmovups [kept + KEPT_PIXEL], pixel
  fetch_pixel ahead
.endm

.macro keep_row half
  each_pixel keep_pixel
.endm

.macro add_upper_pixel
  when has_first_tap, name_vector pixel, x
  .if uses == 1 && !has_first_tap
    vfmadd231ps sum, weight, [kept + KEPT_PIXEL]
  .else
    vmovups pixel, [kept + KEPT_PIXEL]
    each_use add_or_start
  .endif
.endm

.macro add_middle_pixel
  .if uses == 1
    vfmadd231ps sum, weight, [kept_later + KEPT_PIXEL]
  .else
    vmovups pixel, [kept_later + KEPT_PIXEL]
    each_use vfmadd231ps sum, weight, pixel
  .endif
.endm

.macro add_lower_pixel
  keep_pixel
  each_use vfmadd231ps sum, weight, pixel
.endm

.macro row_at_stride_1 half
  load_bias
  skip_if STRIP_TOP_IS_PADDING, 4\half\()f
  load_weights 0, 0
  when left_is_padding, vmovaps ymm0, bias
  each_pixel add_upper_pixel
5\half:
  load_weights 0, 1
  each_pixel add_middle_pixel
  skip_if STRIP_IS_ON_BOTTOM_PADDING, 3f
  load_weights 0, 2
  each_pixel add_lower_pixel
3:
  each_column store_output output, j, 32*vector
.endm

/* Out of line, since only the first row of outputs comes here. */
.macro start_under_padding half
4\half:
  each_column vmovaps sum, bias
  jmp 5\half\()b
.endm

.macro start_at_stride_1
  lea output_pixel_5, [output_pixel_1 + 4 * output_pixel_1]
  skip_if STRIP_TOP_IS_PADDING, 2f
  pass keep_row, 0
2:
  pass keep_row, 0
.endm

/* ---- Stride 2 reads two rows. The second is also the upper row of the next outputs, whose sums it starts ---- */

.macro add_or_resume
  .if kx == 0
    vfmadd213ps sum, weight, [kept + KEPT_SUM]
  .else
    vfmadd231ps sum, weight, pixel
  .endif
.endm

.macro resume_with_pixel
  when has_first_tap, name_vector pixel, (x/2)
  .if uses == 1 && !has_first_tap
    on_input_pixel line, x, 32*vector, vfmadd231ps sum, weight,
  .else
    on_input_pixel line, x, 32*vector, vmovups pixel,
    each_use add_or_resume
  .endif
  fetch_pixel ahead
.endm

.macro add_to_carry
  name_vector sum, (CARRY(j))
  name_vector weight, (WEIGHT(1, kx))
  add_or_start
  when (kx == 2 || x == left_is_padding + PIXELS - 1), vmovups [kept + KEPT_SUM], sum
.endm

.macro carry_pixel
  when has_first_tap, name_vector pixel, (CARRY(x / 2))
  on_input_pixel next_line, x, 32*vector, vmovups pixel,
  when finishes_sums, each_use vfmadd231ps sum, weight, pixel
  each_use add_to_carry
  fetch_pixel next_ahead
.endm

.macro carry_row finishes
  .set finishes_sums, \finishes
  load_weights 1, 0
  when left_is_padding, vmovaps ymm4, bias
  each_pixel carry_pixel
.endm

.macro carry_padding half
  load_bias
  each_column vmovups [kept + KEPT_SUM], bias
.endm

.macro carry_first_row half
  load_bias
  carry_row 0
.endm

.macro row_at_stride_2 half
  load_weights 0, 1
  when left_is_padding, vmovups ymm0, [kept + 32 * vector]
  each_pixel resume_with_pixel
  skip_if STRIP_IS_ON_BOTTOM_PADDING, 3f
  load_bias
  load_weights 0, 2
  carry_row 1
3:
  each_column store_output output, j, 32*vector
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
  vbroadcastss least, [job + STRIP_MIN]
  vbroadcastss most, [job + STRIP_MAX]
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
    start_under_padding 0
    start_under_padding 1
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
