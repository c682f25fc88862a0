/* Requantizes four vectors of sums to one vector of bytes in each step. The scales are packed for one period,
 * which is a whole number of pixels; the last step of a period overlaps the one before it. */
#include "kernel.h"
#include "simd/integer.h"

#define STEP (4 * LANES)

static size_t period(const kern_shape *shape) {
  const size_t channels = shape->output_channels;
  if (STEP % channels == 0) return STEP;
  return channels % STEP == 0 ? channels : channels * divide_up(4 * STEP, channels);
}

static size_t packed_size(const kern_shape *shape) {
  return divide_up(period(shape), STEP) * 4 * q_scale_size(shape);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t length = period(shape);
  for (size_t step = 0; step * STEP < length; step++)
    for (size_t i = 0; i < STEP; i++)
      q_scale_set((char *)packed + (4 * step + i / LANES) * q_scale_size(shape), i % LANES,
                  constants->scales[(bundle_start(step, STEP, length) + i) % shape->output_channels], shape);
}

INLINE void one_step(const int32_t *input, uint8_t *output, const void *scales, size_t scale_size,
                     const q_bounds *bounds, kern_rounding rounding, bool large) {
  vi32 y[4];
  UNROLLED (i, 4)
    y[i] = q_rescale(SIMD_LOAD(vi32, input + i * LANES), q_scale_at(scales, i, scale_size), rounding, large);
  const vu8 bytes = q_in_order(q_narrow(y[0], y[1], y[2], y[3], bounds));
  memcpy(output, &bytes, sizeof bytes);
}

/* The last `count` elements, fewer than a step. */
NOINLINE void partial_step(const kern_requantize_args *a, size_t count, const void *scales) {
  int32_t input[STEP] = {0};
  uint8_t output[STEP];
  const q_bounds bounds = q_bounds_of(a->shape);
  memcpy(input, a->input + a->n - count, count * sizeof *input);
  one_step(input, output, scales, q_scale_size(a->shape), &bounds, a->shape->rounding,
           a->shape->large_scales);
  memcpy((uint8_t *)a->output + a->n - count, output, count);
}

INLINE void per_tensor(const kern_requantize_args *a, kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(a->shape);
  q_scale scale = {0}; /* a copy, which stores cannot alias */
  memcpy(&scale, a->constants, q_scale_size(&(kern_shape){.rounding = rounding, .large_scales = large}));
  const int32_t *input = a->input;
  uint8_t *output = a->output;
  const size_t last = a->n - STEP;
  size_t i = 0;
  for (; i + STEP < last; i += 2 * STEP)
    UNROLLED (j, 2)
      one_step(input + i + j * STEP, output + i + j * STEP, &scale, 0, &bounds, rounding, large);
  if (i < last) one_step(input + i, output + i, &scale, 0, &bounds, rounding, large);
  one_step(input + last, output + last, &scale, 0, &bounds, rounding, large);
}

INLINE void per_channel(const kern_requantize_args *a, kern_rounding rounding, bool large) {
  const q_bounds bounds = q_bounds_of(a->shape);
  const size_t length = period(a->shape), scale_size = q_scale_size(a->shape), n = a->n;
  const int32_t *input = a->input;
  uint8_t *output = a->output;
  for (size_t done = 0; done < n; done += length) {
    const char *scales = a->constants;
    for (size_t step = 0; step * STEP < min_size(length, n - done); step++, scales += 4 * scale_size) {
      const size_t at = done + min_size(step * STEP, length - STEP);
      if (at + STEP <= n)
        one_step(input + at, output + at, scales, scale_size, &bounds, rounding, large);
      else
        partial_step(a, n - at, scales);
    }
  }
}

static void run(const kern_requantize_args *args) {
  const kern_shape *shape = args->shape;
  if (shape->output_channels > 1 || args->n < STEP)
    WITH_ROUNDING(shape, per_channel, args);
  else if (shape->rounding == KERN_ROUNDING_ONCE && !shape->large_scales)
    per_tensor(args, KERN_ROUNDING_ONCE, false);
  else
    WITH_ROUNDING(shape, per_tensor, args);
}

/* SSSE3 improves on SSE2 only for rounding once, and SSE4.1 only for rounding twice. */
static const char *declines(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const bool is_late_sse = HAS_BYTE_SHUFFLE && !HAS_LANE_SHIFTS;
  const kern_rounding improved = HAS_SIGNED_MULTIPLY ? KERN_ROUNDING_TWICE : KERN_ROUNDING_ONCE;
  return is_late_sse && shape->rounding != improved ? "The ISAs above it add nothing to this rounding."
                                                    : NULL;
}

const kern_kernel requantize = {KERNEL("requantize", REQUANTIZE, RANK_GENERAL),
                                .types = Q_TYPES,
                                .declines = declines,
                                .packed_size = packed_size,
                                .pack = pack,
                                .requantize = run};
