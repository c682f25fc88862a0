/* Quantized 3x3 for AVX2, which is bound by the number of vector instructions and loads. It multiplies pairs
 * of taps as 3x3_pairs.c does, and saves in these ways:
 *
 * - One shuffle both interleaves and widens. It cannot extend a sign, so signed bytes go to the top of their
 *   word, and the sums come out 2^8 times too large. The scales take that gain out again. Unsigned sums get
 *   a gain of 2^7 from the weights.
 * - With that gain, the high half of a product holds every bit that the integer schemes round by.
 * - At stride 1, two neighbours share a multiply. With bottom weights (a, b, c) over inputs p, q, r and s,
 *   they need (ap + (b - a)q) + (cr + aq) and ((b - c)r + cs) + (cr + aq).
 *
 *   for each strip, for each run of rows that meet the padding alike   (one call of 3x3_pairs_avx2.S)
 *     for each row of outputs, for each bundle: sweep along the row
 *
 * 3x3_pairs_avx2.h gives a bundle's packed layout. */
#include "dwconv/q8/3x3_pairs_avx2.h"
#include "dwconv/q8/common.h"

/* The address to prefetch is the current row + start + per_channel * the first channel + per_step *
 * the step. */
typedef struct {
  size_t start, per_channel, per_step;
} ahead;

/* One call of the assembly. An input row that is padding has a step, mask and advance of 0. */
typedef struct {
  vi32 spreads[2];
  q_bounds bounds;
  vu8 padding;
  vi16 padding_pairs; /* spread out */
  vu8 spare;          /* takes the output of the step before the first */
  const uint8_t *input[3];
  size_t input_step[3], input_mask[3], input_advance[3];
  uint8_t *output;
  size_t output_step, output_advance, input_row;
  ahead input_ahead, output_ahead;
  const void *bundles;
  size_t rows, last_channel;
  size_t body_bytes;        /* of output, before a sweep's last step */
  size_t channel, body_end; /* for the loops' own use */
  bool starts_on_padding, ends_on_padding, ends_on_one;
} job;

LIES_AT(ahead, start, AHEAD_START);
LIES_AT(ahead, per_channel, AHEAD_PER_CHANNEL);
LIES_AT(ahead, per_step, AHEAD_PER_STEP);
LIES_AT(job, spreads, JOB_SPREADS);
LIES_AT(job, bounds.offset, JOB_OFFSET);
LIES_AT(job, bounds.range, JOB_RANGE);
LIES_AT(job, bounds.min, JOB_MIN);
LIES_AT(job, padding, JOB_PADDING);
LIES_AT(job, padding_pairs, JOB_PADDING_PAIRS);
LIES_AT(job, spare, JOB_SPARE);
LIES_AT(job, input, JOB_INPUT);
LIES_AT(job, input_step, JOB_INPUT_STEP);
LIES_AT(job, input_mask, JOB_INPUT_MASK);
LIES_AT(job, input_advance, JOB_INPUT_ADVANCE);
LIES_AT(job, output, JOB_OUTPUT);
LIES_AT(job, output_step, JOB_OUTPUT_STEP);
LIES_AT(job, output_advance, JOB_OUTPUT_ADVANCE);
LIES_AT(job, input_row, JOB_INPUT_ROW);
LIES_AT(job, input_ahead, JOB_INPUT_AHEAD);
LIES_AT(job, output_ahead, JOB_OUTPUT_AHEAD);
LIES_AT(job, bundles, JOB_BUNDLES);
LIES_AT(job, rows, JOB_ROWS);
LIES_AT(job, last_channel, JOB_LAST_CHANNEL);
LIES_AT(job, body_bytes, JOB_BODY_BYTES);
LIES_AT(job, channel, JOB_CHANNEL);
LIES_AT(job, body_end, JOB_BODY_END);
LIES_AT(job, starts_on_padding, JOB_STARTS_ON_PADDING);
LIES_AT(job, ends_on_padding, JOB_ENDS_ON_PADDING);
LIES_AT(job, ends_on_one, JOB_ENDS_ON_ONE);
_Static_assert(Q_OUTPUT_SYMMETRIC == OUTPUT_SYMMETRIC && Q_OUTPUT_RECTIFIED == OUTPUT_RECTIFIED &&
                   Q_OUTPUT_ANY == OUTPUT_ANY,
               "3x3_pairs_avx2.h is out of date");

extern const kern_kernel dwconv_q8_3x3, dwconv_q8_3x3_asm_warm, dwconv_q8_3x3_asm_streamed;

/* The first index is whether it prefetches, and the third is is_float(). */
extern void (*const sweeps[2][STEP_FORMS][2][OUTPUT_FORMS])(job *j);

static bool is_float(const kern_shape *shape) { return shape->rounding == KERN_ROUNDING_FLOAT; }
static size_t bundle_size(const kern_shape *shape) {
  return is_float(shape) ? FLOAT_BUNDLE_BYTES : INTEGER_BUNDLE_BYTES;
}
static uint32_t input_gain(const kern_shape *shape) { return shape->type == KERN_TYPE_S8 ? 8 : 0; }
static uint32_t weight_gain(const kern_shape *shape) { return shape->type == KERN_TYPE_S8 ? 0 : 7; }
static uint32_t sum_gain(const kern_shape *shape) { return input_gain(shape) + weight_gain(shape); }

static size_t step_form(const kern_shape *shape) {
  const size_t channels = shape->output_channels;
  if (view_stride(shape) == 1) return STRIDE_1;
  return channels >= 2 * Q_BUNDLE && divide_up(channels, Q_BUNDLE) % 2 == 0 ? STRIDE_2_WIDE : STRIDE_2;
}

static size_t bundles_per_sweep(const kern_shape *shape) { return step_form(shape) == STRIDE_2_WIDE ? 2 : 1; }

/* Which of four neighbouring channels each lane sums. Gathering the high halves of the integer schemes'
 * products swaps the middle two back. */
static vu32 lane_channels(const kern_shape *shape) {
  return is_float(shape) ? (vu32){0, 1, 2, 3, 0, 1, 2, 3} : (vu32){0, 2, 1, 3, 0, 2, 1, 3};
}

/* ---- Packing ---- */

/* Sums are below 2^23, so smaller scales than this make 0 of them all. */
static kern_scale unless_negligible(kern_scale scale) {
  return scale.shift < 55 ? scale : (kern_scale){0, 0, 32};
}

static void put(char *plane, size_t offset, size_t lane, uint32_t value) {
  ((uint32_t *)(plane + offset))[lane] = value;
}

static void pack_scale(const kern_shape *shape, kern_scale summed, kern_scale rounded, char *plane,
                       size_t lane) {
  const uint32_t gain = sum_gain(shape);
  if (is_float(shape)) {
    ((float *)(plane + BUNDLE_FACTOR))[lane] = summed.multiplier ? summed.scale / (float)(1 << gain) : 0;
    return;
  }
  put(plane, lane % 2 ? BUNDLE_ODD_MULTIPLIER : BUNDLE_EVEN_MULTIPLIER, lane / 2 * 2,
      (uint32_t)summed.multiplier);
  put(plane, BUNDLE_OFFSET, lane,
      (uint32_t)(q_rounding_offset(rounded.shift, shape->rounding, false) >> (32 - gain)));
  put(plane, BUNDLE_NEGATIVE_OFFSET, lane,
      (uint32_t)(q_rounding_offset(rounded.shift, shape->rounding, true) >> (32 - gain)));
  put(plane, BUNDLE_RIGHT, lane, rounded.shift - 32 + gain);
}

static uint32_t weight_pair(const kern_shape *shape, int32_t a, int32_t b) {
  return ((uint32_t)a << weight_gain(shape) & 0xFFFF) | (uint32_t)b << (weight_gain(shape) + 16);
}

static void pack_channel(const kern_shape *shape, const kern_constants *constants, size_t channel,
                         char *plane, size_t lane) {
  const uint32_t gain = sum_gain(shape),
                 bias = folded_bias(shape, constants, channel, shape->input_zero_point);
  int32_t w[9];
  for (size_t tap = 0; tap < 9; tap++) w[tap] = centred_weight(shape, constants, tap, channel);
  put(plane, BUNDLE_BIAS, lane, bias << gain);
  put(plane, BUNDLE_COLUMN_0, lane, weight_pair(shape, w[0], w[3]));
  put(plane, BUNDLE_COLUMN_1, lane, weight_pair(shape, w[1], w[4]));
  put(plane, BUNDLE_COLUMN_2, lane, weight_pair(shape, w[2], w[5]));
  if (step_form(shape) == STRIDE_1) {
    put(plane, BUNDLE_BOTTOM_FIRST, lane, weight_pair(shape, w[6], w[7] - w[6]));
    put(plane, BUNDLE_BOTTOM_SECOND, lane, weight_pair(shape, w[7] - w[8], w[8]));
    put(plane, BUNDLE_BOTTOM_SHARED, lane, weight_pair(shape, w[8], w[6]));
  } else {
    put(plane, BUNDLE_BOTTOM_FIRST, lane, weight_pair(shape, 0, w[6]));
    put(plane, BUNDLE_BOTTOM_SECOND, lane, weight_pair(shape, w[7], w[8]));
    put(plane, BUNDLE_ON_PADDING, lane,
        (bias + (uint32_t)(shape->input_zero_point * (w[0] + w[3] + w[6]))) << gain);
  }
}

/* A bundle is eight channels from `first` and eight from `second`, of which each plane takes four. */
static void pack_bundle(const kern_shape *shape, const kern_constants *constants, size_t first, size_t second,
                        char *bundle) {
  for (size_t plane = 0; plane < 2; plane++)
    for (size_t lane = 0; lane < LANES; lane++) {
      const size_t four = (lane < 4 ? first : second) + 4 * plane,
                   channel = four + lane_channels(shape)[lane];
      char *to = bundle + plane * sizeof(vi32);
      pack_channel(shape, constants, channel, to, lane);
      pack_scale(shape, unless_negligible(constants->scales[channel]),
                 unless_negligible(constants->scales[four + lane % 4]), to, lane);
    }
}

static bool has_room_for_gain(const kern_shape *shape, const int32_t *bias) {
  enum { MOST = (1 << 23) - 1 - 9 * 255 * 255 };
  for (size_t c = 0; c < shape->output_channels; c++)
    if (bias[c] > MOST || bias[c] < -MOST) return false;
  return true;
}

/* A layer whose bias leaves no room for the gain is packed for dwconv_q8_3x3, and handed to it. The byte
 * after either packing says which one it is. */
static size_t flag_offset(const kern_shape *shape) {
  return max_size(divide_up(shape->output_channels, Q_BUNDLE) * bundle_size(shape),
                  dwconv_q8_3x3.packed_size(shape));
}
static size_t packed_size(const kern_shape *shape) { return flag_offset(shape) + 1; }
static bool has_large_bias(const kern_dwconv_args *a) {
  return ((const bool *)a->constants)[flag_offset(a->shape)];
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  if (!has_room_for_gain(shape, constants->bias)) {
    ((bool *)packed)[flag_offset(shape)] = true;
    dwconv_q8_3x3.pack(shape, constants, packed);
    return;
  }
  const size_t bundles = bundles_per_sweep(shape);
  for (size_t i = 0; i * Q_BUNDLE < shape->output_channels; i++) {
    const size_t first =
        bundle_start(i / bundles, bundles * Q_BUNDLE, shape->output_channels) + i % bundles * 8;
    pack_bundle(shape, constants, first, first + bundles * 8, (char *)packed + i * bundle_size(shape));
  }
}

/* ---- Planning ---- */

/* The byte shuffle from eight channels of two taps, to pairs of words for one plane. */
static vi32 spread(const kern_shape *shape, uint32_t plane) {
  const vu32 channels = lane_channels(shape) + 4 * plane, sources = channels | (channels + 8) << 16;
  return (vi32)(input_gain(shape) ? sources << 8 | 0x00800080 : sources | 0x80008000);
}

/* Memory is fastest when read in order, so each bundle's sweep prefetches one stretch of the next row of
 * `pixels`. If there are wide gaps between pixels, each prefetches just its own channels instead. */
static ahead plan_ahead(const kern_shape *shape, size_t start, size_t pixels, size_t pixel_step,
                        size_t stride) {
  const size_t channels = bundles_per_sweep(shape) * Q_BUNDLE,
               columns = 2 / bundles_per_sweep(shape) * stride;
  if (pixel_step > shape->output_channels + Q_BUNDLE) return (ahead){start, columns, columns * pixel_step};
  return (ahead){start, pixels, columns * channels};
}

static void convolve_strip(const view *v, bool prefetches) {
  const kern_shape *shape = v->shape;
  const size_t columns = 2 / bundles_per_sweep(shape), stride = v->y.stride;
  job j;
  UNROLLED (plane, 2) j.spreads[plane] = spread(shape, (uint32_t)plane);
  j.bounds = q_bounds_of(shape);
  j.padding = (vu8){0} + (uint8_t)shape->input_zero_point;
  j.padding_pairs = (vi16){0} + (int16_t)(shape->input_zero_point * (1 << input_gain(shape)));
  j.output_step = v->x.output_step;
  j.output_advance = v->y.output_step;
  j.input_row = v->y.input_step;
  j.input_ahead = plan_ahead(shape, 2 * j.input_row, stride * v->x.outputs, v->x.input_step, stride);
  j.input_ahead.per_step -= (stride - 1) * j.input_row; /* back from the second row */
  j.output_ahead = plan_ahead(shape, j.output_advance, v->x.outputs, j.output_step, 1);
  j.bundles = v->packed;
  j.last_channel = shape->output_channels - bundles_per_sweep(shape) * Q_BUNDLE;
  j.body_bytes = ((v->x.outputs - 1) & -columns) * v->x.output_step;
  j.starts_on_padding = starts_on_padding(&v->x, 0);
  j.ends_on_padding = ends_on_padding(&v->x, v->x.outputs - 1);
  j.ends_on_one = v->x.outputs % 2;
  const size_t inner_end = v->y.outputs - ends_on_padding(&v->y, v->y.outputs - 1);
  for (size_t y = 0; y < v->y.outputs;) {
    UNROLLED (i, 3) {
      const size_t row = y * stride + i - v->y.pad, mask = row < v->y.inputs ? SIZE_MAX : 0;
      j.input[i] = mask ? v->input + row * v->y.input_step : (const uint8_t *)&j.padding;
      j.input_mask[i] = mask;
      j.input_step[i] = v->x.input_step & mask;
      j.input_advance[i] = stride * v->y.input_step & mask;
    }
    j.output = v->output + y * v->y.output_step;
    j.rows = starts_on_padding(&v->y, y) || y == inner_end ? 1 : inner_end - y;
    y += j.rows;
    sweeps[prefetches][step_form(shape)][is_float(shape)][q_output_form_of(shape)](&j);
  }
}

static bool accepts(const kern_shape *shape) {
  return dwconv_q8_3x3.accepts(shape) && !shape->large_scales && shape->rounding != KERN_ROUNDING_ONCE;
}

#define VARIANT(name, prefetches)                                                                            \
  static void name##_strip(const view *v) { convolve_strip(v, prefetches); }                                 \
  static void name##_view(const view *v) { for_each_strip(v, name##_strip); }                                \
  static void name##_run(const kern_dwconv_args *args) {                                                     \
    if (has_large_bias(args))                                                                                \
      dwconv_q8_3x3.dwconv(args);                                                                            \
    else                                                                                                     \
      for_each_view(args, name##_view);                                                                      \
  }                                                                                                          \
  static kern_path name##_path(const kern_dwconv_args *args, const kern_machine *machine, bool cold) {       \
    (void)machine, (void)cold;                                                                               \
    if (!has_large_bias(args)) return (kern_path){&(name), NULL};                                            \
    return (kern_path){&dwconv_q8_3x3, "A bias is too large for the assembly's 24-bit sums."};               \
  }                                                                                                          \
  const kern_kernel name = {KERNEL(#name, DWCONV, RANK_PATH), .types = Q_TYPES, .accepts = accepts,          \
                            .packed_size = packed_size,       .pack = pack,     .dwconv = name##_run,        \
                            .select_dwconv = name##_path}

VARIANT(dwconv_q8_3x3_asm_warm, false);
VARIANT(dwconv_q8_3x3_asm_streamed, true);
