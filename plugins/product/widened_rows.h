/* For loops.h: rows of bytes, stashed as 16-bit integers less their zero point. */
#pragma once

#include "product/int16_tiles.h"

/* An odd depth is followed by a zero. */
INLINE void widen_row(const uint8_t *from, size_t depth, uint8_t flip, int32_t zero_point, int16_t *to) {
  const vi16 zero = (vi16){0} + (int16_t)(zero_point + flip);
  if (depth < Q_BUNDLE)
    for (size_t k = 0; k < depth; k++) to[k] = (int16_t)((from[k] ^ flip) - zero[0]);
  for (size_t i = 0; depth >= Q_BUNDLE && i < depth; i += Q_BUNDLE) {
    const size_t k = min_size(i, depth - Q_BUNDLE);
    const vi16 widened = q_widen(SIMD_LOAD(q_bundle, from + k) ^ flip, false) - zero;
    memcpy(to + k, &widened, sizeof widened);
  }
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
