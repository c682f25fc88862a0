/* What the x86-64 assembly files share. */
#include <cet.h>

  .intel_syntax noprefix

  .section .note.GNU-stack, "", @progbits
  .text

.macro when condition, statement:vararg
  .if \condition
    \statement
  .endif
.endm

/* Names the table that the functions after this add themselves to. */
.macro function_table symbol
  .pushsection .data.rel.ro, "aw"
  .p2align 3
  .globl \symbol
  .hidden \symbol
\symbol:
  .popsection
.endm

.macro table_entry target
  .pushsection .data.rel.ro, "aw"
  .quad \target
  .popsection
.endm

/* Between these two, every register but rsp is free. */
.macro begin_function symbol
  table_entry \symbol
  .p2align 4
  .type \symbol, @function
\symbol:
  .cfi_startproc
  _CET_ENDBR
  .irp saved, rbx, rbp, r12, r13, r14, r15
    push \saved
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \saved, 0
  .endr
.endm

.macro end_function symbol
  vzeroupper
  .irp saved, r15, r14, r13, r12, rbp, rbx
    pop \saved
    .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc
  .size \symbol, . - \symbol
.endm
