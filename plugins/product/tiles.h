/* The inner loops: tiles of one group, along a run of pixels. Beyond what job.h asks for, the including file
 * defines:
 *   STEP_UNITS                                       the units in one turn of the main loop
 *   begin_sums(job, sums, pixels, vectors)           adds what belongs before the first product
 *   add_units(sums, inputs, weights, units, pixels, vectors)   for STEP_UNITS or 1

 *   finishes_in_registers(job, vectors)              whether finish_tile can make these outputs...
 *   finish_tile(job, sums, pixels, vectors)
 *   finish_from_memory(job, sums, pixels, vectors)   ...or this slower one must
 *
 * With HAS_PLAIN_JOBS, a job is one run of inputs with its whole depth. begin_sums then sets the sums, and
 * finish_tile ends every tile. */
#pragma once

#include "product/job.h"

#ifdef HAS_PLAIN_JOBS
enum { IS_PLAIN = true };
#else
enum { IS_PLAIN = false };
#endif

INLINE bool is_indirect(const job *j, size_t pixels) {
  return !IS_PLAIN && pixels <= MOST_INDIRECT_PIXELS && __builtin_expect(j->is_indirect, 0);
}

/* For the run that comes when `runs` are left. */
INLINE void follow_pointers(tile_inputs *in, const job *j, size_t runs, size_t pixels) {
  const char *pointer = j->input + (j->runs - runs) * sizeof(char *);
  UNROLLED (p, pixels) {
    in->bases[p] = *(const char *const *)pointer;
    pointer += j->input_step;
    OPAQUE(pointer);
  }
  in->offset = 0;
}

INLINE tile_inputs first_inputs(const job *j, size_t pixels) {
  tile_inputs in = {.step = j->input_step};
  const char *base = j->input;
  UNROLLED (i, divide_up(pixels, pixels_per_base(pixels))) {
    in.bases[i] = base;
    base += pixels_per_base(pixels) * in.step;
    OPAQUE(base);
  }
  if (is_indirect(j, pixels)) follow_pointers(&in, j, j->runs, pixels);
  return in;
}

INLINE void advance_inputs(tile_inputs *in, size_t bytes, size_t pixels) {
#ifdef SIMD_X86
  if (pixels_per_base(pixels) == 1) {
    in->offset += bytes;
    OPAQUE(in->offset);
    return;
  }
#endif
  UNROLLED (i, divide_up(pixels, pixels_per_base(pixels))) {
    in->bases[i] += bytes;
    OPAQUE(in->bases[i]);
  }
}

enum { FETCHED_LINES = SIMD_BYTES == 64 ? 2 : 1 }; /* in each step */

INLINE void add_depth(job *j, tile_sums sums, size_t pixels, size_t vectors, bool spreads) {
  tile_inputs in = first_inputs(j, pixels);
  in.spreads = spreads;
  const size_t unit_weights = vectors * WEIGHT_BYTES, units = j->units;
  const char *weights = j->weights;
  /* With nothing left to fetch, the prefetch stays on one line that is in the cache already. */
  uintptr_t upcoming = j->upcoming;

  const size_t fetch_step = upcoming < j->upcoming_end ? FETCHED_LINES * CACHE_LINE + j->upcoming_gap : 0;
  for (size_t runs = IS_PLAIN ? 1 : j->runs;;) {
    const char *end = weights + units * unit_weights;
    for (const char *steps_end = weights + units / STEP_UNITS * STEP_UNITS * unit_weights;
         weights != steps_end;) {
      UNROLLED (line, FETCHED_LINES) prefetch(NULL, upcoming + line * CACHE_LINE);
      upcoming += fetch_step;
      add_units(sums, &in, weights, STEP_UNITS, pixels, vectors);
      advance_inputs(&in, (size_t)STEP_UNITS * UNIT_BYTES, pixels);
      weights += STEP_UNITS * unit_weights;
    }
    for (; weights != end; weights += unit_weights) {
      prefetch(NULL, upcoming);
      upcoming += fetch_step / FETCHED_LINES / 2;
      add_units(sums, &in, weights, 1, pixels, vectors);
      advance_inputs(&in, UNIT_BYTES, pixels);
    }
    if (--runs == 0) break;
    if (is_indirect(j, pixels))
      follow_pointers(&in, j, runs, pixels);
    else
      advance_inputs(&in, j->run_step - units * UNIT_BYTES, pixels);
  }
  j->upcoming = upcoming;
  j->input += pixels * j->input_step;
}

INLINE void end_tile(job *j, tile_sums sums, bool in_registers, size_t pixels, size_t vectors) {
  end_sums(sums, pixels, vectors);
  OPAQUE(j);
#ifdef HAS_PLAIN_JOBS
  (void)in_registers;
  finish_tile(j, sums, pixels, vectors);
#else
  if (__builtin_expect(in_registers, 1)) {
    finish_tile(j, sums, pixels, vectors);
  } else {
    UNROLLED (v, vectors)
      UNROLLED (p, pixels) j->partial[p * MAX_VECTORS + v] = sums[p][v];
    if (!j->suspends) finish_from_memory(j, j->partial, pixels, vectors);
  }
  if (j->resumes || j->suspends) j->partial += pixels * MAX_VECTORS;
#endif
}

INLINE void compute_tile(job *j, bool in_registers, size_t pixels, size_t vectors) {
  tile_sums sums;
  OPAQUE(j);
  if (!IS_PLAIN) load_sums(j, sums, pixels, vectors);
  begin_sums(j, sums, pixels, vectors);
  if (spreads_units(pixels, vectors))
    add_depth(j, sums, pixels, vectors, true);
  else
    add_depth(j, sums, pixels, vectors, false);
  end_tile(j, sums, in_registers, pixels, vectors);
}

INLINE void compute_pixels(job *j, size_t count, size_t vectors) {
  enum { MOST_IN_SMALL_TILE = 6 };
  const size_t most = tile_pixels(vectors), smaller = min_size(most - 1, MOST_IN_SMALL_TILE);
  const bool in_registers = !j->suspends && finishes_in_registers(j, vectors);
  const bool allows_most = most <= MOST_INDIRECT_PIXELS || !j->is_indirect;
  /* A last tile of a pixel or two would wait on its few accumulators, so it shares with the one before. With
   * one vector even six pixels wait, so AVX-512 has a middle size. */
  const size_t middle = CAN_SPREAD && SIMD_BYTES == 64 && vectors == 1 ? MOST_INDIRECT_PIXELS : 0,
               least_left = middle ? middle : most / 3 + 1;
  for (; allows_most && (count >= most + least_left || count == most); count -= most)
    compute_tile(j, in_registers, most, vectors);
  for (; middle && (count >= middle + middle / 2 || count == middle); count -= middle)
    compute_tile(j, in_registers, middle, vectors);
  while (count > 0) {
    const size_t pixels = next_size(count, smaller);
    WITH_CONSTANT(size, pixels, smaller, compute_tile(j, in_registers, size, vectors));
    count -= pixels;
  }
}

INLINE void compute_rows(job *j, size_t count, size_t vectors) {
  for (;;) {
    compute_pixels(j, count, vectors);
    if (IS_PLAIN || --j->rows == 0) return;
    j->input += (ptrdiff_t)(j->input_row_step - count * j->input_step);
    j->output += (ptrdiff_t)(j->output_row_step - count * j->output_step);
    if (j->residual) j->residual += (ptrdiff_t)(j->residual_row_step - count * j->residual_step);
  }
}

/* A function for each width, so that each has the registers to itself. */
typedef void (*tile_function)(job *j, size_t count);
#define TILE_FUNCTION(vectors)                                                                               \
  __attribute__((unused)) NOINLINE void compute_##vectors(job *j, size_t count) {                            \
    compute_rows(j, count, vectors);                                                                         \
  }

TILE_FUNCTION(1)
TILE_FUNCTION(2)
#if MAX_VECTORS == 2
#  define TILE_FUNCTIONS compute_1, compute_2
#elif MAX_VECTORS == 3
TILE_FUNCTION(3)
#  define TILE_FUNCTIONS compute_1, compute_2, compute_3
#else
TILE_FUNCTION(3)
TILE_FUNCTION(4)
#  define TILE_FUNCTIONS compute_1, compute_2, compute_3, compute_4
#endif

/* Files with the same arithmetic name one table in SHARED_TILES, and one of them defines it. */
#ifdef SHARED_TILES
extern const tile_function SHARED_TILES[MAX_VECTORS];
static const tile_function *const compute_by_vectors = SHARED_TILES;
#else
static const tile_function compute_by_vectors[] = {TILE_FUNCTIONS};
#endif
