/* Whether Winograd's method pays. Costs are in the time of one vector's multiply-add, and were measured on
 * Zen 3. */
#pragma once

#include "product/costs.h"
#include "taps.h"
#include "winograd/layout.h"

/* A method must be expected to take no more than this share of the time of the one that it replaces. */
#define MARGIN 0.9

/* A vector of outputs must be full, and one of inputs have `least_inputs`. Packed weights stay within what a
 * size_t can count. */
static bool has_usable_channels(const kern_shape *s, size_t least_inputs) {
  return s->input_channels >= least_inputs && s->output_channels >= LANES &&
         (uint64_t)s->input_channels * s->output_channels <= 1 << 23;
}

/* For weights that are read once, from the nearest cache that holds them beside other layers' data. */
static double streaming_cost(double bytes, const kern_machine *m) {
  const bool is_in_l3 = bytes <= (double)m->l3_bytes * 0.3;
  const double bytes_at_a_time = bytes <= (double)m->l2_bytes / 2             ? 16
                                 : is_in_l3 && m->traits & KERN_TRAIT_FAST_L3 ? 8
                                 : is_in_l3                                   ? 4
                                                                              : 2.5;
  return bytes / bytes_at_a_time;
}

/* The two overlap, but not perfectly. */
static double together(double a, double b) { return a > b ? a + b / 4 : b + a / 4; }

static double cost_of_direct_sums(const kern_shape *s, const kern_machine *m) {
  const kern_extended_shape *e = kern_extended(s);
  const double vectors = (double)divide_up(s->output_channels, LANES),
               weights = vectors * (double)(taps_of(s) * divide_up(s->input_channels, UNIT_TAPS));
  /* Bytes are widened as their patches are copied, which takes half as long as a vector of sums. */
  const double pixels = (double)e->typical_height * (double)e->typical_width,
               copying = UNIT_TAPS > 1 ? weights / vectors / 2 : 0,
               plainly = together((weights + copying) * pixels,
                                  streaming_cost(weights * SIMD_BYTES / UNIT_TAPS, m));
  if (e->precision != KERN_PRECISION_16_BITS) return plainly;
  /* These sums get the margin that is asked of Winograd's, so that the fast mode is never the slower one. */
  const double rounded = together(cost_in_16_bits(weights / vectors, vectors, e->copied_runs) * pixels,
                                  streaming_cost(weights * SIMD_BYTES / 2, m)) /
                         MARGIN;
  return rounded < plainly ? rounded : plainly;
}

/* `per_point` is the cost of transforming one vector of inputs or of sums. */
static double cost_with_tiles(products p, double tiles, double per_point, const kern_machine *m) {
  /* Fewer tiles would wait for their sums, which integers get in one cycle. */
  enum { STARTING_UNITS = 3, LEAST_TILES = UNIT_TAPS > 1 ? 3 : 5 };
  const double points = (double)p.points, vectors = (double)divide_up(p.channels, LANES);
  const double most = (double)most_tiles(p, m), blocks = tiles > most ? tiles / most : 1;
  const double multiplying =
      (tiles < LEAST_TILES ? LEAST_TILES : tiles) * points * vectors * (double)(units_of(p) + STARTING_UNITS);
  return together(multiplying, blocks * streaming_cost((double)packed_bytes(p), m)) +
         tiles * points * per_point * (vectors + (double)divide_up(p.depth, CHUNK));
}

static const char *objection_to_cost(double cost, const kern_shape *s, const kern_machine *m) {
  return cost > MARGIN * cost_of_direct_sums(s, m) ? "Winograd's transforms would cost what they save."
                                                   : NULL;
}
