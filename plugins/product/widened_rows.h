/* For loops.h: rows of bytes, stashed as 16-bit integers less their zero point. */
#pragma once

#include "product/int16_tiles.h"

INLINE void widen_bundle(const uint8_t *from, uint8_t flip, vi16 zero, int16_t *to) {
  const vi16 widened = q_widen(SIMD_LOAD(q_bundle, from) ^ flip, false) - zero;
  memcpy(to, &widened, sizeof widened);
}

/* An odd depth is followed by a zero. */
INLINE void widen_row(const uint8_t *from, size_t depth, uint8_t flip, int32_t zero_point, int16_t *to) {
  const vi16 zero = (vi16){0} + (int16_t)(zero_point + flip);
  size_t k = 0;
  for (; k + 2 * Q_BUNDLE <= depth; k += 2 * Q_BUNDLE)
    UNROLLED (half, 2) widen_bundle(from + k + half * Q_BUNDLE, flip, zero, to + k + half * Q_BUNDLE);
  if (depth < Q_BUNDLE)
    for (; k < depth; k++) to[k] = (int16_t)((from[k] ^ flip) - zero[0]);
  for (; k < depth; k += Q_BUNDLE)
    widen_bundle(from + min_size(k, depth - Q_BUNDLE), flip, zero, to + min_size(k, depth - Q_BUNDLE));
  if (depth % 2) to[depth] = 0;
}

static void take_rows(product_call *p, size_t count, row_stash *stash) {
  const kern_product_args *a = p->args;
  const kern_row_scale *scales = a->scales + p->row * a->scale_step;
  for (size_t i = 0; i < count; i++)
    widen_row((const uint8_t *)a->input + (p->row + i) * a->input_stride, a->depth,
              p->job.shape->type == KERN_TYPE_S8 ? 0x80 : 0, scales[i * a->scale_step].zero_point,
              (int16_t *)(stash->rows + i * stash->pitch));
  use_stashed_rows(p, count, stash);
  p->scales = a->call.shape->output_type == KERN_TYPE_F32 ? scales : NULL;
  p->job.scale_step = a->scale_step;
}
