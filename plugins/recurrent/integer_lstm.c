/* INTEGER_LSTM, by the steps in docs/arithmetic.md, with a cell in each 32-bit lane. Values have 16 bits, and
 * unless stated they are fractions, in units of 2^-15. The curves are long chains of products, so the four
 * gates go through them side by side. */
#include "kernel.h"
#include "simd/widening.h"

enum { ONE = INT16_MAX, GATES = 4, GATE_BITS = 3 };

INLINE vi32 all(int32_t x) { return (vi32){0} + x; }
INLINE vi32 chosen(vi32 mask, vi32 yes, vi32 no) { return (yes & mask) | (no & ~mask); }
INLINE vi32 at_most(vi32 x, int32_t max) { return chosen(x > max, all(max), x); }
INLINE vi32 within(vi32 x, int32_t min, int32_t max) { return at_most(chosen(x < min, all(min), x), max); }
INLINE vi32 times(vi32 a, vi32 b) { return (a * b + (1 << 14)) >> 15; }
INLINE vi32 shifted_down(vi32 x, uint32_t bits) { return (x + (1 << (bits - 1)) + (x < 0)) >> (int32_t)bits; }

/* In place, x becomes 2 / (1 + e^-|x|), in units of 2^-13. `bits` of each lie before its point. */
INLINE void logistics_of_sizes(vi32 *x, const uint32_t *bits, size_t count, uint32_t most_bits) {
  static const int32_t factors[] = {25520, 19875, 12055, 4435, 600,
                                    11,    0,     0,     0}; /* e^(-1/4), e^(-1/2), ... */
  vi32 quarters[GATES], half[GATES];
  UNROLLED (g, count) {
    const int32_t quarter = 1 << (13 - bits[g]);
    /* -|x|, by a shift: gcc 12 gets a comparison here wrong on 32-bit Arm without NEON. */
    const vi32 sign = x[g] >> 31, below = sign - (x[g] ^ sign), part = (below & (quarter - 1)) - quarter;
    const vi32 t = part * (1 << bits[g]) + (1 << 12), square = times(t, t);
    const vi32 higher = times(shifted_down(times(square, square), 2) + times(square, t), all(10923));
    quarters[g] = (part - below) >> (int32_t)(13 - bits[g]);
    x[g] = at_most(28918 + times(all(28918), t + shifted_down(higher + square, 1)), ONE);
  }
  for (uint32_t i = 0; i < most_bits + 2; i++)
    UNROLLED (g, count) x[g] = chosen((quarters[g] & 1 << i) == 0, x[g], times(x[g], all(factors[i])));
  UNROLLED (g, count) {
    half[g] = (x[g] + ONE + 1) >> 1;
    x[g] = 23130 + times(half[g], all(-15420));
  }
  for (size_t i = 0; i < 3; i++)
    UNROLLED (g, count) x[g] += 4 * times(x[g], (1 << 13) - times(half[g], x[g]));
}

INLINE vi32 as_logistic(vi32 x, vi32 of_size) {
  const vi32 y = at_most(2 * of_size, ONE);
  return chosen(x == 0, all(1 << 14), chosen(x < 0, ONE - y, y));
}

/* From the logistic of twice the size. */
INLINE vi32 as_tangent(vi32 x, vi32 of_size) {
  const vi32 y = at_most(4 * (of_size - (1 << 13)), ONE);
  return chosen(x < 0, -y, y & (x > 0));
}

/* The product takes 64 bits, which few vector units have. A result past 17 bits saturates whatever
 * follows. */
NOINLINE vi32 rescaled(vi32 x, const kern_scale *scale) {
  const int64_t half = INT64_C(1) << (scale->shift - 1), nudge = scale->shift > 31 ? 1 << 30 : 0;
  const int32_t limit = scale->shift < 44 ? 1 << (scale->shift - 13) : INT32_MAX;
  x = within(x, -limit, limit);
  UNROLLED (i, LANES)
    x[i] =
        (int32_t)(((int64_t)x[i] * scale->multiplier + half + (x[i] < 0 ? -nudge : nudge)) >> scale->shift);
  return x;
}

static void run(const kern_call *call) {
  static const uint32_t gate_bits[GATES] = {GATE_BITS, GATE_BITS, GATE_BITS, GATE_BITS + 1};
  const kern_integer_lstm_args a = *(const kern_integer_lstm_args *)call;
  const kern_shape *shape = &call->shape->base;
  const uint32_t doubled_cell_bits = a.cell_bits + 1;
  for (size_t first = 0; first < a.cells; first += LANES) {
    const size_t count = min_size(a.cells - first, LANES), bytes = count * sizeof(float);
    vi32 gates[GATES] = {{0}}, curves[GATES];
    for (size_t k = 0; k < (size_t)2 * GATES; k++) {
      const vf32 sums = load_first(a.sums[k / GATES] + k % GATES * a.cells + first, bytes);
      gates[k % GATES] =
          within(gates[k % GATES] + rescaled(__builtin_convertvector(sums, vi32), &a.scales[k]), INT16_MIN,
                 INT16_MAX);
    }
    memcpy(curves, gates, sizeof gates);
    logistics_of_sizes(curves, gate_bits, GATES, GATE_BITS + 1);
    const vi32 kept = as_logistic(gates[1], curves[1]) * (vi32)load_first(a.old_cells + first, bytes),
               added = as_logistic(gates[0], curves[0]) * as_tangent(gates[3], curves[3]);
    const vi32 cell =
        within(shifted_down(kept, 15) + shifted_down(added, 15 + a.cell_bits), a.cell_min, a.cell_max);
    store_first(a.new_cells + first, bytes, (vf32)cell);
    vi32 curve = cell;
    logistics_of_sizes(&curve, &doubled_cell_bits, 1, doubled_cell_bits);
    const vi32 shown = rescaled(as_logistic(gates[2], curves[2]) * as_tangent(cell, curve), &a.scales[8]),
               y = within(shown + shape->output_zero_point, shape->output_min, shape->output_max);
    for (size_t i = 0; i < count; i++) a.output[first + i] = (int8_t)y[i];
  }
}

const kern_kernel integer_lstm = {KERNEL("integer_lstm", INTEGER_LSTM, RANK_GENERAL),
                                  .types = KERN_TYPE_BIT(KERN_TYPE_S8), .run = run};
