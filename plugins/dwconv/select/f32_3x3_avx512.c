/* Chooses the path for f32 3x3 on AVX-512. */
#include "dwconv/select/selector.h"

extern const kern_kernel dwconv_f32_3x3_tiles, dwconv_f32_3x3_streamed, dwconv_f32_3x3_columns,
    dwconv_f32_3x3_columns_delayed, dwconv_f32_3x3_strips;

/* Measured on Zen 4. Room is the number of pixels of which L1 can hold a line each. */
enum {
  SHORT_ROWS = 4,          /* of input; on so few, going down the image does not repay its start */
  TALL_ROWS = 16,          /* of output; from here, columns win at any number of channels */
  NO_ROOM = 16,            /* tiles thrash */
  LITTLE_ROOM = 32,        /* tiles lose some of their lines */
  SMALL_BYTES = 256 << 10, /* of input, a quarter of its L2 */
  NEAR_BYTES = 4 << 20     /* of input; past this, L3 no longer keeps up with columns */
};

static const kern_path tiles = {&dwconv_f32_3x3_tiles,
                                "The image is in the caches, and register tiles read it in order."};

/* Where pixels are a multiple of half a page apart and the tensors are aligned alike, the loads and stores of
 * a column all have the same offset in their pages. On Zen 4 that doubles the time. */
static bool stores_alias_loads(const view *v) {
  enum { HALF_PAGE = 2048 };
  const size_t apart = (uintptr_t)v->output - (uintptr_t)v->input + CACHE_LINE / 2;
  return (v->x.input_step | v->x.output_step) % HALF_PAGE == 0 && apart % HALF_PAGE < CACHE_LINE;
}

static kern_path columns(const view *v, const char *reason) {
  if (v->x.stride == 1 && stores_alias_loads(v))
    return (kern_path){
        &dwconv_f32_3x3_columns_delayed,
        "Going down columns is fastest, but its stores would alias its loads unless they are delayed."};
  return (kern_path){&dwconv_f32_3x3_columns, reason};
}

#define LOADS_ONCE "The image is in a near cache, and going down its columns loads each input only once."
#define SAME_SETS "A tile's pixels would map to the same L1 sets."

static const kern_path strips = {&dwconv_f32_3x3_strips, SAME_SETS};

/* Measured on Zen 5. Its tiles are as fast as its columns until their weights crowd L1, and they mind neither
 * pixels that map to the same sets nor those that straddle cache lines. */
static kern_path with_fast_l3_and_many_ways(const view *v, const kern_machine *m) {
  enum { FEW_SETS = 4, MANY_CHANNELS = 128 };
  const size_t sets = pixels_in_l1(m, v->x.input_step) / m->l1d_ways;
  if (sets <= FEW_SETS) return v->x.stride == 1 ? tiles : strips;
  if (sets <= 2 * FEW_SETS && v->x.stride == 2) return tiles;
  const size_t least_channels = !inputs_are_whole_lines(v) ? 2 * MANY_CHANNELS
                                : v->x.stride == 1         ? MANY_CHANNELS
                                                           : 0;
  const bool is_near = input_span(v) < NEAR_BYTES * v->x.stride * v->x.stride;
  return is_near && v->shape->output_channels > least_channels ? columns(v, LOADS_ONCE) : tiles;
}

static kern_path with_fast_l3(const view *v, const kern_machine *m) {
  if (!has_few_l1_ways(m)) return with_fast_l3_and_many_ways(v, m);
  const size_t room = pixels_in_l1(m, v->x.input_step), span = input_span(v);
  if (v->x.stride == 1) {
    if (room <= NO_ROOM) return columns(v, SAME_SETS);
    return span < NEAR_BYTES && (room <= LITTLE_ROOM || v->y.outputs >= TALL_ROWS) ? columns(v, LOADS_ONCE)
                                                                                   : tiles;
  }
  if (room <= (span <= SMALL_BYTES ? NO_ROOM : LITTLE_ROOM)) return strips;
  return span <= SMALL_BYTES || inputs_are_whole_lines(v) ? columns(v, LOADS_ONCE) : tiles;
}

/* Measured on Emerald Rapids: columns gain up to 27% at stride 1 while the tensors take half of L2 or less,
 * and lose everywhere else. They also lose if most of a pixel's cache lines are shared with its
 * neighbours. */
static kern_path with_slow_l3(const kern_dwconv_args *args, const view *v, const kern_machine *m) {
  enum { LONG_PIXEL_BYTES = 384 };
  const bool suits_pixels = pixels_in_l1(m, v->x.input_step) > LITTLE_ROOM &&
                            (inputs_are_whole_lines(v) || v->x.input_step >= LONG_PIXEL_BYTES);
  return v->x.stride == 1 && suits_pixels && footprint(args) <= m->l2_bytes / 2 ? columns(v, LOADS_ONCE)
                                                                                : tiles;
}

/* Plain tiles read in order too. */
static bool repays_prefetching(const kern_dwconv_args *args, const kern_machine *m) {
  return spills_to_slow_l3(args, m) && !(m->traits & KERN_TRAIT_SLOW_PREFETCH);
}

static kern_path select_path(const kern_dwconv_args *args, const kern_machine *m, bool cold) {
  const view v = first_view(args);
  if ((cold || repays_prefetching(args, m)) && has_close_pixels(&v))
    return (kern_path){&dwconv_f32_3x3_streamed, cold ? IS_IN_MEMORY : EXCEEDS_L2};
  if (v.y.inputs <= SHORT_ROWS) return tiles;
  return has_fast_l3(m) ? with_fast_l3(&v, m) : with_slow_l3(args, &v, m);
}

#define PACKER(shape) (&dwconv_f32_3x3_tiles)
SELECTOR(dwconv_f32_3x3, RANK_TUNED + 1, F32_TYPE, SIMD_ARITHMETIC, PACKER, NULL, select_path);
