/* Quantized 3x3 in five multiplies of pairs. In each column the upper two taps are a pair, and in the bottom
 * row neighbouring taps are. 3x3_sweep.h has the loops and the layout. */

/* The pairs of weights. The bottom row's (a, b, c) are packed twice, since a window may start at the first
 * input of a pair, as (a, b) (c, 0), or at the second, as (0, a) (b, c). */
enum { COLUMN_0, COLUMN_1, COLUMN_2, BOTTOM_0A, BOTTOM_BC, BOTTOM_AB, BOTTOM_C0, WEIGHT_PAIRS };
enum { OUTPUT_ROWS = 1, STEP_COLUMNS = 2, WEIGHT_VECTORS = 2 * WEIGHT_PAIRS };

#include "dwconv/q8/3x3_sweep.h"

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  static const int pairs[WEIGHT_PAIRS][2] = {{0, 3}, {1, 4}, {2, 5},     {NO_TAP, 6},
                                             {7, 8}, {6, 7}, {8, NO_TAP}};
  for (size_t bundle = 0; bundle * Q_BUNDLE < shape->output_channels; bundle++) {
    const size_t first = bundle_start(bundle, Q_BUNDLE, shape->output_channels);
    vi32 *to = (vi32 *)((char *)packed + bundle * bundle_size(shape));
    pack_header(shape, constants, first, shape->input_zero_point, to + WEIGHT_VECTORS);
    for (size_t i = 0; i < WEIGHT_PAIRS; i++)
      to = pack_pair(shape, constants, first, pairs[i][0], pairs[i][1], to);
  }
}

/* Two neighbouring columns of the three rows. */
typedef struct {
  vi32 left[2], right[2], bottom[2];
} columns;

INLINE void take_columns(sweep *s, columns *c, bool left_inside, bool right_inside, bool is_signed) {
  vi16 pixels[2][3];
  UNROLLED (i, 2) {
    if (i ? right_inside : left_inside) {
      UNROLLED (row, 3) pixels[i][row] = q_widen(peek(s, row, i && left_inside), is_signed);
    } else {
      UNROLLED (row, 3) pixels[i][row] = q_widen(SIMD_LOAD(q_bundle, s->padding), is_signed);
    }
    UNROLLED (plane, 2) (i ? c->right : c->left)[plane] = q_pair(pixels[i][0], pixels[i][1], plane);
  }
  pass_columns(s, 3, (size_t)left_inside + right_inside);
  UNROLLED (plane, 2) c->bottom[plane] = q_pair(pixels[0][2], pixels[1][2], plane);
}

INLINE void add_pair(sweep *s, vi32 sums[2], const vi32 pair[2], size_t weight) {
  if (SIMD_REGISTERS < 32) OPAQUE(s->weights); /* no register is free to keep a weight in */
  UNROLLED (plane, 2) {
    sums[plane] = q_madd_pair(sums[plane], pair[plane], s->weights[2 * weight + plane]);
    IN_ORDER(sums[plane]);
  }
}

INLINE void start_from_bias(const sweep *s, vi32 sums[2]) {
  UNROLLED (plane, 2) sums[plane] = s->weights[WEIGHT_VECTORS + plane];
}

/* The outputs whose windows start at the left of `c` and at its right. */
INLINE void step_stride1(sweep *s, columns *c, outgoing *o, size_t columns_left, vi32 *first, vi32 *second,
                         variant kind) {
  start_from_bias(s, first);
  start_from_bias(s, second);
  advance(o, 0, kind);
  add_pair(s, first, c->left, COLUMN_0);
  advance(o, 1, kind);
  add_pair(s, second, c->right, COLUMN_0);
  advance(o, 2, kind);
  add_pair(s, first, c->right, COLUMN_1);
  advance(o, 3, kind);
  add_pair(s, second, c->bottom, BOTTOM_0A);
  add_pair(s, first, c->bottom, BOTTOM_AB);
  take_columns(s, c, columns_left > 0, columns_left > 1, kind.is_signed);
  advance(o, NARROW, kind);
  add_pair(s, second, c->left, COLUMN_1);
  add_pair(s, first, c->left, COLUMN_2);
  add_pair(s, second, c->right, COLUMN_2);
  add_pair(s, first, c->bottom, BOTTOM_C0);
  advance(o, STORE, kind);
  add_pair(s, second, c->bottom, BOTTOM_BC);
}

/* Both windows start at the right of a pair. */
INLINE void step_stride2(sweep *s, columns *c, outgoing *o, size_t columns_left, bool both, vi32 *first,
                         vi32 *second, variant kind) {
  start_from_bias(s, first);
  advance(o, 0, kind);
  add_pair(s, first, c->right, COLUMN_0);
  advance(o, 1, kind);
  add_pair(s, first, c->bottom, BOTTOM_0A);
  take_columns(s, c, true, columns_left > 1, kind.is_signed);
  advance(o, 2, kind);
  add_pair(s, first, c->left, COLUMN_1);
  advance(o, 3, kind);
  add_pair(s, first, c->right, COLUMN_2);
  add_pair(s, first, c->bottom, BOTTOM_BC);
  advance(o, NARROW, kind);
  start_from_bias(s, second);
  if (both) {
    add_pair(s, second, c->right, COLUMN_0);
    add_pair(s, second, c->bottom, BOTTOM_0A);
    take_columns(s, c, true, columns_left > 3, kind.is_signed);
    add_pair(s, second, c->left, COLUMN_1);
    add_pair(s, second, c->right, COLUMN_2);
    add_pair(s, second, c->bottom, BOTTOM_BC);
  }
  advance(o, STORE, kind);
}

/* One output or `both`, with so many columns left in the row. */
INLINE void step(sweep *s, columns *c, outgoing *o, size_t columns_left, bool both, variant kind) {
  vi32 sums[4];
  fetch_ahead(s, kind.stride);
  if (kind.stride == 1)
    step_stride1(s, c, o, columns_left, sums, sums + 2, kind);
  else
    step_stride2(s, c, o, columns_left, both, sums, sums + 2, kind);
  UNROLLED (i, 4) o->sums[i] = sums[i];
  o->header = s->weights + WEIGHT_VECTORS;
  o->to[0] = take_outputs(s, 0, 1 + both);
  o->to[1] = both ? o->to[0] + s->output_step[0] : s->spare;
}

INLINE void sweep_row(sweep *s, outgoing *o, variant kind) {
  columns c;
  take_columns(s, &c, kind.stride == 1 && !s->x->pad, kind.stride == 1 || !s->x->pad, kind.is_signed);
  /* Only the last step can meet the edge. */
  const size_t steps = (s->x->outputs - 1) / 2, taken = 3 - kind.stride - s->x->pad + steps * 2 * kind.stride;
  for (size_t left = steps; left > 0; left--) step(s, &c, o, SIZE_MAX, true, kind);
  step(s, &c, o, s->x->inputs - taken, s->x->outputs % 2 == 0, kind);
}

static bool accepts(const kern_shape *shape) {
  return is_direct_3x3(shape) && shape->output_channels >= Q_BUNDLE;
}

const kern_kernel dwconv_q8_3x3 = {KERNEL("dwconv_q8_3x3", DWCONV, RANK_TUNED),
                                   .types = Q_TYPES,
                                   .accepts = accepts,
                                   .packed_size = packed_size,
                                   .pack = pack,
                                   .dwconv = run};
