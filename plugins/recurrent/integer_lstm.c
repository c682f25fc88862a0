/* INTEGER_LSTM, by the steps in docs/arithmetic.md, on a bundle of cells at a time. Values have 16 bits, and
 * unless stated they are fractions, in units of 2^-15. Sums and products take two vectors of 32-bit lanes,
 * which become the low and the high halves of one. The curves are long chains of products, so the four gates
 * go through them side by side. */
#include "kernel.h"
#include "simd/integer.h"

enum { ONE = INT16_MAX, GATES = 4, GATE_BITS = 3 };

/* ---- The curves, in 16 bits ---- */

INLINE vi16 all(int32_t x) { return (vi16){0} + (int16_t)x; }
INLINE vi16 chosen(vi16 mask, vi16 yes, vi16 no) { return (yes & mask) | (no & ~mask); }
INLINE vi16 at_most(vi16 x, int32_t max) { return chosen(x > all(max), all(max), x); }

/* It saturates only upward, since no x here is far below 0. */
INLINE vi16 saturating_shift(vi16 x, int bits) {
  return chosen(x > all(ONE >> bits), all(ONE), (vi16)((vu16)x << bits));
}

/* Of an x that is not negative. */
INLINE vi16 shifted_down(vi16 x, int bits) { return (x + all(1 << (bits - 1))) >> bits; }

/* In place, x becomes 2 / (1 + e^-|x|), in units of 2^-13. `bits` of each lie before its point. */
INLINE void logistics_of_sizes(vi16 *x, const int *bits, size_t count, int most_bits) {
  static const int32_t factors[] = {25520, 19875, 12055, 4435, 600,
                                    11,    0,     0,     0}; /* e^(-1/4), e^(-1/2), ... */
  vi16 quarters[GATES], half[GATES];
  UNROLLED (g, count) {
    const vi16 quarter = all(1 << (13 - bits[g]));
    /* -|x|, by a shift: gcc 12 gets a comparison here wrong on 32-bit Arm without NEON. */
    const vi16 sign = x[g] >> 15, below = sign - (x[g] ^ sign), part = (below & (quarter - 1)) - quarter;
    const vi16 t = (vi16)((vu16)part << bits[g]) + (1 << 12), square = times_fraction(t, t);
    const vi16 higher = times_fraction(
        shifted_down(times_fraction(square, square), 2) + times_fraction(square, t), all(10923));
    quarters[g] = (part - below) >> (13 - bits[g]);
    x[g] = 28918 + at_most(times_fraction(all(28918), t + shifted_down(higher + square, 1)), ONE - 28918);
  }
  for (int i = 0; i < most_bits + 2; i++)
    UNROLLED (g, count)
      x[g] = chosen((quarters[g] & all(1 << i)) == 0, x[g], times_fraction(x[g], all(factors[i])));
  UNROLLED (g, count) {
    half[g] = (x[g] >> 1) + (1 << 14);
    x[g] = 23130 + times_fraction(half[g], all(-15420));
  }
  for (size_t i = 0; i < 3; i++)
    UNROLLED (g, count) x[g] += 4 * times_fraction(x[g], (1 << 13) - times_fraction(half[g], x[g]));
}

INLINE vi16 as_logistic(vi16 x, vi16 of_size) {
  const vi16 y = saturating_shift(of_size, 1);
  return chosen(x == 0, all(1 << 14), chosen(x >> 15, all(ONE) - y, y));
}

/* From the logistic of twice the size. */
INLINE vi16 as_tangent(vi16 x, vi16 of_size) {
  const vi16 y = saturating_shift(of_size - (1 << 13), 2);
  return chosen(x >> 15, -y, y & (x > 0));
}

/* ---- Sums and products, in 32 bits ---- */

INLINE vi32 half_of(vi16 x, size_t half) { return half ? i_high((vi32)x) : i_low((vi32)x); }
INLINE vi32 product_of(vi16 a, vi16 b, size_t half) { return half_of(a, half) * half_of(b, half); }
INLINE vi32 rounded(vi32 x, uint32_t bits) { return (x + (1 << (bits - 1)) + (x >> 31)) >> (int32_t)bits; }
INLINE vi32 within(vi32 x, int32_t min, int32_t max) { return i_clamp(x, (vi32){0} + min, (vi32){0} + max); }

typedef int64_t long_lanes __attribute__((vector_size(SIMD_BYTES)));
typedef uint64_t long_bits __attribute__((vector_size(SIMD_BYTES)));

/* The product takes 64 bits. A result past 17 bits saturates whatever follows. */
NOINLINE vi32 rescaled(vi32 x, const kern_scale *scale) {
  const int64_t offset = q_rounding_offset(scale->shift, KERN_ROUNDING_TWICE, false),
                less_if_negative = offset - q_rounding_offset(scale->shift, KERN_ROUNDING_TWICE, true);
  const int32_t limit = scale->shift < 44 ? 1 << (scale->shift - 13) : INT32_MAX;
  const long_lanes pairs = (long_lanes)within(x, -limit, limit);
  long_lanes y[2] = {(long_lanes)((long_bits)pairs << 32) >> 32, pairs >> 32};
  UNROLLED (i, 2)
    y[i] = (y[i] * scale->multiplier + offset - (y[i] >> 63 & less_if_negative)) >> (int64_t)scale->shift;
  return (vi32)(((long_bits)y[0] & UINT32_MAX) | (long_bits)y[1] << 32);
}

/* The cells in one half of a bundle. */
typedef struct {
  size_t first, count;
} cells;

INLINE vi32 gate_of(const kern_integer_lstm_args *a, size_t gate, cells c) {
  vi32 y = {0};
  for (size_t side = 0; side < 2; side++) {
    const vf32 sums = load_first(a->sums[side] + gate * a->cells + c.first, c.count * sizeof(float));
    y = within(y + rescaled(__builtin_convertvector(sums, vi32), &a->scales[GATES * side + gate]), INT16_MIN,
               INT16_MAX);
  }
  return y;
}

INLINE void update_bundle(const kern_integer_lstm_args *a, const cells halves[2]) {
  static const int gate_bits[GATES] = {GATE_BITS, GATE_BITS, GATE_BITS, GATE_BITS + 1};
  const kern_shape *shape = &a->call.shape->base;
  const int doubled_cell_bits = (int)a->cell_bits + 1;
  vi16 gates[GATES], curves[GATES];
  vi32 wide[2];
  for (size_t g = 0; g < GATES; g++) {
    for (size_t h = 0; h < 2; h++) wide[h] = gate_of(a, g, halves[h]);
    curves[g] = gates[g] = i_joined(wide[0], wide[1]);
  }
  logistics_of_sizes(curves, gate_bits, GATES, GATE_BITS + 1);
  UNROLLED (g, GATES) gates[g] = g < 3 ? as_logistic(gates[g], curves[g]) : as_tangent(gates[g], curves[g]);
  UNROLLED (h, 2) {
    const vi32 old = (vi32)load_first(a->old_cells + halves[h].first, halves[h].count * sizeof(int32_t));
    wide[h] = within(rounded(half_of(gates[1], h) * old, 15) +
                         rounded(product_of(gates[0], gates[3], h), 15 + a->cell_bits),
                     a->cell_min, a->cell_max);
  }
  const vi16 cell = i_joined(wide[0], wide[1]);
  vi16 curve = cell;
  logistics_of_sizes(&curve, &doubled_cell_bits, 1, doubled_cell_bits);
  curve = as_tangent(cell, curve);
  for (size_t h = 0; h < 2; h++) {
    const cells c = halves[h];
    const vi32 y =
        within(rescaled(product_of(gates[2], curve, h), &a->scales[2 * GATES]) + shape->output_zero_point,
               shape->output_min, shape->output_max);
    store_first(a->new_cells + c.first, c.count * sizeof(int32_t), (vf32)wide[h]);
    for (size_t i = 0; i < c.count; i++) a->output[c.first + i] = (int8_t)y[i];
  }
}

static void run(const kern_call *call) {
  const kern_integer_lstm_args a = *(const kern_integer_lstm_args *)call;
  for (size_t first = 0; first < a.cells; first += Q_BUNDLE) {
    /* A bundle that has no second half repeats its first. */
    const size_t second = first + LANES < a.cells ? first + LANES : first;
    update_bundle(&a, (cells[]){{first, min_size(a.cells - first, LANES)},
                                {second, min_size(a.cells - second, LANES)}});
  }
}

const kern_kernel integer_lstm = {KERNEL("integer_lstm", INTEGER_LSTM, RANK_GENERAL),
                                  .types = KERN_TYPE_BIT(KERN_TYPE_S8), .run = run};
