/* The outer loops of dense convolution.
 *
 *   for each block of pixels: stash its rows, its patches or pointers to them, unless it can be read in place
 *     for each group of output channels
 *       for each tile
 *
 * If even a few patches are too large for the stack, each group stashes and adds the depth a part at a time.
 * Beyond what tiles.h and patches.h ask for, the including file defines:
 *   output_size(shape)                               the bytes of an output
 *   reads_in_place(shape)                            whether inputs already are as the multiply takes them
 *   pixel_terms(shape, patches, part, pixels, room)  NULL, or `room` filled with a job's pixel_terms */
#pragma once

#include "conv/pointers.h"
#include "conv/rows.h"
#include "product/blocking.h"
#include "product/tiles.h"

enum {
  STASHED_BYTES = 28 << 10,
  MOST_WAITING_PIXELS = 49, /* between parts of the depth: the 7x7 image at the end of many networks */
  MOST_STASHED_PIXELS = 240
};

typedef struct {
  const kern_conv_args *args;
  job job;
  size_t vector_size;
  bool has_small_weights;
  const kern_row_scale *scales;
  const int32_t *pixel_terms; /* of the block */
  int32_t pixel_term;         /* of a single pixel */
  lanes *partial;
  char *stash; /* STASHED_BYTES */
} layer;

/* Points the layer's job at one group, from output (y, x). Making a copy of the job for each group would
 * stall, since wide loads cannot take their bytes from the narrow stores just before. */
INLINE job *aim_at_group(layer *l, size_t channel, size_t vectors, size_t first_unit, size_t y, size_t x) {
  const kern_conv_args *args = l->args;
  job *j = &l->job;
  j->first_channel = channel;
  j->channels = min_size(vectors * LANES, args->channel_end - channel);
  j->header = (const char *)args->image.constants + channel / LANES * l->vector_size;
  j->weights = j->header + vectors * (header_size(args->image.shape) + first_unit * WEIGHT_BYTES);
  j->output = (char *)args->image.output + y * j->output_row_step + x * j->output_step +
              channel * output_size(args->image.shape);
  j->scales = j->scale_step ? l->scales + x : l->scales;
  j->pixel_terms = l->pixel_terms;
  if (args->residual)
    j->residual =
        (const char *)(args->residual + y * args->residual_row_stride + channel) + x * j->residual_step;
  j->partial = l->partial;
  return j;
}

/* One group on `count` pixels from output (y, x), whose inputs the layer's job describes. */
INLINE void run_group(layer *l, size_t channel, size_t first_unit, size_t y, size_t x, size_t count) {
  const kern_conv_args *args = l->args;
  const size_t vectors = vectors_from(channel, args->channel_end);
  job *j = aim_at_group(l, channel, vectors, first_unit, y, x);
  const size_t next = next_group(channel, args->channel_end),
               weight_bytes = j->runs * j->units * WEIGHT_BYTES;
  if (!l->has_small_weights) { /* those of the next part, or of the next group, follow these */
    j->upcoming = j->upcoming_end = (uintptr_t)j->weights + vectors * weight_bytes;
    if (j->suspends)
      j->upcoming_end += vectors * weight_bytes;
    else if (next < args->channel_end)
      j->upcoming_end +=
          vectors_from(next, args->channel_end) * (header_size(args->image.shape) + weight_bytes);
  }
  const char *input = j->input;
  const size_t rows = j->rows;
  compute_by_vectors[vectors - 1](j, count);
  j->input = input, j->rows = rows;
}

static void run_groups(layer *l, size_t y, size_t x, size_t count) {
  for (size_t c = l->args->channel_begin; c < l->args->channel_end; c = next_group(c, l->args->channel_end))
    run_group(l, c, 0, y, x, count);
}

/* Stashing waits for every line that it reads, so the tiles before it fetch those, if the weights need no
 * help. */
INLINE void fetch_inputs_meanwhile(layer *l, size_t y, size_t x, size_t bytes) {
  const kern_dwconv_args *a = &l->args->image;
  l->job.upcoming =
      (uintptr_t)a->input +
      ((y - a->pad_top) * a->input_row_stride + (x - a->pad_left) * a->input_pixel_stride) * sizeof(element);
  l->job.upcoming_end = l->has_small_weights ? l->job.upcoming + bytes : 0;
}

/* Some of the outputs. */
typedef struct {
  size_t top, bottom, left, right;
} area;

/* For an area whose windows lie wholly in the image. */
static void run_in_place(layer *l, area r) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  job *j = &l->job;
  j->input_step = s->stride_width * a->input_pixel_stride * sizeof(element);
  j->rows = 1;
  j->runs = s->kernel_height;
  j->run_step = s->dilation_height * a->input_row_stride * sizeof(element);
  j->units = s->kernel_width * s->input_channels / UNIT_TAPS;
  const size_t block = block_pixels(l->has_small_weights,
                                    s->kernel_height * s->stride_width * s->input_channels * sizeof(element),
                                    SIZE_MAX, r.right - r.left);
  for (size_t y = r.top; y < r.bottom; y++)
    for (size_t x = r.left; x < r.right; x += block) {
      const size_t top = y * s->stride_height, left = x * s->stride_width,
                   count = min_size(block, r.right - x);
      j->input = (const char *)((const element *)a->input + (top - a->pad_top) * a->input_row_stride +
                                (left - a->pad_left) * a->input_pixel_stride);
      if (s->kernel_height == 1)
        fetch_inputs_meanwhile(l, top, left + count * s->stride_width, count * j->input_step);
      else
        fetch_inputs_meanwhile(l, top + s->kernel_height, left, s->stride_height * count * j->input_step);
      run_groups(l, y, x, count);
    }
}

INLINE size_t vertical_reach(const kern_shape *s) {
  return (size_t)(s->kernel_height - 1) * s->dilation_height + 1;
}

/* How many outputs across the stashed rows can serve, within `bytes`. */
INLINE size_t most_stashed_columns(const kern_shape *s, size_t bytes) {
  const size_t row = bytes / vertical_reach(s), pixel = s->input_channels * sizeof(stashed);
  const size_t pixels = row < 3 * CACHE_LINE ? 0 : (row - 3 * CACHE_LINE) / pixel;
  return pixels < s->kernel_width ? 0 : (pixels - s->kernel_width) / s->stride_width + 1;
}

static void run_on_stashed_rows(layer *l, area r) {
  if (r.top == r.bottom || r.left == r.right) return;
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  const size_t comfortable =
      l->has_small_weights ? min_size(this_machine()->l1d_bytes / 3, STASHED_BYTES) : STASHED_BYTES;
  const size_t room =
      most_stashed_columns(s, comfortable) >= 2 * (size_t)PIXEL_GRAIN ? comfortable : STASHED_BYTES;
  const size_t width = even_part(r.right - r.left, most_stashed_columns(s, room), PIXEL_GRAIN / 2),
               reach = vertical_reach(s);
  const size_t pixel = s->input_channels * sizeof(stashed);
  const size_t pitch =
      (divide_up(((width - 1) * s->stride_width + s->kernel_width) * pixel, CACHE_LINE) + 1) * CACHE_LINE;
  const size_t height = (room / pitch - reach) / s->stride_height + 1;
  job *j = &l->job;
  j->input = l->stash;
  j->input_step = s->stride_width * pixel;
  j->input_row_step = s->stride_height * pitch;
  j->runs = s->kernel_height;
  j->run_step = s->dilation_height * pitch;
  j->units = divide_up(s->kernel_width * s->input_channels, UNIT_TAPS);
  for (size_t y = r.top; y < r.bottom; y += height)
    for (size_t x = r.left; x < r.right; x += width) {
      j->rows = min_size(height, r.bottom - y);
      const size_t count = min_size(width, r.right - x), rows = (j->rows - 1) * s->stride_height + reach;
      const size_t top = y * s->stride_height, left = x * s->stride_width,
                   columns = (count - 1) * s->stride_width + s->kernel_width;
      stash_rows(a, top, rows, left, columns, l->stash, pitch);
      if (width == a->output_width)
        fetch_inputs_meanwhile(l, top + rows, a->pad_left,
                               j->rows * s->stride_height * a->input_row_stride * sizeof(element));
      else
        fetch_inputs_meanwhile(l, top + rows - 1, left + columns,
                               columns * a->input_pixel_stride * sizeof(element));
      run_groups(l, y, x, count);
    }
}

/* The pixels of a block whose sums wait between the parts of the depth. */
INLINE size_t pixels_in_parts(size_t count) { return even_part(count, MOST_WAITING_PIXELS, PIXEL_GRAIN / 2); }

/* `count` outputs from (y, x), which may go on through the rows. */
static void run_on_patches(layer *l, size_t y, size_t x, size_t count) {
  char *patches = l->stash;
  int32_t terms[MOST_STASHED_PIXELS];
  const kern_dwconv_args *a = &l->args->image;
  const size_t depth = depth_of(a->shape), pitch = pitch_for(a, depth);
  /* Widening the inputs again for each group costs more than reading the weights again for each tile. */
  const size_t least = sizeof(stashed) > sizeof(element) && pitch * PIXEL_GRAIN > STASHED_BYTES
                           ? PIXEL_GRAIN / 2
                           : PIXEL_GRAIN;
  const bool fits = pitch * min_size(count, least) <= STASHED_BYTES;
  const size_t block = !fits ? pixels_in_parts(count)
                       : least < PIXEL_GRAIN
                           ? least
                           : block_pixels(l->has_small_weights, pitch,
                                          min_size(STASHED_BYTES, MOST_STASHED_PIXELS * pitch), count);
  const size_t part_length =
      fits ? depth : (STASHED_BYTES / block - 2 * CACHE_LINE) / sizeof(stashed) / CACHE_LINE * CACHE_LINE;
  job *j = &l->job;
  j->input = patches;
  j->input_step = fits ? pitch : pitch_for(a, part_length);

  for (size_t done = 0; done < count; done += block) {
    const size_t pixels = min_size(block, count - done);

    for (size_t c = l->args->channel_begin; c < l->args->channel_end;
         c = fits ? SIZE_MAX : next_group(c, l->args->channel_end))
      for (size_t first = 0; first < depth; first += part_length) {
        const depth_part part = {first, min_size(part_length, depth - first), j->input_step};
        stash_patches(a, y, x, pixels, part, patches);
        j->units = divide_up(part.length, UNIT_TAPS);
        l->pixel_terms = pixel_terms(a->shape, patches, part, pixels, terms);
        j->resumes = first > 0;
        j->suspends = first + part.length < depth;
        if (fits)
          run_groups(l, y, x, pixels);
        else
          run_group(l, c, first / UNIT_TAPS, y, x, pixels);
      }
    for (x += pixels; x >= a->output_width && done + pixels < count; x -= a->output_width) y++;
  }
}

/* The stack holds one pixel of padding, and then the pointers. */
INLINE size_t padding_bytes(const kern_shape *s) {
  return divide_up(s->input_channels * sizeof(stashed), CACHE_LINE) * CACHE_LINE;
}
INLINE size_t taps_of(const kern_shape *s) { return (size_t)s->kernel_height * s->kernel_width; }

/* Like run_on_patches. A group's weights that would crowd L2 are added a few taps at a time. */
static void run_on_pointers(layer *l, size_t y, size_t x, size_t count) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  job *j = &l->job;
  j->is_indirect = true;
  j->units = s->input_channels / UNIT_TAPS;
  const size_t taps = taps_of(s), tap_bytes = j->units * MAX_VECTORS * WEIGHT_BYTES;
  const size_t part_taps = even_part(taps, max_size(this_machine()->l2_bytes / 6 / tap_bytes, 1), 1);
  j->input_step = taps * sizeof(char *);
  const size_t most = (STASHED_BYTES - padding_bytes(s)) / j->input_step;
  const size_t block = part_taps < taps ? pixels_in_parts(count) : even_part(count, most, PIXEL_GRAIN / 2);
  const char **pointers = (const char **)(l->stash + padding_bytes(s));
  stash_padding((stashed *)l->stash, s->input_channels, s);

  for (size_t done = 0; done < count; done += block) {
    const size_t pixels = min_size(block, count - done);
    stash_pointers(a, y, x, pixels, l->stash, pointers);
    for (size_t c = l->args->channel_begin; c < l->args->channel_end; c = next_group(c, l->args->channel_end))
      for (size_t first = 0; first < taps; first += part_taps) {
        j->input = (const char *)(pointers + first);
        j->runs = min_size(part_taps, taps - first);
        j->resumes = first > 0;
        j->suspends = first + j->runs < taps;
        run_group(l, c, first * j->units, y, x, pixels);
      }
    for (x += pixels; x >= a->output_width && done + pixels < count; x -= a->output_width) y++;
  }
}

/* The outputs along an axis whose windows lie wholly in the image, less `margin` beside any that do not. */
INLINE void find_interior(size_t inputs, size_t outputs, size_t pad, size_t stride, size_t reach,
                          size_t margin, size_t *first, size_t *end) {
  const size_t fitting = inputs + pad < reach ? 0 : (inputs + pad - reach) / stride + 1;
  *first = min_size(pad ? max_size(divide_up(pad, stride), margin) : 0, outputs);
  *end =
      max_size(*first, fitting >= outputs ? outputs : min_size(fitting, outputs - min_size(margin, outputs)));
}

/* Floats are four times the bytes to copy, so a wide image stashes only its edges. Those are a whole tile
 * wide. */
static void run_on_rows(layer *l, area all) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  area inner = {0};
  if (a->input_pixel_stride == s->input_channels && l->has_small_weights && UNIT_TAPS == 1) {
    find_interior(a->input_height, all.bottom, a->pad_top, s->stride_height, vertical_reach(s), 0, &inner.top,
                  &inner.bottom);
    find_interior(a->input_width, all.right, a->pad_left, s->stride_width, s->kernel_width, PIXEL_GRAIN / 2,
                  &inner.left, &inner.right);
  }
  if (inner.right - inner.left < 3 * (size_t)PIXEL_GRAIN) {
    run_on_stashed_rows(l, all);
    return;
  }
  run_on_stashed_rows(l, (area){0, inner.top, 0, all.right});
  run_in_place(l, inner);
  run_on_stashed_rows(l, (area){inner.top, inner.bottom, 0, inner.left});
  run_on_stashed_rows(l, (area){inner.top, inner.bottom, inner.right, all.right});
  run_on_stashed_rows(l, (area){inner.bottom, all.bottom, 0, all.right});
}

/* One pixel has too few sums to hide their latency, and reads each weight only once. So it takes several of
 * the usual groups at a time. */
enum { GROUPS_AT_ONCE = (MAX_SUMS < 8 ? 4 : 8) / USUAL_VECTORS };

NOINLINE void run_groups_at_once(layer *l, size_t channel, size_t y, size_t x) {
  enum { AHEAD = 768, CHANNELS = USUAL_VECTORS * LANES };
  job *j = &l->job;
  tile_sums sums[GROUPS_AT_ONCE];
  UNROLLED (g, GROUPS_AT_ONCE) {
    load_sums(aim_at_group(l, channel + g * CHANNELS, USUAL_VECTORS, 0, y, x), sums[g], 1, USUAL_VECTORS);
    begin_sums(j, sums[g], 1, USUAL_VECTORS);
  }
  tile_inputs in = {.bases = {j->input}};
  const size_t unit_weights = (size_t)USUAL_VECTORS * WEIGHT_BYTES, apart = USUAL_VECTORS * l->vector_size;
  const char *weights = j->weights - (GROUPS_AT_ONCE - 1) * apart, *end = weights + j->units * unit_weights;
  for (; weights + STEP_UNITS * unit_weights <= end; weights += STEP_UNITS * unit_weights) {
    UNROLLED (g, GROUPS_AT_ONCE) {
      UNROLLED (line, STEP_UNITS * unit_weights / CACHE_LINE)
        prefetch(weights + g * apart, AHEAD + line * CACHE_LINE);
      add_units(sums[g], &in, weights + g * apart, STEP_UNITS, 1, USUAL_VECTORS);
    }
    advance_inputs(&in, (size_t)STEP_UNITS * UNIT_BYTES, 1);
  }
  for (; weights != end; weights += unit_weights) {
    UNROLLED (g, GROUPS_AT_ONCE) add_units(sums[g], &in, weights + g * apart, 1, 1, USUAL_VECTORS);
    advance_inputs(&in, UNIT_BYTES, 1);
  }
  const bool in_registers = finishes_in_registers(j, USUAL_VECTORS);
  UNROLLED (g, GROUPS_AT_ONCE)
    end_tile(aim_at_group(l, channel + g * CHANNELS, USUAL_VECTORS, 0, y, x), sums[g], in_registers, 1,
             USUAL_VECTORS);
}

/* One output of a 1x1 layer without padding. A short residual needs the one spare tile for each group in
 * turn. */
static void run_on_one_pixel(layer *l, size_t y, size_t x) {
  enum { CHANNELS = USUAL_VECTORS * LANES, AT_ONCE = GROUPS_AT_ONCE * CHANNELS };
  const kern_conv_args *args = l->args;
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const element *pixel = (const element *)a->input + y * s->stride_height * a->input_row_stride +
                         x * s->stride_width * a->input_pixel_stride;
  job *j = &l->job;
  j->input = reads_in_place(s) ? (const char *)pixel : l->stash;
  if (!reads_in_place(s)) stash_exactly((stashed *)l->stash, pixel, s->input_channels, s);
  j->units = divide_up(s->input_channels, UNIT_TAPS);
  l->pixel_terms = pixel_terms(s, j->input, (depth_part){0, s->input_channels, 0}, 1, &l->pixel_term);
  const size_t end =
      args->residual ? min_size(args->channel_end, args->residual_channels) : args->channel_end;
  size_t channel = args->channel_begin;
  for (; channel + AT_ONCE <= end &&
         vectors_from(channel + AT_ONCE - CHANNELS, args->channel_end) == USUAL_VECTORS;
       channel += AT_ONCE)
    run_groups_at_once(l, channel, y, x);
  for (; channel < args->channel_end; channel = next_group(channel, args->channel_end))
    run_group(l, channel, 0, y, x, 1);
}

/* The ways of getting a block's inputs to the tiles. strategy.h chooses among them. */
typedef enum { IN_PLACE, ON_ROWS, ON_PATCHES, ON_POINTERS, ONE_BY_ONE, STRATEGIES } strategy;

INLINE bool has_small_weights(const kern_conv_args *args, const kern_machine *m) {
  return are_small_weights(args->channel_end - args->channel_begin, vector_size(args->image.shape), m);
}

/* What pointwise and dynamic-range layers add to a convolution's arguments. */
typedef struct {
  bool residual_first;
  const kern_row_scale *scales;
  size_t scale_step;
} call_extras;

static void convolve(const kern_conv_args *args, strategy how, call_extras extras) {

  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  lanes partial[MOST_WAITING_PIXELS * MAX_VECTORS], spare[HAS_MASKS ? 1 : MAX_PIXELS * MAX_VECTORS];
  _Alignas(CACHE_LINE) char stash[STASHED_BYTES + 2 * SIMD_BYTES];
  layer l = {args,
             .vector_size = vector_size(s),
             .scales = extras.scales,
             .partial = partial,
             .stash = stash,
             .job = {.shape = s,
                     .activation = args->activation,
                     .slopes = args->slopes,
                     .residual_channels = args->residual_channels,
                     .rows = 1,
                     .runs = 1,
                     .spare = spare,
                     .upcoming = (uintptr_t)a->constants,
                     .output_row_step = a->output_row_stride * output_size(s),
                     .residual_row_step = args->residual_row_stride * sizeof(float),
                     .output_step = a->output_pixel_stride * output_size(s),
                     .residual_step = args->residual_pixel_stride * sizeof(float),
                     .residual_first = extras.residual_first,
                     .scale_step = extras.scale_step}};
  l.has_small_weights = has_small_weights(args, this_machine());
  l.job.output_ahead = output_ahead(units_of(s), l.job.output_step);

  const area all = {0, a->output_height, 0, a->output_width};
  const bool has_dense_rows = a->output_row_stride == a->output_width * a->output_pixel_stride &&
                              args->residual_row_stride == a->output_width * args->residual_pixel_stride;
  void (*const run)(layer *, size_t, size_t, size_t) =
      how == ON_POINTERS && reads_in_place(s) ? run_on_pointers : run_on_patches;
  if (how == ONE_BY_ONE)
    for (size_t y = 0; y < a->output_height; y++)
      for (size_t x = 0; x < a->output_width; x++) run_on_one_pixel(&l, y, x);
  else if (how == IN_PLACE && reads_in_place(s))
    run_in_place(&l, all);
  else if (how == ON_ROWS)
    run_on_rows(&l, all);
  else if (has_dense_rows)
    run(&l, 0, 0, a->output_height * a->output_width);
  else
    for (size_t y = 0; y < a->output_height; y++) run(&l, y, 0, a->output_width);
}
