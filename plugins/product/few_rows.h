/* A few rows use each weight only a few times, so their speed is that of reading the weights. This reads them
 * without copying, and fetches ahead. One or two rows have too few sums to hide their latency, so they take
 * several groups at a time. Each of those is a stream.
 *
 *   for each set of groups, for each tile of rows
 *     add all whole steps of the depth
 *     for each group: its tile adds what is left, and finishes the outputs */
#pragma once

#include "product/call.h"
#include "product/fetcher.h"

enum { GROUP_COLUMNS = USUAL_VECTORS * LANES, STREAMED_VECTORS = SIMD_REGISTERS / (DECODES_SLOWLY ? 4 : 2) };
enum { MOST_STREAMS = (int)STREAMED_VECTORS > USUAL_VECTORS ? STREAMED_VECTORS / USUAL_VECTORS : 1 };
enum {
  WAITING_ROWS = 96
}; /* the rows of one group, or of several together, whose sums a call has room for */

INLINE size_t streams_for(size_t rows) { return max_size(MOST_STREAMS / rows, 1); }
INLINE size_t lines_in_step(size_t form) { return divide_up(USUAL_VECTORS * step_bytes(form), CACHE_LINE); }

typedef struct {
  size_t columns[MOST_STREAMS];
  lanes *sums[MOST_STREAMS]; /* where they wait, unless `first` is 0 and they have yet to start */
  size_t first, steps;       /* a unit of the depth, and how many steps to take from it */
  fetcher upcoming;          /* for a single stream */
} streams;

INLINE void stream_steps(const product_call *p, streams *s, size_t rows, size_t form) {
  const size_t count = streams_for(rows), row_step = s->first ? MAX_VECTORS : 0;
  tile_sums sums[MOST_STREAMS];
  reader readers[MOST_STREAMS];
  UNROLLED (g, count) {
    const lanes *from = s->first ? s->sums[g] : (const lanes *)header_of(p, s->columns[g]);
    readers[g] = reader_at(p, (panel){s->columns[g], USUAL_VECTORS, GROUP_COLUMNS, .first = s->first}, form);
    UNROLLED (row, rows)
      UNROLLED (v, USUAL_VECTORS) sums[g][row][v] = from[row * row_step + v];
    arrange_sums(sums[g], rows, USUAL_VECTORS);
  }
  tile_inputs in = first_inputs(&p->job, rows);
  advance_inputs(&in, s->first * UNIT_BYTES, rows);
  fetcher upcoming = s->upcoming;
  for (size_t left = s->steps; left > 0; left--) {
    /* Streams take turns within a step that is long and slow, or each would wait for its own few sums. */
    const size_t together = DECODES_SLOWLY && step_units(form) == MOST_STEP_UNITS ? count : 1;
    UNROLLED (turn, count / together) {
      UNROLLED (g, together)
        UNROLLED (line, lines_in_step(form))
          count == 1 ? fetch_more(&upcoming)
                     : prefetch(readers[turn + g].at, STREAM_AHEAD + line * CACHE_LINE);
      add_step(sums + turn, &in, readers + turn, together, rows, form);
    }
    advance_inputs(&in, step_units(form) * UNIT_BYTES, rows);
  }
  s->upcoming.offset = upcoming.offset;
  UNROLLED (g, count) {
    end_sums(sums[g], rows, USUAL_VECTORS);
    UNROLLED (row, rows)
      UNROLLED (v, USUAL_VECTORS) s->sums[g][row * MAX_VECTORS + v] = sums[g][row][v];
  }
}

INLINE void stream_rows(const product_call *p, streams *s, size_t count, size_t form) {
  WITH_CONSTANT(rows, count, tile_pixels(USUAL_VECTORS), stream_steps(p, s, rows, form));
}

NOINLINE void stream(product_call *p, streams *s, size_t row, size_t rows) {
  p->job.input = p->input + row * p->job.input_step;
  WITH_CONSTANT(form, form_of(p), FORMS, stream_rows(p, s, rows, form));
}

INLINE void run_tiles(product_call *p, size_t vectors, size_t rows) {
#ifdef HAS_OUTLIERS
  const outlier_list list = SIMD_LOAD(outlier_list, (const lanes *)p->job.header + ZERO_POINTS * vectors);
  if (list.count > 0) add_outliers(p, list, vectors, rows);
#endif
  compute_by_vectors[vectors - 1](&p->job, rows);
}

/* From sums that have the depth's first `done` units. */
INLINE void finish_stream(product_call *p, size_t column, lanes *sums, size_t done, size_t rows) {
  const panel rest = {column, USUAL_VECTORS, GROUP_COLUMNS, done, p->units - done};
  job *j = aim_at(p, rest, 0);
  if (DECODES_WEIGHTS) j->pixel_terms = NULL; /* only their tiles pair terms */
  j->partial = sums;
  j->input += done * UNIT_BYTES;
  j->units = rest.depth;
  j->resumes = true;
  point_to_weights(p, rest);
  run_tiles(p, USUAL_VECTORS, rows);
}

/* Some groups that lie `apart`, of which only `count` exist. The other streams repeat the first. */
INLINE void aim_streams(streams *s, size_t column, size_t apart, size_t count, lanes *sums, size_t rows) {
  for (size_t g = 0; g < MOST_STREAMS; g++) {
    s->columns[g] = column + (g < count ? g * apart * GROUP_COLUMNS : 0);
    s->sums[g] = sums + (g < count ? g * rows * MAX_VECTORS : 0);
  }
}

INLINE void stream_tiles(product_call *p, streams *s, size_t rows) {
  const size_t top = rows > tile_pixels(USUAL_VECTORS) ? next_size(rows, tile_pixels(USUAL_VECTORS)) : rows;
  stream(p, s, 0, top);
  for (size_t row = top; row < rows; row += top) {
    for (size_t g = 0; g < MOST_STREAMS; g++) s->sums[g] += top * MAX_VECTORS;
    stream(p, s, row, min_size(top, rows - row));
  }
}

/* Each stream goes on through its own stretch of the columns, and so of memory. */
INLINE void stream_packed(product_call *p, size_t groups, size_t rows) {
  const size_t count = streams_for(rows), sets = divide_up(groups, count), form = form_of(p),
               fetches = divide_up(rows, tile_pixels(USUAL_VECTORS)) * lines_in_step(form);
  streams s = {.steps = p->units / step_units(form)};
  s.upcoming = fetcher_for(NULL, USUAL_VECTORS * p->vector_bytes, fetches * s.steps);
  for (size_t set = 0; set < sets; set++) {
    const size_t column = p->args->column_begin + set * GROUP_COLUMNS,
                 existing = divide_up(groups - set, sets);
    aim_streams(&s, column, sets, existing, p->partial, rows);
    s.upcoming.start = (uintptr_t)header_of(p, column + GROUP_COLUMNS), s.upcoming.offset = 0;
    stream_tiles(p, &s, rows);
    for (size_t g = 0; g < existing; g++)
      finish_stream(p, s.columns[g], p->partial + g * rows * MAX_VECTORS, s.steps * step_units(form), rows);
  }
}

/* Going down the whole depth of a wide matrix would read a little from each of many pages. So a few of its
 * rows at a time go across as many groups as have room for their sums. Fewer are fetched better, but
 * a single stream needs more to repay its start. */
INLINE void stream_varying(product_call *p, size_t groups, size_t rows) {
  const size_t count = streams_for(rows), each = step_units(form_of(p)),
               steps = p->args->depth / UNIT_TAPS / each;
  const size_t most = even_part(groups, WAITING_ROWS / rows, count);
  const bool is_wide = groups > count && kern_weights_of(p->args->call.constants)->column_stride == 1;
  const size_t part = is_wide ? (count > 1 ? 8 : 16) / UNIT_TAPS : max_size(steps, 1);
  streams s = {.first = 0};
  for (size_t done = 0; done < groups; done += most) {
    const size_t column = p->args->column_begin + done * GROUP_COLUMNS, here = min_size(most, groups - done);
    for (size_t taken = 0; taken == 0 || taken < steps; taken += part)
      for (size_t g = 0; g < here; g += count) {
        s.first = taken * each, s.steps = min_size(part, steps - taken);
        aim_streams(&s, column + g * GROUP_COLUMNS, 1, min_size(count, here - g),
                    p->partial + g * rows * MAX_VECTORS, rows);
        stream_tiles(p, &s, rows);
      }
    for (size_t g = 0; g < here; g++)
      finish_stream(p, column + g * GROUP_COLUMNS, p->partial + g * rows * MAX_VECTORS, steps * each, rows);
  }
}

/* Returns the first column that it has left, since its group has another width. */
static size_t multiply_few_rows(product_call *p, size_t rows) {
  const size_t begin = p->args->column_begin, end = p->args->column_end;
  size_t groups = (end - begin) / GROUP_COLUMNS;
  groups -= groups > 0 && vectors_from(begin + (groups - 1) * GROUP_COLUMNS, end) != USUAL_VECTORS;
  /* Streams without a group of their own would repeat another's work, and a tile keeps up with L2. */
  if (!DECODES_WEIGHTS && SIMD_BYTES == 64 && groups < streams_for(rows)) return begin;
  if (groups > 0) (step_bytes(1) ? stream_packed : stream_varying)(p, groups, rows);
  return begin + groups * GROUP_COLUMNS;
}
