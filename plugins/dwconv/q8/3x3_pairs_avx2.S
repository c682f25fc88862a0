/* The loops of 3x3_pairs_avx2.c. They need every register, and compilers spill.
 *
 * Each step of a sweep makes four vectors of sums, in two halves. At stride 1 a half is one plane of both pixels;
 * otherwise it is both planes of one pixel or bundle. Requantizing is a long chain of dependent instructions that would
 * fill the CPU's scheduler. So each half requantizes the half before it, an instalment at a time between its own multiplies,
 * and that runs on from one sweep into the next. Within a half, the order of the lines is the fastest that was measured
 * on Zen 3; a plausible other order costs about 5%.
 *
 * The #defines below are the register map. */
#include "simd/x86_assembly.inc"
#include "dwconv/q8/3x3_pairs_avx2.h"

#define job rdi
#define top rsi /* the three input rows, at the next column to load */
#define middle rdx
#define bottom rcx
#define top_step r8
#define middle_step r9
#define bottom_step r10
#define output r11
#define output_step rbx
#define bundle rax
#define input_ahead rbp
#define output_ahead r12
#define pending r13 /* where the previous step's bytes go */
#define pending_step r14
#define pending_bundle r15

#define scratch ymm0 /* any instalment may overwrite it */
#define scratch_x xmm0
#define held ymm1
#define bytes ymm2 /* first the words of half 0 */
#define bytes_x xmm2
#define sum_00 ymm3 /* by half, then by pixel or plane */
#define sum_01 ymm4
#define sum_10 ymm5
#define sum_11 ymm6
#define joined_bottom ymm7
#define upper_x xmm7 /* once half 1 has spread that */

/* Stride 1 carries the last two columns, by plane. */
#define joined_left ymm8
#define joined_right ymm9
#define left_0 ymm10
#define left_1 ymm11
#define right_0 ymm12
#define right_1 ymm13
#define bottom_0 ymm14
#define bottom_1 ymm15

/* Stride 2 carries the sums of the next output's first column, by bundle and plane. */
#define joined ymm8 /* while a sweep begins */
#define spread_0 ymm10
#define spread_1 ymm11
#define partial_00 ymm12
#define partial_01 ymm13
#define partial_10 ymm14
#define partial_11 ymm15

/* ---- From sums to bytes ---- */

.macro rescale instalment, sum, at
  .if is_float && \instalment == 0
    vcvtdq2ps \sum, \sum
  .elseif is_float && \instalment == 1
    vmulps \sum, \sum, [\at + BUNDLE_FACTOR]
  .elseif is_float
    vcvtps2dq \sum, \sum
  .elseif \instalment == 0
    vpshufd scratch, \sum, 0xF5
    vpmuldq \sum, \sum, [\at + BUNDLE_EVEN_MULTIPLIER]
    vpmuldq scratch, scratch, [\at + BUNDLE_ODD_MULTIPLIER]
    vshufps \sum, \sum, scratch, 0xDD
  .elseif \instalment == 1
    vmovdqa scratch, [\at + BUNDLE_OFFSET]
    vblendvps scratch, scratch, [\at + BUNDLE_NEGATIVE_OFFSET], \sum
    vpaddd \sum, \sum, scratch
  .else
    vpsravd \sum, \sum, [\at + BUNDLE_RIGHT]
  .endif
.endm

/* Instalments 0 to 7 take two vectors of sums to `words`. */
.macro requantize instalment, half, first, second, words, at
  .if \instalment == 6
    vpackssdw \words, \first, \second
  .elseif \instalment == 7
    .if output_form == OUTPUT_ANY
      vpaddsw \words, \words, [job + JOB_OFFSET]
    .endif
  .elseif \instalment % 2 == 0
    rescale (\instalment/2), \first, \at+32*(\half*is_stride_1)
  .else
    rescale (\instalment/2), \second, \at+32*(1-is_stride_1+\half*is_stride_1)
  .endif
.endm

.macro narrow
  .if output_form == OUTPUT_SYMMETRIC
    vpacksswb bytes, bytes, sum_10
  .else
    vpackuswb bytes, bytes, sum_10
    vpminub bytes, bytes, [job + JOB_RANGE]
    vpaddb bytes, bytes, [job + JOB_MIN]
  .endif
.endm

/* The second pixel goes first: if there is none, the real one overwrites it. */
.macro store instalment
  .if is_wide
    when \instalment%2, vmovdqu [pending], bytes
  .elseif \instalment == 0
    vextracti128 upper_x, bytes, 1
  .elseif \instalment == 1
    vshufps scratch_x, bytes_x, upper_x, 0xEE - 0x11 * is_stride_1
    vmovups [pending + pending_step], scratch_x
  .else
    vshufps scratch_x, bytes_x, upper_x, 0x44 + 0x44 * is_stride_1
    vmovups [pending], scratch_x
  .endif
.endm

.macro advance half, instalment
  .if \half == 0
    requantize \instalment, 1, sum_10, sum_11, sum_10, pending_bundle+is_wide*bundle_bytes
  .else
    requantize \instalment, 0, sum_00, sum_01, bytes, bundle
  .endif
.endm

/* ---- Multiplying ---- */

/* Each 128-bit lane gets eight channels from `a`, then the same from `b`. */
.macro join to, a, b, half=0
  .if is_wide
    vmovdqu \to, [\a]
    .if \half == 0
      vpunpcklqdq \to, \to, [\b]
    .else
      vpunpckhqdq \to, \to, [\b]
    .endif
  .else
    vbroadcasti128 \to, [\a]
    vbroadcasti128 scratch, [\b]
    vshufpd \to, \to, scratch, 0xC
  .endif
.endm

.macro multiply_add sum, x, at
  vpmaddwd scratch, \x, [\at]
  vpaddd \sum, \sum, scratch
.endm

.macro pass_columns count
  lea top, [top + \count * top_step]
  lea middle, [middle + \count * middle_step]
  lea bottom, [bottom + \count * bottom_step]
.endm

/* One plane of the outputs whose windows start at the carried columns: of `both`, or only the first. */
.macro half_stride_1 half, both, first, second, left, right, pair
  .set plane, 32 * \half
  .set loads, 1 - \half
  when loads*\both, join joined_bottom, bottom, bottom+bottom_step
  when loads*(1-\both), join joined_bottom, bottom, bottom
  vmovdqa scratch, [bundle + BUNDLE_COLUMN_0 + plane]
  vpmaddwd \first, \left, scratch
  when \both, vpmaddwd \second, \right, scratch
  multiply_add \first, \pair, bundle+BUNDLE_BOTTOM_FIRST+plane
  vpshufb \left, joined_bottom, [job + JOB_SPREADS + plane]
  vpblendw held, \left, \pair, 0xAA
  when loads*\both, join joined_right, top+top_step, middle+middle_step
  advance \half, 0
  when loads, join joined_left, top, middle
  vmovdqa \pair, \left
  advance \half, 1
  when \both, multiply_add \second, \pair, bundle+BUNDLE_BOTTOM_SECOND+plane
  vpmaddwd held, held, [bundle + BUNDLE_BOTTOM_SHARED + plane]
  vpshufb \left, joined_left, [job + JOB_SPREADS + plane]
  vpaddd held, held, [bundle + BUNDLE_BIAS + plane]
  vmovdqa scratch, [bundle + BUNDLE_COLUMN_1 + plane]
  vpmaddwd \right, \right, scratch
  when \both, vpmaddwd scratch, \left, scratch
  when \both, vpaddd \second, \second, scratch
  advance \half, 2
  vpaddd \first, \first, \right
  when \both, vpaddd \second, \second, held
  advance \half, 3
  when \both, vpshufb \right, joined_right, [job + JOB_SPREADS + plane]
  when \half, store 0
  vpaddd \first, \first, held
  vmovdqa held, [bundle + BUNDLE_COLUMN_2 + plane]
  advance \half, 5
  vpmaddwd scratch, \left, held
  when \both, vpmaddwd held, \right, held
  vpaddd \first, \first, scratch
  advance \half, 4
  when \half, store 1
  when \half, store 2
  when \both, vpaddd \second, \second, held
  advance \half, 6
  advance \half, 7
.endm

/* Both planes of one pixel. Its right column is the left one of the next, if the sweep `continues`. */
.macro half_stride_2 half, continues, sum_0, sum_1, partial_0, partial_1, at
  join joined_right, top+top_step, middle+middle_step, \half
  join joined_left, bottom, bottom+bottom_step, \half
  advance \half, 0
  vpshufb held, joined_right, spread_0
  vpshufb joined_right, joined_right, spread_1
  vpmaddwd \sum_1, joined_right, [\at + BUNDLE_COLUMN_2 + 32]
  vpaddd \sum_1, \sum_1, \partial_1
  vpmaddwd \sum_0, held, [\at + BUNDLE_COLUMN_2]
  vpaddd \sum_0, \sum_0, \partial_0
  when \continues, vpmaddwd \partial_1, joined_right, [\at + BUNDLE_COLUMN_0 + 32]
  when \continues, vpmaddwd \partial_0, held, [\at + BUNDLE_COLUMN_0]
  when \continues, vpaddd \partial_1, \partial_1, [\at + BUNDLE_BIAS + 32]
  vpshufb held, joined_left, spread_0
  join joined_right, top, middle, \half
  advance \half, 2
  advance \half, 4
  multiply_add \sum_0, held, \at+BUNDLE_BOTTOM_SECOND
  vpshufb joined_left, joined_left, spread_1
  advance \half, 1
  when \half, store 0
  when \half, store 1
  multiply_add \sum_1, joined_left, \at+BUNDLE_BOTTOM_SECOND+32
  when \continues, vpaddd \partial_0, \partial_0, [\at + BUNDLE_BIAS]
  advance \half, 3
  when \continues, multiply_add \partial_0, held, \at+BUNDLE_BOTTOM_FIRST
  when \half, store 2
  vpshufb held, joined_right, spread_0
  vpshufb joined_right, joined_right, spread_1
  advance \half, 5
  multiply_add \sum_1, joined_right, \at+BUNDLE_COLUMN_1+32
  when \continues, multiply_add \partial_1, joined_left, \at+BUNDLE_BOTTOM_FIRST+32
  advance \half, 6
  multiply_add \sum_0, held, \at+BUNDLE_COLUMN_1
  advance \half, 7
.endm

/* If the row ends on padding, turns the last column to be loaded into that: the first or second of two. */
.macro meet_edge column
  cmp byte ptr [job + JOB_ENDS_ON_PADDING], 0
  je 9f
  .if \column == 0
    .irp row, top, middle, bottom
      lea \row, [job + JOB_PADDING]
    .endr
  .else
    .irp step, top_step, middle_step, bottom_step
      lea \step, [job + JOB_PADDING]
    .endr
    sub top_step, top
    sub middle_step, middle
    sub bottom_step, bottom
  .endif
9:
.endm

/* Hardware prefetch cannot follow sweeps, so each step fetches as much of the next rows as it uses of these. */
.macro fetch_ahead
  prefetcht0 [input_ahead]
  .if !is_stride_1
    add input_ahead, [job + JOB_INPUT_ROW]
    prefetcht0 [input_ahead]
  .endif
  prefetcht0 [output_ahead]
  add input_ahead, [job + JOB_INPUT_AHEAD + AHEAD_PER_STEP]
  add output_ahead, [job + JOB_OUTPUT_AHEAD + AHEAD_PER_STEP]
.endm

.macro step is_last, both
  when fetches, fetch_ahead
  .if is_stride_1
    .if \is_last
      meet_edge \both
    .endif
    half_stride_1 0, \both, sum_00, sum_01, left_0, right_0, bottom_0
    narrow
    half_stride_1 1, \both, sum_10, sum_11, left_1, right_1, bottom_1
  .elseif is_wide
    .if \is_last
      meet_edge 1
    .endif
    half_stride_2 0, (1-\is_last), sum_00, sum_01, partial_00, partial_01, bundle
    narrow
    half_stride_2 1, (1-\is_last), sum_10, sum_11, partial_10, partial_11, bundle+bundle_bytes
  .elseif \both
    half_stride_2 0, 1, sum_00, sum_01, partial_00, partial_01, bundle
    pass_columns 2
    .if \is_last
      meet_edge 1
    .endif
    narrow
    half_stride_2 1, (1-\is_last), sum_10, sum_11, partial_00, partial_01, bundle
  .else
    meet_edge 1
    half_stride_2 0, 0, sum_00, sum_01, partial_00, partial_01, bundle
    narrow
    .irp instalment, 0, 1, 2
      store \instalment
    .endr
    .irp instalment, 0, 1, 2, 3, 4, 5, 6, 7
      advance 1, \instalment
    .endr
  .endif
  mov pending_bundle, bundle
  mov pending, output
  .if \both
    mov pending_step, output_step
  .elseif !is_wide
    xor pending_step, pending_step
  .endif
  .if !\is_last
    pass_columns 2
    lea output, [output + (2 - is_wide) * output_step]
  .endif
.endm

/* ---- Starting a sweep: the columns before the first step's ---- */

.macro spread_out to_0, to_1
  vpshufb \to_0, joined, [job + JOB_SPREADS]
  vpshufb \to_1, joined, [job + JOB_SPREADS + 32]
.endm

.macro begin_stride_1 on_padding
  .if \on_padding
    vmovdqa left_0, [job + JOB_PADDING_PAIRS]
    vmovdqa left_1, left_0
    join joined, job+JOB_PADDING, bottom
  .else
    join joined, top, middle
    spread_out left_0, left_1
    join joined, bottom, bottom+bottom_step
    pass_columns 1
  .endif
  spread_out bottom_0, bottom_1
  join joined, top, middle
  spread_out right_0, right_1
  pass_columns 1
.endm

.macro begin_bundle on_padding, half, partial_0, partial_1, at
  .if \on_padding
    vmovdqa \partial_0, [\at + BUNDLE_ON_PADDING]
    vmovdqa \partial_1, [\at + BUNDLE_ON_PADDING + 32]
  .else
    join joined, top, middle, \half
    spread_out \partial_0, \partial_1
    vpmaddwd \partial_0, \partial_0, [\at + BUNDLE_COLUMN_0]
    vpmaddwd \partial_1, \partial_1, [\at + BUNDLE_COLUMN_0 + 32]
    vpaddd \partial_0, \partial_0, [\at + BUNDLE_BIAS]
    vpaddd \partial_1, \partial_1, [\at + BUNDLE_BIAS + 32]
    join joined, bottom, bottom, \half
    spread_out held, joined
    multiply_add \partial_0, held, \at+BUNDLE_BOTTOM_FIRST
    multiply_add \partial_1, joined, \at+BUNDLE_BOTTOM_FIRST+32
  .endif
.endm

.macro begin on_padding
  .if is_stride_1
    begin_stride_1 \on_padding
  .else
    begin_bundle \on_padding, 0, partial_00, partial_01, bundle
    .if is_wide
      begin_bundle \on_padding, 1, partial_10, partial_11, bundle+bundle_bytes
    .endif
    .if !\on_padding
      pass_columns 1
    .endif
  .endif
.endm

/* `output` holds the channel. */
.macro find_row pointer, step, index
  mov \pointer, [job + JOB_INPUT_MASK + 8 * \index]
  and \pointer, output
  add \pointer, [job + JOB_INPUT + 8 * \index]
  mov \step, [job + JOB_INPUT_STEP + 8 * \index]
.endm

.macro find_ahead pointer, plan, row
  mov \pointer, [job + \plan + AHEAD_PER_CHANNEL]
  imul \pointer, output
  add \pointer, [job + \plan + AHEAD_START]
  add \pointer, [job + \row]
.endm

.macro find_sweep
  mov [job + JOB_CHANNEL], output
  find_row top, top_step, 0
  find_row middle, middle_step, 1
  find_row bottom, bottom_step, 2
  when fetches, find_ahead input_ahead, JOB_INPUT_AHEAD, JOB_INPUT+8
  when fetches, find_ahead output_ahead, JOB_OUTPUT_AHEAD, JOB_OUTPUT
  add output, [job + JOB_OUTPUT]
.endm

/* ---- The functions ---- */

.macro function name, step_form, float, bounds
  .set is_stride_1, (\step_form == STRIDE_1) & 1
  .set is_wide, (\step_form == STRIDE_2_WIDE) & 1
  .set is_float, \float
  .set output_form, \bounds
  .set bundle_bytes, is_float * FLOAT_BUNDLE_BYTES + (1 - is_float) * INTEGER_BUNDLE_BYTES
  begin_function \name
  vmovdqa spread_0, [job + JOB_SPREADS]
  vmovdqa spread_1, [job + JOB_SPREADS + 32]
  mov output_step, [job + JOB_OUTPUT_STEP]
  mov pending_bundle, [job + JOB_BUNDLES]
  lea pending, [job + JOB_SPARE]
  xor pending_step, pending_step

.L\name\()_row:
  mov bundle, [job + JOB_BUNDLES]
  xor output, output
.L\name\()_sweep:
  find_sweep
  cmp byte ptr [job + JOB_STARTS_ON_PADDING], 0
  jne 1f
  begin 0
  jmp 2f
1:
  begin 1
2:
  add output, [job + JOB_BODY_BYTES]
  mov [job + JOB_BODY_END], output
  sub output, [job + JOB_BODY_BYTES]
  cmp output, [job + JOB_BODY_END]
  je 4f
  .p2align 6
3:
  step 0, (1-is_wide)
  cmp output, [job + JOB_BODY_END]
  jne 3b
4:
  .if !is_wide
    cmp byte ptr [job + JOB_ENDS_ON_ONE], 0
    jne 5f
    step 1, 1
    jmp 6f
  .endif
5:
  step 1, 0
6:
  mov output, [job + JOB_CHANNEL]
  mov top, [job + JOB_LAST_CHANNEL]
  cmp output, top
  je 7f
  add bundle, bundle_bytes << is_wide
  add output, 16 << is_wide
  cmp output, top
  cmova output, top
  jmp .L\name\()_sweep
7:
  .irp index, 0, 1, 2
    mov top, [job + JOB_INPUT_ADVANCE + 8 * \index]
    add [job + JOB_INPUT + 8 * \index], top
  .endr
  mov top, [job + JOB_OUTPUT_ADVANCE]
  add [job + JOB_OUTPUT], top
  dec qword ptr [job + JOB_ROWS]
  jnz .L\name\()_row

  .irp instalment, 0, 1, 2, 3, 4, 5, 6, 7
    advance 0, \instalment
  .endr
  narrow
  .irp instalment, 0, 1, 2
    store \instalment
  .endr
  end_function \name
.endm

.macro functions name, step_form, float
  function \name\()_symmetric, \step_form, \float, OUTPUT_SYMMETRIC
  function \name\()_rectified, \step_form, \float, OUTPUT_RECTIFIED
  function \name\()_any, \step_form, \float, OUTPUT_ANY
.endm

.macro all_functions name, prefetches
  .set fetches, \prefetches
  functions \name\()_stride_1_integer, STRIDE_1, 0
  functions \name\()_stride_1_float, STRIDE_1, 1
  functions \name\()_stride_2_integer, STRIDE_2, 0
  functions \name\()_stride_2_float, STRIDE_2, 1
  functions \name\()_wide_integer, STRIDE_2_WIDE, 0
  functions \name\()_wide_float, STRIDE_2_WIDE, 1
.endm

  function_table sweeps
  all_functions cached, 0
  all_functions streamed, 1
