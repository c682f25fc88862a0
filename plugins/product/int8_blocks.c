/* PRODUCT of floats with weights in blocks, where the inputs may be rounded to 8 bits. Each run of 32 inputs
 * gets a scale of its own, or of 16 if the blocks are so small. A run is summed in integers, and the runs in
 * floats.
 *
 *   for each block of rows: round it into the scratch
 *     for each group of columns, for each tile, for each run
 *
 * The weights are packed as block_layout.h has it. But a word's low nibbles are its first four weights, and
 * its high ones the others, so that each half is a dot product's four bytes. */
#include "simd/integer.h"

typedef vf32 lanes;
enum { MAX_SUMS = SIMD_REGISTERS / 2 };
#if SIMD_REGISTERS == 32
#  define MAX_VECTORS 4
#else
#  define MAX_VECTORS 2
#endif

#include "product/block_layout.h"
#include "product/blocking.h"
#include "product/fetcher.h"
#include "product/float_outputs.h"

enum {
  LONG_RUN = PADDED_DEPTH,
  SHORT_RUN = LONG_RUN / 2,
  TILE_ROWS = MAX_SUMS / MAX_VECTORS,
  BLOCK_ROWS = 12 * TILE_ROWS
};

/* One of these for each run and row, with the rows of a tile together. */
typedef struct {
  int8_t steps[LONG_RUN];
  float scale, sum; /* of the steps */
} rounded_run;

INLINE size_t run_length(const kern_shape *s) {
  return blocks_in(s) == 1 || kern_extended(s)->block_size % LONG_RUN == 0 ? LONG_RUN : SHORT_RUN;
}

/* ---- Rounding the inputs ---- */

/* NEON's dot product is of signed bytes, so there weights of 8 bits are packed less this. */
#ifdef SIMD_NEON
enum { BYTE_OFFSET = 128 };
#else
enum { BYTE_OFFSET = 0 };
#endif

INLINE void round_run(const float *from, size_t count, rounded_run *to) {
  enum { VECTORS = LONG_RUN / LANES };
  vf32 x[VECTORS], largest = f_splat(0), nans = f_splat(0);
  UNROLLED (i, VECTORS) {
    x[i] = i * LANES < count ? load_first(from + i * LANES, min_size(count - i * LANES, LANES) * sizeof *from)
                             : f_splat(0);
    largest = f_max(largest, f_absolute(x[i]));
    nans = f_add(nans, f_nan_unless_finite(x[i]));
  }
  const float size = f_reduce_max(largest), scale = size > 0x1p-100f ? size / INT8_MAX : 0;
  const vf32 multiplier = f_splat(scale > 0 ? 1 / scale : 0);
  const q_bounds bounds = q_bounds_of(&(kern_shape){.output_min = INT8_MIN, .output_max = INT8_MAX});
  UNROLLED (i, divide_up(VECTORS, 4)) {
    vi32 y[4] = {{0}};
    UNROLLED (k, min_size(VECTORS, 4)) y[k] = q_round(f_mul(x[4 * i + k], multiplier));
    const vu8 bytes = q_in_order(q_narrow(y[0], y[1], y[2], y[3], &bounds));
    memcpy(to->steps + i * SIMD_BYTES, &bytes, min_size(SIMD_BYTES, LONG_RUN));
  }
  to->scale = any_is_nan(nans) ? __builtin_nanf("") : scale;
  to->sum = (float)((int32_t)q_sum_of_bytes((const char *)to->steps, LONG_RUN, 0x80) - 128 * LONG_RUN);
}

static void round_tile(const kern_product_args *a, size_t row, size_t rows, size_t length, rounded_run *to) {
  for (size_t k = 0; k < a->depth; k += length)
    for (size_t i = 0; i < rows; i++, to++) {
      const float *from = (const float *)a->input + (row + i) * a->input_stride + k;
      if (length == LONG_RUN && k + LONG_RUN <= a->depth)
        round_run(from, LONG_RUN, to);
      else
        round_run(from, min_size(length, a->depth - k), to);
    }
}

/* ---- Tiles ---- */

#if HAS_DOT_PRODUCT
enum { FIRST_FORM = BYTES };
INLINE vi32 add_four(vi32 sum, vi32 weights, vi32 x) { return q_madd_quad(sum, weights, x); }
INLINE vf32 sums_as_floats(vi32 sum) { return q_to_floats(sum); }
#else /* a run's products of nibbles fit 16 bits, in two halves */
enum { FIRST_FORM = NIBBLES };
INLINE vi32 add_four(vi32 sum, vi32 weights, vi32 x) {
  return (vi32)((vi16)sum + (vi16)MM(maddubs_epi16)((vi64)weights, (vi64)x));
}
INLINE vf32 sums_as_floats(vi32 sum) {
  return q_to_floats((vi32)MM(madd_epi16)((vi64)sum, (vi64)((vi16){0} + 1)));
}
#endif

typedef struct {
  block_format format;
  const rounded_run *inputs;
  size_t runs, run_words;
  size_t fetches; /* for each run */
  fetcher upcoming;
} tile_work;

INLINE void add_run(float_sums sums, const block_reader *r, const rounded_run *x, size_t words, size_t rows,
                    size_t vectors, size_t form) {
  const size_t quads = word_taps(form) / 4;
  vi32 dots[TILE_ROWS][MAX_VECTORS] = {{{0}}};
  UNROLLED_UP_TO (word, words, LONG_RUN / word_taps(form))
    UNROLLED (quad, quads) {
      vi32 w[MAX_VECTORS];
      UNROLLED (v, vectors) {
        const vu32 bits = SIMD_LOAD(vu32, r->at + (word * vectors + v) * SIMD_BYTES);
        w[v] = (vi32)(form == BYTES ? bits : bits >> 4 * quad & 0x0F0F0F0F);
      }
      UNROLLED (row, rows) {
        const vi32 four = (vi32){0} + SIMD_LOAD(int32_t, x[row].steps + 4 * (word * quads + quad));
        UNROLLED (v, vectors) {
          dots[row][v] = add_four(dots[row][v], w[v], four);
          IN_ORDER(dots[row][v]);
        }
      }
    }
  UNROLLED (v, vectors) {
    const vf32 scales = r->scales[v],
               offsets = f_sub(f_splat(form == BYTES ? BYTE_OFFSET : 0), r->zero_points[v]);
    UNROLLED (row, rows) {
      const vf32 steps = f_madd(sums_as_floats(dots[row][v]), offsets, f_splat(x[row].sum));
      sums[row][v] = f_madd(sums[row][v], steps, f_mul(scales, f_splat(x[row].scale)));
    }
  }
}

INLINE void multiply_tile(job *j, tile_work *work, size_t rows, size_t vectors, size_t form) {
  float_sums sums;
  load_sums(j, sums, rows, vectors);
  block_reader r = read_from(work->format, j->header, vectors, 0);
  const size_t words = work->run_words, fetches = work->fetches;
  fetcher upcoming = work->upcoming;
  for (const rounded_run *x = work->inputs, *end = x + work->runs * rows; x != end; x += rows) {
    for (size_t i = 0; i < fetches; i++) fetch_more(&upcoming);
    add_run(sums, &r, x, words, rows, vectors, form);
    skip_words(&r, words, vectors);
  }
  work->upcoming.offset = upcoming.offset;
  UNROLLED (row, rows)
    UNROLLED (v, vectors) j->partial[row * MAX_VECTORS + v] = sums[row][v];
}

INLINE void multiply_in_form(job *j, tile_work *work, size_t count, size_t vectors, size_t form) {
  if (form >= FIRST_FORM) WITH_CONSTANT(rows, count, TILE_ROWS, multiply_tile(j, work, rows, vectors, form));
}

INLINE void finish_rows(job *j, vf32 (*sums)[MAX_VECTORS], size_t rows, size_t vectors) {
  if (!HAS_MASKS && has_short_residual(j)) pad_residual(j, rows);
  for (size_t row = 0; row < rows; row++)
    finish_floats(j, sums + row, row, 1, vectors, last_of(j, vectors, true));
}

INLINE void multiply_and_finish(job *j, tile_work *work, size_t rows, size_t vectors) {
  WITH_CONSTANT(form, form_for(j->shape), NIBBLES, multiply_in_form(j, work, rows, vectors, form));
  finish_rows(j, (vf32(*)[MAX_VECTORS])j->partial, rows, vectors);
}

NOINLINE void compute_tile(job *j, tile_work *work, size_t rows, size_t width) {
  WITH_CONSTANT(vectors, width, MAX_VECTORS, multiply_and_finish(j, work, rows, vectors));
}

/* ---- One row, which waits for memory. As in few_rows.h, each stream goes through its own stretch of the
 * groups ---- */

enum { STREAMS = 8 / MAX_VECTORS, WHOLE_GROUP = MAX_VECTORS * LANES };

INLINE void stream_runs(const tile_work *work, const char *const *headers, lanes (*to)[MAX_VECTORS],
                        size_t form) {
  const size_t words = LONG_RUN / word_taps(form);
  float_sums sums;
  block_reader readers[STREAMS];
  UNROLLED (g, STREAMS) {
    readers[g] = read_from(work->format, headers[g], MAX_VECTORS, 0);
    UNROLLED (v, MAX_VECTORS) sums[g][v] = ((const lanes *)headers[g])[v];
  }
  for (const rounded_run *x = work->inputs, *end = x + work->runs; x != end; x++)
    UNROLLED (g, STREAMS) {
      UNROLLED (line, words * MAX_VECTORS * SIMD_BYTES / CACHE_LINE + 1)
        prefetch(readers[g].at, STREAM_AHEAD + line * CACHE_LINE);
      add_run(sums + g, &readers[g], x, words, 1, MAX_VECTORS, form);
      skip_words(&readers[g], words, MAX_VECTORS);
    }
  UNROLLED (g, STREAMS)
    UNROLLED (v, MAX_VECTORS) to[g][v] = sums[g][v];
}

/* Returns the first column that it has left. */
NOINLINE size_t multiply_row(product_call *p, const tile_work *work) {
  const size_t begin = p->args->column_begin, sets = (p->args->column_end - begin) / WHOLE_GROUP / STREAMS;
  for (size_t set = 0; set < sets; set++) {
    const char *headers[STREAMS];
    float_sums sums;
    for (size_t g = 0; g < STREAMS; g++) headers[g] = header_of(p, begin + (g * sets + set) * WHOLE_GROUP);
    WITH_CONSTANT(form, form_for(p->job.shape), NIBBLES,
                  if (form >= FIRST_FORM) stream_runs(work, headers, sums, form));
    for (size_t g = 0; g < STREAMS; g++) {
      job *j = aim_at(p, group_from(begin + (g * sets + set) * WHOLE_GROUP, p->args->column_end), 0);
      finish_rows(j, sums + g, 1, MAX_VECTORS);
    }
  }
  return begin + sets * STREAMS * WHOLE_GROUP;
}

/* ---- The kernel ---- */

static size_t scratch_size(const kern_shape *s) {
  return BLOCK_ROWS * divide_up(s->input_channels, run_length(s)) * sizeof(rounded_run);
}

/* Each tile of a group fetches its share of the next group's weights. */
static void run(const kern_call *call) {
  const kern_product_args *a = (const kern_product_args *)call;
  const kern_shape *s = &call->shape->base;
  const size_t length = run_length(s), end = a->column_end, block = even_part(a->rows, BLOCK_ROWS, TILE_ROWS);
  lanes partial[MAX_PIXELS * MAX_VECTORS], spare[MAX_PIXELS * MAX_VECTORS];
  product_call p = {a, .vector_bytes = vector_bytes(s), .input = call->scratch, .partial = partial,
                    .job = job_for(a, spare)};
  tile_work work = {block_format_of(a), .runs = divide_up(a->depth, length),
                    .run_words = length / word_taps(form_for(s))};
  rounded_run *rounded = call->scratch;
  for (; p.row < a->rows; p.row += block) {
    const size_t rows = min_size(block, a->rows - p.row);
    for (size_t row = 0; row < rows; row += TILE_ROWS)
      round_tile(a, p.row + row, min_size(rows - row, TILE_ROWS), length, rounded + row * work.runs);
    const size_t group_bytes = MAX_VECTORS * p.vector_bytes,
                 all_runs = max_size(work.runs * divide_up(rows, TILE_ROWS), 1);
    work.fetches = divide_up(group_bytes / CACHE_LINE, all_runs);
    work.upcoming = fetcher_for(NULL, group_bytes, work.fetches * all_runs);
    work.inputs = rounded;
    for (size_t column = a->rows == 1 && length == LONG_RUN ? multiply_row(&p, &work) : a->column_begin;
         column < end; column = next_group(column, end)) {
      const panel group = group_from(column, end);
      job *j = aim_at(&p, group, 0);
      work.upcoming.start = (uintptr_t)header_of(&p, next_group(column, end)), work.upcoming.offset = 0;
      for (size_t row = 0; row < rows; row += TILE_ROWS) {
        work.inputs = rounded + row * work.runs;
        compute_tile(j, &work, min_size(rows - row, TILE_ROWS), group.vectors);
      }
    }
  }
}

INLINE vu32 for_dot_products(vu32 words, size_t form) {
  if (form == BYTES) return words ^ (uint32_t)BYTE_OFFSET * 0x01010101;
  vu32 halves = {0};
  UNROLLED (i, 8) halves |= (words >> 4 * i & 15) << (i % 4 * 8 + i / 4 * 4);
  return halves;
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  pack_blocks(s, constants, packed, for_dot_products);
}

static bool accepts(const kern_shape *s) {
  return has_types(s, BLOCK_TYPES, KERN_TYPE_F32, false) &&
         kern_extended(s)->precision == KERN_PRECISION_8_BITS && form_for(s) >= FIRST_FORM &&
         (blocks_in(s) == 1 || kern_extended(s)->block_size % SHORT_RUN == 0);
}

const kern_kernel product_int8_blocks = {KERNEL("product_int8_blocks", PRODUCT, RANK_TUNED),
                                         .types = F32_TYPE,
                                         .flags = KERN_KERNEL_OWN_ORDER,
                                         .accepts = accepts,
                                         .packed_size = packed_blocks_size,
                                         .pack = pack,
                                         .run = run,
                                         .scratch_size = scratch_size,
                                         .row_step = TILE_ROWS};
