/* INTEGER_LSTM, by the steps in docs/arithmetic.md. All values have 16 bits. Unless stated they are
 * fractions, in units of 2^-15. */
#include "scalar/scalar.h"

enum { ONE = INT16_MAX, GATE_BITS = 3 };

static int32_t saturated(int64_t x) { return (int32_t)clamp_integer(x, INT16_MIN, INT16_MAX); }
static int32_t times(int32_t a, int32_t b) { return (a * b + (1 << 14)) >> 15; }
static int32_t shifted_down(int32_t x, uint32_t bits) { return (x + (1 << (bits - 1)) - (x < 0)) >> bits; }

/* Of an x below 0, with so many bits before the point. */
static int32_t exponential(int32_t x, uint32_t bits) {
  static const int32_t factors[] = {25520, 19875, 12055, 4435, 600,
                                    11,    0,     0,     0}; /* e^(-1/4), e^(-1/2), ... */
  const int32_t quarter = 1 << (13 - bits), part = (x & (quarter - 1)) - quarter, quarters = part - x;
  const int32_t t = part * (1 << bits) + (1 << 12), square = times(t, t);
  const int32_t higher = times(shifted_down(times(square, square), 2) + times(square, t), 10923);
  int32_t y = saturated(28918 + times(28918, t + shifted_down(higher + square, 1)));
  for (uint32_t i = 0; i < bits + 2; i++)
    if (quarters & quarter << i) y = times(y, factors[i]);
  return y;
}

/* 2 / (1 + x), in units of 2^-13. */
static int32_t twice_inverse(int32_t x) {
  const int32_t half = (x + ONE + 1) >> 1;
  int32_t y = 23130 + times(half, -15420);
  for (size_t i = 0; i < 3; i++) y += 4 * times(y, (1 << 13) - times(half, y));
  return y;
}

static int32_t logistic(int32_t x) {
  if (x == 0) return 1 << 14;
  const int32_t y = saturated((int64_t)2 * twice_inverse(exponential(x < 0 ? x : -x, GATE_BITS)));
  return x < 0 ? ONE - y : y;
}

static int32_t hyperbolic_tangent(int32_t x, uint32_t bits) {
  if (x == 0) return 0;
  const int32_t y =
      saturated((int64_t)4 * (twice_inverse(exponential(x < 0 ? x : -x, bits + 1)) - (1 << 13)));
  return x < 0 ? -y : y;
}

static int32_t gate(const kern_integer_lstm_args *args, size_t index, size_t cell) {
  int32_t y = 0;
  for (size_t side = 0; side < 2; side++)
    y = saturated(y + rescale((int32_t)args->sums[side][index * args->cells + cell],
                              &args->scales[4 * side + index], KERN_ROUNDING_TWICE));
  return y;
}

static void integer_lstm(const kern_call *call) {
  const kern_integer_lstm_args *args = (const kern_integer_lstm_args *)call;
  for (size_t i = 0; i < args->cells; i++) {
    const int32_t kept = logistic(gate(args, 1, i)) * args->old_cells[i],
                  added = logistic(gate(args, 0, i)) * hyperbolic_tangent(gate(args, 3, i), GATE_BITS);
    const int32_t cell = args->new_cells[i] = (int32_t)clamp_integer(
        shifted_down(kept, 15) + shifted_down(added, 15 + args->cell_bits), args->cell_min, args->cell_max);
    const int32_t shown = logistic(gate(args, 2, i)) * hyperbolic_tangent(cell, args->cell_bits);
    args->output[i] =
        (int8_t)output_byte(rescale(shown, &args->scales[8], KERN_ROUNDING_TWICE), &call->shape->base);
  }
}

const kern_kernel scalar_integer_lstm = {sizeof(kern_kernel), "integer_lstm", KERN_OPERATOR_INTEGER_LSTM,
                                         KERN_TYPE_BIT(KERN_TYPE_S8), .run = integer_lstm};
