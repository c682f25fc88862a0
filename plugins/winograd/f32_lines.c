/* Winograd's method in floats, along one axis of a kernel. A tile is four outputs along that axis, one
 * dilation apart. The kernel is a few parallel lines of taps, and a long line is cut into sections of 3 to 5.
 * Lines and sections add to the depth of the products. The loops are those of blocks.h, and a vector's header
 * is its bias. */
#include "product/float_epilogue.h"
#include "transpose/planes.h"
#include "winograd/f32_tiles.h"
#include "winograd/line_transforms.h"

/* These build on the arithmetic. */
#include "winograd/costs.h"
#include "winograd/products.h"

/* The last section ends with its line. Where it overlaps the one before, its weights are zero. */
typedef struct {
  bool is_vertical;
  size_t length, dilation;
  size_t sections, taps; /* of each line, and of each section */
  size_t count, spacing; /* of the lines; the second in pixels */
} lines;

INLINE lines lines_along(const kern_shape *s, bool is_vertical) {
  const size_t length = is_vertical ? s->kernel_height : s->kernel_width,
               sections = divide_up(length, MOST_TAPS);
  return (lines){is_vertical,
                 length,
                 is_vertical ? s->dilation_height : s->dilation_width,
                 sections,
                 divide_up(length, sections),
                 is_vertical ? s->kernel_width : s->kernel_height,
                 is_vertical ? s->dilation_width : s->dilation_height};
}

INLINE size_t multiplies_of(lines l) { return l.count * l.sections * points_for(l.taps); }

NOINLINE lines lines_of(const kern_shape *s) {
  const lines rows = lines_along(s, false), columns = lines_along(s, true);
  if (columns.length < LEAST_TAPS || s->stride_height > 1) return rows;
  if (rows.length < LEAST_TAPS || s->stride_width > 1) return columns;
  return multiplies_of(columns) < multiplies_of(rows) ? columns : rows;
}

INLINE size_t first_tap(const lines *l, size_t section) {
  return min_size(section * l->taps, l->length - l->taps);
}

INLINE products products_of(const kern_shape *s) {
  const lines l = lines_of(s);
  return (products){points_for(l.taps), l.count * l.sections * s->input_channels, s->output_channels,
                    sizeof(vf32)};
}

/* Runs the statement with `taps` as a constant. */
#define WITH_TAPS(l, ...)                                                                                    \
  WITH_CONSTANT(extra, (l).taps - 2, MOST_TAPS - 2, const size_t taps = extra + 2; __VA_ARGS__)

/* ---- Packing ---- */

/* One tap's weights from up to LANES `inputs` to up to LANES `outputs`, as a vector of outputs for each
 * input. */
NOINLINE void gather_tap(const float *from, size_t channel_step, size_t inputs, size_t outputs,
                         vf32 tap[LANES]) {
  vf32 rows[LANES] = {{0}};
  for (size_t lane = 0; lane < outputs; lane++)
    rows[lane] = load_first(from + lane * channel_step, inputs * sizeof *from);
  const transposition square = {(const char *)rows, (char *)tap, LANES, LANES, SIMD_BYTES, SIMD_BYTES};
  UNROLLED (piece, PIECES) transpose_block(&square, 0, piece * PIECE / UNIT_BYTES, UNIT_BYTES, true);
}

INLINE void pack_units(vf32 given[MOST_TAPS][LANES], size_t units, vf32 *to, size_t unit_step,
                       size_t point_step, size_t taps) {
  for (size_t unit = 0; unit < units; unit++, to += unit_step) {
    vf32 g[MOST_TAPS], points[MOST_POINTS];
    UNROLLED (k, taps) g[k] = given[k][unit];
    transform_weights(g, points, taps);
    UNROLLED (i, points_for(taps)) to[i * point_step] = points[i];
  }
}

/* `to` is the vector's place in its group's first unit. */
static void pack_vector(const kern_shape *s, const float *weights, size_t outputs, vf32 *to, size_t vectors) {
  const lines l = lines_of(s);
  const size_t channels = s->input_channels, all_sections = l.count * l.sections;
  for (size_t i = 0; i < all_sections; i++)
    for (size_t c = 0, line = i / l.sections, section = i % l.sections; c < channels; c += LANES) {
      const size_t inputs = min_size(channels - c, LANES);
      vf32 given[MOST_TAPS][LANES];
      for (size_t k = 0, tap = first_tap(&l, section); k < l.taps; k++, tap++)
        gather_tap(weights + (l.is_vertical ? tap * l.count + line : line * l.length + tap) * channels + c,
                   l.count * l.length * channels, inputs, tap < section * l.taps ? 0 : outputs, given[k]);
      WITH_TAPS(l, pack_units(given, inputs, to + (i * channels + c) * vectors, vectors,
                              all_sections * channels * vectors, taps));
    }
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t channels = s->output_channels,
               depth = (size_t)s->kernel_height * s->kernel_width * s->input_channels;
  for (size_t first = 0; first < channels; first = next_group(first, channels)) {
    const size_t vectors = vectors_from(first, channels);
    vf32 *group = (vf32 *)((char *)packed + first / LANES * vector_size(products_of(s)));
    memcpy(group, (const float *)constants->bias + first, channels_from(first, channels) * sizeof(float));
    for (size_t v = 0, c = first; v < vectors; v++, c += LANES)
      pack_vector(s, (const float *)constants->weights + c * depth, min_size(channels - c, LANES),
                  group + vectors + v, vectors);
  }
}

/* ---- Tiles ---- */

/* Offsets are in floats. The input's wraps around if the tile starts on the padding, as does its place. */
typedef struct {
  size_t input, output, residual;
  size_t along, across; /* the place of its first input */
  size_t outputs;       /* that are in the image */
} tile;

/* The first output of the next tile. A run of `dilation` tiles interleave, and together cover four times as
 * many outputs. */
typedef struct {
  size_t image, y, x, place_in_run;
} cursor;

INLINE size_t tiles_along(size_t outputs, size_t dilation) {
  const size_t run = TILE_OUTPUTS * dilation;
  return outputs / run * dilation + min_size(outputs % run, dilation);
}

INLINE size_t tiles_in(const lines *l, size_t height, size_t width) {
  return l->is_vertical ? tiles_along(height, l->dilation) * width : height * tiles_along(width, l->dilation);
}

/* Returns whether the place has passed the end, and is 0 again. */
INLINE bool moves_past(size_t *place, size_t end, bool is_along, cursor *c, size_t dilation) {
  ++*place;
  if (is_along && ++c->place_in_run == dilation) *place += (TILE_OUTPUTS - 1) * dilation, c->place_in_run = 0;
  if (*place < end) return false;
  *place = 0;
  if (is_along) c->place_in_run = 0;
  return true;
}

static void list_tiles(const kern_conv_args *args, const lines *l, cursor *next, size_t count, tile *tiles) {
  const kern_dwconv_args *a = &args->image;
  cursor c = *next;
  for (tile *t = tiles; t < tiles + count; t++) {
    const size_t top = c.y * a->shape->stride_height - a->pad_top,
                 left = c.x * a->shape->stride_width - a->pad_left, row = c.image * a->output_height + c.y;
    const size_t remaining = l->is_vertical ? a->output_height - c.y : a->output_width - c.x;
    *t = (tile){(c.image * a->input_height + top) * a->input_row_stride + left * a->input_pixel_stride,
                row * a->output_row_stride + c.x * a->output_pixel_stride,
                row * args->residual_row_stride + c.x * args->residual_pixel_stride,
                l->is_vertical ? top : left,
                l->is_vertical ? left : top,
                remaining >= TILE_OUTPUTS * l->dilation ? TILE_OUTPUTS : divide_up(remaining, l->dilation)};
    if (moves_past(&c.x, a->output_width, !l->is_vertical, &c, l->dilation) &&
        moves_past(&c.y, a->output_height, l->is_vertical, &c, l->dilation))
      c.image++;
  }
  *next = c;
}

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
                                        .types = KERN_TYPE_BIT(KERN_TYPE_F32),
                                        .flags = SIMD_ARITHMETIC | KERN_KERNEL_ANY_WINDOW,
                                        .accepts = accepts,
                                        .declines = declines,
                                        .packed_size = packed_size,
                                        .pack = pack,
                                        .run = run,
                                        .scratch_size = scratch_size};
