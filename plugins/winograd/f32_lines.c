/* Winograd's method in floats, along one axis of a kernel. A tile is four outputs along that axis, one
 * dilation apart. The kernel is a few parallel lines of taps, and a long line is cut into sections of 3 to 5.
 * Lines and sections add to the depth of the products. The loops are those of blocks.h, and a vector's header
 * is its bias. */
#include "product/float_epilogue.h"
#include "winograd/line_pack.h"
#include "winograd/line_tiles.h"

/* These build on the arithmetic. */
#include "winograd/costs.h"
#include "winograd/products.h"

/* ---- Transforms. Steps are in bytes ---- */

/* `inside` has a bit for each input that lies in the image. */
INLINE void transform_section(uintptr_t from, size_t step, uint32_t inside, size_t channels, char *to,
                              size_t point_step, size_t taps) {
  for (size_t i = 0; i < divide_up(channels, CHUNK); i++) {
    const size_t offset = bundle_start(i, CHUNK, channels) * sizeof(float);
    vf32 d[MOST_POINTS], points[MOST_POINTS];
    uintptr_t input = from + offset;
    UNROLLED (k, points_for(taps)) {
      d[k] = inside >> k & 1 ? f_load((const float *)input) : f_splat(0); // NOLINT(*-int-to-ptr)
      input += step;
      OPAQUE(input);
    }
    transform_inputs(d, points, taps);
    char *point = to + offset;
    UNROLLED (k, points_for(taps)) {
      memcpy(point, &points[k], SIMD_BYTES);
      point += point_step;
      OPAQUE(point);
    }
  }
}

/* The input along the lines or across them: its pixels, and the floats from one tap to the next. */
typedef struct {
  size_t pixels, step;
} input_axis;

INLINE input_axis axis_of(const kern_dwconv_args *a, bool is_vertical) {
  return is_vertical ? (input_axis){a->input_height, a->input_row_stride * a->shape->dilation_height}
                     : (input_axis){a->input_width, a->input_pixel_stride * a->shape->dilation_width};
}

/* One line of a tile. `inputs` is 0 if it lies on the padding. */
INLINE void transform_line(const lines *l, uintptr_t start, size_t step, size_t along, size_t inputs,
                           size_t channels, char *to, size_t point_step, size_t taps) {
  for (size_t section = 0; section < l->sections; section++, to += channels * sizeof(float)) {
    const size_t first = along + first_tap(l, section) * l->dilation;
    const uintptr_t from = start + first_tap(l, section) * step;
    if (first < inputs && (points_for(taps) - 1) * l->dilation < inputs - first) {
      transform_section(from, step, UINT32_MAX, channels, to, point_step, taps);
      continue;
    }
    uint32_t inside = 0;
    for (size_t k = 0; k < points_for(taps); k++) inside |= (uint32_t)(first + k * l->dilation < inputs) << k;
    transform_section(from, step, inside, channels, to, point_step, taps);
  }
}

INLINE void transform_tiles(const kern_dwconv_args *a, lines l, const tile *tiles, size_t count, char *to,
                            size_t point_step, size_t taps) {
  const size_t channels = a->shape->input_channels, pitch = input_pitch(products_of(a->shape));
  const input_axis along = axis_of(a, l.is_vertical), across = axis_of(a, !l.is_vertical);
  const uintptr_t image = (uintptr_t)a->input;
  for (size_t line = 0; line < l.count; line++, to += l.sections * channels * sizeof(float))
    for (size_t i = 0; i < count; i++)
      transform_line(&l, image + (tiles[i].input + line * across.step) * sizeof(float),
                     along.step * sizeof(float), tiles[i].along,
                     tiles[i].across + line * l.spacing < across.pixels ? along.pixels : 0, channels,
                     to + i * pitch, point_step, taps);
}

/* A tile as direct sums. The weight of tap k is what the first output would be if only input k were 1. */
NOINLINE void sum_directly(const kern_dwconv_args *a, const tile *t, size_t channel, vf32 bias,
                           vf32 y[TILE_OUTPUTS]) {
  const lines l = lines_of(a->shape);
  const vector_weights w = weights_of_vector(products_of(a->shape), a->constants, channel);
  const size_t channels = a->shape->input_channels;
  const input_axis along = axis_of(a, l.is_vertical), across = axis_of(a, !l.is_vertical);
  UNROLLED (p, TILE_OUTPUTS) y[p] = bias;
  for (size_t k = 0; k < l.count * l.length; k++) {
    const size_t line = k / l.length, tap = k % l.length, section = tap / l.taps;
    if (t->across + line * l.spacing >= across.pixels) continue;
    vf32 impulse[MOST_POINTS] = {{0}}, shares[MOST_POINTS] = {{0}};
    impulse[tap - first_tap(&l, section)] = f_splat(1);
    WITH_TAPS(l, transform_inputs(impulse, shares, taps));
    for (size_t c = 0, first = t->input + line * across.step + tap * along.step; c < channels; c++) {
      const char *points = w.first + ((line * l.sections + section) * channels + c) * w.unit_step;
      vf32 weight = f_splat(0);
      for (size_t i = 0; i + 1 < points_for(l.taps); i++)
        weight = f_madd(weight, shares[i], *(const vf32 *)(points + i * w.point_step));
      UNROLLED (p, TILE_OUTPUTS)
        if (t->along + (tap + p) * l.dilation < along.pixels)
          y[p] = f_madd(y[p], weight, f_splat(((const float *)a->input)[first + p * along.step + c]));
    }
  }
}

INLINE void finish_vector(const kern_conv_args *args, lines l, const tile *tiles, size_t count,
                          const vf32 *sums, size_t vectors, vf32 bias, size_t channel, size_t taps) {
  const kern_dwconv_args *a = &args->image;
  float_epilogue e =
      float_epilogue_of(args, channel, min_size(args->channel_end - channel, LANES) * sizeof(float));
  e.output_step = (l.is_vertical ? a->output_row_stride : a->output_pixel_stride) * l.dilation;
  e.residual_step = (l.is_vertical ? args->residual_row_stride : args->residual_pixel_stride) * l.dilation;
  const float *residual = e.residual_bytes ? args->residual + channel : NULL;
  float *output = (float *)a->output + channel;
  for (const tile *t = tiles; t < tiles + count;
       t++, sums += sums_pitch(points_for(taps), vectors) / SIMD_BYTES) {
    vf32 m[MOST_POINTS], y[TILE_OUTPUTS];
    UNROLLED (k, points_for(taps)) m[k] = sums[k * vectors];
    transform_sums(m, bias, y, taps);
    /* The transforms spread a NaN or an infinity over the tile. Every point reaches one of its ends. */
    if (__builtin_expect(any_is_nan(f_nan_unless_finite(f_add(y[0], y[TILE_OUTPUTS - 1]))), 0)) {
      vf32 direct[TILE_OUTPUTS];
      sum_directly(a, t, channel, bias, direct);
      UNROLLED (p, TILE_OUTPUTS) y[p] = direct[p];
    }
    apply_epilogue(&e, y, t->outputs, TILE_OUTPUTS, residual ? residual + t->residual : NULL,
                   output + t->output);
  }
}

NOINLINE void transform_block(const kern_dwconv_args *a, const lines *l, const tile *tiles, size_t count,
                              char *to, size_t point_step) {
  WITH_TAPS(*l, transform_tiles(a, *l, tiles, count, to, point_step, taps));
}

NOINLINE void finish_group(const kern_conv_args *args, const lines *l, const tile *tiles, size_t count,
                           const vf32 *sums, const vf32 *bias, size_t channel) {
  const size_t vectors = vectors_from(channel, args->channel_end);
  for (size_t v = 0; v < vectors; v++)
    WITH_TAPS(*l,
              finish_vector(args, *l, tiles, count, sums + v, vectors, bias[v], channel + v * LANES, taps));
}

static void run(const kern_call *call) {
  const kern_winograd_args *whole = (const kern_winograd_args *)call;
  const kern_conv_args *args = whole->conv;
  const kern_dwconv_args *a = &args->image;
  const lines l = lines_of(a->shape);
  const products p = products_of(a->shape);
  const size_t total = whole->images * tiles_in(&l, a->output_height, a->output_width),
               end = args->channel_end;
  const size_t block = even_part(total, most_tiles(p, this_machine()), TILE_GRAIN),
               point_step = point_pitch(p, block);
  char *inputs = call->scratch, *sums = inputs + p.points * point_step;
  cursor next = {0};
  tile tiles[MOST_TILES];
  for (size_t done = 0; done < total; done += block) {
    const size_t count = min_size(block, total - done);
    list_tiles(args, &l, &next, count, tiles);
    transform_block(a, &l, tiles, count, inputs, point_step);
    for (size_t channel = args->channel_begin; channel < end; channel = next_group(channel, end)) {
      const char *group = (const char *)a->constants + channel / LANES * vector_size(p);
      multiply_points(&p, inputs, point_step, group, vectors_from(channel, end), count, sums);
      finish_group(args, &l, tiles, count, (const vf32 *)sums, (const vf32 *)group, channel);
    }
  }
}

/* ---- The kernel ---- */

/* A deeper sum would take the error past what plugin.h allows. */
static bool accepts(const kern_shape *s) {
  enum { MOST_DEPTH = 3072 };
  if (!has_usable_channels(s, CHUNK)) return false;
  const lines l = lines_of(s);
  return (uint64_t)l.count * l.sections * s->input_channels <= MOST_DEPTH;
}

static const char *declines(const kern_shape *s, const kern_machine *m) {
  enum { TRANSFORM_PER_POINT = 5 };
  const lines l = lines_of(s);
  const double tiles =
      (double)tiles_in(&l, kern_extended(s)->typical_height, kern_extended(s)->typical_width);
  return objection_to_cost(cost_with_tiles(products_of(s), tiles, TRANSFORM_PER_POINT, m), s, m);
}

static size_t packed_size(const kern_shape *s) { return (size_t)packed_bytes(products_of(s)); }
static size_t scratch_size(const kern_shape *s) { return scratch_bytes(products_of(s)); }

const kern_kernel winograd_f32_lines = {KERNEL("winograd_f32_lines", WINOGRAD, RANK_SPECIAL + 1),
                                        .types = F32_TYPE,
                                        .flags = SIMD_ARITHMETIC | KERN_KERNEL_ANY_WINDOW,
                                        .accepts = accepts,
                                        .declines = declines,
                                        .packed_size = packed_size,
                                        .pack = pack,
                                        .run = run,
                                        .scratch_size = scratch_size};
