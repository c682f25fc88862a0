/* Quantized kernels at any stride, for AVX-512 VNNI. Windows that lie far apart share few inputs, so this
 * keeps none from one output to the next. A quad is any four taps in a row, in the order of the weights.
 * vnni_bands.h has the outer loops, and vnni_bundle.h the packed layout. Within a band of one row:
 *
 *   for each output, for each bundle, for each quad: load, interleave and multiply */
#include "dwconv/q8/vnni_bundle.h"
#include "dwconv/select/defaults.h"

enum { MOST_TAPS = 64 };

INLINE size_t quads_of(const kern_shape *s) { return divide_up(taps_of(s), 4); }

static size_t size_spaced(const kern_shape *shape, size_t channels) {
  return bundles_size(shape, quads_of(shape), channels);
}

static void pack_spaced(const kern_shape *shape, const kern_constants *constants, size_t first, size_t end,
                        void *to) {
  int16_t taps[MOST_TAPS];
  for (size_t i = 0; i < MOST_TAPS; i++) taps[i] = (int16_t)(i < taps_of(shape) ? (int)i : NO_TAP);
  pack_bundles(shape, constants, first, end, taps, quads_of(shape), false, to);
}

typedef struct {
  decoder decode;
  encoder encode;
  const size_t *offsets; /* of each tap from its window's corner. Those that fill up the last quad have 0 */
  size_t quads, plane_size;
} layer;

INLINE vu8 convolve_bundle(const layer *l, uintptr_t corner, uint64_t padded, byte_mask channels,
                           const char *bundle, kern_rounding rounding, bool large) {
  vi32 sums[PLANES];
  UNROLLED (plane, PLANES) sums[plane] = *(const vi32 *)(bundle + plane * l->plane_size);
  bundle += sizeof(vi32);
  const size_t *offsets = l->offsets, *end = offsets + 4 * l->quads;
  do {
    vu8 taps[4];
    UNROLLED (i, 4) {
      const uint8_t *from = (const uint8_t *)(corner + offsets[i]); // NOLINT(performance-no-int-to-ptr)
      taps[i] = padded >> i & 1 ? l->decode.padding : load_bundle(&l->decode, from, channels);
    }
    const pairs first = pair_up(taps[0], taps[1]), last = pair_up(taps[2], taps[3]);
    UNROLLED (plane, PLANES)
      sums[plane] = q_madd_quad(sums[plane], quad_of(first, last, plane),
                                *(const vi32 *)(bundle + plane * l->plane_size));
    bundle += sizeof(vi32), padded >>= 4, offsets += 4;
  } while (offsets != end);
  narrowing pixel;
  UNROLLED (plane, PLANES)
    narrow_plane(&pixel, q_rescale(sums[plane], q_scale_at(bundle, plane, l->plane_size), rounding, large),
                 plane);
  vu8 bytes;
  to_bytes(&l->encode, &pixel, 1, &bytes);
  return bytes;
}

INLINE void convolve_row(const band *given, const size_t *offsets, kern_rounding rounding, bool large) {
  const band b = *given; /* copies, which stores cannot alias */
  const view v = *b.v;
  const layer l = {decoder_of(v.shape), encoder_of(v.shape), offsets, quads_of(v.shape),
                   plane_size(v.shape, quads_of(v.shape))};
  const bool has_padded_rows = reaches_padding(&v.y, b.y, b.y);
  uintptr_t corner =
      (uintptr_t)v.input + (b.y * v.y.stride - v.y.pad) * v.y.input_step - v.x.pad * v.x.input_step;
  uint8_t *output = output_row(&v, b.y);
  for (size_t x = 0; x < v.x.outputs; x++, corner += v.x.stride * v.x.input_step, output += v.x.output_step) {
    const bool is_padded = has_padded_rows || reaches_padding(&v.x, x, x);
    const uint64_t padded = is_padded ? padded_taps(b.v, b.y, x) : 0;
    const char *bundle = b.packed;
    for (size_t c = b.first; c < b.end; c += SIMD_BYTES, bundle += PLANES * l.plane_size) {
      const byte_mask channels = first_bytes(b.end - c);
      store_bytes(output + c, channels,
                  is_padded ? convolve_bundle(&l, corner + c, padded, channels, bundle, rounding, large)
                            : convolve_bundle(&l, corner + c, 0, channels, bundle, rounding, large));
    }
  }
}

static void convolve_spaced(const band *b) {
  const view *v = b->v;
  size_t offsets[MOST_TAPS + 3];
  list_tap_offsets(v, offsets);
  UNROLLED (i, 3) offsets[taps_of(v->shape) + i] = 0;
  WITH_ROUNDING(v->shape, convolve_row, b, offsets);
}

static band_loop *loop_spaced(const kern_shape *shape) {
  (void)shape;
  return convolve_spaced;
}

FULL_WIDTH_ONLY bool accepts(const kern_shape *s) { return s->kernel_height <= MOST_TAPS / s->kernel_width; }

QUAD_FUNCTIONS(dwconv_q8_quads_spaced, size_spaced, pack_spaced, loop_spaced, {1, 1});
QUAD_KERNEL(dwconv_q8_quads_spaced, dwconv_q8_quads_spaced_half, accepts, false, false, RANK_ALTERNATIVE - 1,
            declines_close_windows);
