/* Winograd's method as kernels, one for each side of a tile, and the cost model that chooses among them and
 * direct sums. The including file defines can_compute(shape, side). */
#pragma once

#include "winograd/blocks.h"
#include "winograd/pack.h"

/* A vector of inputs and one of outputs must be full. Packed weights stay within what a size_t can count. */
static bool can_take(const kern_shape *s, size_t side) {
  return s->input_channels >= CHUNK && s->output_channels >= LANES &&
         (uint64_t)s->input_channels * s->output_channels <= 1 << 23 && can_compute(s, side);
}

/* ---- Costs, in the time of one vector's multiply-add. Measured on Zen 3 ---- */

/* For weights that are read once, from the nearest cache that holds them beside other layers' data. */
static double streaming_cost(double bytes, const kern_machine *m) {
  const bool is_in_l3 = bytes <= (double)m->l3_bytes * 0.6;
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
  const double weights = (double)(divide_up(s->output_channels, LANES) * TAPS * TAPS * units_of(s));
  return together(weights * (double)e->typical_height * (double)e->typical_width,
                  streaming_cost(weights * SIMD_BYTES / UNIT_TAPS, m));
}

static double cost_with_tiles(const kern_shape *s, size_t side, const kern_machine *m) {
  enum { TRANSFORM_PER_POINT = 6, STARTING_UNITS = 3, LEAST_TILES = 5 };
  const kern_extended_shape *e = kern_extended(s);
  const double tiles = (double)divide_up(e->typical_height, side) * (double)divide_up(e->typical_width, side);
  const double points = (double)points_of(side), vectors = (double)divide_up(s->output_channels, LANES);
  const double most = (double)most_tiles(s, side, m), blocks = tiles > most ? tiles / most : 1;
  const double products =
      (tiles < LEAST_TILES ? LEAST_TILES : tiles) * points * vectors * (double)(units_of(s) + STARTING_UNITS);
  return together(products, blocks * streaming_cost((double)packed_bytes(s, side), m)) +
         tiles * points * TRANSFORM_PER_POINT * (vectors + (double)divide_up(s->input_channels, CHUNK));
}

static const char *objection(const kern_shape *s, size_t side, size_t other_side, const kern_machine *m) {
  const double cost = cost_with_tiles(s, side, m);
  if (cost > 0.9 * cost_of_direct_sums(s, m)) return "Winograd's transforms would cost what they save.";
  return can_take(s, other_side) && cost_with_tiles(s, other_side, m) < cost
             ? "For this image and these caches, its tiles cost less than the other size."
             : NULL;
}

/* ---- The kernels. The last arguments set members ---- */

#define WINOGRAD_KERNEL(name, side, other_side, ...)                                                         \
  static void name##_transform(const kern_dwconv_args *a, corner c, size_t tiles, char *to, size_t step) {   \
    transform_block(a, c, tiles, to, step, side);                                                            \
  }                                                                                                          \
  static void name##_finish(const kern_conv_args *args, corner c, size_t tiles, const char *sums,            \
                            const char *header, size_t channel) {                                            \
    finish_block(args, c, tiles, sums, header, channel, side);                                               \
  }                                                                                                          \
  static void name##_run(const kern_call *call) {                                                            \
    convolve((const kern_winograd_args *)call, &(tile_form){side, name##_transform, name##_finish});         \
  }                                                                                                          \
  static bool name##_accepts(const kern_shape *s) { return can_take(s, side); }                              \
  static const char *name##_declines(const kern_shape *s, const kern_machine *m) {                           \
    return objection(s, side, other_side, m);                                                                \
  }                                                                                                          \
  static size_t name##_packed_size(const kern_shape *s) { return (size_t)packed_bytes(s, side); }            \
  static void name##_pack(const kern_shape *s, const kern_constants *constants, void *packed) {              \
    pack_weights(s, constants, packed, side);                                                                \
  }                                                                                                          \
  static size_t name##_scratch_size(const kern_shape *s) { return scratch_bytes(s, side); }                  \
  const kern_kernel name = {KERNEL(#name, WINOGRAD, RANK_SPECIAL + (side)),                                  \
                            .accepts = name##_accepts,                                                       \
                            .declines = name##_declines,                                                     \
                            .packed_size = name##_packed_size,                                               \
                            .pack = name##_pack,                                                             \
                            .run = name##_run,                                                               \
                            .scratch_size = name##_scratch_size,                                             \
                            __VA_ARGS__}
