/* WEIGHTED_GATHER. Vectors go along a pixel if that fills one. Otherwise each lane has a pixel of its own,
 * and is loaded alone: gather instructions are no faster than that on most CPUs. */
#include "kernel.h"
#include "simd/simd.h"

enum { MOST_VECTORS = 4 };
typedef kern_weighted_gather_args gather_args;

INLINE vf32 term_of(vf32 weights, vf32 x) { return (vf32)((lane_mask)f_mul(weights, x) & (weights != 0)); }
INLINE vf32 combined(vf32 y, vf32 term, bool is_sum) { return is_sum ? f_add(y, term) : f_larger(y, term); }
INLINE vf32 before_any_term(bool is_sum) { return f_splat(is_sum ? 0 : -__builtin_inff()); }

/* So many vectors of one pixel. */
INLINE void gather_along(const gather_args *g, const float *x, size_t pixel, float *y, size_t vectors,
                         size_t bytes, bool is_sum) {
  vf32 sums[MOST_VECTORS];
  UNROLLED_UP_TO (i, vectors, MOST_VECTORS) sums[i] = before_any_term(is_sum);
  for (size_t tap = 0, at = pixel; tap < g->taps; tap++, at += g->tap_stride) {
    const vf32 weight = f_splat(g->weights[at]);
    const float *from = x + (size_t)g->places[at] * g->length;
    UNROLLED_UP_TO (i, vectors, MOST_VECTORS)
      sums[i] = combined(sums[i], term_of(weight, load_first(from + i * LANES, bytes)), is_sum);
  }
  UNROLLED_UP_TO (i, vectors, MOST_VECTORS) store_first(y + i * LANES, bytes, sums[i]);
}

/* The last vector of a pixel overlaps the one before. */
INLINE void by_long_pixels(const gather_args *g, const float *x, float *y, bool is_sum) {
  for (size_t pixel = 0; pixel < g->pixels; pixel++, y += g->length) {
    size_t next = 0;
    for (; next + MOST_VECTORS * LANES <= g->length; next += MOST_VECTORS * LANES)
      gather_along(g, x + next, pixel, y + next, MOST_VECTORS, SIMD_BYTES, is_sum);
    for (; next < g->length; next += LANES) {
      const size_t count = HAS_MASKS ? min_size(g->length, LANES) : LANES,
                   first = min_size(next, g->length - count);
      gather_along(g, x + first, pixel, y + first, 1, count * sizeof(float), is_sum);
    }
  }
}

/* One element of each of LANES pixels, which are `stride` floats long. */
INLINE void gather_across(const gather_args *g, const float *x, size_t first, float *y, size_t stride,
                          bool is_sum) {
  vf32 sums = before_any_term(is_sum);
  for (size_t tap = 0, at = first; tap < g->taps; tap++, at += g->tap_stride) {
    vf32 values = {0};
    UNROLLED (i, LANES) values[i] = x[(size_t)(uint32_t)g->places[at + i] * stride];
    sums = combined(sums, term_of(f_load(g->weights + at), values), is_sum);
  }
  if (stride == 1)
    f_store(y + first, sums);
  else
    for (size_t i = 0; i < LANES; i++) y[(first + i) * stride] = sums[i];
}

INLINE void gather_group(const gather_args *g, const float *x, float *y, bool is_sum) {
  if (g->length >= (HAS_MASKS ? 4 : LANES)) {
    by_long_pixels(g, x, y, is_sum);
  } else if (g->pixels < LANES) {
    for (size_t pixel = 0; pixel < g->pixels; pixel++)
      gather_along(g, x, pixel, y + pixel * g->length, 1, g->length * sizeof(float), is_sum);
  } else {
    for (size_t next = 0; next < g->pixels; next += LANES) {
      const size_t first = min_size(next, g->pixels - LANES);
      if (g->length == 1 && is_sum)
        gather_across(g, x, first, y, 1, true);
      else
        for (size_t i = 0; i < g->length; i++) gather_across(g, x + i, first, y + i, g->length, is_sum);
    }
  }
}

static void run(const kern_call *call) {
  const gather_args g = *(const gather_args *)call; /* a copy, which stores cannot alias */
  for (size_t group = 0; group < g.groups; group++) {
    const float *x = g.input + group * g.input_group_stride;
    float *y = g.output + group * g.output_group_stride;
    if (call->shape->function == KERN_FUNCTION_ADD)
      gather_group(&g, x, y, true);
    else
      gather_group(&g, x, y, false);
  }
}

const kern_kernel weighted_gather = {KERNEL("weighted_gather", WEIGHTED_GATHER, RANK_GENERAL),
                                     .types = F32_TYPE, .flags = UNFUSED_ARITHMETIC, .run = run};
