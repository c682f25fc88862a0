/* f32 dense convolution for few output channels, as at the end of a segmentation network or in an audio
 * filter. A vector holds one output channel of neighbouring pixels, so no lane is empty.
 *
 *   for each block of the image
 *     copy its padded inputs to the stack as planes
 *     for each few output channels: add all the taps, a few vectors at a time; then finish and store each row
 *
 * There is a plane for each channel and each phase of the strides. A plane's rows follow each other without a
 * gap, and sums are laid out alike. So a tap is the same distance from every sum, and vectors run on from one
 * row into the next. The sums between two rows are dropped.
 *
 * For each few output channels it packs their biases, and then their weights for each tap. */
#include "kernel.h"
#include "simd/pieces.h"

enum { MOST_OUTPUTS = 12, FEW = 3, MOST_DEPTH = 2048, QUAD = 4 /* channels that are copied together */ };
enum { STAGED_FLOATS = 7 << 10, MOST_SUMS = 480, TILE_SUMS = SIMD_REGISTERS > 8 ? 12 : 6, LEAST_VECTORS = 2 };
#define SPARE (LEAST_VECTORS * LANES) /* how far a last tile goes past the sums */

INLINE size_t depth_of(const kern_shape *s) {
  return (size_t)s->kernel_height * s->kernel_width * s->input_channels;
}

/* One axis of a block. A stride's phases that no tap reads get no planes. */
typedef struct {
  size_t phases, halo;
} axis_reach;

INLINE axis_reach reach_along(size_t taps, size_t dilation, size_t stride) {
  return (axis_reach){min_size(stride, (taps - 1) * dilation + 1), (taps - 1) * dilation / stride};
}

typedef struct {
  axis_reach down, across;
  size_t height, width; /* of outputs, at most. The height is 0 if nothing fits */
  size_t pitch, plane;  /* floats from one staged row to the next, and from one plane */
} block_layout;

/* Of the blocks that fit, it takes the one with the least work for each output. Staging a place in all planes
 * is `copying` times the work of its sums. */
static block_layout lay_out_blocks(const kern_shape *s, size_t height, size_t width) {
  const axis_reach down = reach_along(s->kernel_height, s->dilation_height, s->stride_height),
                   across = reach_along(s->kernel_width, s->dilation_width, s->stride_width);
  const uint64_t planes = (uint64_t)down.phases * across.phases * s->input_channels;
  const size_t room = (size_t)(STAGED_FLOATS / planes) / LANES * LANES;
  const float copying = 6 * (float)planes / (float)(depth_of(s) * s->output_channels);
  block_layout best = {down, across, 0, 0, 0, 0};
  float least = 0;
  for (size_t rows = 1; rows <= height && rows + down.halo <= room; rows += 1 + rows / 3) {
    const size_t most_pitch = min_size(room / (rows + down.halo), (MOST_SUMS + across.halo) / rows);
    if (most_pitch <= across.halo) break;
    const size_t columns = even_part(width, most_pitch - across.halo, height == 1 ? TILE_SUMS * LANES : 1),
                 pitch = columns + across.halo;
    const size_t plane = divide_up((rows + down.halo) * pitch, LANES) * LANES;
    const size_t sums = rows * pitch - across.halo + SPARE;
    const float work = ((float)sums + copying * (float)plane) / (float)(rows * columns);
    if (best.height == 0 || work < least)
      best = (block_layout){down, across, rows, columns, pitch, plane}, least = work;
  }
  return best;
}

static bool accepts(const kern_shape *s) {
  return s->output_channels <= MOST_OUTPUTS &&
         (uint64_t)s->kernel_height * s->kernel_width * s->input_channels <= MOST_DEPTH &&
         lay_out_blocks(s, 1, 1).height > 0;
}

/* Costs are for one output pixel, in the time of a vector's multiply-add. Measured on Zen 3, and for AVX-512
 * on Zen 4: there the interleaved kernel is as good for several outputs, unless the kernel is long. */
static const char *declines(const kern_shape *s, const kern_machine *machine) {
  enum { TYPICAL_SIDE = 256, LONG_KERNEL = 32 };
  (void)machine;
  const block_layout b = lay_out_blocks(s, TYPICAL_SIDE, TYPICAL_SIDE);
  const double depth = (double)depth_of(s), outputs = (double)s->output_channels,
               pixels = (double)(b.height * b.width);
  const size_t lanes = LANES, sums = b.height * b.pitch - b.across.halo + lanes;
  const double planes = (double)(b.down.phases * b.across.phases * s->input_channels);
  const double own = depth * (outputs + 0.7) / (double)lanes * (double)sums / pixels + 3 * outputs + 4 +
                     (s->input_channels < QUAD ? 2 : 8 / (double)lanes) * planes * (double)b.plane / pixels;
  const double usual = (depth + 4) * (s->output_channels > LANES ? 2.1 : 1.5);
  const bool has_rival =
      SIMD_BYTES == 64 && (s->output_channels > 1 ? s->kernel_height * s->kernel_width < LONG_KERNEL
                                                  : depth_of(s) == s->input_channels);
  return has_rival || own > 0.9 * usual ? "Copying the inputs to planes would take longer than it saves."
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

/* Where each tap is, from its sum. */
static void place_taps(const kern_shape *s, const block_layout *b, uint16_t *places) {
  for (size_t ky = 0, y = 0; ky < s->kernel_height; ky++, y += s->dilation_height) {
    const size_t row = y % s->stride_height * b->across.phases * s->input_channels * b->plane +
                       y / s->stride_height * b->pitch;
    for (uint32_t kx = 0, x = 0; kx < s->kernel_width; kx++, x += s->dilation_width)
      for (size_t c = 0, at = row + x % s->stride_width * s->input_channels * b->plane + x / s->stride_width;
           c < s->input_channels; c++, at += b->plane)
        *places++ = (uint16_t)at;
  }
}

/* ---- Into planes ---- */

/* The pixels of one phase, in the order of a plane. Rows and columns wrap around above and left of the
 * image. */
typedef struct {
  size_t row, column, rows;
} phase_corner;

/* Four channels of a vector's worth of pixels. */
INLINE void transpose_quads(const float *const *pixels, size_t channel, float *to, size_t plane) {
  vf32 quads[QUAD], pairs[QUAD];
  UNROLLED (i, QUAD) {
    const char *from[PIECES];
    UNROLLED (piece, PIECES) from[piece] = (const char *)(pixels[QUAD * piece + i] + channel);
    quads[i] = gather_pieces(from);
  }
  UNROLLED (i, QUAD) pairs[i] = zip(quads[i / 2], quads[i / 2 + 2], i % 2, sizeof(float));
  UNROLLED (i, QUAD)
    f_store(to + (channel + i) * plane, zip(pairs[i / 2], pairs[i / 2 + 2], i % 2, sizeof(float)));
}

NOINLINE void stage_many_channels(const kern_dwconv_args *given, const block_layout *b, phase_corner c,
                                  float *to) {
  enum { LISTED = 64 };
  static const float padding[MOST_DEPTH];
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const size_t channels = a.shape->input_channels, stride = a.shape->stride_width, pitch = b->pitch,
               plane = b->plane;
  const float *pixels[LISTED];
  for (size_t done = 0, x = 0; done < c.rows * pitch;) {
    const size_t count = min_size(LISTED, plane - done);
    for (size_t i = 0; i < count;) {
      const size_t width = c.row < a.input_height ? a.input_width : 0, run = min_size(count - i, pitch - x);
      const float *row = (const float *)a.input + (width ? c.row * a.input_row_stride : 0);
      for (size_t end = i + run, column = c.column + x * stride; i < end; i++, column += stride)
        pixels[i] = column < width ? row + column * a.input_pixel_stride : padding;
      if ((x += run) == pitch) x = 0, c.row += a.shape->stride_height;
    }
    for (size_t i = 0; i < count; i += LANES, done += LANES)
      for (size_t quad = 0; quad * QUAD < channels; quad++)
        transpose_quads(pixels + i, block_start(quad, QUAD, channels), to + done, plane);
  }
}

NOINLINE void stage_few_channels(const kern_dwconv_args *a, const block_layout *b, phase_corner c,
                                 float *to) {
  const size_t stride = a->shape->stride_width, step = stride * a->input_pixel_stride, pitch = b->pitch;
  const size_t before = (ptrdiff_t)c.column < 0 ? min_size(divide_up(0 - c.column, stride), pitch) : 0,
               column = c.column + before * stride;
  const size_t inside =
      column < a->input_width ? min_size(divide_up(a->input_width - column, stride), pitch - before) : 0;
  for (size_t y = 0; y < c.rows; y++, c.row += a->shape->stride_height)
    for (size_t channel = 0; channel < a->shape->input_channels; channel++) {
      float *row = to + channel * b->plane + y * pitch;
      const size_t count = c.row < a->input_height ? inside : 0;
      if (count < pitch) memset(row, 0, pitch * sizeof *row);
      if (count == 0) continue;
      const float *from =
          (const float *)a->input + c.row * a->input_row_stride + column * a->input_pixel_stride + channel;
      if (step == 1)
        memcpy(row + before, from, count * sizeof *row);
      else
        for (size_t x = 0; x < count; x++) row[before + x] = from[x * step];
    }
}

/* ---- A few output channels ---- */

typedef float block_sums[FEW][MOST_SUMS + SPARE];

INLINE void add_tile(const float *staged, const uint16_t *places, size_t depth, const float *packed,
                     float *to, size_t few, size_t vectors) {
  vf32 sums[FEW][TILE_SUMS];
  UNROLLED (c, few)
    UNROLLED (v, vectors) sums[c][v] = f_splat(packed[c]);
  for (size_t k = 0; k < depth; k++) {
    const float *x = staged + places[k];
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
    UNROLLED (v, vectors) f_store(to + c * (MOST_SUMS + SPARE) + v * LANES, sums[c][v]);
}

/* With one output, each multiply would need its own load, and most of those straddle two vectors. But along a
 * signal, the next vector of sums needs the same inputs `lag` taps later. So each load serves two. */
INLINE void add_lagging_tile(const float *staged, const uint16_t *places, size_t depth, size_t lag,
                             const float *packed, float *to) {
  enum { PAIRS = TILE_SUMS / 2 };
  vf32 sums[PAIRS][2];
  UNROLLED (v, TILE_SUMS) sums[v / 2][v % 2] = f_splat(*packed);
  const float *weights = packed + 1;
  for (size_t k = 0; k < lag; k++)
    UNROLLED (v, PAIRS)
      sums[v][0] = f_madd(sums[v][0], f_splat(weights[k]), f_load(staged + places[k] + 2 * v * LANES));
  for (size_t k = lag; k < depth; k++) {
    const float *x = staged + places[k];
    const vf32 leading = f_splat(weights[k]), lagging = f_splat(weights[k - lag]);
    OPAQUE(x);
    UNROLLED (v, PAIRS) {
      vf32 inputs = f_load(x + 2 * v * LANES);
      IN_REGISTER(inputs);
      sums[v][0] = f_madd(sums[v][0], leading, inputs);
      sums[v][1] = f_madd(sums[v][1], lagging, inputs);
    }
  }
  for (size_t k = depth - lag; k < depth; k++)
    UNROLLED (v, PAIRS)
      sums[v][1] = f_madd(sums[v][1], f_splat(weights[k]), f_load(staged + places[k] + (2 * v + 1) * LANES));
  UNROLLED (v, TILE_SUMS) f_store(to + v * LANES, sums[v / 2][v % 2]);
}

/* 0 if the layer has no such lag, or is too short to gain from it. */
INLINE size_t lag_of(const kern_shape *s) {
  const bool is_signal = s->kernel_height == 1 && s->dilation_width == 1;
  return is_signal && s->kernel_width >= 2 * LANES * s->stride_width
             ? LANES * s->stride_width * s->input_channels
             : 0;
}

/* The last tile overlaps the one before, unless a few small ones cost less. */
INLINE void add_taps(const float *staged, const uint16_t *places, size_t depth, size_t lag,
                     const float *packed, size_t count, float *to, size_t few) {
  const size_t vectors = TILE_SUMS / few, tile = vectors * LANES, end = divide_up(count, LANES) * LANES;
  size_t first = 0;
  for (; end >= tile && first + SPARE < end; first += tile) {
    first = min_size(first, end - tile);
    if (few == 1 && lag)
      add_lagging_tile(staged + first, places, depth, lag, packed, to + first);
    else
      add_tile(staged + first, places, depth, packed, to + first, few, vectors);
  }
  for (; first < end; first += SPARE)
    add_tile(staged + first, places, depth, packed, to + first, few, LEAST_VECTORS);
}

typedef struct {
  size_t y, x, height, width, pitch; /* of outputs */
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
    const float *from =
        args->residual + (b.y + y) * args->residual_row_stride + b.x * args->residual_pixel_stride;
    for (size_t x = 0; x < b.width; x++)
      sums[y * b.pitch + x] +=
          channel < args->residual_channels ? from[x * args->residual_pixel_stride + channel] : 0.0f;
  }
  for (size_t i = 0; i < (b.height - 1) * b.pitch + b.width; i += LANES)
    f_store(sums + i, activate(args, channel, f_load(sums + i)));
  const size_t step = a->output_pixel_stride;
  for (size_t y = 0; y < b.height; y++, sums += b.pitch) {
    float *to = (float *)a->output + (b.y + y) * a->output_row_stride + b.x * step + channel;
    if (step == 1)
      memcpy(to, sums, b.width * sizeof *to);
    else
      for (size_t x = 0; x < b.width; x++) to[x * step] = sums[x];
  }
}

static void convolve_block(const kern_conv_args *args, const block_layout *layout, block b,
                           const uint16_t *places, float *staged) {
  _Alignas(CACHE_LINE) block_sums sums;
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const size_t depth = depth_of(s), count = (b.height - 1) * b.pitch + b.width;
  float *planes = staged;
  for (size_t down = 0; down < layout->down.phases; down++)
    for (size_t across = 0; across < layout->across.phases;
         across++, planes += s->input_channels * layout->plane)
      (s->input_channels < QUAD ? stage_few_channels : stage_many_channels)(
          a, layout,
          (phase_corner){b.y * s->stride_height + down - a->pad_top,
                         b.x * s->stride_width + across - a->pad_left, b.height + layout->down.halo},
          planes);
  const float *packed = a->constants;
  for (size_t first = 0, few = 0; first < s->output_channels; first += few, packed += few * (1 + depth)) {
    few = next_size(s->output_channels - first, FEW);
    WITH_CONSTANT(size, few, FEW, add_taps(staged, places, depth, lag_of(s), packed, count, sums[0], size));
    for (size_t c = 0; c < few; c++) finish(args, b, first + c, sums[c]);
  }
}

static void run(const kern_conv_args *args) {
  _Alignas(CACHE_LINE) float staged[STAGED_FLOATS + SPARE];
  uint16_t places[MOST_DEPTH];
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const block_layout layout = lay_out_blocks(s, a->output_height, a->output_width);
  place_taps(s, &layout, places);
  /* Dropped sums also read what is never staged. They must not find denormals there, which are slow. */
  const size_t planes = layout.down.phases * layout.across.phases * s->input_channels;
  for (size_t i = 1; i <= planes; i++) f_store(staged + i * layout.plane - LANES, f_splat(0));
  memset(staged + planes * layout.plane, 0, SPARE * sizeof *staged);
  for (size_t y = 0; y < a->output_height; y += layout.height)
    for (size_t x = 0; x < a->output_width; x += layout.width)
      convolve_block(args, &layout,
                     (block){y, x, min_size(layout.height, a->output_height - y),
                             min_size(layout.width, a->output_width - x), layout.pitch},
                     places, staged);
}

const kern_kernel conv_f32_planar = {KERNEL("conv_f32_planar", CONV, RANK_SPECIAL),
                                     .types = KERN_TYPE_BIT(KERN_TYPE_F32),
                                     .flags = SIMD_ARITHMETIC,
                                     .accepts = accepts,
                                     .declines = declines,
                                     .packed_size = packed_size,
                                     .pack = pack,
                                     .conv = run};
