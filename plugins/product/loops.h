/* The outer loops of a PRODUCT.
 *
 *   for each block of rows: stash it in the form that the multiply takes, unless it can be read in place
 *     for each group of columns
 *       for each part of the depth: decode its weights, unless they are packed ready
 *         for each tile
 *
 * few_rows.h has other loops for a few rows. The scratch holds a decoded panel, and then the stashed rows.
 * The including file first includes some tiles, and ready_weights.h or decoded_weights.h. It defines:
 *   vector_bytes(shape)                as in a product_call
 *   STASHES_ROWS
 *   take_rows(product, count, stash)   sets the product's inputs, for the block from its `row` */
#pragma once

#include "product/blocking.h"
#include "product/few_rows.h"

enum {
  PANEL_UNITS = (128 << 10) / (MAX_VECTORS * SIMD_BYTES) / 64 * 64, /* which leave most of L2 to the rows */
  DECODING_ROWS = 72                                                /* repay the decoding of a panel */
};

INLINE size_t units_in(size_t depth) { return divide_up(depth, UNIT_TAPS); }

INLINE size_t panel_bytes(const kern_shape *s) {
#ifdef HAS_OUTLIERS
  return outlier_room_bytes(s);
#endif
  if (!DECODES_WEIGHTS) return 0;
  const size_t units = min_size(units_in(s->input_channels) + MOST_STEP_UNITS, PANEL_UNITS);
  return round_up(units * MAX_VECTORS * SIMD_BYTES, CACHE_LINE);
}

INLINE size_t stash_pitch(size_t depth) { return in_odd_lines(units_in(depth) * UNIT_BYTES); }

INLINE size_t most_rows(size_t row_bytes, bool has_small_weights) {
  const size_t fitting = most_block_pixels(has_small_weights && !DECODES_WEIGHTS, row_bytes, SIZE_MAX);
  const size_t rows = DECODES_WEIGHTS ? max_size(fitting, DECODING_ROWS) : fitting;
  return STASHES_ROWS ? min_size(rows, MOST_STASHED_ROWS) : rows;
}

INLINE size_t most_stashed_rows(const kern_shape *s) {
  enum { MOST_BYTES = 4 << 20 };
#ifdef HAS_OUTLIERS
  return OUTLIER_ROWS;
#endif
  const size_t pitch = stash_pitch(s->input_channels);
  return min_size(most_rows(pitch, false), max_size(MOST_BYTES / pitch, FEW_ROWS));
}

static size_t scratch_size(const kern_shape *s) {
  return panel_bytes(s) + (STASHES_ROWS ? most_stashed_rows(s) * stash_pitch(s->input_channels) : 0);
}

/* The bytes from one row of a matrix that varies to the next, if it is wide; else 0. */
INLINE size_t wide_stride(const product_call *p) {

  const size_t size = p->job.shape->type == KERN_TYPE_F32 ? sizeof(float) : 1,
               stride = p->vector_bytes ? 0 : kern_weights_of(p->args->call.constants)->depth_stride * size;
  return stride >= WIDE_STRIDE ? stride : 0;
}

/* Such rows share a few cache sets, which hold only a short panel. */
INLINE size_t part_units(const product_call *p) {
  enum { WIDE_PANEL_TAPS = 128 };
  return DECODES_WEIGHTS ? even_part(p->units, wide_stride(p) ? WIDE_PANEL_TAPS / UNIT_TAPS : PANEL_UNITS, 64)
                         : p->units;
}

INLINE size_t block_rows(const product_call *p, bool has_small_weights) {
  const kern_product_args *a = p->args;
#ifdef HAS_OUTLIERS
  if (transposes_rows(p->job.shape, a->rows)) return even_part(a->rows, OUTLIER_ROWS, SIMD_BYTES);
#endif
  /* Weights that vary may be so shallow that the outputs are what fills the cache. */
  const size_t output_bytes = p->vector_bytes ? 0 : (a->column_end - a->column_begin) * sizeof(float);
  size_t most = most_rows(p->units * UNIT_BYTES + output_bytes, has_small_weights);
  if (STASHES_ROWS) most = min_size(most, most_stashed_rows(&a->call.shape->base));
  if (part_units(p) < p->units) most = min_size(most, WAITING_ROWS);
  return even_part(a->rows, most,
                   PIXEL_GRAIN / 2 % tile_pixels(USUAL_VECTORS) ? PIXEL_GRAIN : PIXEL_GRAIN / 2);
}

INLINE void fetch_group(product_call *p, size_t column) {
  const size_t end = p->args->column_end;
  p->job.upcoming = (uintptr_t)header_of(p, column);
  p->job.upcoming_end = p->job.upcoming + (column < end ? vectors_from(column, end) * p->vector_bytes : 0);
}

/* The one after this. */
INLINE void fetch_wide_panel(product_call *p, panel now) {
  const kern_product_weights *w = kern_weights_of(p->args->call.constants);
  const size_t stride = wide_stride(p), next = (now.first + now.depth) % p->units;
  p->job.upcoming = (uintptr_t)w->base.weights + next * UNIT_TAPS * stride +
                    (now.column + (next ? 0 : now.columns)) * (stride / w->depth_stride);
  p->job.upcoming_end = p->job.upcoming + now.depth * UNIT_TAPS * stride;
  p->job.upcoming_gap = stride - FETCHED_LINES * CACHE_LINE;
}

static void multiply_groups(product_call *p, size_t column, size_t rows, bool fetches_weights) {
  const size_t end = p->args->column_end, part = part_units(p);
  for (; column < end; column = next_group(column, end)) {
    panel group = group_from(column, end);
    if (fetches_weights && p->vector_bytes) fetch_group(p, next_group(column, end));
    for (; group.first < p->units; group.first += part) {
      group.depth = min_size(part, p->units - group.first);
      if (wide_stride(p)) fetch_wide_panel(p, group);
      job *j = aim_at(p, group, 0);
      j->input += group.first * UNIT_BYTES;
      j->units = group.depth;
      point_to_weights(p, group);
      j->resumes = group.first > 0;
      j->suspends = group.first + group.depth < p->units;
      run_tiles(p, group.vectors, rows);
    }
  }
}

static void run(const kern_call *call) {
  const kern_product_args *a = (const kern_product_args *)call;
  const kern_shape *s = &call->shape->base;
  lanes partial[(DECODES_WEIGHTS ? WAITING_ROWS : FEW_ROWS + MAX_PIXELS) * MAX_VECTORS],
      channel_terms[MAX_VECTORS], spare[HAS_MASKS ? 1 : MAX_PIXELS * MAX_VECTORS];
  row_stash stash;
  stash.rows = STASHES_ROWS ? (char *)call->scratch + panel_bytes(s) : NULL;
  stash.pitch = stash_pitch(a->depth);
  product_call p = {
      a, units_in(a->depth), vector_bytes(s), .partial = partial, .job = job_for(a, spare), channel_terms};
  /* A second tile would decode the weights again. */
  if (a->rows <= (DECODES_SLOWLY ? tile_pixels(USUAL_VECTORS) : FEW_ROWS)) {
    take_rows(&p, a->rows, &stash);
    multiply_groups(&p, multiply_few_rows(&p, a->rows), a->rows, true);
    return;
  }
  const bool has_small_weights =
      are_small_weights(a->column_end - a->column_begin, p.vector_bytes, this_machine());
  const size_t block = block_rows(&p, has_small_weights),
               row_bytes = a->input_stride * (s->type == KERN_TYPE_F32 ? sizeof(float) : 1);
  p.job.output_ahead = output_ahead(p.units, p.job.output_step);
  for (; p.row < a->rows; p.row += block) {
    const size_t rows = min_size(block, a->rows - p.row);
    take_rows(&p, rows, &stash);
    /* Small weights need no fetching, so the tiles fetch the next block's inputs instead. */
    p.job.upcoming = (uintptr_t)a->input + (p.row + rows) * row_bytes;
    p.job.upcoming_end = p.job.upcoming + rows * row_bytes;
    multiply_groups(&p, a->column_begin, rows, !has_small_weights);
  }
}

__attribute__((unused)) static size_t packed_size(const kern_shape *s) {
  return divide_up(s->output_channels, LANES) * vector_bytes(s);
}

/* Starts the initializer of a kern_kernel with these loops. */
#define PRODUCT_KERNEL(label, rank, input_types)                                                             \
  KERNEL(label, PRODUCT, rank), .types = (input_types), .run = run, .scratch_size = scratch_size
