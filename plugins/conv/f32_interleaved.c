/* f32 dense convolution on AVX-512 for up to 8, or 17 to 24, output channels, which would leave many lanes
 * empty. A vector holds the sums of two or four pixels, interleaved: lane i is channel i / ways of pixel i %
 * ways.
 *
 * Each row of outputs is cut into segments of 8 pixels. A tile is `ways` segments. Their inputs are
 * interleaved on the stack, so that one broadcast of 64 or 128 bits fetches the same tap for all of them.
 *
 *   for each tile
 *     for each kernel row: interleave the inputs under its segments
 *     for each tap: multiply
 *     add the residual, activate, separate the pixels and store them
 *
 * It packs the bias and then each tap's weights, with every value repeated `ways` times. */
#include "conv/columns.h"
#include "taps.h"

enum { SEGMENT = 8, MOST_WAYS = 4, MOST_VECTORS = 3 };
enum { STASHED_FLOATS = 6 << 10, RUN_FLOATS = 3 << 10 }; /* of all ways together */

typedef struct {
  size_t ways, vectors, pixels; /* the last is the length of a segment */
} tile;

typedef vf32 tile_sums[SEGMENT][MOST_VECTORS];

INLINE size_t ways_of(const kern_shape *s) { return s->output_channels <= LANES / MOST_WAYS ? MOST_WAYS : 2; }
INLINE size_t vectors_of(const kern_shape *s) { return divide_up(s->output_channels * ways_of(s), LANES); }

/* A run is the inputs of one kernel row under a segment. */
INLINE size_t run_columns(const kern_shape *s, size_t pixels) {
  return (pixels - 1) * s->stride_width + s->kernel_width;
}

static bool accepts(const kern_shape *s) {
  const uint64_t run = ((uint64_t)run_columns(s, SEGMENT) * s->input_channels + LANES) * ways_of(s);
  return (vectors_of(s) == 1 || vectors_of(s) == MOST_VECTORS) && s->dilation_width == 1 &&
         run <= RUN_FLOATS && run * s->kernel_height <= STASHED_FLOATS;
}

/* Measured on Emerald Rapids. A segment cannot go on into the next row, so on a narrow image most of it is
 * wasted. Pointwise layers are one long row, and first layers are wide. */
static const char *declines(const kern_shape *s, const kern_machine *machine) {
  (void)machine;
  const bool is_pointwise = depth_of(s) == s->input_channels && s->stride_width == 1;
  const kern_shape turned = turned_shape(s);
  if (s->kernel_width == 1 && !is_pointwise && (s->stride_width > 1 || !accepts(&turned)))
    return "Its image may be one pixel wide, or most inputs may be skipped.";
  return vectors_of(s) == 1 || is_pointwise || s->input_channels <= 4
             ? NULL
             : "Several pixels in a vector would gain little here, and lose on a narrow image.";
}

static size_t packed_size(const kern_shape *s) { return (1 + depth_of(s)) * vectors_of(s) * sizeof(vf32); }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t ways = ways_of(s), depth = depth_of(s), width = vectors_of(s) * LANES;
  float *to = packed;
  for (size_t lane = 0; lane < s->output_channels * ways; lane++) {
    const float *weights = (const float *)constants->weights + lane / ways * depth;
    to[lane] = ((const float *)constants->bias)[lane / ways];
    for (size_t k = 0; k < depth; k++) to[(1 + k) * width + lane] = weights[k];
  }
}

/* ---- Between the two orders ---- */

static const lane_mask lane_numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Numbers from LANES on are those of `b`. */
INLINE vf32 pick_lanes(vf32 a, vf32 b, lane_mask numbers) {
  return _mm512_permutex2var_ps(a, (__m512i)numbers, b);
}

INLINE vf32 zip(vf32 a, vf32 b, size_t half) {
  return pick_lanes(a, b, (lane_numbers >> 1) + ((lane_numbers & 1) << 4) + (int32_t)(half * LANES / 2));
}

/* Vector `index` of the `ways` that hold the lanes of `from` in turn. */
INLINE vf32 interleaved(const vf32 *from, size_t ways, size_t index) {
  if (ways == 2) return zip(from[0], from[1], index);
  return zip(zip(from[0], from[2], index / 2), zip(from[1], from[3], index / 2), index % 2);
}

/* A whole vector's access would often straddle two cache lines, even with most of it masked off. */
#ifdef SIMD_COMPACT
#  define load_half load_first
#  define store_half store_first
#else
INLINE vf32 load_half(const void *from, size_t bytes) {
  return _mm512_castps256_ps512((__m256)_mm256_maskz_loadu_epi8((__mmask32)mask_of(bytes), from));
}
INLINE void store_half(void *to, size_t bytes, vf32 value) {
  _mm256_mask_storeu_epi8(to, (__mmask32)mask_of(bytes), (__m256i)_mm512_castps512_ps256(value));
}
#endif

/* What goes with vector `v` of the sums, from an array of `channels` for each way. It is zero past them. */
INLINE vf32 load_channels(const float *const *from, size_t channels, size_t v, tile t) {
  const size_t each = LANES / t.ways, count = min_size(channels - min_size(channels, v * each), each);
  if (count == 0) return f_splat(0);
  vf32 loaded[MOST_WAYS];
  UNROLLED (way, t.ways) loaded[way] = load_half(from[way] + v * each, count * sizeof(float));
  return interleaved(loaded, t.ways, 0);
}

INLINE vf32 broadcast_ways(const float *from, size_t ways) {
  double pair = 0;
  memcpy(&pair, from, sizeof pair);
  return ways == 2 ? (vf32)_mm512_set1_pd(pair) : (vf32)_mm512_broadcast_f32x4(_mm_loadu_ps(from));
}

/* ---- A tile ---- */

typedef struct {
  size_t y, x, count; /* of outputs; the count is 0 for a spare way of the last tile */
} segment;

/* For a run that meets padding or gaps: a dense copy. */
NOINLINE void copy_run(const kern_dwconv_args *a, size_t row, size_t column, size_t columns, float *to) {
  const size_t channels = a->shape->input_channels,
               before = min_size(a->pad_left - min_size(column, a->pad_left), columns),
               first = column + before - a->pad_left;
  for (size_t i = 0; i < columns * channels; i += LANES) {
    f_store(to + i, f_splat(0));
    OPAQUE(to); /* or it becomes a call to memset */
  }
  if (row >= a->input_height || first >= a->input_width) return;
  const size_t inside = min_size(columns - before, a->input_width - first);
  const size_t stretches = a->input_pixel_stride == channels ? 1 : inside,
               length = inside * channels / max_size(stretches, 1);
  const float *from = (const float *)a->input + row * a->input_row_stride + first * a->input_pixel_stride;
  for (size_t k = 0; k < stretches; k++)
    for (size_t i = 0; i < length; i += LANES)
      f_store(to + before * channels + k * length + i,
              load_first(from + k * a->input_pixel_stride + i, min_size(length - i, LANES) * sizeof(float)));
}

INLINE void stash_runs(const kern_dwconv_args *a, const segment *segments, float *stashed, float *copies,
                       tile t) {
  const kern_shape *s = a->shape;
  const size_t columns = run_columns(s, t.pixels), length = columns * s->input_channels;
  const size_t ahead = t.ways * t.pixels * s->stride_width * a->input_pixel_stride * sizeof(float);
  for (size_t ky = 0; ky < s->kernel_height; ky++) {
    const float *runs[MOST_WAYS];
    UNROLLED (way, t.ways) {
      const size_t row = segments[way].y * s->stride_height + ky * s->dilation_height - a->pad_top,
                   column = segments[way].x * s->stride_width;
      if (row < a->input_height && column >= a->pad_left &&
          column - a->pad_left + columns <= a->input_width && a->input_pixel_stride == s->input_channels) {
        runs[way] =
            (const float *)a->input + row * a->input_row_stride + (column - a->pad_left) * s->input_channels;
      } else {
        runs[way] = copies + way * (length + LANES);
        copy_run(a, row, column, columns, copies + way * (length + LANES));
      }
    }
    for (size_t i = 0; i < length; i += LANES, stashed += t.ways * LANES) {
      vf32 loaded[MOST_WAYS];
      UNROLLED (way, t.ways) {
        prefetch(runs[way] + i, ahead);
        loaded[way] = i + LANES <= length ? f_load(runs[way] + i)
                                          : load_first(runs[way] + i, (length - i) * sizeof(float));
      }
      UNROLLED (k, t.ways) f_store(stashed + k * LANES, interleaved(loaded, t.ways, k));
    }
  }
}

INLINE void multiply(const kern_dwconv_args *a, const float *stashed, tile_sums sums, tile t) {
  enum { PIXELS_PER_BASE = 3 }; /* x86 can add a step once or twice within an address */
  const kern_shape *s = a->shape;
  const size_t step = s->stride_width * s->input_channels * t.ways * sizeof(float),
               taps = s->kernel_width * s->input_channels;
  const size_t pitch = divide_up(run_columns(s, t.pixels) * s->input_channels, LANES) * LANES * t.ways;
  const vf32 *weights = a->constants;
  UNROLLED (v, t.vectors) {
    const vf32 bias = *weights++;
    UNROLLED (p, t.pixels) sums[p][v] = bias;
  }
  for (size_t rows = s->kernel_height; rows > 0; rows--, stashed += pitch) {
    const char *bases[SEGMENT];
    UNROLLED (i, divide_up(t.pixels, PIXELS_PER_BASE))
      bases[i] = (const char *)stashed + i * PIXELS_PER_BASE * step;
    const vf32 *end = weights + taps * t.vectors;
    do {
      vf32 w[MOST_VECTORS];
      UNROLLED (v, t.vectors) {
        w[v] = *weights++;
        IN_REGISTER(w[v]);
      }
      UNROLLED (p, t.pixels) {
        const vf32 x =
            broadcast_ways((const float *)(bases[p / PIXELS_PER_BASE] + p % PIXELS_PER_BASE * step), t.ways);
        UNROLLED (v, t.vectors) sums[p][v] = f_madd(sums[p][v], x, w[v]);
      }
      UNROLLED (i, divide_up(t.pixels, PIXELS_PER_BASE)) {
        bases[i] += t.ways * sizeof(float);
        OPAQUE(bases[i]);
      }
    } while (weights != end);
  }
}

/* Past a segment's end it reads the last pixel again, for sums that are then dropped. */
INLINE void add_residual(const kern_conv_args *args, size_t channels, const segment *segments, tile_sums sums,
                         tile t) {
  const float *from[MOST_WAYS];
  UNROLLED (way, t.ways)
    from[way] = args->residual + segments[way].y * args->residual_row_stride +
                segments[way].x * args->residual_pixel_stride;
  UNROLLED (p, t.pixels) {
    UNROLLED (v, t.vectors) sums[p][v] = f_add(sums[p][v], load_channels(from, channels, v, t));
    UNROLLED (way, t.ways) from[way] += p + 1 < segments[way].count ? args->residual_pixel_stride : 0;
  }
}

INLINE void activate(const kern_conv_args *args, tile_sums sums, tile t) {
  const kern_shape *s = args->image.shape;
  const float *const slopes[MOST_WAYS] = {args->slopes, args->slopes, args->slopes, args->slopes};
  UNROLLED (v, t.vectors) {
    if (args->activation == KERN_ACTIVATION_PRELU) {
      const vf32 slope = load_channels(slopes, s->output_channels, v, t);
      UNROLLED (p, t.pixels) sums[p][v] = f_prelu(sums[p][v], slope);
    } else if (args->activation == KERN_ACTIVATION_HARD_SWISH) {
      UNROLLED (p, t.pixels) sums[p][v] = f_hard_swish(sums[p][v]);
    } else {
      CLAMP_EACH(s, UNROLLED (p, t.pixels), sums[p][v]);
    }
  }
}

INLINE void store_segment(const kern_dwconv_args *a, segment place, size_t way, tile_sums sums, tile t) {
  const size_t whole = (t.vectors - 1) / 2, step = a->output_pixel_stride;
  const size_t last = (a->shape->output_channels - whole * LANES) * sizeof(float);
  const lane_mask own = lane_numbers * (int32_t)t.ways + (int32_t)way;
  float *to = (float *)a->output + place.y * a->output_row_stride + place.x * step;
  UNROLLED (p, t.pixels) {
    if (p == place.count) return;
    if (whole || p % 2 == 0) prefetch(to, 2 * t.ways * t.pixels * step * sizeof(float));
    if (whole) f_store(to, pick_lanes(sums[p][0], sums[p][1], own));
    store_half(to + whole * LANES, last, pick_lanes(sums[p][2 * whole], sums[p][2 * whole], own));
    to += step;
    OPAQUE(to);
  }
}

/* Most tiles are whole, and have a residual of all channels or none. They need no tests of that here. */
INLINE void finish(kern_conv_args *args, segment *segments, tile_sums sums, tile t, bool is_whole) {
  const size_t channels = is_whole ? args->image.shape->output_channels : args->residual_channels;
  if (is_whole)
    UNROLLED (way, t.ways) segments[way].count = t.pixels;
  if (is_whole && channels <= (t.vectors - 1) * LANES / t.ways) __builtin_unreachable();
  if (args->residual) add_residual(args, channels, segments, sums, t);
  activate(args, sums, t);
  UNROLLED (way, t.ways) store_segment(&args->image, segments[way], way, sums, t);
}

INLINE void convolve(const kern_conv_args *given, float *stashed, float *copies, tile t) {
  kern_conv_args args = *given; /* copies, which stores cannot alias */
  const kern_shape shape = *args.image.shape;
  const kern_dwconv_args *a = &args.image;
  args.image.shape = &shape;
  for (size_t y = 0, x = 0; y < a->output_height;) {
    segment segments[MOST_WAYS];
    UNROLLED (way, t.ways) {
      if (way > 0 && y == a->output_height) {
        segments[way] = (segment){segments[0].y, segments[0].x, 0};
        continue;
      }
      segments[way] = (segment){y, x, min_size(t.pixels, a->output_width - x)};
      x += t.pixels;
      if (x >= a->output_width) x = 0, y++;
    }
    tile_sums sums;
    stash_runs(a, segments, stashed, copies, t);
    multiply(a, stashed, sums, t);
    bool is_whole = args.residual == NULL || args.residual_channels == shape.output_channels;
    UNROLLED (way, t.ways) is_whole &= segments[way].count == t.pixels;
    if (is_whole && t.pixels > 1)
      finish(&args, segments, sums, t, true);
    else
      finish(&args, segments, sums, t, false);
  }
}

/* A function for each tile, so that each has the registers to itself. */
#define TILE_FUNCTIONS(name, ways, vectors)                                                                  \
  NOINLINE void name(const kern_conv_args *args, float *stashed, float *copies) {                            \
    convolve(args, stashed, copies, (tile){ways, vectors, SEGMENT});                                         \
  }                                                                                                          \
  NOINLINE void name##_short(const kern_conv_args *args, float *stashed, float *copies) {                    \
    convolve(args, stashed, copies, (tile){ways, vectors, 1});                                               \
  }
TILE_FUNCTIONS(up_to_4, 4, 1)
TILE_FUNCTIONS(up_to_8, 2, 1)
TILE_FUNCTIONS(up_to_24, 2, 3)

static void run_upright(const kern_conv_args *args) {
  static void (*const functions[][2])(const kern_conv_args *, float *, float *) = {
      {up_to_4, up_to_4_short}, {up_to_8, up_to_8_short}, {up_to_24, up_to_24_short}};
  _Alignas(CACHE_LINE) float stashed[STASHED_FLOATS], copies[RUN_FLOATS];
  const kern_shape *s = args->image.shape;
  functions[ways_of(s) == MOST_WAYS ? 0 : 1 + (vectors_of(s) > 1)][args->image.output_width <= ways_of(s)](
      args, stashed, copies);
}

static void run(const kern_conv_args *args) {
  const kern_shape shape = turned_shape(args->image.shape);
  const kern_conv_args turned = turned_args(args, &shape);
  run_upright(is_column(&args->image) && accepts(&shape) ? &turned : args);
}

const kern_kernel conv_f32_interleaved = {KERNEL("conv_f32_interleaved", CONV, RANK_TUNED),
                                          .types = F32_TYPE,
                                          .flags = SIMD_ARITHMETIC,
                                          .accepts = accepts,
                                          .declines = declines,
                                          .packed_size = packed_size,
                                          .pack = pack,
                                          .conv = run};
