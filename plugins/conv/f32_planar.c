/* f32 dense convolution for few output channels, as at the end of a segmentation network or in an audio
 * filter. A vector holds one output channel of neighbouring pixels, so no lane is empty.
 *
 *   for each block of the image
 *     copy its padded inputs to the stack as planes
 *     for each few output channels: add all the taps, a few vectors at a time; then finish and store each row
 *
 * For each few output channels it packs their biases, and then their weights for each tap. */
#include "conv/columns.h"
#include "conv/planes.h"

enum { MOST_OUTPUTS = 12, FEW = 3 };

static bool accepts(const kern_shape *s) {
  return s->output_channels <= MOST_OUTPUTS &&
         (uint64_t)s->kernel_height * s->kernel_width * s->input_channels <= MOST_DEPTH &&
         lay_out_blocks(s, 1, 1).height > 0;
}

/* Whether AVX-512's interleaved kernel is as good. Long kernels favour planes, but their loads straddle cache
 * lines, so a full vector of interleaved sums still wins on a CPU that does not split it. Measured on Zen 4
 * and 5. */
static bool has_rival(const kern_shape *s, const kern_machine *m) {
#if SIMD_BYTES == 64
  enum { LONG_KERNEL = 32 };
  extern const kern_kernel conv_f32_interleaved;
  if (depth_of(s) == s->input_channels) return true;
  if (s->output_channels == 1) return false;
  if (s->kernel_height * s->kernel_width >= LONG_KERNEL)
    return s->output_channels == LANES / 2 && !(m->traits & KERN_TRAIT_SPLITS_512_BITS) &&
           conv_f32_interleaved.accepts(s);
  return s->output_channels > FEW || s->input_channels < QUAD || s->stride_width > 1;
#else
  return (void)s, (void)m, false;
#endif
}

/* Costs are for one output pixel, in the time of a vector's multiply-add. Measured on Zen 3. */
static const char *declines(const kern_shape *s, const kern_machine *machine) {
  enum { TYPICAL_SIDE = 256 };
  const block_layout b = lay_out_blocks(s, TYPICAL_SIDE, TYPICAL_SIDE);
  const double depth = (double)depth_of(s), outputs = (double)s->output_channels,
               pixels = (double)(b.height * b.width);
  const size_t lanes = LANES, sums = b.height * b.pitch - b.across.halo + lanes;
  const double planes = (double)(b.down.phases * b.across.phases * s->input_channels);
  const double own = depth * (outputs + 0.7) / (double)lanes * (double)sums / pixels + 3 * outputs + 4 +
                     (s->input_channels < QUAD ? 2 : 8 / (double)lanes) * planes * (double)b.plane / pixels;
  const double short_store = s->output_channels < LANES && !HAS_MASKS ? 6 : 0;
  const double usual = (depth + 4) * (s->output_channels > LANES ? 2.1
                                      : SIMD_BYTES == 32         ? 1.25
                                                                 : 1.5) +
                       short_store;
  return has_rival(s, machine) || own > 0.9 * usual
             ? "Copying the inputs to planes would take longer than it saves."
             : NULL;
}

static size_t packed_size(const kern_shape *s) {
  return s->output_channels * (1 + depth_of(s)) * sizeof(float);
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t depth = depth_of(s);
  float *to = packed;
  for (size_t first = 0, few = 0; first < s->output_channels; first += few, to += few * (1 + depth)) {
    few = next_size(s->output_channels - first, FEW);
    for (size_t c = 0; c < few; c++) {
      to[c] = ((const float *)constants->bias)[first + c];
      for (size_t k = 0; k < depth; k++)
        to[(1 + k) * few + c] = ((const float *)constants->weights)[(first + c) * depth + k];
    }
  }
}

/* ---- A few output channels ---- */

#define SUMS_PITCH (MOST_SUMS + SPARE) /* floats from one output channel's sums to the next one's */

INLINE void add_tile(const float *stashed, const uint16_t *places, size_t depth, const float *packed,
                     float *to, size_t few, size_t vectors) {
  vf32 sums[FEW][TILE_SUMS];
  UNROLLED (c, few)
    UNROLLED (v, vectors) sums[c][v] = f_splat(packed[c]);
  for (size_t k = 0; k < depth; k++) {
    const float *x = stashed + places[k];
    vf32 weights[FEW];
    packed += few;
    OPAQUE(x);
    UNROLLED (c, few) weights[c] = f_splat(packed[c]);
    UNROLLED (v, vectors) {
      vf32 inputs = f_load(x + v * LANES);
      if (few > 1) IN_REGISTER(inputs);
      UNROLLED (c, few) sums[c][v] = f_madd(sums[c][v], weights[c], inputs);
    }
  }
  UNROLLED (c, few)
    UNROLLED (v, vectors) f_store(to + c * SUMS_PITCH + v * LANES, sums[c][v]);
}

/* With one output, each multiply would need its own load, and most of those straddle two vectors. But other
 * sums need the same inputs `lag` taps later, so each load can serve two. Along a signal, those are the next
 * vector of sums. In an image, they are the next row: pairs of rows are then taken as two outputs of a taller
 * kernel. */
typedef enum { UNPAIRED, PAIRED_VECTORS, PAIRED_ROWS } pairing;

typedef struct {
  const float *stashed, *packed;
  const uint16_t *places;
  size_t depth, lag;
} tap_list;

INLINE void add_paired_tile(const tap_list *t, size_t first, float *to, pairing how, size_t pairs) {
  const size_t spacing = how == PAIRED_VECTORS ? 2 * LANES : LANES, lag = t->lag;
  const float *stashed = t->stashed + first, *weights = t->packed + 1;
  vf32 sums[TILE_SUMS / 2][2];
  UNROLLED (v, 2 * pairs) sums[v / 2][v % 2] = f_splat(*t->packed);
  for (size_t k = 0; k < lag; k++)
    UNROLLED (v, pairs)
      sums[v][0] = f_madd(sums[v][0], f_splat(weights[k]), f_load(stashed + t->places[k] + v * spacing));
  for (size_t k = lag; k < t->depth; k++) {
    const float *x = stashed + t->places[k];
    const vf32 leading = f_splat(weights[k]), lagging = f_splat(weights[k - lag]);
    OPAQUE(x);
    UNROLLED (v, pairs) {
      vf32 inputs = f_load(x + v * spacing);
      IN_REGISTER(inputs);
      sums[v][0] = f_madd(sums[v][0], leading, inputs);
      sums[v][1] = f_madd(sums[v][1], lagging, inputs);
    }
  }
  for (size_t k = t->depth - lag; k < t->depth; k++) {
    const float *x = stashed + (how == PAIRED_VECTORS ? t->places[k] + LANES : t->places[k + lag]);
    UNROLLED (v, pairs) sums[v][1] = f_madd(sums[v][1], f_splat(weights[k]), f_load(x + v * spacing));
  }
  UNROLLED (v, pairs)
    UNROLLED (i, 2)
      f_store(to + first + v * spacing + i * (how == PAIRED_VECTORS ? LANES : SUMS_PITCH), sums[v][i]);
}

/* The last tile overlaps the one before, unless a few small ones cost less. */
INLINE void add_taps(const tap_list *t, size_t count, float *to, size_t few, pairing how) {
  const size_t vectors = TILE_SUMS / (how == PAIRED_ROWS ? 2 : few), tile = vectors * LANES,
               end = round_up(count, LANES);
  size_t first = 0;
  for (; end >= tile && first + SPARE < end; first += tile) {
    first = min_size(first, end - tile);
    if (how == UNPAIRED)
      add_tile(t->stashed + first, t->places, t->depth, t->packed, to + first, few, vectors);
    else
      add_paired_tile(t, first, to, how, TILE_SUMS / 2);
  }
  for (; first < end; first += SPARE)
    if (how == PAIRED_ROWS)
      add_paired_tile(t, first, to, how, LEAST_VECTORS);
    else
      add_tile(t->stashed + first, t->places, t->depth, t->packed, to + first, few, LEAST_VECTORS);
}

/* ---- Blocks ---- */

typedef struct {
  size_t y, x, height, width, pitch; /* of outputs */
  size_t row_step;                   /* in the image */
} block;

INLINE vf32 activate(const kern_conv_args *args, size_t channel, vf32 sum) {
  const kern_shape *s = args->image.shape;
  if (args->activation == KERN_ACTIVATION_PRELU) return f_prelu(sum, f_splat(args->slopes[channel]));
  if (args->activation == KERN_ACTIVATION_HARD_SWISH) return f_hard_swish(sum);
  return f_clamp(sum, f_splat(s->min), f_splat(s->max));
}

static void finish(const kern_conv_args *args, block b, size_t channel, float *sums) {
  const kern_dwconv_args *a = &args->image;
  /* Adding zero, for a channel that the residual lacks, makes -0 positive. */
  for (size_t y = 0; args->residual && y < b.height; y++) {
    const float *from = args->residual + (b.y + y * b.row_step) * args->residual_row_stride +
                        b.x * args->residual_pixel_stride;
    for (size_t x = 0; x < b.width; x++)
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the tiles cover the block
      sums[y * b.pitch + x] +=
          channel < args->residual_channels ? from[x * args->residual_pixel_stride + channel] : 0.0f;
  }
  for (size_t i = 0; i < (b.height - 1) * b.pitch + b.width; i += LANES)
    f_store(sums + i, activate(args, channel, f_load(sums + i)));
  const size_t step = a->output_pixel_stride;
  for (size_t y = 0; y < b.height; y++, sums += b.pitch) {
    float *to = (float *)a->output + (b.y + y * b.row_step) * a->output_row_stride + b.x * step + channel;
    if (step == 1)
      memcpy(to, sums, b.width * sizeof *to);
    else
      for (size_t x = 0; x < b.width; x++) to[x * step] = sums[x];
  }
}

static void convolve_block(const kern_conv_args *args, tap_list taps, pairing how, block b) {
  _Alignas(CACHE_LINE) float sums[FEW][SUMS_PITCH];
  const size_t outputs = args->image.shape->output_channels, count = (b.height - 1) * b.pitch + b.width;
  if (how == PAIRED_ROWS) {
    add_taps(&taps, count, sums[0], 1, PAIRED_ROWS);
    const size_t rows = min_size(2 * b.height, args->image.output_height - 2 * b.y);
    for (size_t i = 0; i < min_size(rows, 2); i++)
      finish(args, (block){2 * b.y + i, b.x, divide_up(rows - i, 2), b.width, b.pitch, 2}, 0, sums[i]);
    return;
  }
  for (size_t first = 0, few = 0; first < outputs; first += few, taps.packed += few * (1 + taps.depth)) {
    few = next_size(outputs - first, FEW);
    if (how == PAIRED_VECTORS)
      add_taps(&taps, count, sums[0], 1, PAIRED_VECTORS);
    else
      WITH_CONSTANT(size, few, FEW, add_taps(&taps, count, sums[0], size, UNPAIRED));
    for (size_t c = 0; c < few; c++) finish(args, b, first + c, sums[c]);
  }
}

/* Windows must overlap by at least a half to gain from it. `taller` is the shape for pairs of rows. */
static pairing pairing_for(const kern_dwconv_args *a, const kern_shape *taller) {
  const kern_shape *s = a->shape;
  if (s->output_channels > 1) return UNPAIRED;
  if (s->kernel_height == 1)
    return s->dilation_width == 1 && s->kernel_width >= 2 * LANES * s->stride_width ? PAIRED_VECTORS
                                                                                    : UNPAIRED;
  const bool overlaps = s->dilation_height == 1 && s->kernel_height >= 2 * s->stride_height;
  return overlaps && a->output_height > 1 && accepts(taller) ? PAIRED_ROWS : UNPAIRED;
}

static void convolve(const kern_conv_args *args) {
  _Alignas(CACHE_LINE) float stashed[STASHED_FLOATS + SPARE];
  uint16_t places[MOST_DEPTH];
  kern_dwconv_args a = args->image;
  const kern_shape *s = a.shape;
  kern_shape taller = *s;
  taller.kernel_height += s->stride_height;
  taller.stride_height *= 2;
  const pairing how = pairing_for(&a, &taller);
  if (how == PAIRED_ROWS) a.shape = &taller, a.output_height = divide_up(a.output_height, 2);
  const size_t lagging_pixels =
      how == PAIRED_ROWS ? (size_t)s->stride_height * s->kernel_width : LANES * s->stride_width;
  const tap_list taps = {stashed, a.constants, places, depth_of(s), lagging_pixels * s->input_channels};
  const block_layout layout = lay_out_blocks(a.shape, a.output_height, a.output_width);
  place_taps(a.shape, &layout, places);
  clear_unstashed(a.shape, &layout, stashed);
  for (size_t y = 0; y < a.output_height; y += layout.height)
    for (size_t x = 0; x < a.output_width; x += layout.width) {
      const block b = {y,
                       x,
                       min_size(layout.height, a.output_height - y),
                       min_size(layout.width, a.output_width - x),
                       layout.pitch,
                       1};
      stash_planes(&a, &layout, y, x, b.height, stashed);
      convolve_block(args, taps, how, b);
    }
}

static void run(const kern_conv_args *args) {
  const kern_shape shape = turned_shape(args->image.shape);
  if (!is_column(&args->image) || !accepts(&shape)) {
    convolve(args);
    return;
  }
  const kern_conv_args turned = turned_args(args, &shape);
  convolve(&turned);
}

const kern_kernel conv_f32_planar = {KERNEL("conv_f32_planar", CONV, RANK_SPECIAL),
                                     .types = F32_TYPE,
                                     .flags = SIMD_ARITHMETIC,
                                     .accepts = accepts,
                                     .declines = declines,
                                     .packed_size = packed_size,
                                     .pack = pack,
                                     .conv = run};
