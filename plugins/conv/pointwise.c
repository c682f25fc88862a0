/* A matrix product in register tiles. Each vector of output channels is packed as a column of its own: its
 * bias, then one vector for each input channel. So a tile may take any run of neighbouring columns. */
#include "kernel.h"
#include "simd/simd.h"

#define MAX_PIXELS ((size_t)(SIMD_REGISTERS > 8 ? 6 : 2))
/* SSE overwrites a factor, so loading a weight costs no more than copying it, while a broadcast costs two. */
#if defined(SIMD_X86) && SIMD_BYTES == 16 && SIMD_REGISTERS == 16
#  define RELOADS_WEIGHTS 1
#else
#  define RELOADS_WEIGHTS 0
#endif

#if RELOADS_WEIGHTS
#  define MAX_VECTORS ((size_t)4)
#elif defined(SIMD_X86) && !HAS_FMA
#  define MAX_VECTORS ((size_t)2) /* each product needs a register of its own */
#else
#  define MAX_VECTORS ((size_t)(SIMD_REGISTERS > 16 ? 4 : SIMD_REGISTERS > 8 ? 3 : 2))
#endif
#define MAX_SUMS (SIMD_REGISTERS > 8 ? (size_t)SIMD_REGISTERS * 3 / 4 : 4)
#define PIXELS_FOR(vectors) (MAX_SUMS / (vectors) < MAX_PIXELS ? MAX_SUMS / (vectors) : MAX_PIXELS)

enum {
  NEAR_BYTES = 14 << 10, /* of input, for a block of pixels that stays in L1 */
  FAR_BYTES = 208 << 10, /* of input, for one that stays in L2 */
  SMALL_WEIGHT_BYTES = 64 << 10,
  SHALLOW_DEPTH = 32,
  PIXELS_AHEAD = 36, /* of output to prefetch, where a tile would be over before it arrived */
  UNROLL = 8,        /* input channels in one turn of the loop */
  PIXEL_UNIT = 12    /* a whole number of any tile */
};

INLINE size_t column_size(const kern_shape *shape) { return (shape->input_channels + 1) * sizeof(vf32); }
static size_t packed_size(const kern_shape *shape) {
  return divide_up(shape->output_channels, LANES) * column_size(shape);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t depth = shape->input_channels;
  for (size_t c = 0; c < shape->output_channels; c++) {
    float *lane = (float *)((char *)packed + c / LANES * column_size(shape)) + c % LANES;
    lane[0] = ((const float *)constants->bias)[c];
    for (size_t k = 0; k < depth; k++)
      lane[(k + 1) * LANES] = ((const float *)constants->weights)[c * depth + k];
  }
}

/* Where the next tile is. Multiplying moves it on. */
typedef struct {
  const float *input, *residual;
  float *output;
  size_t input_stride, residual_stride, output_stride;
  const vf32 *columns;
  uintptr_t upcoming, upcoming_end; /* weights to prefetch, a line every few input channels */
  size_t output_ahead;              /* bytes to the output that is worth prefetching */
  size_t depth;
  float min, max;
} cursor;

/* Adds `count` input channels, from `at` bytes into the rows. One index serves all the pointers. */
INLINE void add_channels(vf32 sums[][MAX_VECTORS], const float *const *rows, const vf32 *const *columns,
                         size_t at, size_t count, size_t pixels, size_t vectors) {
  size_t column_at = at * LANES;
#ifdef SIMD_X86 /* where an address can hold an index and an offset at once */
  OPAQUE(at);
  OPAQUE(column_at);
#endif
  UNROLLED (k, count) {
    vf32 w[MAX_VECTORS];
    UNROLLED (v, vectors) {
      w[v] = ((const vf32 *)((const char *)columns[v] + column_at))[k];
      if (!RELOADS_WEIGHTS) IN_REGISTER(w[v]);
    }
    UNROLLED (p, pixels) {
      const vf32 x = f_splat(((const float *)((const char *)rows[p] + at))[k]);
      UNROLLED (v, vectors) {
        if (RELOADS_WEIGHTS) w[v] = ((const volatile vf32 *)((const char *)columns[v] + column_at))[k];
        sums[p][v] = f_madd(sums[p][v], x, w[v]);
        if (RELOADS_WEIGHTS) IN_ORDER(sums[p][v]);
      }
    }
  }
}

INLINE void multiply(cursor *t, const vf32 *const *columns, size_t pixels, size_t vectors) {
  vf32 sums[MAX_PIXELS][MAX_VECTORS];
  const float *rows[MAX_PIXELS];
  OPAQUE(t);
  const float *input = t->input;
  UNROLLED (p, pixels) {
    rows[p] = input;
    OPAQUE(rows[p]);
    input += t->input_stride;
    UNROLLED (v, vectors) sums[p][v] = columns[v][-1];
  }
  t->input = input;
  if (__builtin_expect(t->residual != NULL, 0))
    UNROLLED (p, pixels) {
      UNROLLED (v, vectors) sums[p][v] = f_add(sums[p][v], f_load(t->residual + v * LANES));
      t->residual += t->residual_stride;
    }
  /* With nothing left to fetch, the prefetch stays on one line that is in the cache already. */
  uintptr_t upcoming = t->upcoming;
  const size_t fetch_step = upcoming < t->upcoming_end ? CACHE_LINE : 0;
  size_t at = 0;
  const size_t end = t->depth * sizeof(float);
  for (; at + UNROLL * sizeof(float) <= end; at += UNROLL * sizeof(float), upcoming += fetch_step) {
    prefetch(NULL, upcoming);
    add_channels(sums, rows, columns, at, UNROLL, pixels, vectors);
  }
  t->upcoming = upcoming;
  for (; at < end; at += sizeof(float)) add_channels(sums, rows, columns, at, 1, pixels, vectors);

  OPAQUE(t);
  float *output = t->output;
  const size_t output_stride = t->output_stride, ahead = t->output_ahead;
  const vf32 min = f_splat(t->min), max = f_splat(t->max);
  UNROLLED (p, pixels) {
    UNROLLED (line, (vectors * SIMD_BYTES + CACHE_LINE - 1) / CACHE_LINE)
      prefetch(output, ahead + line * CACHE_LINE);
    UNROLLED (v, vectors) f_store(output + v * LANES, f_clamp(sums[p][v], min, max));
    output += output_stride;
    OPAQUE(output);
  }
  t->output = output;
}

INLINE void multiply_pixels(cursor *t, size_t count, size_t vectors) {
  const size_t most = PIXELS_FOR(vectors);
  const vf32 *columns[MAX_VECTORS];
  UNROLLED (v, vectors) {
    columns[v] = t->columns + v * (t->depth + 1) + 1;
    OPAQUE(columns[v]);
  }
  for (; count >= 2 * most - 1 || count == most; count -= most) multiply(t, columns, most, vectors);
  while (count > 0) {
    const size_t pixels = next_size(count, most - 1);
    WITH_CONSTANT(height, pixels, min_size(MAX_PIXELS - 1, most - 1), multiply(t, columns, height, vectors));
    count -= pixels;
  }
}

NOINLINE void multiply_1(cursor *t, size_t count) { multiply_pixels(t, count, 1); }
NOINLINE void multiply_2(cursor *t, size_t count) { multiply_pixels(t, count, 2); }
NOINLINE void multiply_3(cursor *t, size_t count) { multiply_pixels(t, count, min_size(3, MAX_VECTORS)); }
NOINLINE void multiply_4(cursor *t, size_t count) { multiply_pixels(t, count, MAX_VECTORS); }

INLINE void multiply_any(cursor *t, size_t count, size_t vectors) {
  if (MAX_VECTORS >= 4 && vectors == 4)
    multiply_4(t, count);
  else if (MAX_VECTORS >= 3 && vectors == 3)
    multiply_3(t, count);
  else
    (vectors == 2 ? multiply_2 : multiply_1)(t, count);
}

/* Columns that end inside a vector go through a buffer. */
NOINLINE void multiply_ragged(const cursor *t, size_t count, size_t channels) {
  float buffer[PIXEL_UNIT][MAX_VECTORS * LANES] = {{0}};
  for (size_t first = 0; first < count; first += PIXEL_UNIT) {
    const size_t pixels = min_size(PIXEL_UNIT, count - first);
    cursor whole = *t;
    whole.input += first * t->input_stride;
    whole.output = buffer[0];
    whole.residual = t->residual ? buffer[0] : NULL;
    whole.output_stride = whole.residual_stride = MAX_VECTORS * LANES;
    for (size_t p = 0; t->residual && p < pixels; p++)
      memcpy(buffer[p], t->residual + (first + p) * t->residual_stride, channels * sizeof(float));
    multiply_any(&whole, pixels, divide_up(channels, LANES));
    for (size_t p = 0; p < pixels; p++)
      memcpy(t->output + (first + p) * t->output_stride, buffer[p], channels * sizeof(float));
  }
}

static void run_block(const kern_pointwise_args *a, size_t first, size_t count, bool prefetches) {
  const size_t depth = a->shape->input_channels;
  /* Shallow tiles are bound by their stores, which had better fill whole cache lines. */
  const size_t widest = depth <= SHALLOW_DEPTH && SIMD_BYTES == 32 ? 2 : MAX_VECTORS;
  for (size_t c = a->channel_begin; c < a->channel_end;) {
    const size_t left = divide_up(a->channel_end - c, LANES), vectors = next_size(left, widest);
    cursor t = {.input = a->input + first * a->input_pixel_stride,
                .residual = a->residual ? a->residual + first * a->residual_pixel_stride + c : NULL,
                .output = a->output + first * a->output_pixel_stride + c,
                .input_stride = a->input_pixel_stride,
                .residual_stride = a->residual_pixel_stride,
                .output_stride = a->output_pixel_stride,
                .columns = (const vf32 *)a->constants + c / LANES * (depth + 1),
                .depth = depth,
                .min = a->shape->min,
                .max = a->shape->max};
    t.upcoming = (uintptr_t)t.columns;
    if (depth <= 2 * (size_t)SHALLOW_DEPTH) t.output_ahead = PIXELS_AHEAD * t.output_stride * sizeof(float);
    if (prefetches) {
      t.upcoming += vectors * column_size(a->shape);
      t.upcoming_end = t.upcoming + min_size(vectors, left - vectors) * column_size(a->shape);
    }
    if (c + vectors * LANES > a->channel_end)
      multiply_ragged(&t, count, a->channel_end - c);
    else
      multiply_any(&t, count, vectors);
    c += vectors * LANES;
  }
}

static void run(const kern_pointwise_args *args) {
  const size_t input_bytes = args->shape->input_channels * sizeof(float),
               outputs = args->channel_end - args->channel_begin;
  const bool small = outputs * input_bytes <= SMALL_WEIGHT_BYTES;
  const size_t most = max_size(PIXEL_UNIT, (small ? NEAR_BYTES : FAR_BYTES) / input_bytes);
  const size_t block =
      divide_up(divide_up(args->pixels, divide_up(args->pixels, most)), PIXEL_UNIT) * PIXEL_UNIT;
  for (size_t first = 0; first < args->pixels;) {
    const size_t left = args->pixels - first, count = left < block + PIXEL_UNIT / 2 ? left : block;
    run_block(args, first, count, !small && count > MAX_PIXELS);
    first += count;
  }
}

const kern_kernel pointwise = {KERNEL("pointwise", POINTWISE, RANK_GENERAL), .flags = SIMD_ARITHMETIC,
                               .packed_size = packed_size, .pack = pack, .pointwise = run};
