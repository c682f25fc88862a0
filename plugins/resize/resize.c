/* A row of a bilinear resize, as plugin.h defines it: for each pixel, a vector of channels at a time. Pixels
 * of up to 16 bytes each get a piece of a vector instead, and on AVX-512 those of up to 32 get two. Pieces
 * and vectors reach past a short pixel wherever the rows have room, and what they write there is overwritten
 * by the next. */
#include "kernel.h"
#include "simd/pieces.h"
#include "simd/widening.h"

/* Both may be too large by the excess, which their difference does not show. */
INLINE vf32 blend(vf32 first, vf32 second, vf32 fraction, const vf32 *excess) {
  return f_add(excess ? f_sub(first, *excess) : first, f_mul(f_sub(second, first), fraction));
}

/* The corners are the two pixels of the first row, and then those of the second. */
INLINE vf32 blend_corners(const vf32 corners[4], vf32 across, vf32 down, const vf32 *excess) {
  return blend(blend(corners[0], corners[1], across, excess), blend(corners[2], corners[3], across, excess),
               down, NULL);
}

/* The same without the difference, which turns infinities into NaN. */
INLINE vf32 weighted_sum(vf32 first, vf32 second, float fraction) {
  if (fraction == 0 || fraction == 1) return fraction == 0 ? first : second;
  return f_add(f_mul(first, f_splat(1 - fraction)), f_mul(second, f_splat(fraction)));
}

typedef struct {
  bool has_bytes;
  q_decoder decode;
  q_bounds bounds;
  vf32 probe; /* of floats: NaN once a result was not finite */
} pixel_coder;

/* Of bytes, `parts` says how many fours of each piece count. */
INLINE vf32 blend_vector(vf32 corners[4], vf32 across, vf32 down, pixel_coder *coder, size_t parts) {
  if (!coder->has_bytes) {
    const vf32 y = blend_corners(corners, across, down, NULL);
    coder->probe = (vf32)((lane_mask)coder->probe | (lane_mask)f_nan_unless_finite(y));
    return y;
  }
  vf32 values[4][4];
  vi32 y[4];
  const vf32 excess = q_excess(&coder->decode);
  UNROLLED (i, 4) q_decode_with_excess(&coder->decode, (vu8)corners[i], values[i]);
  UNROLLED (part, parts) {
    UNROLLED (i, 4) corners[i] = values[i][part];
    y[part] = q_round(blend_corners(corners, across, down, &excess));
  }
  return (vf32)q_narrow(y[0], y[1 % parts], y[2 % parts], y[3 % parts], &coder->bounds);
}

INLINE const char *corner_of(const kern_resize_args *a, const kern_blend *column, size_t corner,
                             size_t bytes) {
  return (const char *)(corner / 2 ? a->second_row : a->first_row) +
         (corner % 2 ? column->second : column->first) * bytes;
}

/* Whether `count` outputs from x may read and write `spare` more pixels than their own. */
INLINE bool has_room(const kern_resize_args *a, size_t x, size_t count, size_t spare, size_t last_input) {
  if (x + count + spare > a->pixels) return false;
  uint32_t furthest = 0;
  UNROLLED (i, count)
    furthest = (uint32_t)max_size(furthest, max_size(a->columns[x + i].first, a->columns[x + i].second));
  return furthest + spare <= last_input;
}

/* The pixels from x that fill a vector, with `each` pieces for a pixel. */
INLINE void blend_pieces(const kern_resize_args *a, size_t x, size_t bytes, size_t each, pixel_coder *coder,
                         size_t parts) {
  vf32 corners[4], across = f_splat(a->columns[x].fraction);
  lane_mask pixels;
  UNROLLED (i, LANES) pixels[i] = (int32_t)(i / 4 / each);
  UNROLLED (p, PIECES / each)
    if (p > 0) across = f_select(pixels >= (int32_t)p, f_splat(a->columns[x + p].fraction), across);
  UNROLLED (i, 4) {
    const char *from[PIECES];
    UNROLLED (p, PIECES) from[p] = corner_of(a, &a->columns[x + p / each], i, bytes) + p % each * PIECE;
    corners[i] = gather_pieces(from);
  }
  char *to[PIECES];
  UNROLLED (p, PIECES) to[p] = (char *)a->output + (x + p / each) * bytes + p % each * PIECE;
  scatter_pieces(to, blend_vector(corners, across, f_splat(a->fraction), coder, parts));
}

/* The first `reach` bytes of a pixel, in vectors of `count`. The last overlaps the one before. */
INLINE void blend_channels(const kern_resize_args *a, size_t x, size_t bytes, size_t reach, size_t count,
                           pixel_coder *coder) {
  const char *from[4];
  UNROLLED (i, 4) from[i] = corner_of(a, &a->columns[x], i, bytes);
  const vf32 across = f_splat(a->columns[x].fraction), down = f_splat(a->fraction);
  char *to = (char *)a->output + x * bytes;
  for (size_t at = 0;; at = min_size(at + count, reach - count)) {
    vf32 corners[4];
    UNROLLED (i, 4) corners[i] = load_first(from[i] + at, count);
    store_first(to + at, count, blend_vector(corners, across, down, coder, 4));
    if (at + count == reach) return;
  }
}

INLINE void resize_row(const kern_resize_args *args, size_t element, pixel_coder *coder) {
  const kern_resize_args a = *args; /* a copy, which stores cannot alias */
  const size_t bytes = a.shape->input_channels * element, last = a.columns[a.pixels - 1].second;
  const bool in_pairs = PIECES == 4 && coder->has_bytes && bytes <= 2 * PIECE;
  const size_t spare = divide_up(bytes <= PIECE ? PIECE : in_pairs ? 2 * PIECE : SIMD_BYTES, bytes) - 1;
  size_t x = 0;
  if (a.shape->input_channels <= 4)
    for (; has_room(&a, x, PIECES, spare, last); x += PIECES) blend_pieces(&a, x, bytes, 1, coder, 1);
  else if (bytes <= PIECE)
    for (; has_room(&a, x, PIECES, spare, last); x += PIECES) blend_pieces(&a, x, bytes, 1, coder, 4);
  else if (in_pairs)
    for (; has_room(&a, x, 2, spare, last); x += 2) blend_pieces(&a, x, bytes, PIECES > 2 ? 2 : 1, coder, 4);
  else if (bytes <= SIMD_BYTES)
    for (; spare ? has_room(&a, x, 1, spare, last) : x < a.pixels; x++)
      blend_channels(&a, x, bytes, SIMD_BYTES, SIMD_BYTES, coder);
  else
    for (; x < a.pixels; x++) blend_channels(&a, x, bytes, bytes, SIMD_BYTES, coder);
  for (; x < a.pixels; x++) blend_channels(&a, x, bytes, bytes, bytes, coder);
}

NOINLINE void redo_what_is_not_finite(const kern_resize_args *a) {
  const size_t bytes = a->shape->input_channels * sizeof(float);
  for (size_t x = 0; x < a->pixels; x++)
    for (size_t at = 0; at < bytes; at += SIMD_BYTES) {
      const size_t count = min_size(bytes - at, SIMD_BYTES);
      char *to = (char *)a->output + x * bytes + at;
      vf32 corners[4];
      UNROLLED (i, 4) corners[i] = load_first(corner_of(a, &a->columns[x], i, bytes) + at, count);
      const float across = a->columns[x].fraction;
      const vf32 y = load_first(to, count),
                 again = weighted_sum(weighted_sum(corners[0], corners[1], across),
                                      weighted_sum(corners[2], corners[3], across), a->fraction);
      store_first(to, count, f_select(f_is_nan(f_nan_unless_finite(y)), again, y));
    }
}

static void run(const kern_resize_args *args) {
  const kern_type type = args->shape->type;
  if (type == KERN_TYPE_F32) {
    pixel_coder floats = {.has_bytes = false};
    resize_row(args, sizeof(float), &floats);
    if (any_is_nan(floats.probe)) redo_what_is_not_finite(args);
    return;
  }
  const int32_t lowest = type == KERN_TYPE_S8 ? INT8_MIN : 0;
  const kern_shape range = {.type = type, .output_min = lowest, .output_max = lowest + UINT8_MAX};
  resize_row(args, 1, &(pixel_coder){true, q_decoder_of(type, 0), .bounds = q_bounds_of(&range)});
}

const kern_kernel resize = {KERNEL("resize", RESIZE, RANK_GENERAL), .types = F32_TYPE | Q_TYPES,
                            .flags = UNFUSED_ARITHMETIC, .resize = run};
