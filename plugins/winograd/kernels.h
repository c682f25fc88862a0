/* Winograd's method on squares as kernels, one for each side of a tile. The including file defines
 * can_compute(shape, side). */
#pragma once

#include "winograd/blocks.h"
#include "winograd/costs.h"
#include "winograd/pack.h"

static bool can_take(const kern_shape *s, size_t side) {
  const size_t least_inputs = HAS_MASKS && UNIT_TAPS == 1 ? CHUNK / 2 : CHUNK; /* floats load under masks */
  return s->kernel_height == TAPS && s->kernel_width == TAPS && has_usable_channels(s, least_inputs) &&
         can_compute(s, side);
}

static double cost_of_squares(const kern_shape *s, size_t side, const kern_machine *m) {
  enum { TRANSFORM_PER_POINT = 6 };
  const kern_extended_shape *e = kern_extended(s);
  const double tiles = (double)divide_up(e->typical_height, side) * (double)divide_up(e->typical_width, side);
  return cost_with_tiles(products_of(s, side), tiles, TRANSFORM_PER_POINT, m);
}

static const char *objection(const kern_shape *s, size_t side, size_t other_side, const kern_machine *m) {
  const double cost = cost_of_squares(s, side, m);
  const char *against_all = objection_to_cost(cost, s, m);
  if (against_all) return against_all;
  return can_take(s, other_side) && cost_of_squares(s, other_side, m) < cost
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
  static size_t name##_packed_size(const kern_shape *s) {                                                    \
    return (size_t)packed_bytes(products_of(s, side));                                                       \
  }                                                                                                          \
  static void name##_pack(const kern_shape *s, const kern_constants *constants, void *packed) {              \
    pack_weights(s, constants, packed, side);                                                                \
  }                                                                                                          \
  static size_t name##_scratch_size(const kern_shape *s) { return scratch_bytes(products_of(s, side)); }     \
  const kern_kernel name = {KERNEL(#name, WINOGRAD, RANK_SPECIAL + (side)),                                  \
                            .accepts = name##_accepts,                                                       \
                            .declines = name##_declines,                                                     \
                            .packed_size = name##_packed_size,                                               \
                            .pack = name##_pack,                                                             \
                            .run = name##_run,                                                               \
                            .scratch_size = name##_scratch_size,                                             \
                            __VA_ARGS__}
