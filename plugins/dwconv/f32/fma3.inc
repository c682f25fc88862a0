/* What the two f32 3x3 assembly files share. Their loops are unrolled by the assembler, and name the vector registers
 * by role. `name_vector` says which register a role stands for in the lines that follow. */
#include "simd/x86_assembly.inc"

#define job rdi
#define pixel_1 r10 /* so many input pixels, in bytes */
#define pixel_3 r11
#define pixel_5 rbx
#define pixel_7 rbp
#define output_pixel_1 r12
#define output_pixel_3 r13
#define output_pixel_5 r14 /* only for more than four columns */

/* Makes `role` stand for vector register `number`: an xmm if the symbol `lanes` is 4, otherwise a ymm. */
.macro name_vector role, number
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    when (\n == \number && lanes == 4), .set \role, xmm\n
    when (\n == \number && lanes == 8), .set \role, ymm\n
  .endr
.endm

/* An address holds a step times 1, 2, 4 or 8. This assembles an instruction whose last operand is `bytes` into
 * pixel `index` from `base`, using whichever register of steps reaches it. `before` is the text up to that operand. */
.macro on_input_pixel base, index, bytes, before:vararg
  .if \index == 0
    \before [\base + \bytes]
  .elseif \index == 3 || \index == 6
    \before [\base + pixel_3 * (\index / 3) + \bytes]
  .elseif \index == 5
    \before [\base + pixel_5 + \bytes]
  .elseif \index == 7
    \before [\base + pixel_7 + \bytes]
  .else
    \before [\base + pixel_1 * \index + \bytes]
  .endif
.endm

/* Clamps `sum` and stores it. Given a NaN, vmaxps and vminps return their last operand. */
.macro store_output base, index, bytes
  vmaxps sum, least, sum
  vminps sum, most, sum
  .if \index == 0
    vmovups [\base + \bytes], sum
  .elseif \index == 3 || \index == 6
    vmovups [\base + output_pixel_3 * (\index / 3) + \bytes], sum
  .elseif \index == 5
    vmovups [\base + output_pixel_5 + \bytes], sum
  .else
    vmovups [\base + output_pixel_1 * \index + \bytes], sum
  .endif
.endm

.macro load_pixel_steps input_field, output_field
  mov output_pixel_1, [job + \output_field]
  lea output_pixel_3, [output_pixel_1 + 2 * output_pixel_1]
  mov pixel_1, [job + \input_field]
  lea pixel_3, [pixel_1 + 2 * pixel_1]
  lea pixel_5, [pixel_1 + 4 * pixel_1]
  lea pixel_7, [pixel_3 + 4 * pixel_1]
.endm

/* For each file's `each_use`, which names `sum` and `weight` for every output that an input belongs to. */
.macro count_use
  .set uses, uses + 1
.endm
