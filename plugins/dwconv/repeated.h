/* Depthwise convolution with a channel multiplier, for any type, by a kernel that has no multiplier.
 *
 *   for each band of the image, for each chunk of channels
 *     for each piece along the band: repeat its inputs on the stack, and call the inner kernel
 *
 * A strided layer with a multiplier of 2 *interleaves* instead, which copies less: the inner kernel reads the
 * inputs in place, once for the even outputs and once for the odd ones, and those go through the stack.
 *
 * Each chunk is packed by the inner kernel, as a layer of its own. The including file defines `element` and
 * `inner_kernels`, none of which may use more than a few KiB of stack. */
#pragma once

#include "dwconv/repetition.h"
#include "dwconv/select/defaults.h"
#include "simd/pieces.h"

enum { CHUNK_BYTES = MOST_REPEATED_BYTES, PIECE_PIXELS = 288, MOST_TAPS = 49, PIECE_ROWS = 16 };
#define CHUNK (CHUNK_BYTES / sizeof(element))

/* At stride 1 there are as many inputs to repeat as outputs. A large window's rows would evict each other
 * from L1 if its pixels were a large power of two apart. */
INLINE bool interleaves(const kern_shape *s) {
  const size_t pixel_bytes = s->input_channels * sizeof(element);
  return s->multiplier == 2 && s->stride_width > 1 && pixel_bytes >= SIMD_BYTES &&
         (s->kernel_height <= 3 || pixel_bytes % 1024 != 0);
}

/* The channels that chunks are cut from, and how many chunks each cut gives. */
INLINE size_t chunked_channels(const kern_shape *s) {
  return interleaves(s) ? s->input_channels : s->output_channels;
}
INLINE size_t chunks_in_cut(const kern_shape *s) { return interleaves(s) ? 2 : 1; }

INLINE kern_shape chunk_shape(const kern_shape *shape) {
  kern_shape s = *shape;
  s.input_channels = s.output_channels = min_size(chunked_channels(shape), CHUNK);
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
  return round_up(inner->packed_size(chunk), CACHE_LINE);
}

static size_t repeated_size(const kern_shape *shape) {
  const kern_shape chunk = chunk_shape(shape);
  return divide_up(chunked_channels(shape), CHUNK) * chunks_in_cut(shape) *
         chunk_size(inner_for(&chunk), &chunk);
}

static void repeated_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const kern_shape chunk = chunk_shape(shape);
  const kern_kernel *inner = inner_for(&chunk);
  const size_t channels = chunked_channels(shape), count = chunk.output_channels, step = chunks_in_cut(shape);
  element weights[MOST_TAPS * CHUNK];
  int32_t bias[CHUNK];
  kern_scale scales[CHUNK];
  for (size_t i = 0; i / step * CHUNK < channels; i++) {
    for (size_t c = 0, from = bundle_start(i / step, CHUNK, channels) * step + i % step; c < count;
         c++, from += step) {
      for (size_t tap = 0; tap < taps_of(shape); tap++)
        weights[tap * count + c] = ((const element *)constants->weights)[tap * shape->output_channels + from];
      bias[c] = ((const int32_t *)constants->bias)[from];
      if (constants->scales) scales[c] = constants->scales[from];
    }
    inner->pack(&chunk, &(kern_constants){weights, bias, constants->scales ? scales : NULL},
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

/* `piece` has the inputs and the outputs in their places, and the weights of the even outputs. */
NOINLINE void convolve_and_interleave(const kern_kernel *inner, const kern_dwconv_args *piece,
                                      size_t packed_bytes, element *room) {
  const size_t channels = piece->shape->output_channels, width = piece->output_width,
               half = piece->output_height * width * channels;
  kern_dwconv_args dense = *piece;
  dense.output_pixel_stride = channels, dense.output_row_stride = width * channels;
  for (size_t i = 0; i < 2; i++) {
    dense.output = room + i * half, dense.constants = (const char *)piece->constants + i * packed_bytes;
    inner->dwconv(&dense);
  }
  const size_t each = SIMD_BYTES / sizeof(element), step = piece->output_pixel_stride;
  for (size_t y = 0; y < dense.output_height; y++) {
    element *to = (element *)piece->output + y * piece->output_row_stride;
    for (size_t x = 0; x < width; x++, room += channels, to += step)
      for (size_t next = 0; next < channels; next += each) {
        const size_t c = min_size(next, channels - each);
        const vf32 even = load_first(room + c, SIMD_BYTES), odd = load_first(room + half + c, SIMD_BYTES);
        UNROLLED (i, 2)
          store_pieces((char *)(to + 2 * c) + i * PIECE, 2 * PIECE, zip(even, odd, i, sizeof(element)));
      }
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

INLINE size_t held_pixels(const axis *a, size_t outputs) { return (outputs - 1) * a->stride + a->taps; }
INLINE size_t outputs_of(const axis *a, size_t held) { return (held - a->taps) / a->stride + 1; }

static void repeated_run(const kern_dwconv_args *args) {
  _Alignas(CACHE_LINE) char repeated[(PIECE_PIXELS + 1) * CHUNK_BYTES];
  const view v = first_view(args);
  const kern_shape chunk = chunk_shape(v.shape);
  const kern_kernel *inner = inner_for(&chunk);
  const size_t size = chunk_size(inner, &chunk), channels = chunked_channels(v.shape),
               count = chunks_in_cut(v.shape);
  const size_t pixels = PIECE_PIXELS / count * (CHUNK / chunk.output_channels);
  /* The stack holds a piece's inputs, or else its outputs. */
  const axis one_to_one = {.taps = 1, .stride = 1}, *held_down = count > 1 ? &one_to_one : &v.y,
             *held_across = count > 1 ? &one_to_one : &v.x;
  const size_t rows =
      max_size(PIECE_ROWS / count,
               pixels / held_pixels(held_across, v.x.outputs)); /* a narrow image has taller pieces */
  const size_t height = even_part(v.y.outputs, outputs_of(held_down, rows), 2),
               width = even_part(v.x.outputs,
                                 outputs_of(held_across, pixels / held_pixels(held_down, height)), 4);
  for (size_t y = 0, top = 0; y < v.y.outputs; y += height) {
    const axis down = piece_of_axis(v.y, y, min_size(height, v.y.outputs - y), &top);
    for (size_t i = 0; i * CHUNK < channels; i++) {
      const size_t first = bundle_start(i, CHUNK, channels);
      repetition r;
      if (count == 1) plan_repetition(v.shape, first, CHUNK_BYTES, &r);
      for (size_t x = 0, left = 0; x < v.x.outputs; x += width) {
        const axis across = piece_of_axis(v.x, x, min_size(width, v.x.outputs - x), &left);
        kern_dwconv_args piece = {&chunk,
                                  (const char *)v.packed + i * count * size,
                                  v.input + top * v.y.input_step + left * v.x.input_step,
                                  down.inputs,
                                  across.inputs,
                                  args->input_row_stride,
                                  args->input_pixel_stride,
                                  down.pad,
                                  across.pad,
                                  v.output + y * v.y.output_step + x * v.x.output_step +
                                      first * count * sizeof(element),
                                  down.outputs,
                                  across.outputs,
                                  args->output_row_stride,
                                  args->output_pixel_stride};
        if (count > 1) {
          piece.input = (const element *)piece.input + first;
          convolve_and_interleave(inner, &piece, size, (element *)repeated);
          continue;
        }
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
