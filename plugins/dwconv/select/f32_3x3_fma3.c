/* Chooses the path for f32 3x3 among the FMA3 assembly kernels. */
#include "dwconv/select/selector.h"

extern const kern_kernel dwconv_f32_3x3_tiles, dwconv_f32_3x3_streamed, dwconv_f32_3x3_strips,
    dwconv_f32_3x3_strips_buffered;

/* Measured on Zen 3. Room is the number of pixels of which L1 can hold a line each. */
enum {
  NO_ROOM = 16,       /* for each step of the stride; tiles thrash */
  TALL_ROWS = 7,      /* of output; fewer do not repay starting a strip */
  MANY_CHANNELS = 96, /* at stride 1, strips gain only from here... */
  STRIP_COLUMNS = 7,  /* ...and only if they have their full width... */
  WIDE_COLUMNS = 24   /* ...or nearly, as they do across this many outputs */
};

static bool strips_gain(const view *v) {
  if (v->y.outputs < TALL_ROWS) return false;
  return v->x.stride == 2 || (v->shape->input_channels >= MANY_CHANNELS &&
                              (v->x.outputs % STRIP_COLUMNS == 0 || v->x.outputs >= WIDE_COLUMNS));
}

/* Whether all the lines that a strip has in use at a time map to one L1 set: its inputs, those that it
 * prefetches, and its outputs. That doubles its time. */
static bool outputs_evict_inputs(const view *v, const kern_machine *m) {
  enum { PREFETCHED_LINES = 2 };
  const size_t way_bytes = m->l1d_bytes / m->l1d_ways,
               apart = (uintptr_t)v->output - (uintptr_t)v->input + CACHE_LINE - 1;
  return v->x.input_step % way_bytes == 0 && v->x.output_step % way_bytes == 0 &&
         apart % way_bytes < (size_t)(1 + PREFETCHED_LINES) * CACHE_LINE;
}

static kern_path select_path(const kern_dwconv_args *args, const kern_machine *m, bool cold) {
  const view v = first_view(args);
  const kern_path tiles = {&dwconv_f32_3x3_tiles, "Register tiles load the least on an image of this size."};
  if (!dwconv_f32_3x3_strips.accepts(args->shape))
    return tiles; /* fewer channels are packed for tiles only */
  if ((cold || spills_to_slow_l3(args, m)) && has_close_pixels(&v))
    return (kern_path){&dwconv_f32_3x3_streamed, cold ? IS_IN_MEMORY : EXCEEDS_L2};
  const size_t room = pixels_in_l1(m, v.x.input_step);
  if (room <= NO_ROOM * v.x.stride) {
    if (v.y.inputs < 4 || v.y.inputs * v.x.inputs <= room) return tiles;
    if (outputs_evict_inputs(&v, m))
      return (kern_path){&dwconv_f32_3x3_strips_buffered,
                         "The inputs and the outputs would all map to one L1 set."};
    return (kern_path){&dwconv_f32_3x3_strips, "A tile's pixels would map to the same L1 sets."};
  }
  if (!strips_gain(&v)) return tiles;
  return (kern_path){&dwconv_f32_3x3_strips,
                     "The image is cached and tall, and strips bring each input into L1 only once."};
}

#define PACKER(shape) (&dwconv_f32_3x3_tiles)
SELECTOR(dwconv_f32_3x3, RANK_SPECIAL, F32_TYPE, SIMD_ARITHMETIC, PACKER, NULL, select_path);
