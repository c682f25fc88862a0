/* The weights that would keep a quad from being small are left out of it. Their products are summed before a
 * group's tiles, which then resume from those sums.
 *
 * A few are multiplied one by one. For many, the block's rows are transposed, so that a vector holds one
 * input of many rows. The sums are then by column too, and are transposed back. */
#pragma once

#include "product/call.h"
#include "transpose/planes.h"

enum { TAP_BITS = 17 };

typedef struct {
  unsigned tap : TAP_BITS; /* where its input is in a stashed row */
  unsigned lane : 6;       /* among all those of its group */
  signed weight : 9;
} outlier;

/* Those of one group. It stands in the header in place of the zero points. */
typedef struct {
  size_t offset; /* from the header */
  size_t count;
} outlier_list;

enum { QUAD = 4, GROUP_LANES = MAX_VECTORS * LANES, OUTLIER_ROWS = 3 * SIMD_BYTES /* in a block */ };

INLINE size_t all_quads(const kern_shape *s) {
  return s->output_channels * divide_up(s->input_channels, QUAD);
}
INLINE size_t large_quads(const kern_shape *s) { return all_quads(s) - kern_extended(s)->small_quads; }

/* Cycles for each output, as measured on Zen 3. A large quad mostly has one outlier. */
static float cost_of_outliers(const kern_shape *s, size_t rows, bool transposes) {
  const float columns = (float)s->output_channels, outliers = (float)large_quads(s) / columns,
              padding = (float)round_up(rows, SIMD_BYTES) / (float)rows;
  return transposes ? padding * (0.4f + 0.17f * outliers + 0.1f * (float)s->input_channels / columns)
                    : outliers * (1.2f + 2 / (float)rows);
}

/* The loops for a few rows have begun their sums by then. */
static bool transposes_rows(const kern_shape *s, size_t rows) {
  return rows > FEW_ROWS && cost_of_outliers(s, rows, true) < cost_of_outliers(s, rows, false);
}

/* It starts the scratch. */
typedef struct {
  vi32 by_row[OUTLIER_ROWS][MAX_VECTORS];
  /* Vector i of each four has rows i, i + 4, and so on. */
  vi32 by_column[GROUP_LANES][OUTLIER_ROWS / LANES];
  vu8 inputs[][OUTLIER_ROWS / SIMD_BYTES];
} outlier_room;

INLINE size_t outlier_room_bytes(const kern_shape *s) {
  return sizeof(outlier_room) + divide_up(s->input_channels, CACHE_LINE) * CACHE_LINE * OUTLIER_ROWS;
}

/* The stash has room for whole vectors of rows. Whatever the further ones hold, their sums are never used. */
NOINLINE void transpose_rows(const product_call *p, size_t rows) {
  outlier_room *room = p->args->call.scratch;
  transpose_in_blocks((transposition){p->input, (char *)room->inputs, round_up(rows, SIMD_BYTES),
                                      round_up(p->args->depth, PIECE), p->job.input_step, OUTLIER_ROWS},
                      1, true);
}

INLINE void sum_by_column(outlier_room *room, const outlier *o, size_t count, size_t row_vectors) {
  for (size_t lane = 0; lane < GROUP_LANES; lane++)
    UNROLLED (i, 4 * row_vectors) room->by_column[lane][i] = (vi32){0};
  for (const outlier *end = o + count; o != end; o++) {
    const outlier one = *o;
    const vu32 low = (vu32){0} + (uint16_t)one.weight, high = low << 16;
    vi32 *sums = room->by_column[one.lane];
    UNROLLED (v, row_vectors) {
      const vu16 x = (vu16)room->inputs[one.tap][v];
      UNROLLED (i, 4)
        sums[4 * v + i] =
            q_madd_pair(sums[4 * v + i], (vi32)(i % 2 ? x >> 8 : x & 255), (vi32)(i / 2 ? high : low));
    }
  }
}

/* A square of sums at a time, with its columns' first sums. */
INLINE void turn_sums(outlier_room *room, const vi32 *first_sums, size_t vectors, size_t row_vectors) {
  for (size_t v = 0; v < vectors; v++)
    for (size_t i = 0; i < 4 * row_vectors; i++)
      UNROLLED (piece, PIECES) {
        vf32 square[MOST_ZIPPED];
        UNROLLED (k, 4)
          square[k] = load_pieces((const char *)&room->by_column[v * LANES + k][i] + piece * PIECE,
                                  4 * sizeof *room->by_column);
        zip_all(square, 4, 2, sizeof(int32_t), false);
        UNROLLED (k, 4)
          room->by_row[i / 4 * SIMD_BYTES + i % 4 + 4 * (4 * piece + k)][v] =
              (vi32)((vu32)square[k] + (vu32)first_sums[v]);
      }
}

static void sum_one_by_one(const product_call *p, const outlier *o, size_t count, size_t rows) {
  const size_t step = p->job.input_step;
  uint32_t(*sums)[GROUP_LANES] = (uint32_t(*)[GROUP_LANES])p->job.partial;
  for (const outlier *end = o + count; o != end; o++) {
    const outlier one = *o;
    const uint8_t *x = (const uint8_t *)p->input + one.tap;
    for (size_t row = 0; row < rows; row++) sums[row][one.lane] += (uint32_t)(x[row * step] * one.weight);
  }
}

/* For the job's group. */
NOINLINE void add_outliers(product_call *p, outlier_list list, size_t vectors, size_t rows) {
  job *j = &p->job;
  const outlier *first = (const outlier *)(j->header + list.offset);
  const vi32 *first_sums = (const vi32 *)j->header;
  outlier_room *room = p->args->call.scratch;
  const bool starts = !j->resumes;
  if (starts) j->partial = *room->by_row, j->resumes = true;
  if (p->has_transposed_rows) {
    WITH_CONSTANT(row_vectors, divide_up(rows, SIMD_BYTES), OUTLIER_ROWS / SIMD_BYTES,
                  sum_by_column(room, first, list.count, row_vectors));
    turn_sums(room, first_sums, vectors, divide_up(rows, SIMD_BYTES));
    return;
  }
  for (size_t row = 0; starts && row < rows; row++)
    UNROLLED (v, MAX_VECTORS) room->by_row[row][v] = first_sums[v];
  sum_one_by_one(p, first, list.count, rows);
}
