/* PRODUCT of a dynamic-range or a quantized layer on x86's multiply of bytes, for weights that are nearly all
 * in small quads. Trained weights are, if the whole layer has one scale or the range is reduced to 7 bits.
 *
 * The weights are packed less their zero points. In place of those, a header says where its outliers are.
 * They follow the last group. */
#include "product/octets.h"

#define HAS_OUTLIERS
#define HAS_BYTE_OUTPUTS
#include "product/byte_dots.h"

/* A last vector may repeat columns of the one before. */
static size_t size_with_outliers(const kern_shape *s) {
  const size_t most = QUAD * large_quads(s);
  return packed_size(s) + (most + min_size(most, LANES * s->input_channels)) * sizeof(outlier);
}

/* ---- Packing. One vector of a group is rewritten at a time, from how byte_layout.h leaves it ---- */

typedef struct {
  vi32 zero_points;
  size_t depth, first_lane, used_lanes;
  outlier *next;
} vector_packing;

/* Returns the weights that stay. */
static uint32_t take_out_outliers(vector_packing *p, size_t lane, size_t first, uint32_t stored) {
  uint32_t kept = 0;
  int32_t sizes[2] = {0}; /* of the positive weights so far, and of the negative ones */
  for (size_t k = first; k < min_size(first + QUAD, p->depth) && lane < p->used_lanes; k++) {
    const int32_t weight = (int8_t)(stored >> 8 * (k - first)) - p->zero_points[lane], size = abs(weight);
    if (sizes[weight < 0] + size <= KERN_SMALL_QUAD_SUM)
      sizes[weight < 0] += size, kept |= (uint32_t)(uint8_t)weight << 8 * (k - first);
    else
      *p->next++ = (outlier){(unsigned)place_in_halves(k) & ((1 << TAP_BITS) - 1),
                             (unsigned)(p->first_lane + lane) & 63, weight};
  }
  return kept;
}

/* The quads of half the lanes, from that one, in the unit that starts at tap `first`. */
INLINE vu32 small_quads_from(vector_packing *p, vu32 stored, vi16 zero_points, size_t lane, size_t first) {
  const vi16 even = ((vi16)((vu16)stored << 8) >> 8) - zero_points, odd = ((vi16)stored >> 8) - zero_points,
             zero = {0}, ones = zero + 1;
  const vi32 sum = q_madd_pair((vi32){0}, (vi32)(even + odd), (vi32)ones),
             positive =
                 q_madd_pair((vi32){0}, (vi32)((even & (even > zero)) + (odd & (odd > zero))), (vi32)ones);
  vu32 quads = (vu32)(((vu16)even & 255) | (vu16)odd << 8);
  const bool is_whole = first + UNIT_TAPS <= p->depth && p->used_lanes == LANES;
  const vi32 is_large =
      (positive > KERN_SMALL_QUAD_SUM) | (positive - sum > KERN_SMALL_QUAD_SUM) | -(int32_t)!is_whole;
  if (!any_is_nan((vf32)is_large)) return quads;
  for (size_t i = 0; i < LANES; i++)
    if (is_large[i]) quads[i] = take_out_outliers(p, lane + i / 2, first + i % 2 * QUAD, stored[i]);
  return quads;
}

static void repack_vector(vector_packing *p, vu32 *unit, size_t vectors) {
  enum { HALF = LANES / 2 };
  vi16 zero_points[2];
  for (size_t i = 0; i < LANES * QUAD; i++)
    zero_points[i / QUAD / HALF][i % (QUAD * HALF)] = (int16_t)p->zero_points[i / QUAD];
  for (size_t first = 0; first < p->depth; first += UNIT_TAPS, unit += 2 * vectors) {
    const vu32 a = small_quads_from(p, unit[0], zero_points[0], 0, first),
               b = small_quads_from(p, unit[1], zero_points[1], HALF, first);
    UNROLLED (half, 2)
      unit[half] = (vu32)_mm256_permute4x64_epi64(
          _mm256_packus_epi32((vi64)(a >> 16 * half & 0xFFFF), (vi64)(b >> 16 * half & 0xFFFF)), 0xD8);
  }
}

static void pack_small(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t columns = s->output_channels;
  vector_packing p = {.depth = s->input_channels, .next = (outlier *)((char *)packed + packed_size(s))};
  const uint32_t stashed_zero = (uint32_t)(s->input_zero_point + (s->type == KERN_TYPE_S8 ? 0x80 : 0));
  pack(s, constants, packed);
  for (size_t column = 0; column < columns; column = next_group(column, columns)) {
    const panel group = group_from(column, columns);
    vu32 *header = (vu32 *)((char *)packed + column / LANES * vector_bytes(s));
    const outlier *first = p.next;
    for (size_t v = 0; v < group.vectors; v++) {
      p.first_lane = v * LANES;
      p.used_lanes = min_size(group.columns - vector_start(v, group.vectors, group.columns), LANES);
      p.zero_points = (vi32)header[ZERO_POINTS * group.vectors + v];
      header[WEIGHT_SUMS * group.vectors + v] -= (vu32)p.zero_points * (uint32_t)p.depth;
      if (gives_bytes(s))
        header[FIRST_SUMS * group.vectors + v] -= header[WEIGHT_SUMS * group.vectors + v] * stashed_zero;
      repack_vector(&p, header + HEADER_VECTORS * group.vectors + 2 * v, group.vectors);
    }
    const outlier_list list = {(size_t)((const char *)first - (char *)header), (size_t)(p.next - first)};
    memcpy(header + ZERO_POINTS * group.vectors, &list, sizeof list);
  }
}

static bool accepts(const kern_shape *s) {
  enum { QUADS_FOR_EACH_LARGE = 3 };
  const bool scales_in_floats = gives_bytes(s) && s->rounding == KERN_ROUNDING_FLOAT && !s->large_scales;
  return (is_dynamic_layer(s) || scales_in_floats) &&
         units_in(s->input_channels) * UNIT_BYTES < 1 << TAP_BITS &&
         large_quads(s) <= all_quads(s) / QUADS_FOR_EACH_LARGE;
}

/* Costs are as in outliers.h. A product whose rows are not known may get just one. */
static const char *declines(const kern_shape *s, const kern_machine *m) {
  enum { QUADS_FOR_EACH_LARGE = 40 };
  (void)m;
  const size_t rows = kern_extended(s)->typical_rows;
  const float depth = (float)s->input_channels;
  const bool is_faster =
      rows > FEW_ROWS
          ? depth / 36 + 0.7f + cost_of_outliers(s, rows, transposes_rows(s, rows)) < depth / 23 + 0.3f
          : large_quads(s) <= all_quads(s) / QUADS_FOR_EACH_LARGE;
  return is_faster ? NULL : "With so many large weights, or so little depth, widening them all is faster.";
}

const kern_kernel product_bytes_small = {PRODUCT_KERNEL("product_bytes_small", RANK_ALTERNATIVE, Q_TYPES),
                                         .flags = UNFUSED_ARITHMETIC,
                                         .accepts = accepts,
                                         .declines = declines,
                                         .packed_size = size_with_outliers,
                                         .pack = pack_small};
