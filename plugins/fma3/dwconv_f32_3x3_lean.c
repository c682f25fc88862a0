/* f32 3x3 for FMA3 on x86-64: the tiles of kernels/dwconv_f32_3x3.c with fewer instructions, and the prefetch
 * that this leaves room for. This file chooses and places the tiles. The loops are in tiles.S. */
#include "../kernels/dwconv_f32_pack.h"
#include "../kernels/kernels.h"
#include "tiles.h"

typedef struct {
  uintptr_t input, output; /* of the first tile, whose input may start in the padding */
  size_t input_row, input_pixel, output_row, output_pixel;
  const char *weights, *weights_end;
  size_t last_block; /* in bytes from the start of a pixel */
  size_t input_ahead, output_ahead;
  size_t tiles;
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
LIES_AT(job, last_block, JOB_LAST_BLOCK);
LIES_AT(job, input_ahead, JOB_INPUT_AHEAD);
LIES_AT(job, output_ahead, JOB_OUTPUT_AHEAD);
LIES_AT(job, tiles, JOB_TILES);
LIES_AT(job, min, JOB_MIN);
LIES_AT(job, max, JOB_MAX);
LIES_AT(job, top_is_padding, JOB_TOP_IS_PADDING);
LIES_AT(job, bottom_is_padding, JOB_BOTTOM_IS_PADDING);

#define NAME(name, ...) name,
typedef enum { EACH_FAMILY(NAME) FAMILIES } family;

#define LIMITS(name, stride, rows, columns, vectors, lanes, fetches)                                         \
  {rows, columns, (size_t)(vectors) * (lanes)},
static const struct { size_t rows, columns, channels; } limits[] = {EACH_FAMILY(LIMITS)};

/* The last index has a bit for padding on the left, then one for the right. */
extern void (*const tiles[FAMILIES][MAX_TILE_ROWS][MAX_TILE_COLUMNS][4])(job *j);

/* Where pixels crowd into few sets of L1, a line is gone before its next vector is read, so a tile takes
 * fewer pixels and more of each. */
static family family_of(const kern_shape *shape) {
  enum { MIDDLING_PIXEL_BYTES = 640 }; /* up to here, L1 holds a tile and the next */
  const size_t pixel = shape->input_channels * sizeof(float),
               room = pixels_in_cache(pixel * shape->dilation_width);
  const bool is_middling = pixel <= MIDDLING_PIXEL_BYTES && shape->dilation_width == 1;
  if (pixel < sizeof(vf32) / 2) return view_stride(shape) == 1 ? SINGLE_1 : SINGLE_2;
  if (pixel < sizeof(vf32)) return view_stride(shape) == 1 ? HALF_1 : HALF_2;
  if (view_stride(shape) == 1)
    return pixel <= 2 * CACHE_LINE ? SMALL_1 : is_middling ? MIDDLING_1 : room <= 16 ? CROWDED_1 : LARGE_1;
  if (pixel < 4 * CACHE_LINE) return SMALL_2;
  if (is_middling) return MIDDLING_2;
  if (room <= 32) return JAMMED_2;
  /* Smaller tiles go through the weights more often, which long pixels cannot afford. */
  return room <= 64 || (room <= 128 && pixel <= 1024) ? CROWDED_2 : LARGE_2;
}

/* For a huge image, fetching in order is worth overfilling L1. The packing is the same. */
static family family_for(const view *v) {
  const family kind = family_of(v->shape);
  if (!is_huge(v) || v->shape->dilation_width > 1) return kind;
  return kind == LARGE_1 ? MIDDLING_1 : kind == CROWDED_2 ? MIDDLING_2 : kind;
}

/* Like tiles, side by side. */
typedef struct {
  size_t x, columns, count, edges;
} tile_run;

enum { MAX_RUNS = 4, LEAST_AHEAD_BYTES = 1024 };

static size_t plan_band(const axis *across, size_t most, tile_run runs[MAX_RUNS]) {
  size_t used = 0;
  for (size_t x = 0; x < across->outputs; used++) {
    const size_t left = across->outputs - x, columns = next_size(left, most);
    const size_t edges = starts_on_padding(across, x) + 2 * (size_t)ends_on_padding(across, x + columns - 1);
    runs[used] = (tile_run){x, columns, edges || left < 2 * most ? 1 : (left - most + 1) / most, edges};
    x += runs[used].count * columns;
  }
  return used;
}

static size_t block_of(const kern_shape *shape) { return limits[family_of(shape)].channels; }
static size_t packed_size(const kern_shape *shape) { return f32_packed_size(shape, block_of(shape)); }

static void convolve_view(const view *v) {
  const family kind = family_for(v);
  const size_t stride = v->x.stride, most_columns = limits[kind].columns;
  tile_run runs[MAX_RUNS];
  const size_t run_count = plan_band(&v->x, most_columns, runs);
  job j = {.input_row = v->y.input_step,
           .input_pixel = v->x.input_step,
           .output_row = v->y.output_step,
           .output_pixel = v->x.output_step,
           .weights = v->packed,
           .weights_end = (const char *)v->packed + packed_size(v->shape),
           .last_block = (v->shape->output_channels - block_of(v->shape)) * sizeof(float),
           .input_ahead = (3 - stride) * v->x.input_step +
                          max_size(LEAST_AHEAD_BYTES, most_columns * stride * v->x.input_step),
           .output_ahead = max_size(LEAST_AHEAD_BYTES / 2, most_columns * v->x.output_step),
           .min = v->shape->min,
           .max = v->shape->max};
  for (size_t y = 0; y < v->y.outputs;) {
    const size_t rows = min_size(v->y.outputs - y, limits[kind].rows);
    j.top_is_padding = starts_on_padding(&v->y, y);
    j.bottom_is_padding = ends_on_padding(&v->y, y + rows - 1);
    for (const tile_run *run = runs; run < runs + run_count; run++) {
      j.input = (uintptr_t)v->input + (y * stride - v->y.pad) * j.input_row +
                (run->x * stride - v->x.pad) * j.input_pixel;
      j.output = (uintptr_t)v->output + y * j.output_row + run->x * j.output_pixel;
      j.tiles = run->count;
      tiles[kind][rows - 1][run->columns - 1][run->edges](&j);
    }
    y += rows;
  }
}

static bool accepts(const kern_shape *shape) { return is_direct_3x3(shape) && shape->finite_weights; }
static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  f32_pack(shape, constants, block_of(shape), packed);
}
static void run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }

const kern_kernel dwconv_f32_3x3_lean = {KERNEL("dwconv_f32_3x3_lean", DWCONV, RANK_SPECIAL),
                                         .types = KERN_TYPE_BIT(KERN_TYPE_F32),
                                         .flags = SIMD_ARITHMETIC,
                                         .accepts = accepts,
                                         .packed_size = packed_size,
                                         .pack = pack,
                                         .dwconv = run};
