/* The outer loops of dense convolution.
 *
 *   for each block of pixels: stage its patches, unless they can be read in place
 *     for each group of output channels
 *       for each tile
 *
 * If even a few patches are too large for the stack, each group stages and adds the depth a part at a time.
 * Beyond what tiles.h and patches.h ask for, the including file defines:
 *   reads_in_place(shape)                            whether inputs already are as the multiply takes them
 *   pixel_terms(shape, patches, part, pixels, room)  NULL, or `room` filled with a job's pixel_terms */
#pragma once

#include "conv/patches.h"
#include "conv/tiles.h"

enum {
  STAGED_BYTES = 28 << 10,
  PARTIAL_BYTES = 12 << 10,
  PIXEL_UNIT = SIMD_BYTES == 64 ? 24 : 12, /* a whole number of most tiles */
  MOST_STAGED_PIXELS = 240,
  PIXELS_AHEAD = 36 /* of output to prefetch, where a tile would be over before it arrived */
};

typedef struct {
  const kern_conv_args *args;
  job job;
  size_t vector_size;
  bool has_small_weights;
  lanes *partial;
} layer;

/* One group on `count` pixels from output (y, x), whose inputs the job describes. */
INLINE void run_group(const layer *l, job j, size_t channel, size_t first_unit, size_t y, size_t x, size_t count) {
  const kern_conv_args *args = l->args;
  const size_t vectors = vectors_from(channel, args->channel_end);
  j.first_channel = channel;
  j.channels = min_size(args->channel_end - channel, GROUP_CHANNELS);
  j.header = (const char *)args->image.constants + channel / LANES * l->vector_size;
  j.weights = j.header + vectors * (header_size(args->image.shape) + first_unit * WEIGHT_BYTES);
  j.upcoming = (uintptr_t)j.header;
  if (!l->has_small_weights && channel + GROUP_CHANNELS < args->channel_end) {
    j.upcoming += MAX_VECTORS * l->vector_size;
    j.upcoming_end = j.upcoming + vectors_from(channel + GROUP_CHANNELS, args->channel_end) * l->vector_size;
  }
  j.output = (char *)args->image.output + (y * args->image.output_row_stride + channel) * sizeof(element) + x * j.output_step;
  if (args->residual) j.residual = (const char *)(args->residual + y * args->residual_row_stride + channel) + x * j.residual_step;
  j.partial = l->partial;
  compute_by_vectors[vectors - 1](&j, count);
}

static void run_groups(const layer *l, size_t y, size_t x, size_t count) {
  for (size_t c = l->args->channel_begin; c < l->args->channel_end; c += GROUP_CHANNELS) run_group(l, l->job, c, 0, y, x, count);
}

/* Small weights stay in L1 beside a block's inputs. Large ones are read again for each block, so blocks are then
 * as large as L2 allows. The fractions were measured on Zen 3 and Emerald Rapids. */
INLINE size_t block_pixels(const layer *l, size_t pixel_bytes, size_t room, size_t pixels) {
  const kern_machine *m = this_machine();
  const size_t bytes = min_size(room, l->has_small_weights ? m->l1d_bytes / 3 : m->l2_bytes / 5 * 2);
  const size_t most = max_size(bytes / pixel_bytes, PIXEL_UNIT);
  return even_part(pixels, most, PIXEL_UNIT / 2);
}

/* `count` outputs of row `y`, whose windows lie wholly in the image. */
static void run_in_place(layer *l, size_t y, size_t x, size_t count) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  job *j = &l->job;
  j->input_step = s->stride_width * a->input_pixel_stride * sizeof(element);
  j->runs = s->kernel_height;
  j->run_step = s->dilation_height * a->input_row_stride * sizeof(element);
  j->units = s->kernel_width * s->input_channels / UNIT_TAPS;
  j->pixel_terms = NULL;
  const bool has_one_group = l->args->channel_end - l->args->channel_begin <= GROUP_CHANNELS;
  const size_t block = has_one_group ? count : block_pixels(l, depth_of(s) * sizeof(element), SIZE_MAX, count);
  for (const size_t end = x + count; x < end; x += block) {
    j->input = (const char *)((const element *)a->input + (y * s->stride_height - a->pad_top) * a->input_row_stride +
                              (x * s->stride_width - a->pad_left) * a->input_pixel_stride);
    run_groups(l, y, x, min_size(block, end - x));
  }
}

/* `count` outputs from (y, x), which may go on through the rows. */
NOINLINE void run_staged(layer *l, size_t y, size_t x, size_t count) {
  _Alignas(CACHE_LINE) char patches[STAGED_BYTES + 2 * SIMD_BYTES];
  int32_t terms[MOST_STAGED_PIXELS];
  const kern_dwconv_args *a = &l->args->image;
  const size_t depth = depth_of(a->shape), pitch = pitch_for(a, depth);
  const bool fits = pitch * min_size(count, PIXEL_UNIT) <= STAGED_BYTES;
  const size_t most_in_parts = min_size(PARTIAL_BYTES / sizeof(lanes) / MAX_VECTORS, 2 * (size_t)PIXEL_UNIT);
  const size_t block = fits ? block_pixels(l, pitch, min_size(STAGED_BYTES, MOST_STAGED_PIXELS * pitch), count)
                            : even_part(count, most_in_parts, PIXEL_UNIT / 2);
  const size_t part_length = fits ? depth : (STAGED_BYTES / block - 2 * CACHE_LINE) / sizeof(staged) / CACHE_LINE * CACHE_LINE;
  job *j = &l->job;
  j->input = patches;
  j->input_step = fits ? pitch : pitch_for(a, part_length);
  j->runs = 1;
  for (size_t done = 0; done < count; done += block) {
    const size_t pixels = min_size(block, count - done);
    const size_t channel_step = fits ? l->args->channel_end : GROUP_CHANNELS;
    for (size_t c = l->args->channel_begin; c < l->args->channel_end; c += channel_step)
      for (size_t first = 0; first < depth; first += part_length) {
        const depth_part part = {first, min_size(part_length, depth - first), j->input_step};
        stage_patches(a, y, x, pixels, part, patches);
        j->units = divide_up(part.length, UNIT_TAPS);
        j->pixel_terms = pixel_terms(a->shape, patches, part, pixels, terms);
        j->resumes = first > 0;
        j->suspends = first + part.length < depth;
        if (fits)
          run_groups(l, y, x, pixels);
        else
          run_group(l, *j, c, first / UNIT_TAPS, y, x, pixels);
      }
    for (x += pixels; x >= a->output_width && done + pixels < count; x -= a->output_width) y++;
  }
  j->resumes = j->suspends = false;
}

/* The outputs along an axis whose windows lie wholly in the image: `*first` up to `*end`. */
INLINE void find_interior(size_t inputs, size_t outputs, size_t pad, size_t stride, size_t reach, size_t *first, size_t *end) {
  *first = min_size(pad ? divide_up(pad, stride) : 0, outputs);
  *end = inputs + pad < reach ? *first : max_size(*first, min_size((inputs + pad - reach) / stride + 1, outputs));
}

static void convolve(const kern_conv_args *args, bool residual_first) {
  enum { SHALLOW_UNITS = 64 };
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  lanes partial[PARTIAL_BYTES / sizeof(lanes)];
  layer l = {args, .vector_size = vector_size(s), .partial = partial,
             .job = {.args = args, .output_step = a->output_pixel_stride * sizeof(element),
                     .residual_step = args->residual_pixel_stride * sizeof(float), .residual_first = residual_first}};
  l.has_small_weights = divide_up(args->channel_end - args->channel_begin, LANES) * l.vector_size <= this_machine()->l1d_bytes * 2;
  if (units_of(s) <= SHALLOW_UNITS) l.job.output_ahead = PIXELS_AHEAD * l.job.output_step;

  size_t top = 0, bottom = 0, left = 0, right = 0;
  const bool is_one_tap = depth_of(s) == s->input_channels;
  if (reads_in_place(s) && taps_per_run(a) == s->kernel_width) {
    find_interior(a->input_height, a->output_height, a->pad_top, s->stride_height, (s->kernel_height - 1) * s->dilation_height + 1, &top, &bottom);
    find_interior(a->input_width, a->output_width, a->pad_left, s->stride_width, s->kernel_width, &left, &right);
  }
  /* Short rows would end in small tiles, so they are staged, which lets a tile go on into the next row. */
  if (right - left < (is_one_tap && a->output_height == 1 ? 1 : 2 * (size_t)PIXEL_UNIT)) top = bottom = 0;
  const bool has_dense_rows = a->output_row_stride == a->output_width * a->output_pixel_stride &&
                              args->residual_row_stride == a->output_width * args->residual_pixel_stride;
  if (top == bottom && has_dense_rows) {
    run_staged(&l, 0, 0, a->output_height * a->output_width);
    return;
  }
  for (size_t y = 0; y < a->output_height; y++) {
    if (y < top || y >= bottom) {
      run_staged(&l, y, 0, a->output_width);
      continue;
    }
    if (left > 0) run_staged(&l, y, 0, left);
    run_in_place(&l, y, left, right - left);
    if (right < a->output_width) run_staged(&l, y, right, a->output_width - right);
  }
}

static void run_conv(const kern_conv_args *args) { convolve(args, false); }
