/* What 3x3_pairs_avx2.c hands to its assembly: the layout of a job and of a packed bundle, in bytes. */
#pragma once

#define JOB_SPREADS 0
#define JOB_OFFSET 64
#define JOB_RANGE 96
#define JOB_MIN 128
#define JOB_PADDING 160
#define JOB_PADDING_PAIRS 192
#define JOB_SPARE 224
#define JOB_INPUT 256
#define JOB_INPUT_STEP 280
#define JOB_INPUT_MASK 304
#define JOB_INPUT_ADVANCE 328
#define JOB_OUTPUT 352
#define JOB_OUTPUT_STEP 360
#define JOB_OUTPUT_ADVANCE 368
#define JOB_INPUT_ROW 376
#define JOB_INPUT_AHEAD 384
#define JOB_OUTPUT_AHEAD 408
#define JOB_BUNDLES 432
#define JOB_ROWS 440
#define JOB_LAST_CHANNEL 448
#define JOB_BODY_BYTES 456
#define JOB_CHANNEL 464
#define JOB_BODY_END 472
#define JOB_STARTS_ON_PADDING 480
#define JOB_ENDS_ON_PADDING 481
#define JOB_ENDS_ON_ONE 482

#define AHEAD_START 0
#define AHEAD_PER_CHANNEL 8
#define AHEAD_PER_STEP 16

/* Each of these is two vectors, one for each plane. */
#define BUNDLE_COLUMN_0 0
#define BUNDLE_COLUMN_1 64
#define BUNDLE_COLUMN_2 128
#define BUNDLE_BOTTOM_FIRST 192
#define BUNDLE_BOTTOM_SECOND 256
#define BUNDLE_BOTTOM_SHARED 320
#define BUNDLE_ON_PADDING 320 /* stride 2 has this instead: the bias, and a first column of padding */
#define BUNDLE_BIAS 384
#define BUNDLE_FACTOR 448          /* where a bundle for FP32 ends... */
#define BUNDLE_EVEN_MULTIPLIER 448 /* ...the integer schemes have these */
#define BUNDLE_ODD_MULTIPLIER 512
#define BUNDLE_OFFSET 576
#define BUNDLE_NEGATIVE_OFFSET 640
#define BUNDLE_RIGHT 704
#define FLOAT_BUNDLE_BYTES 512
#define INTEGER_BUNDLE_BYTES 768

/* The shape of a step. */
#define STRIDE_1 0      /* two pixels of 16 channels */
#define STRIDE_2 1      /* the same */
#define STRIDE_2_WIDE 2 /* one pixel of 32 channels, from two bundles */
#define STEP_FORMS 3

/* Saturation does some or all of the work of the zero point and the clamp. */
#define OUTPUT_SYMMETRIC 0 /* signed, about 0 and not clamped */
#define OUTPUT_RECTIFIED 1 /* the zero point is the least value, as after ReLU */
#define OUTPUT_ANY 2
#define OUTPUT_FORMS 3
