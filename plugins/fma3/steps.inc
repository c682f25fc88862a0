/* The steps that tiles.S and strips.S are made of. They name vector registers by number. */
#include "../simd/x86_assembly.inc"

#define job rdi
#define pixel_1 r10 /* so many input pixels, in bytes */
#define pixel_3 r11
#define pixel_5 rbx
#define pixel_7 rbp
#define output_pixel_1 r12
#define output_pixel_3 r13
#define output_pixel_5 r14 /* only for more than four columns */

#define LEAST 14
#define MOST 15

/* Calls one of the macros below with the kind of register for `lanes`, and with the values of two expressions,
 * which can then be part of a register's name. */
.macro emit action, first, second, rest
  .set first_value, \first
  .set second_value, \second
  .altmacro
  .if lanes == 8
    \action ymm, %first_value, %second_value, \rest
  .else
    \action xmm, %first_value, %second_value, \rest
  .endif
  .noaltmacro
.endm

/* The same, with a third register. */
.macro emit_with action, first, second, third
  .set third_value, \third
  .altmacro
  emit \action, \first, \second, %third_value
.endm

.macro load mm, n, bytes, address
  vmovups \mm\n, [\address + \bytes]
.endm

.macro load_bound mm, n, bytes, address
  vbroadcastss \mm\n, [\address + \bytes]
.endm

.macro copy mm, n, source, unused
  vmovaps \mm\n, \mm\source
.endm

.macro add_loaded mm, n, factor, input_number
  vfmadd231ps \mm\n, \mm\factor, \mm\input_number
.endm

/* Turns an input that has had its other uses into a new sum, which saves copying the bias. */
.macro begin_sum mm, n, factor, bias_number
  vfmadd213ps \mm\n, \mm\factor, \mm\bias_number
.endm

.macro begin_sum_from mm, n, factor, address
  vfmadd213ps \mm\n, \mm\factor, [\address]
.endm

.macro add_from mm, n, factor, address
  vfmadd231ps \mm\n, \mm\factor, [\address]
.endm

/* Given a NaN, these return their last operand. */
.macro clamp mm, n, low, high
  vmaxps \mm\n, \mm\low, \mm\n
  vminps \mm\n, \mm\high, \mm\n
.endm

.macro store mm, n, bytes, address
  vmovups [\address + \bytes], \mm\n
.endm

.macro fetch address
  prefetcht0 [\address]
.endm

/* Calls `action` with the address of one of nine pixels from `base`. */
.macro at_pixel base, index, bytes, action
  .if \index == 0
    \action \base+\bytes
  .elseif \index == 3 || \index == 6
    \action \base+pixel_3*(\index/3)+\bytes
  .elseif \index == 5
    \action \base+pixel_5+\bytes
  .elseif \index == 7
    \action \base+pixel_7+\bytes
  .else
    \action \base+pixel_1*\index+\bytes
  .endif
.endm

.macro store_output number, base, index, bytes
  emit clamp, \number, LEAST, MOST
  .if \index == 0
    emit store, \number, \bytes, \base
  .elseif \index == 3 || \index == 6
    emit store, \number, \bytes, \base+output_pixel_3*(\index/3)
  .elseif \index == 5
    emit store, \number, \bytes, \base+output_pixel_5
  .else
    emit store, \number, \bytes, \base+output_pixel_1*\index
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

/* These work on the registers that the symbols `source`, `sum` and `weight` hold the numbers of. */
.macro load_source address
  emit load, source, 0, \address
.endm

.macro use_source
  emit_with add_loaded, sum, weight, source
.endm

.macro count_use
  .set uses, uses + 1
  .set only_sum, sum
  .set only_weight, weight
.endm

/* For a pixel with one use counted. */
.macro use_once address
  emit add_from, only_sum, only_weight, \address
.endm
