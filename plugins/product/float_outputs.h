/* Ends a tile of floats in its registers: the residual, then the activation or the clamp, then the stores. */
#pragma once

#include "product/job.h"

typedef vf32 float_sums[MAX_PIXELS][MAX_VECTORS];

/* Where a group's last vector lies in a pixel, and its length, in bytes. Only it can be short. */
typedef struct {
  size_t at, bytes;
} last_vector;

INLINE last_vector last_of(const job *j, size_t vectors, bool may_be_short) {
  const size_t start = vector_start(vectors - 1, vectors, j->channels);
  return (last_vector){start * sizeof(float),
                       may_be_short ? (j->channels - start) * sizeof(float) : SIMD_BYTES};
}

INLINE vf32 load_vector(const char *from, size_t v, size_t vectors, last_vector last) {
  return v + 1 < vectors ? f_load((const float *)from + v * LANES) : load_first(from + last.at, last.bytes);
}

INLINE void add_pixels(const char *from, size_t step, float_sums sums, size_t pixels, size_t vectors,
                       last_vector last) {
  UNROLLED (p, pixels) {
    UNROLLED (v, vectors) sums[p][v] = f_add(sums[p][v], load_vector(from, v, vectors, last));
    from += step;
    OPAQUE(from);
  }
}

/* ---- A residual with fewer channels than the output ---- */

INLINE bool has_short_residual(const job *j) {
  return j->residual && j->first_channel + j->channels > j->residual_channels;
}

INLINE void add_short_residual_under_masks(const job *j, float_sums sums, size_t pixels, size_t vectors) {
  UNROLLED (v, vectors) {
    const size_t first = j->first_channel + v * LANES, channels = j->residual_channels;
    const char *residual = j->residual + v * SIMD_BYTES;
    if (first >= channels) {
      UNROLLED (p, pixels) sums[p][v] = f_add(sums[p][v], f_splat(0)); /* which makes -0 positive */
      continue;
    }
    UNROLLED (p, pixels) {
      sums[p][v] = f_add(sums[p][v], load_first(residual, min_size(channels - first, LANES) * sizeof(float)));
      residual += j->residual_step;
      OPAQUE(residual);
    }
  }
}

/* Without masks it is copied and filled up with zeros. That comes before the multiply, by the end of which
 * the stores have reached the cache; a load cannot take its bytes from several that are still under way. */
NOINLINE void pad_residual(const job *j, size_t pixels) {
  const size_t count = j->residual_channels - min_size(j->residual_channels, j->first_channel);
  for (size_t p = 0; p < pixels; p++) {
    const float *from = (const float *)(j->residual + p * j->residual_step);
    float *to = (float *)(j->spare + p * MAX_VECTORS);
    UNROLLED (v, MAX_VECTORS)
      f_store(to + v * LANES, (v + 1) * LANES <= count ? f_load(from + v * LANES) : f_splat(0));
    copy_short(to + count / LANES * LANES, from + count / LANES * LANES, count % LANES * sizeof(float));
  }
}

/* For begin_sums. It loads the sums again, so that none need be saved around the call. */
INLINE void prepare_residual(const job *j, tile_sums sums, size_t pixels, size_t vectors) {
  if (HAS_MASKS || __builtin_expect(!has_short_residual(j), 1)) return;
  pad_residual(j, pixels);
  load_sums(j, sums, pixels, vectors);
}

/* ---- Finishing ---- */

/* Without masks, loading a short vector takes a call, around which the sums would have to be saved. */
INLINE bool finishes_in_registers(const job *j, size_t vectors) {
  return HAS_MASKS || vectors > 1 || j->channels == LANES ||
         (j->residual == NULL && j->activation != KERN_ACTIVATION_PRELU);
}

/* A lone short vector of each pixel, in pieces whose sizes are powers of two. */
__attribute__((unused)) NOINLINE void store_short_pixels(job *j, const vf32 *values, size_t pixels) {
  const size_t bytes = j->channels * sizeof(float), step = j->output_step;
  char *output = j->output;
  size_t at = 0;
  UNROLLED (i, SIMD_BYTES / 16 + 1) {
    const size_t piece = SIMD_BYTES / 2 >> i;
    if (!(bytes & piece)) continue;
    for (size_t p = 0; p < pixels; p++) memcpy(output + p * step + at, (const char *)&values[p] + at, piece);
    at += piece;
  }
  j->output = output + pixels * step;
}

/* For `pixels` of a tile, from its pixel `first`. */
INLINE void finish_floats(job *j, float_sums sums, size_t first, size_t pixels, size_t vectors,
                          last_vector last) {
  if (j->residual && !j->residual_first) {
    const bool is_short = has_short_residual(j), is_padded = is_short && !HAS_MASKS;
    if (is_short && HAS_MASKS)
      add_short_residual_under_masks(j, sums, pixels, vectors);
    else
      add_pixels(is_padded ? (const char *)(j->spare + first * MAX_VECTORS) : j->residual,
                 is_padded ? MAX_VECTORS * sizeof(vf32) : j->residual_step, sums, pixels, vectors, last);
    j->residual += pixels * j->residual_step;
  }
  if (j->activation == KERN_ACTIVATION_PRELU) {
    UNROLLED (v, vectors) {
      const vf32 slopes = load_vector((const char *)(j->slopes + j->first_channel), v, vectors, last);
      UNROLLED (p, pixels) sums[p][v] = f_prelu(sums[p][v], slopes);
    }
  } else if (j->activation == KERN_ACTIVATION_HARD_SWISH) {
    UNROLLED (v, vectors)
      UNROLLED (p, pixels) {
        sums[p][v] = f_hard_swish(sums[p][v]);
        IN_ORDER(sums[p][v]);
      }
  } else {
    CLAMP_EACH(j->shape, UNROLLED (v, vectors) UNROLLED (p, pixels), sums[p][v]);
  }
  if (!HAS_MASKS && vectors == 1 && j->channels < LANES) {
    vf32 values[MAX_PIXELS];
    UNROLLED (p, pixels) values[p] = sums[p][0];
    store_short_pixels(j, values, pixels);
    return;
  }
  char *output = j->output;
  const size_t step = j->output_step, ahead = j->output_ahead;
  UNROLLED (p, pixels) {
    UNROLLED (line, divide_up(vectors * SIMD_BYTES, CACHE_LINE)) prefetch(output, ahead + line * CACHE_LINE);
    UNROLLED (v, vectors - 1) f_store((float *)output + v * LANES, sums[p][v]);
    store_first(output + last.at, HAS_MASKS ? last.bytes : SIMD_BYTES, sums[p][vectors - 1]);
    output += step;
    OPAQUE(output);
  }
  j->output = output;
}
