/* What the two quantized stashed kernels share: requantizing and packing. Beyond what stashed.h asks for, the
 * including file defines stashed_input_zero(shape) and pack_group(taps, planes). */
#pragma once

#include "dwconv/q8/common.h"

typedef uint8_t element;
typedef vi32 lanes;
enum { STORES_DIRECTLY = false };

INLINE lanes final_sum(lanes sum, const kern_shape *shape) {
  (void)shape;
  return sum;
}

INLINE void write_rounded(const view *v, const void *bundle, const vi32 *sums, size_t count, uint8_t *output,
                          kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(v->shape);
  const size_t scale_size = q_scale_size(v->shape), step = v->x.output_step,
               channels = v->shape->output_channels;
  for (size_t x = 0; x < count; x += 2) {
    const size_t next = min_size(x + 1, count - 1);
    const vu8 bytes =
        requantize_two(&sums[2 * x], &sums[2 * next], bundle, scale_size, &bounds, rounding, large);
    if (channels >= Q_BUNDLE) {
      q_store_bundles(output + x * step, output + next * step, bytes);
    } else {
      uint8_t bundles[2][Q_BUNDLE];
      q_store_bundles(bundles[0], bundles[1], bytes);
      copy_short(output + x * step, bundles[0], channels % Q_BUNDLE);
      copy_short(output + next * step, bundles[1], channels % Q_BUNDLE);
    }
  }
}

NOINLINE void write_outputs(const view *v, const void *bundle, const vi32 *sums, size_t count,
                            uint8_t *output) {
  WITH_ROUNDING(v->shape, write_rounded, v, bundle, sums, count, output);
}

#include "dwconv/stashed.h"

static void pack_stashed(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t columns = kernel_columns(shape);
  for (size_t bundle = 0; bundle * BUNDLE < shape->output_channels; bundle++) {
    const size_t first = bundle_start(bundle, BUNDLE, shape->output_channels);
    vi32 *to = pack_header(shape, constants, first, stashed_input_zero(shape),
                           (char *)packed + bundle * bundle_size(shape));
    for (size_t row = 0; row < kernel_rows(shape); row++)
      for (size_t column = 0; column < columns; column += GROUP, to += 2) {
        vi16 taps[GROUP] = {{0}};
        for (size_t i = 0; i < min_size(GROUP, columns - column); i++)
          taps[i] = centred_weights(shape, constants, row * columns + column + i, first);
        pack_group(taps, to);
      }
  }
}
