/* Quantized 3x3 on up to 32 channels, for AVX-512 VNNI. A vector holds as many neighbouring pixels as fit, so
 * a tap further right is a load from one pixel further on. A quad is the three taps of one kernel row.
 *
 *   for each band of rows, for each vector of pixels along it
 *     for each row of inputs: make its quads, which stay in registers for the rows of outputs below
 *
 * It packs one bundle as vnni_bundle.h does, with the channels repeated. The constants of the kernel for any
 * number of channels follow, since images with gaps between their pixels go to that one. */
#include "dwconv/q8/vnni_bundle.h"
#include "dwconv/select/defaults.h"
#include "simd/x86_byte_picker.h"

extern const kern_kernel dwconv_q8_quads_3x3;

enum { VECTORS = 3, BAND_ROWS = 16 };

INLINE size_t pixels_per_vector(const kern_shape *s) { return SIMD_BYTES / s->output_channels; }
INLINE size_t own_size(const kern_shape *s) { return bundles_size(s, VECTORS, SIMD_BYTES); }

static bool accepts(const kern_shape *s) {
  return pixels_per_vector(s) >= 2 && dwconv_q8_quads_3x3.accepts(s) && s->dilation_width == 1;
}

static size_t packed_size(const kern_shape *s) { return own_size(s) + dwconv_q8_quads_3x3.packed_size(s); }

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  static const int16_t taps[VECTORS * 4] = {0, 1, 2, NO_TAP, 3, 4, 5, NO_TAP, 6, 7, 8, NO_TAP};
  pack_bundles(s, constants, 0, SIMD_BYTES, taps, VECTORS, true, packed);
  dwconv_q8_quads_3x3.pack(s, constants, (char *)packed + own_size(s));
}

/* Stride 2 picks every other pixel from two vectors. That is one permute if pixels are whole 32-bit lanes. */
typedef enum { EVERY_PIXEL, PICK_LANES, PICK_BYTES } picking;

typedef struct {
  vi32 lanes;
  byte_picker bytes;
} picker;

INLINE size_t stride_of(picking kind) { return kind == EVERY_PIXEL ? 1 : 2; }

/* For the pixels from `first`, which is 0 or 1. */
INLINE void make_picker(picker *p, size_t channels, size_t first, picking kind) {
  if (kind == PICK_LANES) {
    const vi32 numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const vi32 pixels = numbers * (int32_t)divide_up(256, channels / 4) >> 8; /* numbers / lanes of a pixel */
    p->lanes = numbers + (pixels + (int32_t)first) * (int32_t)(channels / 4);
    return;
  }
  for (size_t i = 0, skipped = first * channels, left = channels; i < SIMD_BYTES; i++) {
    byte_picker_set(&p->bytes, i, i + skipped);
    if (--left == 0) skipped += left = channels;
  }
}

INLINE vu8 pick(const picker *p, vu8 a, vu8 b, picking kind) {
  if (kind == PICK_LANES) return (vu8)_mm512_permutex2var_epi32((vi64)a, (vi64)p->lanes, (vi64)b);
  return pick_bytes_of_two(&p->bytes, a, b);
}

/* What stays the same down a column of vectors. At stride 1 there is a load for each tap. At stride 2 two
 * loads hold the first two taps, and two more, one pixel further on, the third. */
typedef struct {
  decoder decode;
  picker even_pixels, odd_pixels;
  size_t offsets[4]; /* of the loads from a row's start, wrapping */
  byte_mask masks[4], outputs;
} column;

typedef struct {
  vi32 plane[PLANES];
} quads;

INLINE quads quads_of_row(const column *c, const view *v, size_t padded_row, picking kind) {
  const size_t row = padded_row - v->y.pad, stride = stride_of(kind);
  const vi32 padding = (vi32)c->decode.padding;
  if (__builtin_expect(row >= v->y.inputs, 0)) return (quads){{padding, padding, padding, padding}};
  const uintptr_t start = (uintptr_t)v->input + row * v->y.input_step;
  vu8 x[4];
  UNROLLED (i, 2 + stride) {
    const uint8_t *from = (const uint8_t *)(start + c->offsets[i]); // NOLINT(performance-no-int-to-ptr)
    x[i] = load_bundle(&c->decode, from, c->masks[i]);
  }
  if (stride == 2) {
    const vu8 left = pick(&c->even_pixels, x[0], x[1], kind);
    x[1] = pick(&c->odd_pixels, x[0], x[1], kind);
    x[2] = pick(&c->odd_pixels, x[2], x[3], kind);
    x[0] = left;
  }
  const pairs first = pair_up(x[0], x[1]), last = pair_up(x[2], x[2]);
  quads made;
  UNROLLED (plane, PLANES) made.plane[plane] = quad_of(first, last, plane);
  return made;
}

INLINE void go_down(const view *v, const column *c, const encoder *encode, size_t y, size_t end,
                    uint8_t *output, picking kind, rescaling method, bool is_rectified) {
  const size_t size = plane_size_for(method, VECTORS), stride = stride_of(kind);
  quads rows[3];
  UNROLLED (r, 3 - stride) rows[stride + r] = quads_of_row(c, v, y * stride + r, kind);
  for (; y < end; y++, output += v->y.output_step) {
    UNROLLED (r, 3) rows[r] = r + stride < 3 ? rows[r + stride] : quads_of_row(c, v, y * stride + r, kind);
    const char *bundle = v->packed;
    OPAQUE(bundle); /* load the weights again rather than spill them */
    narrowing pixels;
    UNROLLED (plane, PLANES) {
      const vi32 *packed = (const vi32 *)(bundle + plane * size);
      vi32 sum = packed[0];
      UNROLLED (r, 3) sum = q_madd_quad(sum, rows[r].plane[plane], packed[1 + r]);
      narrow_plane(&pixels, rescale_by(method, is_rectified, sum, packed + 1 + VECTORS), plane);
    }
    vu8 bytes;
    to_bytes(encode, &pixels, 1, &bytes);
    store_bytes(output, c->outputs, bytes);
  }
}

/* For `count` outputs from column `x`. */
INLINE void place_column(column *c, const view *v, size_t x, size_t count, size_t stride) {
  const size_t channels = v->x.input_step;
  size_t first = 0, end = 0;
  clip(&v->x, x * stride, (count - 1) * stride + 3, &first, &end);
  UNROLLED (i, 2 + stride) {
    const size_t at = stride == 1 ? i * channels : i / 2 * channels + i % 2 * SIMD_BYTES;
    c->offsets[i] = (x * stride - v->x.pad) * channels + at;
    c->masks[i] = first_bytes(end * channels - min_size(at, end * channels)) &
                  ~first_bytes(first * channels - min_size(at, first * channels));
  }
  c->outputs = first_bytes(count * channels);
}

INLINE void convolve(const view *given, picking kind, rescaling method, bool is_rectified) {
  const view v = *given; /* a copy, which stores cannot alias */
  const size_t width = pixels_per_vector(v.shape), stride = stride_of(kind);
  const encoder encode = encoder_of(v.shape);
  column c = {.decode = decoder_of(v.shape)};
  if (stride == 2) {
    make_picker(&c.even_pixels, v.shape->output_channels, 0, kind);
    make_picker(&c.odd_pixels, v.shape->output_channels, 1, kind);
  }
  const size_t height = even_part(v.y.outputs, BAND_ROWS, 1);
  for (size_t y = 0; y < v.y.outputs; y += height)
    for (size_t x = 0; x < v.x.outputs; x += width) {
      place_column(&c, &v, x, min_size(width, v.x.outputs - x), stride);
      go_down(&v, &c, &encode, y, min_size(y + height, v.y.outputs),
              v.output + y * v.y.output_step + x * v.x.output_step, kind, method, is_rectified);
    }
}

/* A function for each, so that each has the registers to itself. */
#define FOR_EACH_PICKING(name, ...)                                                                          \
  static void name##_every_pixel(const view *v) { convolve(v, EVERY_PIXEL, __VA_ARGS__); }                   \
  static void name##_lanes(const view *v) { convolve(v, PICK_LANES, __VA_ARGS__); }                          \
  static void name##_bytes(const view *v) { convolve(v, PICK_BYTES, __VA_ARGS__); }                          \
  static void (*const name[])(const view *v) = {name##_every_pixel, name##_lanes, name##_bytes}
FOR_EACH_PICKING(by_float, BY_FLOAT, false);
FOR_EACH_PICKING(by_integer, BY_INTEGER, false);
FOR_EACH_PICKING(by_split_scale, BY_SPLIT_SCALE, false);
FOR_EACH_PICKING(rectified, BY_SPLIT_SCALE, true);

static void run(const kern_dwconv_args *args) {
  const kern_shape *s = args->shape;
  if (args->input_pixel_stride == s->input_channels && args->output_pixel_stride == s->output_channels) {
    const picking at = s->stride_width == 1 ? EVERY_PIXEL : s->output_channels % 4 ? PICK_BYTES : PICK_LANES;
    if (s->rounding == KERN_ROUNDING_FLOAT)
      for_each_view(args, by_float[at]);
    else if (!is_split((const vi32 *)args->constants + 1 + VECTORS))
      for_each_view(args, by_integer[at]);
    else
      for_each_view(args, q_output_form_of(s) == Q_OUTPUT_RECTIFIED ? rectified[at] : by_split_scale[at]);
    return;
  }
  kern_dwconv_args with_gaps = *args;
  with_gaps.constants = (const char *)args->constants + own_size(s);
  dwconv_q8_quads_3x3.dwconv(&with_gaps);
}

const kern_kernel dwconv_q8_quads_3x3_narrow = {
    KERNEL("dwconv_q8_quads_3x3_narrow", DWCONV, RANK_SPECIAL + 1),
    .types = Q_TYPES,
    .accepts = accepts,
    .packed_size = packed_size,
    .pack = pack,
    .dwconv = run,
    .declines = declines_picking_bytes};
