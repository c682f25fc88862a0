/* Chooses the path for the f32 kernels that are up to 7 taps wide. */
#include "dwconv/select/selector.h"

extern const kern_kernel dwconv_f32_row_bands, dwconv_f32_row_strips, dwconv_f32_row_streamed,
    dwconv_f32_columns;

/* Going down columns needs 32 registers that hold a cache line each. */
#define HAS_COLUMNS (SIMD_BYTES == 64)

/* Measured on Zen 3 and 4. Room is the number of pixels of which L1 can hold a line each. */
enum { LARGE_TAPS = 5, NO_ROOM = HAS_COLUMNS ? 16 : 32, TALL_ROWS = 7 };
enum { VERY_TALL_ROWS = 16 }; /* from here, columns gain 3% to 32% on Emerald Rapids */

#if HAS_COLUMNS
static bool columns_take(const kern_shape *shape) { return dwconv_f32_columns.accepts(shape); }

/* Columns need nothing to stay in L1, and load less at stride 2. But memory serves them slowly. */
static bool columns_gain(const view *v, const kern_machine *m, bool cold) {
  const size_t room = pixels_in_l1(m, v->x.input_step);
  const bool gains = room <= NO_ROOM || (has_fast_l3(m) ? v->x.stride == 2 && inputs_are_whole_lines(v) &&
                                                              v->y.outputs >= TALL_ROWS
                                                        : v->y.outputs >= VERY_TALL_ROWS);
  return columns_take(v->shape) && gains && (room <= NO_ROOM / 2 || !cold);
}
#else
static bool columns_take(const kern_shape *shape) { return (void)shape, false; }
#endif

static const char *declines(const kern_shape *s, const kern_machine *m) {
  const bool conflicts =
      s->kernel_height > 3 && pixels_in_l1(m, s->input_channels * sizeof(float)) <= NO_ROOM;
  return conflicts && !columns_take(s)
             ? "The rows under a tile would evict each other from L1, unless they are copied."
             : NULL;
}

static kern_path select_path(const kern_dwconv_args *args, const kern_machine *m, bool cold) {
  if (is_one_column(args->shape))
    return (kern_path){&dwconv_f32_row_strips,
                       "The kernel is turned on its side, so strips go along the rows."};
  if (args->shape->kernel_width < LARGE_TAPS)
    return (kern_path){&dwconv_f32_row_bands,
                       "A narrow kernel is fastest row by row, which hardware prefetch follows."};
  const view v = first_view(args);

#if HAS_COLUMNS
  if (columns_gain(&v, m, cold))
    return (kern_path){&dwconv_f32_columns,
                       "Going down columns loads each input once, and needs nothing to stay in L1."};
#else
  (void)m;
#endif
  /* These kernels compute so much for each input that any L3 keeps up with them. */
  if (cold) return (kern_path){&dwconv_f32_row_streamed, IS_IN_MEMORY};
  /* Strips were measured to gain with 256-bit fused multiply-adds and wider. */
  if (HAS_FMA && SIMD_BYTES >= 32 && v.y.taps > 1)
    return (kern_path){&dwconv_f32_row_strips,
                       "The image is cached, and a strip's inputs stay in L1 for the tile below."};
  return (kern_path){&dwconv_f32_row_bands, IS_CACHED};
}

#define PACKER(shape) (&dwconv_f32_row_bands)
SELECTOR(dwconv_f32_row, RANK_ALTERNATIVE, F32_TYPE, SIMD_ARITHMETIC, PACKER, declines, select_path);
