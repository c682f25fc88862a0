/* Depthwise convolution with a channel multiplier, for any type. It repeats each input channel on the stack,
 * and then calls a kernel that has no multiplier.
 *
 *   for each band of the image, for each chunk of output channels
 *     for each piece along the band: repeat its inputs, and call the inner kernel
 *
 * Each chunk is packed by the inner kernel, as a layer of its own. The including file defines `element` and
 * `inner_kernels`, none of which may use more than a few KiB of stack. */
#pragma once

#include "dwconv/repetition.h"
#include "dwconv/select/defaults.h"

enum { CHUNK_BYTES = MOST_REPEATED_BYTES, PIECE_PIXELS = 288, MOST_TAPS = 49, PIECE_ROWS = 16 };
#define CHUNK (CHUNK_BYTES / sizeof(element))

INLINE kern_shape chunk_shape(const kern_shape *shape) {
  kern_shape s = *shape;
  s.input_channels = s.output_channels = min_size(shape->output_channels, CHUNK);
  s.multiplier = 1;
  return s;
}

/* NULL if there is none. */
static const kern_kernel *inner_for(const kern_shape *chunk) {
  for (const kern_kernel *const *kernel = inner_kernels; *kernel; kernel++)
    if ((*kernel)->accepts(chunk) && !((*kernel)->declines && (*kernel)->declines(chunk, this_machine())))
      return *kernel;
  return NULL;
}

static bool repeated_accepts(const kern_shape *s) {
  const kern_shape chunk = chunk_shape(s);
  return s->multiplier > 1 && s->dilation_height == 1 && s->dilation_width == 1 &&
         s->kernel_height <= PIECE_ROWS / 2 && s->kernel_width <= MOST_TAPS / s->kernel_height &&
         s->kernel_width <= PIECE_PIXELS / PIECE_ROWS && inner_for(&chunk);
}

INLINE size_t chunk_size(const kern_kernel *inner, const kern_shape *chunk) {
  return divide_up(inner->packed_size(chunk), CACHE_LINE) * CACHE_LINE;
}

static size_t repeated_size(const kern_shape *shape) {
  const kern_shape chunk = chunk_shape(shape);
  return divide_up(shape->output_channels, CHUNK) * chunk_size(inner_for(&chunk), &chunk);
}

static void repeated_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const kern_shape chunk = chunk_shape(shape);
  const kern_kernel *inner = inner_for(&chunk);
  const size_t channels = shape->output_channels, count = chunk.output_channels;
  element weights[MOST_TAPS * CHUNK];
  for (size_t i = 0; i * CHUNK < channels; i++) {
    const size_t first = bundle_start(i, CHUNK, channels);
    for (size_t tap = 0; tap < (size_t)shape->kernel_height * shape->kernel_width; tap++)
      memcpy(weights + tap * count, (const element *)constants->weights + tap * channels + first,
             count * sizeof *weights);
    inner->pack(&chunk,
                &(kern_constants){weights, (const int32_t *)constants->bias + first,
                                  constants->scales ? constants->scales + first : NULL},
                (char *)packed + i * chunk_size(inner, &chunk));
  }
}

/* The stack's pixels are dense, so a pixel's last part may spill into the next, which then overwrites it. */
NOINLINE void repeat_inputs(const kern_dwconv_args *piece, const repetition *given, size_t multiplier,
                            char *to) {
  const repetition r = *given; /* a copy, which stores cannot alias */
  const size_t step = piece->input_pixel_stride * sizeof(element),
               bytes = piece->shape->output_channels * sizeof(element);
  const bool is_one_row = piece->input_row_stride == piece->input_width * piece->input_pixel_stride;
  const size_t rows = is_one_row ? 1 : piece->input_height,
               width = piece->input_width * (is_one_row ? piece->input_height : 1);
  for (size_t y = 0; y < rows; y++) {
    const char *from = (const char *)piece->input + y * piece->input_row_stride * sizeof(element);
    const size_t overlong = pixels_to_read_past(&r, width, step);
    if (bytes < CHUNK_BYTES && step == r.pixel_bytes) {
      repeat_row((const element *)from, width * step / sizeof(element), multiplier, (element *)to);
      to += width * bytes;
    } else if (bytes == CHUNK_BYTES)
      for (size_t x = 0; x < width; x++, from += step, to += CHUNK_BYTES)
        repeat_pixel(&r, from, x < overlong, CHUNK_BYTES, to);
    else
      for (size_t x = 0; x < width; x++, from += step, to += bytes)
        repeat_pixel(&r, from, x < overlong, bytes, to);
  }
}

/* ---- Pieces ---- */

/* Cuts an axis down to `count` outputs from `first`, and to the inputs under them. */
INLINE axis piece_of_axis(axis a, size_t first, size_t count, size_t *skipped) {
  size_t begin = 0, end = 0;
  clip(&a, first * a.stride, (count - 1) * a.stride + a.taps, &begin, &end);
  *skipped = end > begin ? first * a.stride + begin - a.pad : 0;
  a.pad = begin;
  a.inputs = end - begin;
  a.outputs = count;
  return a;
}

static void repeated_run(const kern_dwconv_args *args) {
  _Alignas(CACHE_LINE) char repeated[(PIECE_PIXELS + 1) * CHUNK_BYTES];
  const view v = first_view(args);
  const kern_shape chunk = chunk_shape(v.shape);
  const kern_kernel *inner = inner_for(&chunk);
  const size_t size = chunk_size(inner, &chunk), channels = v.shape->output_channels;
  const size_t pixels = PIECE_PIXELS * (CHUNK / chunk.output_channels),
               all_columns = (v.x.outputs - 1) * v.x.stride + v.x.taps,
               rows = max_size(PIECE_ROWS, pixels / all_columns); /* a narrow image has taller pieces */
  const size_t height = even_part(v.y.outputs, (rows - v.y.taps) / v.y.stride + 1, 2),
               columns = pixels / ((height - 1) * v.y.stride + v.y.taps),
               width = even_part(v.x.outputs, (columns - v.x.taps) / v.x.stride + 1, 4);
  for (size_t y = 0, top = 0; y < v.y.outputs; y += height) {
    const axis down = piece_of_axis(v.y, y, min_size(height, v.y.outputs - y), &top);
    for (size_t i = 0; i * CHUNK < channels; i++) {
      const size_t first = bundle_start(i, CHUNK, channels);
      repetition r;
      plan_repetition(v.shape, first, CHUNK_BYTES, &r);
      for (size_t x = 0, left = 0; x < v.x.outputs; x += width) {
        const axis across = piece_of_axis(v.x, x, min_size(width, v.x.outputs - x), &left);
        kern_dwconv_args piece = {&chunk,
                                  (const char *)v.packed + i * size,
                                  v.input + top * v.y.input_step + left * v.x.input_step,
                                  down.inputs,
                                  across.inputs,
                                  args->input_row_stride,
                                  args->input_pixel_stride,
                                  down.pad,
                                  across.pad,
                                  v.output + y * v.y.output_step + x * v.x.output_step +
                                      first * sizeof(element),
                                  down.outputs,
                                  across.outputs,
                                  args->output_row_stride,
                                  args->output_pixel_stride};
        repeat_inputs(&piece, &r, v.shape->multiplier, repeated);
        piece.input = repeated;
        piece.input_pixel_stride = chunk.input_channels;
        piece.input_row_stride = across.inputs * chunk.input_channels;
        inner->dwconv(&piece);
      }
    }
  }
}

#define REPEATED_KERNEL(name, type_bits, arithmetic)                                                         \
  const kern_kernel name = {KERNEL(#name, DWCONV, RANK_TUNED),                                               \
                            .types = (type_bits),                                                            \
                            .flags = (arithmetic),                                                           \
                            .accepts = repeated_accepts,                                                     \
                            .packed_size = repeated_size,                                                    \
                            .pack = repeated_pack,                                                           \
                            .dwconv = repeated_run,                                                          \
                            .declines = declines_few_outputs}
