/* f32 3x3 for FMA3 on x86-64, for images in the caches. Tiles are then bound by filling L1, which they do
 * several times for each input and weight. A strip's weights stay in L1, and what its next row needs stays on
 * the stack: at stride 1 two rows of inputs, at stride 2 a row of partial accumulators. So each input is read
 * once, and few pixels at a time, which matters at 512 or 1024 channels, where all pixels map to one or two
 * of L1's sets.
 *
 *   for each group of 8 or 16 bundles
 *     for each strip of 7 or 4 columns   (one call of 3x3_strips_fma3.S)
 *       for each row of outputs, for each bundle
 *
 * Where the outputs would map to the same set as the inputs too, the buffered kernel writes a few rows of a
 * strip to the stack, and copies them out afterwards.
 *
 * A bundle is two vectors, each packed as its bias and nine taps. */
#include "dwconv/f32/3x3_strips_fma3.h"
#include "dwconv/f32/common.h"

enum {
  BUNDLE = CACHE_LINE / sizeof(float),
  COLUMNS_1 = 7, /* the most outputs across, at strides 1 and 2 */
  COLUMNS_2 = 4,
  PIXELS = 9, /* the most inputs across, at either */
  BUNDLES_1 = 8,
  BUNDLES_2 = 16,
  BUFFERED_ROWS = 7,
  LEAD = 2 /* how many bundles ahead to prefetch */
};

/* How the pointers move from one bundle to the next, in bytes. After the last bundle they move to the first
 * bundle of the next row of outputs. */
typedef struct {
  size_t input, ahead, output;
} step;

typedef struct {
  uintptr_t input; /* at stride 1 in the first row that is inside, at stride 2 just above the first window */
  uintptr_t ahead, output;
  size_t input_row, input_pixel, output_pixel;
  const vf32 *weights;
  vf32 *kept[2];
  const step *steps, *steps_end;
  size_t rows;
  float min, max;
  bool top_is_padding, bottom_is_padding;
  bool is_on_bottom_padding;   /* for the loops' own use */
  const step *whole_steps_end; /* a bundle past this shares its first half with the one before */
} job;

LIES_AT(step, input, STEP_INPUT);
LIES_AT(step, ahead, STEP_AHEAD);
LIES_AT(step, output, STEP_OUTPUT);
LIES_AT(job, input, STRIP_INPUT);
LIES_AT(job, ahead, STRIP_AHEAD);
LIES_AT(job, output, STRIP_OUTPUT);
LIES_AT(job, input_row, STRIP_INPUT_ROW);
LIES_AT(job, input_pixel, STRIP_INPUT_PIXEL);
LIES_AT(job, output_pixel, STRIP_OUTPUT_PIXEL);
LIES_AT(job, weights, STRIP_WEIGHTS);
LIES_AT(job, kept, STRIP_KEPT);
LIES_AT(job, steps, STRIP_STEPS);
LIES_AT(job, steps_end, STRIP_STEPS_END);
LIES_AT(job, rows, STRIP_ROWS);
LIES_AT(job, min, STRIP_MIN);
LIES_AT(job, max, STRIP_MAX);
LIES_AT(job, top_is_padding, STRIP_TOP_IS_PADDING);
LIES_AT(job, bottom_is_padding, STRIP_BOTTOM_IS_PADDING);
LIES_AT(job, is_on_bottom_padding, STRIP_IS_ON_BOTTOM_PADDING);
LIES_AT(job, whole_steps_end, STRIP_WHOLE_STEPS_END);
_Static_assert(sizeof(step) == STEP_SIZE && COLUMNS_1 == STRIP_COLUMNS_1 && COLUMNS_2 == STRIP_COLUMNS_2,
               "3x3_strips_fma3.h is out of date");

extern void (*const strip_loops[2][COLUMNS_1][4])(job *j);

static void plan_steps(const view *v, size_t first, size_t bundles, size_t lead, size_t output_row,
                       step *steps) {
  const size_t channels = v->shape->output_channels;
  for (size_t i = 0; i < bundles; i++) {
    const bool wraps = i + 1 == bundles;
    const size_t along = bundle_offset(wraps ? first : first + i + 1, BUNDLE, channels) -
                         bundle_offset(first + i, BUNDLE, channels);
    steps[i].input = along + (wraps ? v->y.stride * v->y.input_step : 0);
    steps[i].output = along + (wraps ? output_row : 0);
    steps[i < lead ? i + bundles - lead : i - lead].ahead = steps[i].input;
  }
}

/* `buffer` may be NULL. */
static void convolve_bundles(const view *v, size_t first, size_t bundles, char *buffer) {
  _Static_assert(BUNDLES_1 * PIXELS >= BUNDLES_2 * COLUMNS_2, "stride 1 keeps more");
  _Alignas(CACHE_LINE) vf32 kept[2][BUNDLES_1 * PIXELS * BUNDLE / LANES];
  step steps[BUNDLES_2];
  const size_t channels = v->shape->output_channels, stride = v->x.stride, lead = min_size(LEAD, bundles - 1),
               offset = bundle_offset(first, BUNDLE, channels);
  const size_t most_columns = stride == 1 ? COLUMNS_1 : COLUMNS_2,
               pixel_bytes = bundle_offset(first + bundles - 1, BUNDLE, channels) + CACHE_LINE - offset;
  plan_steps(v, first, bundles, lead, buffer ? most_columns * pixel_bytes : v->y.output_step, steps);
  const size_t above = stride == 1 ? 0 : (1 + v->y.pad) * v->y.input_step;
  const bool ends_on_half = bundles > 1 && steps[bundles - 2].input <= CACHE_LINE / 2;
  size_t strips = stride == 1 ? divide_up(v->x.outputs, COLUMNS_1) : divide_up(v->x.outputs, COLUMNS_2);
  for (size_t x = 0; strips > 0; strips--) {
    const size_t columns = divide_up(v->x.outputs - x, strips);
    const uintptr_t input = (uintptr_t)v->input - above + (x * stride - v->x.pad) * v->x.input_step;
    uint8_t *output = v->output + x * v->x.output_step + offset;
    job j = {.input = input + offset,
             .ahead = input + bundle_offset(first + lead, BUNDLE, channels),
             .output = buffer ? (uintptr_t)buffer : (uintptr_t)output,
             .input_row = v->y.input_step,
             .input_pixel = v->x.input_step,
             .output_pixel = buffer ? pixel_bytes : v->x.output_step,
             .weights = (const vf32 *)v->packed + first * 10 * BUNDLE / LANES,
             .kept = {kept[0], kept[1]},
             .steps = steps,
             .steps_end = steps + bundles,
             .rows = v->y.outputs,
             .min = v->shape->min,
             .max = v->shape->max,
             .top_is_padding = starts_on_padding(&v->y, 0),
             .bottom_is_padding = ends_on_padding(&v->y, v->y.outputs - 1),
             .whole_steps_end = steps + bundles - ends_on_half};
    strip_loops[stride - 1][columns - 1][padded_sides(&v->x, x, columns)](&j);
    for (size_t y = 0; buffer && y < v->y.outputs; y++)
      for (size_t k = 0; k < columns; k++)
        memcpy(output + y * v->y.output_step + k * v->x.output_step,
               buffer + (y * most_columns + k) * pixel_bytes, pixel_bytes);
    x += columns;
  }
}

static void convolve_groups(const view *v, char *buffer) {
  const size_t bundles = divide_up(v->shape->output_channels, BUNDLE);
  const size_t most = even_part(bundles, v->x.stride == 1 ? BUNDLES_1 : BUNDLES_2, 1);
  for (size_t first = 0; first < bundles; first += most)
    convolve_bundles(v, first, min_size(most, bundles - first), buffer);
}

static void convolve_strips(const view *v) { convolve_groups(v, NULL); }

static void convolve_buffered(const view *v) {
  _Static_assert(BUNDLES_2 * COLUMNS_2 >= BUNDLES_1 * COLUMNS_1, "stride 2 has longer rows");
  _Alignas(CACHE_LINE) char buffer[BUFFERED_ROWS * BUNDLES_2 * COLUMNS_2 * CACHE_LINE];
  const view turned = turned_view(v);
  const size_t rows = even_part(v->y.outputs, BUFFERED_ROWS, 1);
  for (size_t y = 0; y < v->y.outputs; y += rows) {
    const view turned_band = strip_of(&turned, y, min_size(rows, v->y.outputs - y)),
               band = turned_view(&turned_band);
    convolve_groups(&band, buffer);
  }
}

/* A row of bundles must have a second one for the prefetch to run ahead to. */
static bool strips_accepts(const kern_shape *shape) { return fits_3x3(shape, (size_t)2 * BUNDLE); }

F32_PACKING(strips, BUNDLE, LANES)

F32_KERNEL(dwconv_f32_3x3_strips, RANK_PATH, strips, convolve_strips, .flags = SIMD_ARITHMETIC);
F32_KERNEL(dwconv_f32_3x3_strips_buffered, RANK_PATH, strips, convolve_buffered, .flags = SIMD_ARITHMETIC);
