/* MATMUL, as plugin.h defines it. It packs b as if it were a pointwise layer's weights, and runs that kernel.
 *
 *   for each block of columns, for each part of the depth: pack that much of b
 *     multiply all rows by it. If a is transposed, a few rows at a time are first put in order
 *
 * The scratch holds the packed block, and then those rows. */
#include "conv/f32_layout.h"
#include "transpose/planes.h"

#include <math.h>

extern const kern_kernel pointwise;

enum { MOST_DEPTH = 256, MOST_COLUMNS = 2 * KERN_POINTWISE_CHANNEL_STEP, ORDERED_ROWS = 72 };
#define PACKED_BYTES ((size_t)(MOST_DEPTH + 1) * MOST_COLUMNS * sizeof(float))
#define ORDERED_PITCH (MOST_DEPTH + CACHE_LINE / sizeof(float)) /* in floats */

NOINLINE void transpose_floats(const float *from, size_t from_stride, size_t rows, size_t columns, float *to,
                               size_t to_stride) {
  transpose_plane((plane){(const char *)from, (char *)to, rows, columns, from_stride * sizeof *from,
                          to_stride * sizeof *to},
                  sizeof *from);
}

INLINE void copy_rows(const float *from, size_t stride, size_t depth, size_t count, vf32 *to,
                      size_t vectors) {
  const size_t last = vector_start(vectors - 1, vectors, count);
  if (count - last == LANES)
    for (size_t k = 0; k < depth; k++, from += stride, to += vectors)
      UNROLLED (v, vectors) to[v] = f_load(from + (v + 1 < vectors ? v * LANES : last));
  else
    for (size_t k = 0; k < depth; k++, from += stride, to += vectors) {
      UNROLLED (v, vectors - 1) to[v] = f_load(from + v * LANES);
      to[vectors - 1] = load_first(from + last, (count - last) * sizeof *from);
    }
}

/* `b` is the block's corner. */
static void pack_block(const kern_matmul_args *m, const float *b, const kern_shape *s, char *packed) {
  const size_t depth = s->input_channels, columns = s->output_channels;
  for (size_t first = 0; first < columns; first = next_group(first, columns)) {
    const size_t vectors = vectors_from(first, columns), count = channels_from(first, columns);
    vf32 *bias = (vf32 *)(packed + first / LANES * vector_size(s)), *to = bias + vectors;
    for (size_t v = 0; v < vectors; v++) bias[v] = f_splat(0);
    if (m->b_column_stride == 1) {
      WITH_CONSTANT(width, vectors, MAX_VECTORS,
                    copy_rows(b + first, m->b_depth_stride, depth, count, to, width));
      continue;
    }
    for (size_t v = 0; v < vectors; v++) {
      const size_t start = vector_start(v, vectors, count), used = min_size(count - start, LANES);
      for (size_t k = 0; used < LANES && k < depth; k++) to[k * vectors + v] = f_splat(0);
      transpose_floats(b + (first + start) * m->b_column_stride, m->b_column_stride, used, depth,
                       (float *)(to + v), vectors * LANES);
    }
  }
}

/* A later part of the depth goes on from the sums that are in the output. */
static void multiply_block(const kern_matmul_args *m, const kern_shape *s, size_t first_k, float *output) {
  const bool is_in_order = m->a_depth_stride == 1;
  float *ordered = (float *)((char *)m->call.scratch + PACKED_BYTES);
  for (size_t row = 0, rows = 0; row < m->rows; row += rows, output += rows * m->output_stride) {
    const float *a = (const float *)m->a + row * m->a_row_stride + first_k * m->a_depth_stride;
    rows = is_in_order ? m->rows : min_size(m->rows - row, ORDERED_ROWS);
    if (!is_in_order) transpose_floats(a, m->a_depth_stride, s->input_channels, rows, ordered, ORDERED_PITCH);
    pointwise.pointwise(&(kern_pointwise_args){
        s, m->call.scratch, rows, 0, s->output_channels, is_in_order ? a : ordered, first_k ? output : NULL,
        output, is_in_order ? m->a_row_stride : ORDERED_PITCH, m->output_stride, m->output_stride});
  }
}

static void run(const kern_call *call) {
  const kern_matmul_args *m = (const kern_matmul_args *)call;
  const size_t depth = even_part(m->depth, MOST_DEPTH, LANES),
               columns = even_part(m->columns, MOST_COLUMNS, MAX_VECTORS / 2 * 2 * LANES);
  kern_shape s = {KERN_OPERATOR_POINTWISE, KERN_TYPE_F32,    .kernel_height = 1,
                  .kernel_width = 1,       .min = -INFINITY, .max = INFINITY};
  for (size_t column = 0; column < m->columns; column += columns)
    for (size_t k = 0; k < m->depth; k += depth) {
      s.input_channels = min_size(depth, m->depth - k);
      s.output_channels = min_size(columns, m->columns - column);
      pack_block(m, (const float *)m->b + k * m->b_depth_stride + column * m->b_column_stride, &s,
                 call->scratch);
      multiply_block(m, &s, k, (float *)m->output + column);
    }
}

static size_t scratch_size(const kern_shape *shape) {
  return (void)shape, PACKED_BYTES + ORDERED_ROWS * ORDERED_PITCH * sizeof(float);
}

const kern_kernel matmul_f32 = {KERNEL("matmul_f32", MATMUL, RANK_GENERAL),
                                .types = KERN_TYPE_BIT(KERN_TYPE_F32), .flags = SIMD_ARITHMETIC, .run = run,
                                .scratch_size = scratch_size};
