/* Quantized kernels at any stride, on pairs of 16-bit taps. Windows that lie far apart share few inputs, so
 * this loads each tap where it lies. A pair is any two taps in a row, in the order of the weights.
 *
 *   for each row of outputs, each tile along it, each bundle, each pair
 *
 * A bundle is packed as its header, and then two planes for each pair. */
#include "dwconv/q8/common.h"
#include "dwconv/select/defaults.h"

enum { TILE = 4, MOST_TAPS = 64 };

INLINE size_t bundle_size(const kern_shape *s) {
  return header_size(s) + divide_up(taps_of(s), 2) * 2 * SIMD_BYTES;
}
static size_t packed_size(const kern_shape *s) {
  return divide_up(s->output_channels, Q_BUNDLE) * bundle_size(s);
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const int taps = (int)taps_of(s);
  for (size_t i = 0; i * Q_BUNDLE < s->output_channels; i++) {
    const size_t first = bundle_start(i, Q_BUNDLE, s->output_channels);
    vi32 *to = pack_header(s, constants, first, s->input_zero_point, (char *)packed + i * bundle_size(s));
    for (int tap = 0; tap < taps; tap += 2)
      to = pack_pair(s, constants, first, tap, tap + 1 < taps ? tap + 1 : NO_TAP, to);
  }
}

/* A short tile repeats its last output. */
typedef struct {
  uintptr_t corners[TILE]; /* of the windows, which may lie in the padding */
  uint64_t padded[TILE];   /* as padded_taps() gives them */
  uint8_t *outputs[TILE];
  size_t offsets[MOST_TAPS + 1]; /* of the taps from a corner. The last one comes twice */
} tile;

INLINE void convolve_tile(const view *v, const tile *t, bool has_padding, bool is_signed) {
  const kern_shape *s = v->shape;
  const q_bounds bounds = q_bounds_of(s);
  const size_t channels = s->output_channels, taps = taps_of(s), header_vectors = header_size(s) / SIMD_BYTES;
  const vi16 padding = (vi16){0} + (int16_t)s->input_zero_point;
  const vi32 *weights = v->packed;
  for (size_t i = 0; i * Q_BUNDLE < channels; i++) {
    const vi32 *header = weights;
    const size_t channel = bundle_start(i, Q_BUNDLE, channels);
    vi32 sums[TILE][2];
    UNROLLED (p, TILE)
      UNROLLED (plane, 2) sums[p][plane] = header[plane];
    weights += header_vectors;
    for (size_t tap = 0; tap < taps; tap += 2, weights += 2)
      UNROLLED (p, TILE) {
        vi16 x[2];
        UNROLLED (k, 2) {
          const void *from =
              (const void *)(t->corners[p] + channel + t->offsets[tap + k]); // NOLINT(*-int-to-ptr)
          x[k] = has_padding && t->padded[p] >> (tap + k) & 1 ? padding
                                                              : q_widen(SIMD_LOAD(q_bundle, from), is_signed);
        }
        UNROLLED (plane, 2) {
          sums[p][plane] = q_madd_pair(sums[p][plane], q_pair(x[0], x[1], plane), weights[plane]);
          IN_ORDER(sums[p][plane]);
        }
      }
    UNROLLED (p, TILE / 2)
      q_store_bundles(t->outputs[2 * p] + channel, t->outputs[2 * p + 1] + channel,
                      requantize_two(sums[2 * p], sums[2 * p + 1], header, q_scale_size(s), &bounds,
                                     s->rounding, s->large_scales));
  }
}

static void convolve(const view *given) {
  const view v = with_long_rows(given);
  const bool is_signed = v.shape->type == KERN_TYPE_S8;
  tile t;
  list_tap_offsets(&v, t.offsets);
  t.offsets[taps_of(v.shape)] = t.offsets[taps_of(v.shape) - 1];
  for (size_t y = 0; y < v.y.outputs; y++)
    for (size_t first = 0; first < v.x.outputs; first += TILE) {
      const size_t last = min_size(first + TILE, v.x.outputs) - 1;
      const bool has_padding = reaches_padding(&v.y, y, y) || reaches_padding(&v.x, first, last);
      UNROLLED (p, TILE) {
        const size_t x = min_size(first + p, last);
        t.corners[p] = (uintptr_t)v.input + (y * v.y.stride - v.y.pad) * v.y.input_step +
                       (x * v.x.stride - v.x.pad) * v.x.input_step;
        t.outputs[p] = v.output + y * v.y.output_step + x * v.x.output_step;
        t.padded[p] = has_padding ? padded_taps(&v, y, x) : 0;
      }
      WITH_CONSTANT(form, 1 + has_padding + 2 * is_signed, 4, convolve_tile(&v, &t, form % 2 == 0, form > 2));
    }
}

static void run(const kern_dwconv_args *args) { for_each_view(args, convolve); }

static bool accepts(const kern_shape *s) {
  return s->kernel_height <= MOST_TAPS / s->kernel_width && s->output_channels >= Q_BUNDLE &&
         s->multiplier == 1;
}

const kern_kernel dwconv_q8_spaced = {KERNEL("dwconv_q8_spaced", DWCONV, RANK_ALTERNATIVE - 1),
                                      .types = Q_TYPES,
                                      .accepts = accepts,
                                      .packed_size = packed_size,
                                      .pack = pack,
                                      .dwconv = run,
                                      .declines = declines_overlapping_windows};
