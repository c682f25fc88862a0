/* The loops of the quantized 3x3 kernels in C. A sweep keeps the columns that it has interleaved in
 * registers, for the next outputs to use. The including file defines OUTPUT_ROWS, STEP_COLUMNS,
 * WEIGHT_VECTORS and sweep_row().
 *
 *   for each strip, for each band of OUTPUT_ROWS
 *     for each bundle: sweep along the band, STEP_COLUMNS outputs in a step
 *
 * A bundle is packed as WEIGHT_VECTORS of weights, then its header. */
#pragma once

#include "dwconv/q8/common.h"

enum { INPUT_ROWS = 2 * OUTPUT_ROWS + 1 };

/* A row of padding points to one bundle of zero points, and has a step of 0. A row of outputs below the image
 * points to `spare` in the same way. */
typedef struct {
  const uint8_t *input[INPUT_ROWS]; /* at the next column to load */
  size_t input_step[INPUT_ROWS];
  uint8_t *output[OUTPUT_ROWS];
  size_t output_step[OUTPUT_ROWS];
  size_t input_ahead, output_ahead; /* bytes to this sweep's share of the next rows */
  const uint8_t *padding;
  uint8_t *spare;
  const vi32 *weights; /* the bundle's header follows them */
  const axis *x;
} sweep;

/* What the compiler is to specialise on. */
typedef struct {
  size_t stride;
  bool is_signed;
  kern_rounding rounding;
  bool large;
} variant;

/* Two pixels that are still to be requantized and stored. That is a long chain of dependent instructions,
 * which would fill the CPU's scheduler. So each step does it for the step before, an instalment at a time
 * between its own multiplies. */
typedef struct {
  vi32 sums[4];
  vu8 bytes;
  const vi32 *header;
  uint8_t *to[2];
  const q_bounds *bounds;
} outgoing;

enum { NARROW = 4, STORE, INSTALMENTS };

INLINE size_t scale_size_of(variant kind) {
  return q_scale_size(&(kern_shape){.rounding = kind.rounding, .large_scales = kind.large});
}

INLINE void advance(outgoing *o, size_t instalment, variant kind) {
  if (instalment < NARROW) {
    o->sums[instalment] =
        q_rescale(o->sums[instalment], q_scale_at(o->header + 2, instalment % 2, scale_size_of(kind)),
                  kind.rounding, kind.large);
    IN_ORDER(o->sums[instalment]);
  } else if (instalment == NARROW) {
    o->bytes = q_narrow(o->sums[0], o->sums[1], o->sums[2], o->sums[3], o->bounds);
    IN_ORDER(o->bytes);
  } else {
    q_store_bundles(o->to[0], o->to[1], o->bytes);
  }
}

INLINE q_bundle peek(const sweep *s, size_t row, size_t column) {
  return SIMD_LOAD(q_bundle, s->input[row] + column * s->input_step[row]);
}

INLINE void pass_columns(sweep *s, size_t rows, size_t columns) {
  UNROLLED (row, rows) {
    s->input[row] += columns * s->input_step[row];
    OPAQUE(s->input[row]);
  }
}

INLINE uint8_t *take_outputs(sweep *s, size_t row, size_t count) {
  uint8_t *output = s->output[row];
  s->output[row] += count * s->output_step[row];
  return output;
}

/* Hardware prefetch cannot follow sweeps, so each step fetches as much of the next rows as it uses of these.
 * With narrow vectors, that would be the same line over and over. */
INLINE void fetch_ahead(const sweep *s, size_t stride) {
  const size_t share = Q_BUNDLE * STEP_COLUMNS;
  if (share < CACHE_LINE / 2) return;
  UNROLLED (row, OUTPUT_ROWS * stride)
    UNROLLED (line, (share * stride + CACHE_LINE - 1) / CACHE_LINE)
      prefetch(s->input[3 - stride + row], s->input_ahead + line * CACHE_LINE);
  UNROLLED (row, OUTPUT_ROWS) prefetch(s->output[row], s->output_ahead);
}

INLINE size_t bundle_size(const kern_shape *shape) {
  return WEIGHT_VECTORS * sizeof(vi32) + header_size(shape);
}
static size_t packed_size(const kern_shape *shape) {
  return divide_up(shape->output_channels, Q_BUNDLE) * bundle_size(shape);
}

INLINE void sweep_row(sweep *s, outgoing *o, variant kind);

INLINE void sweep_image(const view *given, variant kind) {
  const view v = *given; /* a copy, which stores cannot alias */
  const size_t last = v.shape->output_channels - Q_BUNDLE;
  uint8_t padding[Q_BUNDLE], spare[Q_BUNDLE];
  memset(padding, v.shape->input_zero_point, sizeof padding);
  const q_bounds bounds = q_bounds_of(v.shape);
  outgoing o = {.header = (const vi32 *)v.packed + WEIGHT_VECTORS, .to = {spare, spare}, .bounds = &bounds};
  for (size_t y = 0; y < v.y.outputs; y += OUTPUT_ROWS) {
    sweep s = {.padding = padding, .spare = spare, .weights = v.packed, .x = &v.x};
    const uint8_t *input[INPUT_ROWS];
    uint8_t *output[OUTPUT_ROWS];
    size_t input_mask[INPUT_ROWS], output_mask[OUTPUT_ROWS]; /* all ones for a row of the image */
    UNROLLED (i, INPUT_ROWS) {
      const size_t at = y * kind.stride + i - v.y.pad;
      input_mask[i] = i == 1 || at < v.y.inputs ? SIZE_MAX : 0;
      input[i] = input_mask[i] ? v.input + at * v.y.input_step : padding;
      s.input_step[i] = v.x.input_step & input_mask[i];
      if (i != 1) OPAQUE(input_mask[i]);
    }
    UNROLLED (i, OUTPUT_ROWS) {
      output_mask[i] = i == 0 || y + i < v.y.outputs ? SIZE_MAX : 0;
      output[i] = output_mask[i] ? v.output + (y + i) * v.y.output_step : spare;
      s.output_step[i] = v.x.output_step & output_mask[i];
    }
    for (size_t channel = 0;; channel = min_size(channel + Q_BUNDLE, last)) {
      UNROLLED (i, INPUT_ROWS) s.input[i] = input[i] + (channel & input_mask[i]);
      UNROLLED (i, OUTPUT_ROWS) s.output[i] = output[i] + (channel & output_mask[i]);
      s.input_ahead = OUTPUT_ROWS * kind.stride * v.y.input_step + channel * (STEP_COLUMNS * kind.stride - 1);
      s.output_ahead = OUTPUT_ROWS * v.y.output_step + channel * (STEP_COLUMNS - 1);
      sweep_row(&s, &o, kind);
      if (channel == last) break;
      s.weights += WEIGHT_VECTORS + 2 + 2 * scale_size_of(kind) / sizeof(vi32);
    }
  }
  UNROLLED (instalment, INSTALMENTS) advance(&o, instalment, kind);
}

/* A function for each variant, so that each has the registers to itself. The default rounding has its own
 * two. With the others, which take longer anyway, the sign and the rounding are run-time values. */
#define SWEEP_FUNCTIONS(name, stride)                                                                        \
  NOINLINE void name##_signed(const view *v) {                                                               \
    sweep_image(v, (variant){stride, true, KERN_ROUNDING_FLOAT, false});                                     \
  }                                                                                                          \
  NOINLINE void name##_unsigned(const view *v) {                                                             \
    sweep_image(v, (variant){stride, false, KERN_ROUNDING_FLOAT, false});                                    \
  }                                                                                                          \
  NOINLINE void name##_general(const view *v) {                                                              \
    const kern_shape *s = v->shape;                                                                          \
    sweep_image(v, (variant){stride, s->type == KERN_TYPE_S8, s->rounding, s->large_scales});                \
  }

SWEEP_FUNCTIONS(stride1, 1)
SWEEP_FUNCTIONS(stride2, 2)

static void convolve_view(const view *v) {
  if (v->shape->large_scales || v->shape->rounding != KERN_ROUNDING_FLOAT)
    for_each_strip(v, v->x.stride == 1 ? stride1_general : stride2_general);
  else if (v->shape->type == KERN_TYPE_S8)
    for_each_strip(v, v->x.stride == 1 ? stride1_signed : stride2_signed);
  else
    for_each_strip(v, v->x.stride == 1 ? stride1_unsigned : stride2_unsigned);
}

static void run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }
