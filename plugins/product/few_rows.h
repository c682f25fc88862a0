/* A few rows use each weight only a few times, so their speed is that of reading the weights. This reads each
 * once, without copying it, and fetches ahead. One or two rows have too few sums to hide their latency, so
 * they take several groups at a time, each from its own stretch of the columns.
 *
 *   for each set of groups, for each tile of rows
 *     add all whole steps of the depth
 *     for each group: its tile adds what is left, and finishes the outputs */
#pragma once

#include "product/call.h"

enum { FEW_ROWS = 8, GROUP_COLUMNS = USUAL_VECTORS * LANES, STREAMED_SUMS = MAX_SUMS < 8 ? 4 : 8 };
enum { MOST_STREAMS = STREAMED_SUMS / USUAL_VECTORS };

INLINE size_t streams_for(size_t rows) { return max_size(MOST_STREAMS / rows, 1); }

typedef struct {
  size_t columns[MOST_STREAMS];
  size_t steps;
  size_t ahead, ahead_step; /* the bytes from each step to what it fetches, and what is added to them */
} streams;

INLINE void stream_steps(const product_call *p, const streams *s, lanes *to, size_t rows, size_t form) {
  const size_t count = streams_for(rows), ahead_step = s->ahead_step;
  tile_sums sums[MOST_STREAMS];
  reader readers[MOST_STREAMS];
  UNROLLED (g, count) {
    readers[g] = reader_at(p, (panel){s->columns[g], USUAL_VECTORS, .columns = GROUP_COLUMNS}, form);
    UNROLLED (row, rows)
      UNROLLED (v, USUAL_VECTORS) sums[g][row][v] = ((const lanes *)header_of(p, s->columns[g]))[v];
    arrange_sums(sums[g], rows, USUAL_VECTORS);
  }
  tile_inputs in = first_inputs(&p->job, rows);
  for (size_t left = s->steps, ahead = s->ahead; left > 0; left--, ahead += ahead_step) {
    UNROLLED (g, count) {
      UNROLLED (line, divide_up(USUAL_VECTORS * step_bytes(form), CACHE_LINE))
        prefetch(readers[g].at, ahead + line * CACHE_LINE);
      add_step(sums[g], &in, &readers[g], rows, form);
    }
    advance_inputs(&in, step_units(form) * UNIT_BYTES, rows);
  }
  UNROLLED (g, count) {
    end_sums(sums[g], rows, USUAL_VECTORS);
    UNROLLED (row, rows)
      UNROLLED (v, USUAL_VECTORS) to[(g * rows + row) * MAX_VECTORS + v] = sums[g][row][v];
  }
}

INLINE void stream_rows(const product_call *p, const streams *s, size_t count, size_t form) {
  WITH_CONSTANT(rows, count, tile_pixels(USUAL_VECTORS), stream_steps(p, s, p->partial, rows, form));
}

NOINLINE void stream(const product_call *p, const streams *s, size_t rows) {
  WITH_CONSTANT(form, form_of(p), FORMS, stream_rows(p, s, rows, form));
}

/* From the sums of stream `index`. */
INLINE void finish_stream(product_call *p, const streams *s, size_t index, size_t row, size_t rows) {
  const size_t done = s->steps * step_units(form_of(p));
  const panel rest = {s->columns[index], USUAL_VECTORS, GROUP_COLUMNS, done, p->units - done};
  job *j = aim_at(p, rest, row);
  j->partial += index * rows * MAX_VECTORS;
  j->input += done * UNIT_BYTES;
  j->units = rest.depth;
  j->weights = weights_for_tiles(p, rest);
  j->resumes = true;
  compute_by_vectors[USUAL_VECTORS - 1](j, rows);
}

/* Returns the first column that it has left, since its group has another width. */
static size_t multiply_few_rows(product_call *p, size_t rows) {
  enum { AHEAD = 1024 };
  const size_t begin = p->args->column_begin, end = p->args->column_end;
  size_t groups = (end - begin) / GROUP_COLUMNS;
  groups -= groups > 0 && vectors_from(begin + (groups - 1) * GROUP_COLUMNS, end) != USUAL_VECTORS;
  const size_t tiles = divide_up(rows, tile_pixels(USUAL_VECTORS)), tile_rows = divide_up(rows, tiles);
  const size_t count = streams_for(rows), sets = divide_up(groups, count),
               group_bytes = USUAL_VECTORS * p->vector_bytes;
  streams s = {.steps = p->args->depth / UNIT_TAPS / step_units(form_of(p)), .ahead = AHEAD};
  /* Several tiles read the same weights, so each fetches its share of the next group's. */
  if (tiles > 1 && s.steps > 0) s.ahead_step = 0 - group_bytes / s.steps * (tiles - 1) / tiles;
  for (size_t set = 0; set < sets; set++)
    for (size_t tile = 0; tile < tiles; tile++) {
      const size_t row = tile * tile_rows, here = min_size(tile_rows, rows - row);
      size_t fresh = 0; /* the other streams have run out of groups, and repeat the first */
      for (size_t g = 0; g < MOST_STREAMS; g++) {
        const size_t group = p->vector_bytes ? set + g * sets : set * count + g;
        fresh += g < count && group < groups;
        s.columns[g] = g < fresh ? begin + group * GROUP_COLUMNS : s.columns[0];
      }
      if (tiles > 1) s.ahead = group_bytes + tile * group_bytes / tiles;
      p->job.input = p->input + row * p->job.input_step;
      stream(p, &s, here);
      for (size_t g = 0; g < fresh; g++) finish_stream(p, &s, g, row, here);
    }
  return begin + groups * GROUP_COLUMNS;
}
