/* The loop of the VNNI kernels that sweep along a band, one bundle at a time, and keep the quads that later
 * outputs need in registers. The including file defines sweep_row(). */
#pragma once

#include "dwconv/q8/vnni_bundle.h"

enum { MAX_INPUT_ROWS = 5 };

/* What the compiler is to specialise on. */
typedef struct {
  size_t taps, stride, vectors;
  rescaling method;
  bool is_rectified;
} variant;

typedef struct {
  decoder decode;
  const encoder *encode;
  const uint8_t *input[MAX_INPUT_ROWS];
  uint8_t *output[2];
  byte_mask inside[MAX_INPUT_ROWS], channels;
  size_t input_at, output_at, input_step, output_step;
  const char *bundle;
  size_t plane_size;
  size_t height;   /* the rows of outputs in this band */
  upcoming *ahead; /* inputs, then outputs; or NULL */
} sweep;

INLINE void take_column(sweep *s, bool is_inside, size_t rows, vu8 *column) {
  UNROLLED_UP_TO (r, rows, MAX_INPUT_ROWS)
    column[r] =
        is_inside ? load_bundle(&s->decode, s->input[r] + s->input_at, s->inside[r]) : s->decode.padding;
  s->input_at += s->input_step;
  OPAQUE(s->input_at);
}

INLINE const vi32 *plane_of(const sweep *s, size_t plane) {
  return (const vi32 *)(s->bundle + plane * s->plane_size);
}

INLINE vi32 rescale(const sweep *s, vi32 sum, size_t plane, variant kind) {
  return rescale_by(kind.method, kind.is_rectified, sum, plane_of(s, plane) + 1 + kind.vectors);
}

/* At stride 1, a quad of rows serves two rows of a 3x3 kernel's outputs. */
INLINE size_t band_height(size_t taps, size_t stride) { return taps == 3 && stride == 1 ? 2 : 1; }

INLINE void sweep_row(sweep *s, const axis *across, variant kind);

/* `by_integer` takes the bundles whose scales could not be split. */
INLINE void sweep_band(const band *b, band_loop *by_integer, variant kind) {
  const view *v = b->v;
  const size_t height = band_height(kind.taps, kind.stride), rows = kind.taps + height - 1, end = b->end;
  encoder encode = encoder_of(v->shape);
  if (kind.is_rectified) encode.has_offset = encode.packs_signed = false;
  upcoming ahead[2];
  sweep s = {.decode = decoder_of(v->shape),
             .encode = &encode,
             .input_step = v->x.input_step,
             .output_step = v->x.output_step,
             .bundle = b->packed,
             .height = min_size(height, v->y.outputs - b->y),
             .plane_size = plane_size_for(kind.method, kind.vectors),
             .ahead = b->prefetches ? ahead : NULL};
  OPAQUE(s.ahead); /* keeps them in memory, since no registers are free */
  bool is_inside[MAX_INPUT_ROWS];
  UNROLLED_UP_TO (r, rows, MAX_INPUT_ROWS) {
    const input_row row = row_of(v, b->y * kind.stride + r);
    s.input[r] = row.start;
    is_inside[r] = row.is_inside;
  }
  UNROLLED_UP_TO (r, height, 2) s.output[r] = output_row(v, b->y + r);
  for (size_t channel = b->first; channel < end; channel += SIMD_BYTES, s.bundle += PLANES * s.plane_size) {
    if (kind.method == BY_SPLIT_SCALE && !is_split(plane_of(&s, 0) + 1 + kind.vectors)) {
      by_integer(&(band){v, b->y, channel, min_size(channel + SIMD_BYTES, end), s.bundle, b->prefetches});
      continue;
    }
    s.channels = first_bytes(end - channel);
    UNROLLED_UP_TO (r, rows, MAX_INPUT_ROWS) s.inside[r] = is_inside[r] ? s.channels : 0;
    s.input_at = channel - v->x.pad * s.input_step;
    s.output_at = channel;
    if (s.ahead) {
      s.ahead[0] = upcoming_inputs(b, height, channel);
      s.ahead[1] = upcoming_outputs(b, height, channel);
    }
    sweep_row(&s, &v->x, kind);
  }
}

/* A function for each variant, so that each has the registers to itself. */
#define SWEEP_FUNCTION(name, by_integer, ...)                                                                \
  NOINLINE void name(const band *b) { sweep_band(b, by_integer, (variant){__VA_ARGS__}); }
#define SWEEP_FUNCTIONS(name, ...)                                                                           \
  SWEEP_FUNCTION(name##_float, NULL, __VA_ARGS__, BY_FLOAT, false)                                           \
  SWEEP_FUNCTION(name##_integer, NULL, __VA_ARGS__, BY_INTEGER, false)                                       \
  SWEEP_FUNCTION(name##_split, name##_integer, __VA_ARGS__, BY_SPLIT_SCALE, false)                           \
  SWEEP_FUNCTION(name##_rectified, name##_integer, __VA_ARGS__,                                              \
                 HAS_DIRECTED_ROUNDING ? BY_SPLIT_SCALE : BY_INTEGER, true)                                  \
  static band_loop *name(const kern_shape *shape) {                                                          \
    if (shape->rounding == KERN_ROUNDING_FLOAT) return name##_float;                                         \
    if (q_output_form_of(shape) == Q_OUTPUT_RECTIFIED) return name##_rectified;                              \
    return HAS_DIRECTED_ROUNDING && shape->rounding == KERN_ROUNDING_TWICE ? name##_split : name##_integer;  \
  }
