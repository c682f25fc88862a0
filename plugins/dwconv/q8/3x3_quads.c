/* Quantized 3x3 in three dot products, for NEON and AVX-VNNI. A quad is four rows of one column. At stride 1,
 * its upper three serve one row of outputs and its lower three the next. 3x3_sweep.h has the loops and the
 * layout. */

enum { OUTPUT_ROWS = 2, STEP_COLUMNS = 1, WEIGHT_VECTORS = 3 * OUTPUT_ROWS * 2 };

#include "dwconv/q8/3x3_sweep.h"

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  for (size_t bundle = 0; bundle * Q_BUNDLE < shape->output_channels; bundle++) {
    const size_t first = bundle_start(bundle, Q_BUNDLE, shape->output_channels);
    vi32 *to = (vi32 *)((char *)packed + bundle * bundle_size(shape));
    pack_header(shape, constants, first, quad_input_zero(shape), to + WEIGHT_VECTORS);
    for (size_t row = 0; row < OUTPUT_ROWS; row++)
      for (size_t kx = 0; kx < 3; kx++, to += 2) {
        vi16 taps[4] = {{0}};
        for (size_t ky = 0; ky < 3; ky++)
          taps[row + ky] = centred_weights(shape, constants, 3 * ky + kx, first);
        pack_quads(taps, to);
      }
  }
}

typedef struct {
  vi32 quads[3][OUTPUT_ROWS][2]; /* of the window's three columns */
  vi32 weights[WEIGHT_VECTORS];
} registers;

INLINE void take_quads(sweep *s, bool inside, variant kind, vi32 quads[OUTPUT_ROWS][2]) {
  q_bundle rows[INPUT_ROWS];
  UNROLLED (row, 3 + kind.stride) rows[row] = inside ? peek(s, row, 0) : SIMD_LOAD(q_bundle, s->padding);
  pass_columns(s, 3 + kind.stride, inside);
  UNROLLED (row, OUTPUT_ROWS) {
    const q_bundle *from = rows + row * (kind.stride - 1);
    q_quads(from[0], from[1], from[2], from[3], quads[row]);
    if (kind.is_signed != Q_QUAD_INPUT_SIGNED)
      UNROLLED (plane, 2) quads[row][plane] = (vi32)((vu8)quads[row][plane] ^ 0x80);
  }
}

INLINE void step(sweep *s, registers *r, outgoing *o, bool ends_inside, variant kind) {
  fetch_ahead(s, kind.stride);
  UNROLLED (kx, 3 - kind.stride)
    UNROLLED (row, OUTPUT_ROWS)
      UNROLLED (plane, 2) r->quads[kx][row][plane] = r->quads[kx + kind.stride][row][plane];
  UNROLLED (i, kind.stride)
    take_quads(s, i + 1 < kind.stride || ends_inside, kind, r->quads[3 - kind.stride + i]);
  const vi32 *header = s->weights + WEIGHT_VECTORS;
  vi32 sums[OUTPUT_ROWS][2];
  UNROLLED (kx, 3)
    UNROLLED (row, OUTPUT_ROWS) {
      advance(o, OUTPUT_ROWS * kx + row, kind);
      UNROLLED (plane, 2)
        sums[row][plane] = q_madd_quad(kx ? sums[row][plane] : header[plane], r->quads[kx][row][plane],
                                       r->weights[(3 * row + kx) * 2 + plane]);
    }
  o->header = header;
  UNROLLED (row, OUTPUT_ROWS) {
    UNROLLED (plane, 2) o->sums[2 * row + plane] = sums[row][plane];
    o->to[row] = take_outputs(s, row, 1);
  }
}

INLINE void sweep_row(sweep *s, outgoing *o, variant kind) {
  registers r;
  UNROLLED (i, WEIGHT_VECTORS) r.weights[i] = s->weights[i];
  UNROLLED (kx, 3 - kind.stride) take_quads(s, kx >= s->x->pad, kind, r.quads[kx + kind.stride]);
  for (size_t left = s->x->outputs - 1; left > 0; left--) step(s, &r, o, true, kind);
  step(s, &r, o, !ends_on_padding(s->x, s->x->outputs - 1), kind);
}

static bool accepts(const kern_shape *shape) {
  return is_direct_3x3(shape) && shape->output_channels >= Q_BUNDLE && weights_fit_quads(shape);
}

/* At stride 2 no quad is used twice, and on x86 making one takes longer than its dot product saves. */
static const char *declines(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
#ifdef SIMD_X86
  if (shape->stride_width == 2) return "at stride 2, pairs of taps are faster than quads";
#endif
  (void)shape;
  return NULL;
}

const kern_kernel dwconv_q8_dot_3x3 = {KERNEL("dwconv_q8_dot_3x3", DWCONV, RANK_TUNED + 1),
                                       .types = Q_TYPES,
                                       .accepts = accepts,
                                       .declines = declines,
                                       .packed_size = packed_size,
                                       .pack = pack,
                                       .dwconv = run};
