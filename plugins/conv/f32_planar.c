/* f32 dense convolution on AVX and up for very few output channels, as at the end of a segmentation network.
 * A vector holds one output channel of neighbouring pixels, so no lane is empty.
 *
 *   for each block of the image
 *     copy its padded inputs to the stack as planes, one for each channel
 *     for each output channel: add all the taps, a few vectors at a time; then finish and store each row
 *
 * A plane's rows follow each other without a gap, and sums are laid out alike. So a tap is the same distance
 * from every sum, and vectors run on from one row into the next. The sums between two rows are dropped.
 *
 * For each output channel it packs the bias and then the weights. */
#include "kernel.h"
#include "simd/simd.h"

enum { MOST_OUTPUTS = 3, QUAD = 4 /* channels that are copied together */, MOST_INPUTS = 64 };
enum { STAGED_FLOATS = 6 << 10, MOST_PIXELS = 768, TILE = 64 /* sums */, TILE_VECTORS = TILE / LANES };

INLINE size_t depth_of(const kern_shape *s) {
  return (size_t)s->kernel_height * s->kernel_width * s->input_channels;
}
INLINE size_t plane_room(const kern_shape *s) {
  return min_size(STAGED_FLOATS / s->input_channels, MOST_PIXELS) / LANES * LANES;
}

/* Neighbouring blocks both copy the rows between them. With so many rows, that is at most a quarter. */
INLINE size_t comfortable_rows(const kern_shape *s) { return 4 * ((size_t)s->kernel_height - 1) + 1; }

static bool accepts(const kern_shape *s) {
  return s->output_channels <= MOST_OUTPUTS && s->input_channels >= QUAD &&
         s->input_channels <= MOST_INPUTS && s->stride_height == 1 && s->stride_width == 1 &&
         s->dilation_height == 1 && s->dilation_width == 1 &&
         plane_room(s) / comfortable_rows(s) >= 4 * (size_t)s->kernel_width;
}

/* Measured on Zen 4. AVX-512 also has the interleaved kernel, which only one output under several taps beats
 * by much. */
static const char *declines(const kern_shape *s, const kern_machine *machine) {
  (void)machine;
  return SIMD_BYTES == 64 && (s->output_channels > 1 || depth_of(s) == s->input_channels)
             ? "Copying the inputs to planes would take longer than it saves."
             : NULL;
}

static size_t packed_size(const kern_shape *s) {
  return s->output_channels * (1 + depth_of(s)) * sizeof(float);
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t depth = depth_of(s);
  float *to = packed;
  for (size_t c = 0; c < s->output_channels; c++, to += 1 + depth) {
    to[0] = ((const float *)constants->bias)[c];
    memcpy(to + 1, (const float *)constants->weights + c * depth, depth * sizeof *to);
  }
}

typedef struct {
  size_t y, x, height, width; /* of outputs */
  size_t pitch, plane;        /* floats from one staged row to the next, and from one plane */
} block;

/* ---- Into planes ---- */

/* Four channels of every fourth pixel, each in a 128-bit lane. */
INLINE vf32 load_quads(const float *const *pixels, size_t channel) {
  __m256 halves[LANES / 8];
  // NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): all pixels are listed
  UNROLLED (i, LANES / 8)
    halves[i] =
        _mm256_set_m128(_mm_loadu_ps(pixels[8 * i + 4] + channel), _mm_loadu_ps(pixels[8 * i] + channel));
    // NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
#if SIMD_BYTES == 64
  return _mm512_insertf32x8(_mm512_castps256_ps512(halves[0]), halves[1], 1);
#else
  return halves[0];
#endif
}

INLINE void transpose_quads(const float *const *pixels, size_t channel, float *to, size_t plane) {
  vf32 pairs[QUAD];
  UNROLLED (i, 2) {
    const vf32 a = load_quads(pixels + 2 * i, channel), b = load_quads(pixels + 2 * i + 1, channel);
    pairs[i] = MM(unpacklo_ps)(a, b);
    pairs[2 + i] = MM(unpackhi_ps)(a, b);
  }
  UNROLLED (i, 2) {
    f_store(to + (channel + 2 * i) * plane, MM(shuffle_ps)(pairs[2 * i], pairs[2 * i + 1], 0x44));
    f_store(to + (channel + 2 * i + 1) * plane, MM(shuffle_ps)(pairs[2 * i], pairs[2 * i + 1], 0xEE));
  }
}

NOINLINE void stage_planes(const kern_dwconv_args *given, block b, float *to) {
  static const float padding[MOST_INPUTS];
  const kern_dwconv_args a = *given; /* a copy, which stores cannot alias */
  const size_t channels = a.shape->input_channels, rows = b.height + a.shape->kernel_height - 1;
  const float *pixels[MOST_PIXELS], **next = pixels;
  /* Rows and columns wrap around above and left of the image. */
  for (size_t row = b.y - a.pad_top, left = rows; left > 0; row++, left--) {
    const size_t width = row < a.input_height ? a.input_width : 0;
    for (size_t column = b.x - a.pad_left, end = column + b.pitch; column != end; column++)
      *next++ = column < width
                    ? (const float *)a.input + row * a.input_row_stride + column * a.input_pixel_stride
                    : padding;
  }
  while (next != pixels + b.plane) *next++ = padding;
  for (size_t i = 0; i < b.plane; i += LANES)
    for (size_t quad = 0; quad * QUAD < channels; quad++)
      transpose_quads(pixels + i, block_start(quad, QUAD, channels), to + i, b.plane);
  /* The last tile reads on past the last plane. It must not find denormals there, which are slow. */
  UNROLLED (v, TILE_VECTORS) f_store(to + channels * b.plane + v * LANES, f_splat(0));
}

/* ---- One output channel ---- */

NOINLINE void add_taps(const kern_shape *s, block b, const float *staged, const float *packed, float *to) {
  const size_t count = (b.height - 1) * b.pitch + b.width;
  for (size_t first = 0; first < count; first += TILE) {
    const float *weight = packed;
    vf32 sums[TILE_VECTORS];
    UNROLLED (v, TILE_VECTORS) sums[v] = f_splat(*weight);
    for (size_t ky = 0; ky < s->kernel_height; ky++)
      for (size_t kx = 0; kx < s->kernel_width; kx++)
        for (size_t c = 0, at = first + ky * b.pitch + kx; c < s->input_channels; c++, at += b.plane) {
          const vf32 w = f_splat(*++weight);
          UNROLLED (v, TILE_VECTORS) sums[v] = f_madd(sums[v], w, f_load(staged + at + v * LANES));
        }
    UNROLLED (v, TILE_VECTORS) f_store(to + first + v * LANES, sums[v]);
  }
}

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

static void run(const kern_conv_args *args) {
  _Alignas(CACHE_LINE) float staged[STAGED_FLOATS + TILE], sums[MOST_PIXELS + TILE] = {0};
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const size_t room = plane_room(s), more_rows = s->kernel_height - 1, more_columns = s->kernel_width - 1;
  const size_t most_pitch = room / min_size(a->output_height + more_rows, comfortable_rows(s));
  const size_t width = even_part(a->output_width, most_pitch - more_columns, 1),
               height = even_part(a->output_height, room / (width + more_columns) - more_rows, 1);
  for (size_t y = 0; y < a->output_height; y += height)
    for (size_t x = 0; x < a->output_width; x += width) {
      block b = {y, x, min_size(height, a->output_height - y), .width = min_size(width, a->output_width - x)};
      b.pitch = b.width + more_columns;
      b.plane = divide_up((b.height + more_rows) * b.pitch, LANES) * LANES;
      stage_planes(a, b, staged);
      for (size_t c = 0; c < s->output_channels; c++) {
        add_taps(s, b, staged, (const float *)a->constants + c * (1 + depth_of(s)), sums);
        finish(args, b, c, sums);
      }
    }
}

const kern_kernel conv_f32_planar = {KERNEL("conv_f32_planar", CONV, RANK_SPECIAL),
                                     .types = KERN_TYPE_BIT(KERN_TYPE_F32),
                                     .flags = SIMD_ARITHMETIC,
                                     .accepts = accepts,
                                     .declines = declines,
                                     .packed_size = packed_size,
                                     .pack = pack,
                                     .conv = run};
