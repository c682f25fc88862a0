/* Joins the strips' frame to their loops in strips.S, and hands images in memory to the streamed tiles. */
#include "../kernels/dwconv_f32_strips.h"
#include "strips.h"
#include "tiles.h"

LIES_AT(step, input, STEP_INPUT);
LIES_AT(step, ahead, STEP_AHEAD);
LIES_AT(step, output, STEP_OUTPUT);
LIES_AT(strip, input, STRIP_INPUT);
LIES_AT(strip, ahead, STRIP_AHEAD);
LIES_AT(strip, output, STRIP_OUTPUT);
LIES_AT(strip, input_row, STRIP_INPUT_ROW);
LIES_AT(strip, input_pixel, STRIP_INPUT_PIXEL);
LIES_AT(strip, output_pixel, STRIP_OUTPUT_PIXEL);
LIES_AT(strip, weights, STRIP_WEIGHTS);
LIES_AT(strip, kept, STRIP_KEPT);
LIES_AT(strip, steps, STRIP_STEPS);
LIES_AT(strip, steps_end, STRIP_STEPS_END);
LIES_AT(strip, rows, STRIP_ROWS);
LIES_AT(strip, min, STRIP_MIN);
LIES_AT(strip, max, STRIP_MAX);
LIES_AT(strip, top_is_padding, STRIP_TOP_IS_PADDING);
LIES_AT(strip, bottom_is_padding, STRIP_BOTTOM_IS_PADDING);
LIES_AT(strip, is_on_bottom_padding, STRIP_IS_ON_BOTTOM_PADDING);
LIES_AT(strip, whole_steps_end, STRIP_WHOLE_STEPS_END);
_Static_assert(sizeof(step) == STEP_SIZE && COLUMNS_1 == STRIP_COLUMNS_1 && COLUMNS_2 == STRIP_COLUMNS_2,
               "strips.h is out of date");

extern void (*const strip_loops[2][COLUMNS_1][4])(strip *s);

static void convolve_strip(strip *s, size_t stride, size_t columns, size_t edges) {
  strip_loops[stride - 1][columns - 1][edges](s);
}

/* A strip must be tall enough to repay its start, unless tiles would crowd L1. At stride 1 it gains less,
 * and only near its full width. */
static bool suits_strips(const view *v) {
  enum { TALL = 7, LONG_PIXEL = 96, WIDE = 24 };
  const size_t room = pixels_in_cache(v->x.input_step);
  if (room <= 16 * v->x.stride) return v->y.inputs >= 4 && v->y.inputs * v->x.inputs > room;
  if (v->y.outputs < TALL) return false;
  return v->x.stride == 2 ||
         (v->shape->input_channels >= LONG_PIXEL && (v->x.outputs % COLUMNS_1 == 0 || v->x.outputs >= WIDE));
}

/* Memory serves strips at half the speed of rows. But streamed tiles prefetch every line along a row, which
 * is wasted on wide gaps between pixels. */
static void convolve_view(const view *v) {
  if (v->x.input_step < 2 * v->shape->input_channels * sizeof(float) && is_out_of_cache(v))
    stream_tiles(v);
  else if (suits_strips(v))
    convolve_strips(v);
  else
    convolve_tiles_in_pairs(v);
}

static void strips_run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

const kern_kernel dwconv_f32_3x3_strips = F32_KERNEL("dwconv_f32_3x3_strips", RANK_SPECIAL + 1, 0, strips);
