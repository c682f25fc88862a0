/* PRODUCT of a dynamic-range layer, on an arithmetic that multiplies bytes. With x0 and w0 the zero points,
 *
 *   sum((x - x0) * (w - w0)) = sum(x * w) - x0 * sum(w) - w0 * sum(x - x0).
 *
 * A tile starts from the last two terms. The rows are stashed with the sign that the multiply takes.
 *
 * With HAS_OUTLIERS, as in bytes_small.c, w0 is 0. A layer that gives bytes has one x0, and so its term is
 * packed into the first sums. */
#pragma once

#include "product/integer_outputs.h"

enum { ZERO_POINTS = SCALING_VECTORS, WEIGHT_SUMS, HEADER_VECTORS, STASHES_ROWS = true };
enum { INPUT_FLIP = STASHED_SIGNED ? 0 : 0x80 }; /* of S8 */

#ifdef HAS_BYTE_OUTPUTS
INLINE bool has_row_scales(const job *j) { return j->scales != NULL; }
#else
INLINE bool has_row_scales(const job *j) { return (void)j, true; }
#endif

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  prepare_residual(j, sums, pixels, vectors);
  const vu32 *header = (const vu32 *)j->header;
  if (has_row_scales(j))
    UNROLLED (p, pixels) {
      const uint32_t zero_point = (uint32_t)j->scales[p * j->scale_step].zero_point + INPUT_FLIP;
      UNROLLED (v, vectors)
        sums[p][v] = (vi32)((vu32)sums[p][v] - header[WEIGHT_SUMS * vectors + v] * zero_point);
    }
#ifndef HAS_OUTLIERS
  if (j->pixel_terms) {
    UNROLLED (p, pixels)
      UNROLLED (v, vectors)
        sums[p][v] =
            (vi32)((vu32)sums[p][v] - header[ZERO_POINTS * vectors + v] * (uint32_t)j->pixel_terms[p]);
    j->pixel_terms += pixels;
  }
#endif
  arrange_sums(sums, pixels, vectors);
}

#include "product/tiles.h"

/* These build on the tiles. */
#include "product/byte_layout.h"
#include "product/ready_weights.h"

INLINE size_t vector_bytes(const kern_shape *s) { return packed_vector_bytes(s); }

#ifdef HAS_OUTLIERS
#  include "product/outliers.h"
INLINE bool has_zero_points(const product_call *p) { return (void)p, false; }
#else
INLINE bool has_zero_points(const product_call *p) {
  const vi32 *header = (const vi32 *)header_of(p, 0);
  return has_flag(p->job.shape, KERN_PRODUCT_ZERO_POINTS_DIFFER) ||
         header[ZERO_POINTS * vectors_from(0, p->job.shape->output_channels)][0] != 0;
}
INLINE vu8 in_halves(vu8 taps) { return taps; }
#endif

static void take_rows(product_call *p, size_t count, row_stash *stash) {
  const kern_product_args *a = p->args;
  p->input = stash->rows;
  p->scales = gives_bytes(p->job.shape) ? NULL : a->scales + p->row * a->scale_step;
  const uint8_t flip = p->job.shape->type == KERN_TYPE_S8 ? INPUT_FLIP : INPUT_FLIP ^ 0x80;
  p->sums = has_zero_points(p) ? stash->sums : NULL;
  p->job.input_step = stash->pitch;
  p->job.scale_step = a->scale_step;
  for (size_t i = 0; i < count; i++) {
    const uint8_t *from = (const uint8_t *)a->input + (p->row + i) * a->input_stride;
    vu8 *to = (vu8 *)(stash->rows + i * stash->pitch);
    /* A short last vector reads on into the next row where it can, since its weights there are zero. */
    const size_t readable = a->depth * (a->input_stride == a->depth ? a->rows - p->row - i : 1);
    for (size_t k = 0; k < a->depth; k += SIMD_BYTES)
      *to++ = in_halves((vu8)load_first(from + k, min_size(readable - k, SIMD_BYTES))) ^ flip;
    if (p->sums)
      stash->sums[i] = (int32_t)(sum_as_signed(from, a->depth, 0) -
                                 (uint32_t)a->depth * (uint32_t)p->scales[i * a->scale_step].zero_point);
  }
#ifdef HAS_OUTLIERS
  p->has_transposed_rows = transposes_rows(p->job.shape, count);
  if (p->has_transposed_rows) transpose_rows(p, count);
#endif
}

#include "product/loops.h"

#define BYTE_DOTS_KERNEL(name, rank)                                                                         \
  const kern_kernel name = {PRODUCT_KERNEL(#name, rank, KERN_TYPE_BIT(KERN_TYPE_S8)),                        \
                            .flags = UNFUSED_ARITHMETIC, .accepts = is_dynamic_layer,                        \
                            .packed_size = packed_size, .pack = pack}
