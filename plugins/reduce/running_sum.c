/* RUNNING_SUM of floats.
 *
 *   for each row, for each place along the summed axis, for each vector: the sum before, plus an input
 *
 * Sums of less than a vector stay in registers instead, and several rows take turns to hide the latency. */
#include "kernel.h"
#include "simd/simd.h"

/* Where a row starts, and the step to the next place. */
typedef struct {
  const float *from;
  float *to;
  ptrdiff_t step;
} walk;

static void sum_vectors(const kern_running_sum_args *s, walk w) {
  const size_t length = s->length;
  const float *added = s->is_exclusive ? w.from : w.from + (s->count > 1) * w.step;
  for (size_t next = 0; next < length; next += LANES) {
    const size_t i = min_size(next, length - LANES);
    f_store(w.to + i, s->is_exclusive ? f_splat(0) : f_add(f_splat(0), f_load(w.from + i)));
  }
  for (ptrdiff_t k = 0; k + 1 < (ptrdiff_t)s->count; k++) {
    const float *x = added + k * w.step;
    float *before = w.to + k * w.step;
    for (size_t next = 0; next < length; next += LANES) {
      const size_t i = min_size(next, length - LANES);
      f_store(before + w.step + i, f_add(f_load(before + i), f_load(x + i)));
    }
  }
}

INLINE void sum_elements(const kern_running_sum_args *s, walk w, size_t rows, bool is_exclusive) {
  const size_t count = s->count, row_step = count * s->length;
  float sums[4] = {0};
  for (ptrdiff_t k = 0; k < (ptrdiff_t)count; k++)
    UNROLLED (row, rows) {
      const float before = sums[row];
      sums[row] += (w.from + row * row_step)[k * w.step];
      (w.to + row * row_step)[k * w.step] = is_exclusive ? before : sums[row];
    }
}

static void run(const kern_call *call) {
  const kern_running_sum_args *s = (const kern_running_sum_args *)call;
  const size_t length = s->length;
  for (size_t row = 0, rows = 0; row < s->rows; row += rows) {
    const size_t first = (row * s->count + (s->is_reversed ? s->count - 1 : 0)) * length;
    walk w = {(const float *)s->input + first, (float *)s->output + first,
              s->is_reversed ? -(ptrdiff_t)length : (ptrdiff_t)length};
    rows = length < LANES && row + 4 <= s->rows ? 4 : 1;
    if (length >= LANES) sum_vectors(s, w);
    for (size_t i = 0; length < LANES && i < length; i++, w.from++, w.to++)
      if (rows == 4)
        sum_elements(s, w, 4, s->is_exclusive);
      else
        sum_elements(s, w, 1, s->is_exclusive);
  }
}

const kern_kernel running_sum_f32 = {KERNEL("running_sum_f32", RUNNING_SUM, RANK_GENERAL), .types = F32_TYPE,
                                     .flags = UNFUSED_ARITHMETIC, .run = run};
