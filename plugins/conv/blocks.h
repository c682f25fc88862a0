/* The outer loops of dense convolution.
 *
 *   for each block of pixels: stash its rows, its patches or pointers to them, unless it can be read in place
 *     for each group of output channels
 *       for each tile
 *
 * If even a few patches are too large for the stack, each group stashes and adds the depth a part at a time.
 * Beyond what tiles.h and patches.h ask for, the including file defines:
 *   output_size(shape)                               the bytes of an output
 *   reads_in_place(shape)                            whether inputs already are as the multiply takes them
 *   pixel_terms(shape, patches, part, pixels, room)  NULL, or `room` filled with a job's pixel_terms */
#pragma once

#include "conv/one_pixel.h"
#include "conv/patch_blocks.h"
#include "conv/row_blocks.h"

/* The ways of getting a block's inputs to the tiles. strategy.h chooses among them. */
typedef enum { IN_PLACE, ON_ROWS, ON_PATCHES, ON_POINTERS, ONE_BY_ONE, STRATEGIES } strategy;

INLINE bool has_small_weights(const kern_conv_args *args, const kern_machine *m) {
  return are_small_weights(args->channel_end - args->channel_begin, vector_size(args->image.shape), m);
}

/* What pointwise and dynamic-range layers add to a convolution's arguments. */
typedef struct {
  bool residual_first;
  const kern_row_scale *scales;
  size_t scale_step;
} call_extras;

static void convolve(const kern_conv_args *args, strategy how, call_extras extras) {

  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  lanes partial[MOST_WAITING_PIXELS * MAX_VECTORS], spare[HAS_MASKS ? 1 : MAX_PIXELS * MAX_VECTORS];
  _Alignas(CACHE_LINE) char stash[STASHED_BYTES + 2 * SIMD_BYTES];
  layer l = {args,
             .vector_size = vector_size(s),
             .scales = extras.scales,
             .partial = partial,
             .stash = stash,
             .job = {.shape = s,
                     .activation = args->activation,
                     .slopes = args->slopes,
                     .residual_channels = args->residual_channels,
                     .rows = 1,
                     .runs = 1,
                     .spare = spare,
                     .upcoming = (uintptr_t)a->constants,
                     .output_row_step = a->output_row_stride * output_size(s),
                     .residual_row_step = args->residual_row_stride * sizeof(float),
                     .output_step = a->output_pixel_stride * output_size(s),
                     .residual_step = args->residual_pixel_stride * sizeof(float),
                     .residual_first = extras.residual_first,
                     .scale_step = extras.scale_step}};
  l.has_small_weights = has_small_weights(args, this_machine());
  l.job.output_ahead = output_ahead(units_of(s), l.job.output_step);

  const area all = {0, a->output_height, 0, a->output_width};
  const bool has_dense_rows = a->output_row_stride == a->output_width * a->output_pixel_stride &&
                              args->residual_row_stride == a->output_width * args->residual_pixel_stride;
  void (*const run)(layer *, size_t, size_t, size_t) =
      how == ON_POINTERS && reads_in_place(s) ? run_on_pointers : run_on_patches;
  if (how == ONE_BY_ONE)
    for (size_t y = 0; y < a->output_height; y++)
      for (size_t x = 0; x < a->output_width; x++) run_on_one_pixel(&l, y, x);
  else if (how == IN_PLACE && reads_in_place(s))
    run_in_place(&l, all);
  else if (how == ON_ROWS)
    run_on_rows(&l, all);
  else if (has_dense_rows)
    run(&l, 0, 0, a->output_height * a->output_width);
  else
    for (size_t y = 0; y < a->output_height; y++) run(&l, y, 0, a->output_width);
}
