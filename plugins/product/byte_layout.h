/* How the weights of a dynamic-range layer are packed: for each group its header, and then for each unit its
 * vectors of signed bytes. The header's zero points are those of the signed bytes. */
#pragma once

#include "product/byte_units.h"
#include "product/call.h"

enum { PACKED_UNIT_BYTES = UNIT_TAPS * LANES };

INLINE size_t packed_vector_bytes(const kern_shape *s) {
  const size_t weights = divide_up(s->input_channels, UNIT_TAPS) * PACKED_UNIT_BYTES;
  return (HEADER_VECTORS + divide_up(weights, SIMD_BYTES)) * SIMD_BYTES;
}

INLINE bool is_dynamic_layer(const kern_shape *s) {
  return s->type == KERN_TYPE_S8 && has_types(s, Q_TYPES, KERN_TYPE_F32, false);
}

/* And the bias, from the vector's first place in the header. Returns the weights' zero points. */
INLINE vi32 pack_scales(const kern_shape *s, const kern_product_weights *w, panel group, size_t v, vf32 *to) {
#ifdef HAS_BYTE_OUTPUTS
  if (gives_bytes(s)) {
    const size_t start = vector_start(v, group.vectors, group.columns);
    for (size_t lane = 0, c = group.column + start; lane < min_size(group.columns - start, LANES);
         lane++, c++) {
      ((vi32 *)to)[FIRST_SUMS * group.vectors][lane] = ((const int32_t *)w->base.bias)[c];
      to[COLUMN_SCALES * group.vectors][lane] = w->base.scales[c].scale;
    }
    return (vi32){0} + s->weight_zero_point;
  }
#endif
  to[COLUMN_SCALES * group.vectors] = floats_of_vector(w->scales, 1, group, v);
  to[BIAS * group.vectors] = floats_of_vector(w->base.bias, 1, group, v);
  return q_round(floats_of_vector(w->zero_points, has_flag(s, KERN_PRODUCT_ZERO_POINTS_DIFFER), group, v));
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const kern_product_weights *w = kern_weights_of(constants);
  const size_t depth = s->input_channels, columns = s->output_channels;
  const uint8_t flip = kern_extended(s)->weight_type == KERN_TYPE_U8 ? 0x80 : 0;
  for (size_t column = 0; column < columns; column = next_group(column, columns)) {
    const panel group = group_from(column, columns);
    vf32 *header = (vf32 *)((char *)packed + column / LANES * packed_vector_bytes(s));
    for (size_t v = 0; v < group.vectors; v++) {
      const size_t start = vector_start(v, group.vectors, group.columns),
                   used = min_size(group.columns - start, LANES);
      const uint8_t *rows[LANES];
      vu32 sums = {0};
      for (size_t lane = 0; lane < used; lane++) {
        rows[lane] = (const uint8_t *)constants->weights + (column + start + lane) * w->column_stride;
        sums[lane] = sum_as_signed(rows[lane], depth, flip);
      }
      const vi32 zero_points = pack_scales(s, w, group, v, header + v);
      header[ZERO_POINTS * group.vectors + v] = (vf32)(zero_points - flip);
      header[WEIGHT_SUMS * group.vectors + v] = (vf32)sums;
      pack_units((int8_t *)(header + HEADER_VECTORS * group.vectors) + v * PACKED_UNIT_BYTES,
                 group.vectors * PACKED_UNIT_BYTES, rows, used, 0, depth, flip);
    }
  }
}
