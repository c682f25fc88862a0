/* f32 3x3 in register tiles, for FMA3 on x86-64 and from four channels up. This file places the tiles, and
 * 3x3_tiles_fma3.S computes them.
 *
 *   for each band of two rows
 *     for each run of equal tiles along it   (one call of the assembly)
 *       for each tile, for each bundle
 *
 * A bundle is one vector, or half of one below 8 channels. From 32 channels, bundles are packed in pairs, as
 * the strips and the streamed tiles take them. */
#include "dwconv/f32/3x3_tiles_fma3.h"
#include "dwconv/f32/common.h"

typedef struct {
  uintptr_t input, output; /* of the first tile, whose input may start in the padding */
  size_t input_row, input_pixel, output_row, output_pixel;
  const char *weights, *weights_end;
  size_t last_bundle; /* in bytes from the start of a pixel */
  size_t input_ahead, output_ahead;
  size_t tiles;
  const char *last_weights; /* of the last bundle */
  float min, max;
  bool top_is_padding, bottom_is_padding;
} job;

LIES_AT(job, input, JOB_INPUT);
LIES_AT(job, output, JOB_OUTPUT);
LIES_AT(job, input_row, JOB_INPUT_ROW);
LIES_AT(job, input_pixel, JOB_INPUT_PIXEL);
LIES_AT(job, output_row, JOB_OUTPUT_ROW);
LIES_AT(job, output_pixel, JOB_OUTPUT_PIXEL);
LIES_AT(job, weights, JOB_WEIGHTS);
LIES_AT(job, weights_end, JOB_WEIGHTS_END);
LIES_AT(job, last_bundle, JOB_LAST_BUNDLE);
LIES_AT(job, input_ahead, JOB_INPUT_AHEAD);
LIES_AT(job, output_ahead, JOB_OUTPUT_AHEAD);
LIES_AT(job, tiles, JOB_TILES);
LIES_AT(job, last_weights, JOB_LAST_WEIGHTS);
LIES_AT(job, min, JOB_MIN);
LIES_AT(job, max, JOB_MAX);
LIES_AT(job, top_is_padding, JOB_TOP_IS_PADDING);
LIES_AT(job, bottom_is_padding, JOB_BOTTOM_IS_PADDING);

#define NAME(name, ...) name,
typedef enum { EACH_FAMILY(NAME) FAMILIES } family;

#define LIMITS(name, stride, rows, columns, vectors, lanes, fetches)                                         \
  {rows, columns, (size_t)(vectors) * (lanes)},
static const struct { size_t rows, columns, channels; } limits[] = {EACH_FAMILY(LIMITS)};

/* The last index is padded_sides(). */
extern void (*const tile_loops[FAMILIES][MAX_TILE_ROWS][MAX_TILE_COLUMNS][4])(job *j);

static family family_of(const kern_shape *shape) {
  const size_t channels = shape->input_channels;
  if (view_stride(shape) == 1) return channels < LANES ? HALF_1 : WHOLE_1;
  return channels < LANES ? HALF_2 : WHOLE_2;
}

/* `count` tiles in a row, all of the same width and with the same padded edges. */
typedef struct {
  size_t x, columns, count, edges;
} tile_run;

enum { MAX_RUNS = 4, LEAST_LEAD_BYTES = 1024 };

static size_t plan_band(const axis *across, size_t most, tile_run runs[MAX_RUNS]) {
  size_t used = 0, x = 0;
  do {
    const size_t left = across->outputs - x, columns = next_size(left, most);
    const size_t edges = padded_sides(across, x, columns);
    runs[used] =
        (tile_run){x, columns, edges || left < 2 * most ? 1 : (left - max_size(most - 1, 1)) / most, edges};
    x += runs[used++].count * columns;
  } while (x < across->outputs);
  return used;
}

static void convolve_tiles(const view *v, family kind, size_t bundle) {
  const size_t stride = v->x.stride;
  tile_run runs[MAX_RUNS];
  const tile_run *last_run = runs + plan_band(&v->x, limits[kind].columns, runs) - 1;
  job j = {.input_row = v->y.input_step,
           .input_pixel = v->x.input_step,
           .output_row = v->y.output_step,
           .output_pixel = v->x.output_step,
           .weights = v->packed,
           .weights_end = (const char *)v->packed + f32_packed_size(v->shape, bundle),
           .last_bundle = (v->shape->output_channels - bundle) * sizeof(float),
           .min = v->shape->min,
           .max = v->shape->max};
  j.last_weights = j.weights_end - 10 * bundle * sizeof(float);
  /* Prefetch runs ahead by the width of the band's last tile, so that this tile fetches the next band's
   * start. */
  const size_t input_lead = v->x.pad * j.input_pixel +
                            max_size(LEAST_LEAD_BYTES / stride, last_run->columns * stride * j.input_pixel);
  const size_t output_lead = max_size(LEAST_LEAD_BYTES / 2 / stride, last_run->columns * j.output_pixel);
  for (size_t y = 0; y < v->y.outputs;) {
    const size_t rows = min_size(v->y.outputs - y, limits[kind].rows);
    j.top_is_padding = starts_on_padding(&v->y, y);
    j.bottom_is_padding = ends_on_padding(&v->y, y + rows - 1);
    for (const tile_run *run = runs; run <= last_run; run++) {
      j.input = (uintptr_t)v->input + (y * stride - v->y.pad) * j.input_row +
                (run->x * stride - v->x.pad) * j.input_pixel;
      j.output = (uintptr_t)v->output + y * j.output_row + run->x * j.output_pixel;
      j.input_ahead = input_lead + (run == last_run ? (rows * stride - 1) * j.input_row : 0);
      j.output_ahead = output_lead + (run == last_run ? (rows - 1) * j.output_row : 0);
      j.tiles = run->count;
      tile_loops[kind][rows - 1][run->columns - 1][run->edges](&j);
    }
    y += rows;
  }
}

static size_t bundle_of(const kern_shape *shape) {
  return shape->output_channels >= 4 * LANES ? 2 * LANES : limits[family_of(shape)].channels;
}

static bool tiles_accepts(const kern_shape *shape) { return fits_3x3(shape, LANES / 2); }
F32_PACKING(tiles, bundle_of(shape), limits[family_of(shape)].channels)
static void tiles_view(const view *v) { convolve_tiles(v, family_of(v->shape), bundle_of(v->shape)); }
F32_KERNEL(dwconv_f32_3x3_tiles, RANK_PATH, tiles, tiles_view, .flags = SIMD_ARITHMETIC);

static bool streamed_accepts(const kern_shape *shape) { return fits_3x3(shape, 2 * LANES); }
F32_PACKING(streamed, 2 * LANES, LANES)
static void streamed_view(const view *v) {
  convolve_tiles(v, v->x.stride == 1 ? STREAMED_1 : STREAMED_2, 2 * LANES);
}
F32_KERNEL(dwconv_f32_3x3_streamed, RANK_PATH, streamed, streamed_view, .flags = SIMD_ARITHMETIC);
