/* f32 3x3 for AVX-512: its tiles, and the rule that chooses a way through the image for each call. */
#include "../kernels/dwconv_f32_reordered.h"
#include "walks.h"

TILED_FUNCTIONS(narrow, 1, 3, 4, 2, 4)

/* One pixel wide, since memory is fastest when read in order. */
static void stream_tiles(const view *v) {
  if (v->x.stride == 1)
    convolve_image(v, (tile){3, 1, 1, true}, 1);
  else
    convolve_image(v, (tile){2, 1, 1, true}, 2);
}

typedef void way(const view *v);

/* At stride 1, columns win where tiles would crowd L1, and otherwise on tall images that are not far past L2.
 * At stride 2, on all but small images, they must neither crowd it themselves nor share lines with their
 * neighbours. */
static way *way_for(const view *v) {
  enum { SHORT = 4, TALL = 16, SMALL_BYTES = 256 << 10, NEAR_BYTES = 4 << 20 };
  if (suits_streaming(v)) return stream_tiles;
  if (v->y.inputs <= SHORT) return narrow_view;
  const size_t room = pixels_in_cache(v->x.input_step), span = input_span(v);
  if (v->x.stride == 1)
    return room <= 16 || (span < NEAR_BYTES && (room <= 32 || v->y.outputs >= TALL)) ? walk_columns
                                                                                     : narrow_view;
  if (room <= (span <= SMALL_BYTES ? 16 : 32)) return walk_strips;
  return span <= SMALL_BYTES || inputs_are_whole_lines(v) ? walk_columns : narrow_view;
}

static void convolve_view(const view *v) { way_for(v)(v); }

static void best_run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }
static void streamed_run(const kern_dwconv_args *args) { for_each_view(args, stream_tiles); }
static void columns_run(const kern_dwconv_args *args) { for_each_view(args, walk_columns); }

const kern_kernel dwconv_f32_3x3 = F32_KERNEL_RUNNING("dwconv_f32_3x3", RANK_TUNED, 0, narrow, best_run);
const kern_kernel dwconv_f32_3x3_narrow = F32_KERNEL("dwconv_f32_3x3_narrow", RANK_TUNED - 1, 0, narrow);
const kern_kernel dwconv_f32_3x3_columns =
    F32_KERNEL_RUNNING("dwconv_f32_3x3_columns", RANK_TUNED - 2, 0, narrow, columns_run);
const kern_kernel dwconv_f32_3x3_streamed =
    F32_KERNEL_RUNNING("dwconv_f32_3x3_streamed", RANK_TUNED - 3, 0, narrow, streamed_run);
