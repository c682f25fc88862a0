/* REDUCE on floats: in the loops of loops.h. A sum is taken a short run at a time, and the runs are added up
 * in doubles, so that its error does not grow with the count. The scratch holds a chunk's totals. */
#include "reduce/loops.h"

#include <math.h>

enum { RUN = 16, CHUNK = 1024 };

/* Compilers handle vectors of twice the size poorly, so the doubles come in halves. */
typedef double half_totals __attribute__((vector_size(SIMD_BYTES)));
typedef union {
  float __attribute__((vector_size(SIMD_BYTES / 2))) halves[2];
  vf32 whole;
} split_floats;
typedef struct {
  half_totals halves[2];
} totals;

INLINE void add_to_totals(totals *t, vf32 run, bool is_first) {
  const split_floats split = {.whole = run};
  UNROLLED (i, 2) {
    const half_totals wide = __builtin_convertvector(split.halves[i], half_totals);
    t->halves[i] = is_first ? wide : t->halves[i] + wide;
  }
}

INLINE vf32 floats_of(const totals *t) {
  split_floats split;
  UNROLLED (i, 2) split.halves[i] = __builtin_convertvector(t->halves[i], __typeof__(split.halves[i]));
  return split.whole;
}

INLINE vf32 combine(kern_function function, vf32 a, vf32 b) {
  return function == KERN_FUNCTION_ADD        ? f_add(a, b)
         : function == KERN_FUNCTION_MULTIPLY ? f_mul(a, b)
         : function == KERN_FUNCTION_MINIMUM  ? f_smaller(a, b)
                                              : f_larger(a, b);
}

INLINE vf32 neutral_for(kern_function function) {
  return f_splat(function == KERN_FUNCTION_ADD        ? 0
                 : function == KERN_FUNCTION_MULTIPLY ? 1
                 : function == KERN_FUNCTION_MINIMUM  ? INFINITY
                                                      : -INFINITY);
}

/* The first `bytes` of `count` vectors, which lie `stride` floats apart. Two at a time hide some latency. */
INLINE vf32 combine_run(kern_function function, const float *x, size_t count, size_t stride, size_t bytes) {
  vf32 y = count % 2 ? load_first(x, bytes) : neutral_for(function);
  for (size_t k = count % 2; k < count; k += 2)
    y = combine(
        function, y,
        combine(function, load_first(x + k * stride, bytes), load_first(x + (k + 1) * stride, bytes)));
  return y;
}

/* ---- Along rows ---- */

/* Four runs side by side, so that none waits for its last result. */
INLINE vf32 combine_four_runs(kern_function function, const float *x, size_t count) {
  if (count < 8) return combine_run(function, x, count, LANES, SIMD_BYTES);
  vf32 y[4];
  UNROLLED (i, 4) y[i] = f_load(x + i * LANES);
  size_t v = 4;
  for (; v + 4 <= count; v += 4)
    UNROLLED (i, 4) y[i] = combine(function, y[i], f_load(x + (v + i) * LANES));
  UNROLLED_UP_TO (i, count - v, 3) y[i] = combine(function, y[i], f_load(x + (v + i) * LANES));
  return combine(function, combine(function, y[0], y[1]), combine(function, y[2], y[3]));
}

INLINE vf32 combine_vectors(kern_function function, const float *x, size_t count) {
  const size_t most = (size_t)4 * RUN;
  if (function != KERN_FUNCTION_ADD || count <= most) return combine_four_runs(function, x, count);
  totals sums = {{{0}}};
  for (size_t v = 0; v < count; v += most)
    add_to_totals(&sums, combine_four_runs(function, x + v * LANES, min_size(count - v, most)), v == 0);
  return floats_of(&sums);
}

INLINE void reduce_rows(kern_function function, const kern_reduce_args *args) {
  const row_tail tail = tail_of(args->count * sizeof(float));
  for (size_t first = 0; first < args->rows; first += 4) {
    const size_t rows = min_size(args->rows - first, 4);
    vf32 each[4] = {{0}};
    for (size_t i = 0; i < rows; i++) {
      const float *x = (const float *)args->input + (first + i) * args->input_row_stride;
      vf32 y = combine_vectors(function, x, tail.whole);
      if (tail.rest)
        y = combine(function, y,
                    load_tail(&tail, (const char *)x, dense_end(args, (const char *)x, sizeof *x),
                              neutral_for(function)));
      each[i] = y;
    }
    const vf32 four = combine_four(combine, function, each);
    UNROLLED_UP_TO (i, rows, 4) ((float *)args->output)[(first + i) * args->output_row_stride] = four[i];
  }
}

/* ---- Down columns ---- */

/* Adds a run, which may be the first or the last, to a vector of outputs. */
INLINE void add_run(kern_function function, vf32 run, bool is_first, bool is_last, totals *total, float *y,
                    size_t bytes) {
  if (function != KERN_FUNCTION_ADD) {
    if (!is_first) run = combine(function, f_load((const float *)total), run);
    f_store((float *)total, run);
  } else if (!is_first || !is_last) {
    add_to_totals(total, run, is_first);
    if (is_last) run = floats_of(total);
  }
  if (is_last) store_first(y, bytes, run);
}

INLINE void reduce_columns(kern_function function, const kern_reduce_args *args, const float *x,
                           const char *end, float *y, size_t length) {
  const size_t stride = args->input_stride, bytes = length * sizeof *x;
  totals *total = args->call.scratch;
  for (size_t first = 0; first < args->count; first += RUN, x += RUN * stride) {
    const size_t count = min_size(args->count - first, RUN);
    const bool is_first = first == 0, is_last = first + count == args->count;
    if (length < LANES) {
      const bool is_safe = end - (const char *)(x + (count - 1) * stride) >= SIMD_BYTES;
      add_run(function,
              is_safe ? combine_run(function, x, count, stride, SIMD_BYTES)
                      : combine_run(function, x, count, stride, bytes),
              is_first, is_last, total, y, bytes);
    } else {
      for (size_t v = 0; v < divide_up(length, LANES); v++) {
        const size_t i = bundle_start(v, LANES, length);
        add_run(function, combine_run(function, x + i, count, stride, SIMD_BYTES), is_first, is_last,
                total + v, y + i, SIMD_BYTES);
      }
    }
    if (is_last) return;
  }
}

INLINE void reduce_all(kern_function function, const kern_reduce_args *given) {
  const kern_reduce_args args = *given; /* a copy, which stores cannot alias */
  if (args.input_stride == 1) {
    reduce_rows(function, &args);
    return;
  }
  for (size_t row = 0; row < args.rows; row++) {
    const float *x = (const float *)args.input + row * args.input_row_stride;
    float *y = (float *)args.output + row * args.output_row_stride;
    for (size_t i = 0; i < args.length; i += CHUNK)
      reduce_columns(function, &args, x + i, dense_end(&args, (const char *)x, sizeof *x), y + i,
                     min_size(args.length - i, CHUNK));
  }
}

static void run(const kern_call *call) {
#define FUNCTION_CASE(id)                                                                                    \
  if (call->shape->function == KERN_FUNCTION_##id)                                                           \
  reduce_all(KERN_FUNCTION_##id, (const kern_reduce_args *)call)
  FUNCTION_CASE(ADD);
  FUNCTION_CASE(MULTIPLY);
  FUNCTION_CASE(MINIMUM);
  FUNCTION_CASE(MAXIMUM);
}

static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  return function == KERN_FUNCTION_ADD || function == KERN_FUNCTION_MULTIPLY ||
         function == KERN_FUNCTION_MINIMUM || function == KERN_FUNCTION_MAXIMUM;
}

static size_t scratch_size(const kern_shape *shape) { return (void)shape, CHUNK * sizeof(double); }

const kern_kernel reduce_f32 = {KERNEL("reduce_f32", REDUCE, RANK_GENERAL),
                                .types = F32_TYPE,
                                .flags = UNFUSED_ARITHMETIC,
                                .accepts = accepts,
                                .run = run,
                                .scratch_size = scratch_size};
