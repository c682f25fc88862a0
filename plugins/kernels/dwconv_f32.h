/* What the f32 depthwise kernels share. All pack a run of channels as its bias, then its taps. */
#pragma once

#include "dwconv_view.h"
#include "kernels.h"

static inline size_t f32_packed_size(const kern_shape *shape, size_t block) {
  return divide_up(shape->output_channels, block) * block *
         ((size_t)shape->kernel_height * shape->kernel_width + 1) * sizeof(float);
}

/* Packs each block as runs of `part` channels. */
static inline void f32_pack(const kern_shape *shape, const kern_constants *constants, size_t block,
                            size_t part, float *to) {
  const size_t channels = shape->output_channels, taps = (size_t)shape->kernel_height * shape->kernel_width;
  const size_t bytes = min_size(part, channels) * sizeof(float);
  for (size_t i = 0; i * block < channels; i++)
    for (size_t done = 0; done < block; done += part) {
      const size_t first = block_start(i, block, channels) + done;
      memcpy(to, (const float *)constants->bias + first, bytes);
      to += part;
      for (size_t tap = 0; tap < taps; tap++, to += part)
        memcpy(to, (const float *)constants->weights + tap * channels + first, bytes);
    }
}

/* Where a block of channels starts in a pixel, in bytes. */
INLINE size_t block_offset(size_t index, size_t block, size_t channels) {
  return block_start(index, block, channels) * sizeof(float);
}

/* Skipping padding would lose the NaN that it makes of an infinite weight. */
INLINE bool fits_3x3(const kern_shape *shape, size_t least_channels) {
  return is_direct_3x3(shape) && shape->finite_weights && shape->output_channels >= least_channels;
}

/* Memory serves a walk down the image at half the speed of rows. But streamed tiles prefetch every line along
 * a row, which is wasted on wide gaps between pixels. */
INLINE bool suits_streaming(const view *v) {
  return v->x.input_step < 2 * v->shape->input_channels * sizeof(float) && is_out_of_cache(v);
}

/* If not, neighbouring vectors of channels share cache lines, which each walk down the image would fetch
 * anew. */
INLINE bool inputs_are_whole_lines(const view *v) {
  return ((uintptr_t)v->input | v->x.input_step) % CACHE_LINE == 0;
}

/* Defines name_size and name_pack. */
#define F32_PACKING(name, block, part)                                                                       \
  static size_t name##_size(const kern_shape *shape) { return f32_packed_size(shape, block); }               \
  static void name##_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {          \
    f32_pack(shape, constants, block, part, packed);                                                         \
  }

/* From those two and name_accepts. */
#define F32_KERNEL_RUNNING(label, rank, extra_flags, name, run)                                              \
  {                                                                                                          \
    KERNEL(label, DWCONV, rank), .types = KERN_TYPE_BIT(KERN_TYPE_F32),                                      \
                                 .flags = SIMD_ARITHMETIC | (extra_flags), .accepts = name##_accepts,        \
                                 .packed_size = name##_size, .pack = name##_pack, .dwconv = (run)            \
  }

/* The same, with name_run. */
#define F32_KERNEL(label, rank, extra_flags, name)                                                           \
  F32_KERNEL_RUNNING(label, rank, extra_flags, name, name##_run)
