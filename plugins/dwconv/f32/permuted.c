/* f32 depthwise convolution with a channel multiplier, for AVX and up. A vector of outputs needs at most half
 * a vector of input channels. So each tap loads that half in place, and one permute repeats its channels.
 *
 *   for each row of outputs, for each tile of up to 8 pixels, for each vector of channels: add all the taps
 *
 * It packs a `source` for each vector of channels, and then what the other f32 kernels do. */
#include "dwconv/f32/common.h"
#include "dwconv/select/defaults.h"

enum { HALF = LANES / 2, MOST_PIXELS = 8 };

typedef struct {
  lane_mask lanes; /* of the half vector, for each output */
  size_t offset;   /* of the half vector in a pixel, in bytes. It never reaches past the pixel */
} source;

INLINE size_t blocks_of(const kern_shape *s) { return divide_up(s->output_channels, LANES); }

static bool permuted_accepts(const kern_shape *s) { return s->multiplier > 1 && s->input_channels >= HALF; }

static size_t permuted_size(const kern_shape *s) {
  return blocks_of(s) * sizeof(source) + f32_packed_size(s, LANES);
}

static void permuted_pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  source *to = packed;
  for (size_t i = 0; i < blocks_of(s); i++, to++) {
    const size_t output = block_start(i, LANES, s->output_channels),
                 input = min_size(output / s->multiplier, s->input_channels - HALF);
    for (size_t lane = 0; lane < LANES; lane++)
      to->lanes[lane] = (int32_t)((output + lane) / s->multiplier - input);
    to->offset = input * sizeof(float);
  }
  f32_pack(s, constants, LANES, LANES, (float *)to);
}

INLINE vf32 load_repeated(const float *half, lane_mask lanes) {
#if SIMD_BYTES == 64
  return _mm512_permutexvar_ps((__m512i)lanes, _mm512_castps256_ps512(_mm256_loadu_ps(half)));
#else
  const __m128 inputs = _mm_loadu_ps(half);
  return _mm256_permutevar_ps(_mm256_set_m128(inputs, inputs), (__m256i)lanes);
#endif
}

/* The taps from `first` up to `end` lie in the image, for all of a tile's pixels. */
typedef struct {
  size_t first, end;
} tap_range;

INLINE void convolve_tile(const view *v, size_t y, size_t x, tap_range rows, tap_range columns,
                          size_t pixels) {
  const size_t blocks = blocks_of(v->shape), channels = v->shape->output_channels,
               step = v->x.stride * v->x.input_step;
  const uintptr_t corner = (uintptr_t)v->input + (y * v->y.stride - v->y.pad) * v->y.input_step +
                           (x * v->x.stride - v->x.pad) * v->x.input_step;
  const vf32 min = f_splat(v->shape->min), max = f_splat(v->shape->max);
  const source *from = v->packed;
  const vf32 *weights = (const vf32 *)(from + blocks);
  for (size_t block = 0; block < blocks; block++, from++) {
    vf32 sums[MOST_PIXELS];
    UNROLLED_UP_TO (i, pixels, MOST_PIXELS) sums[i] = *weights;
    weights++;
    for (size_t ky = 0; ky < v->y.taps; ky++) {
      uintptr_t tap = corner + ky * v->y.input_step + from->offset;
      const size_t inside = ky >= rows.first && ky < rows.end ? columns.end - columns.first : 0;
      for (size_t kx = 0; kx < v->x.taps; kx++, weights++, tap += v->x.input_step) {
        pixel_cursor inputs = {tap, step};
        if (kx - columns.first < inside) {
          UNROLLED_UP_TO (i, pixels, MOST_PIXELS)
            sums[i] = f_madd(sums[i], load_repeated(pixel_at(&inputs, i), from->lanes), *weights);
        } else { /* an infinite weight makes even padding count */
          UNROLLED_UP_TO (i, pixels, MOST_PIXELS) sums[i] = f_madd(sums[i], (vf32){0}, *weights);
        }
      }
    }
    uint8_t *output =
        v->output + y * v->y.output_step + x * v->x.output_step + block_offset(block, LANES, channels);
    UNROLLED_UP_TO (i, pixels, MOST_PIXELS)
      f_store((float *)(output + i * v->x.output_step), f_clamp(sums[i], min, max));
  }
}

static void convolve_view(const view *given) {
  const view v = with_long_rows(given);
  const size_t reach = v.x.pad + v.x.inputs + v.x.stride, /* of the windows that end in the image */
      inner_end = min_size(v.x.outputs, (reach - min_size(v.x.taps, reach)) / v.x.stride);
  for (size_t y = 0; y < v.y.outputs; y++) {
    tap_range rows, columns;
    clip(&v.y, y * v.y.stride, v.y.taps, &rows.first, &rows.end);
    for (size_t x = 0, count = 0; x < v.x.outputs; x += count) {
      clip(&v.x, x * v.x.stride, v.x.taps, &columns.first, &columns.end);
      const size_t alike = columns.first == 0 && x < inner_end ? inner_end - x : 1;
      count = alike >= MOST_PIXELS ? MOST_PIXELS : min_size(alike, 4);
      if (count == MOST_PIXELS)
        convolve_tile(&v, y, x, rows, columns, MOST_PIXELS);
      else
        WITH_CONSTANT(pixels, count, 4, convolve_tile(&v, y, x, rows, columns, pixels));
    }
  }
}

F32_KERNEL(dwconv_f32_permuted, RANK_TUNED + 1, permuted, convolve_view, .flags = SIMD_ARITHMETIC,
           .declines = declines_permuting_each_tap);
