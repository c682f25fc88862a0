/* A panel is some of the depth of one group of columns, as the tiles read it: for each unit, its vectors.
 * This makes panels of float weights, however those are stored. */
#pragma once

#include "product/job.h"
#include "transpose/planes.h"

typedef struct {
  size_t column, vectors, columns; /* the group's first, its vectors, and how many of its columns exist */
  size_t first, depth;             /* its part of the depth */
} panel;

INLINE panel group_from(size_t column, size_t end) {
  return (panel){column, vectors_from(column, end), .columns = channels_from(column, end)};
}

INLINE void copy_rows(const float *from, size_t stride, panel p, vf32 *to, size_t vectors) {
  const size_t last = vector_start(vectors - 1, vectors, p.columns);
  if (p.columns - last == LANES)
    for (size_t k = 0; k < p.depth; k++, from += stride, to += vectors)
      UNROLLED (v, vectors) to[v] = f_load(from + (v + 1 < vectors ? v * LANES : last));
  else
    for (size_t k = 0; k < p.depth; k++, from += stride, to += vectors) {
      UNROLLED (v, vectors - 1) to[v] = f_load(from + v * LANES);
      to[vectors - 1] = load_first(from + last, (p.columns - last) * sizeof *from);
    }
}

/* Columns that do not exist get zeros. */
__attribute__((unused)) NOINLINE void copy_panel(const kern_product_weights *w, panel p, vf32 *to) {
  const float *from =
      (const float *)w->base.weights + p.column * w->column_stride + p.first * w->depth_stride;
  if (w->column_stride == 1) {
    WITH_CONSTANT(vectors, p.vectors, MAX_VECTORS, copy_rows(from, w->depth_stride, p, to, vectors));
    return;
  }
  for (size_t v = 0; v < p.vectors; v++) {
    const size_t start = vector_start(v, p.vectors, p.columns), used = min_size(p.columns - start, LANES);
    for (size_t k = 0; used < LANES && k < p.depth; k++) to[k * p.vectors + v] = f_splat(0);
    transpose_plane((transposition){(const char *)(from + start * w->column_stride), (char *)(to + v), used,
                                    p.depth, w->column_stride * sizeof *from, p.vectors * SIMD_BYTES},
                    sizeof *from);
  }
}

/* From a list with a float for each column, `step` apart. */
INLINE vf32 floats_of_vector(const float *list, size_t step, panel p, size_t v) {
  const size_t start = vector_start(v, p.vectors, p.columns);
  vf32 values = {0};
  for (size_t lane = 0; lane < min_size(p.columns - start, LANES); lane++)
    values[lane] = list[(p.column + start + lane) * step];
  return values;
}

/* ---- All of a matrix, for packing it ---- */

enum { PANEL_DEPTH = 64 };
typedef void panel_visitor(void *argument, panel p, const vf32 *values);

/* It follows the order in which the weights are stored. An odd depth is followed by a unit of zeros. */
static inline void for_each_panel(const kern_product_weights *w, size_t depth, size_t columns,
                                  panel_visitor *visit, void *argument) {
  const size_t span = w->column_stride == 1 ? PANEL_DEPTH : depth;
  vf32 values[PANEL_DEPTH * MAX_VECTORS];
  for (size_t start = 0; start < depth; start += span)
    for (size_t column = 0; column < columns; column = next_group(column, columns)) {
      panel p = group_from(column, columns);
      for (p.first = start; p.first < min_size(start + span, depth); p.first += PANEL_DEPTH) {
        p.depth = min_size(depth - p.first, PANEL_DEPTH);
        copy_panel(w, p, values);
        if (p.depth % 2) memset(values + p.depth * p.vectors, 0, p.vectors * SIMD_BYTES);
        visit(argument, p, values);
      }
    }
}

/* Packed weights whose groups start with their bias. */
typedef struct {
  char *packed;
  size_t vector_bytes;
  const float *bias;
} float_packing;

/* Returns where the group's weights start. */
INLINE char *pack_bias(const float_packing *to, panel p) {
  vf32 *header = (vf32 *)(to->packed + p.column / LANES * to->vector_bytes);
  for (size_t v = 0; p.first == 0 && v < p.vectors; v++) header[v] = floats_of_vector(to->bias, 1, p, v);
  return (char *)(header + p.vectors);
}

static inline void pack_float_panel(void *packing, panel p, const vf32 *values) {
  memcpy((vf32 *)pack_bias(packing, p) + p.first * p.vectors, values, p.depth * p.vectors * SIMD_BYTES);
}

static inline void pack_floats(const kern_product_weights *w, size_t depth, size_t columns, void *packed) {
  for_each_panel(w, depth, columns, pack_float_panel,
                 &(float_packing){packed, (depth + 1) * SIMD_BYTES, w->base.bias});
}
