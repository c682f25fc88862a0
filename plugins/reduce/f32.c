/* REDUCE on floats: sums, minima and maxima. A sum is taken a short run at a time, and the runs are added up
 * in doubles, so that its error does not grow with the count.
 *
 *   along rows, if the elements are neighbours:  for each row, for each run, for each vector
 *   else down columns, reading memory in order:  for each row, for each chunk of columns, for each run,
 *                                                for each vector of the chunk, for each element of the run
 *
 * The scratch holds a chunk's totals. */
#include "kernel.h"
#include "simd/simd.h"

enum { RUN = 16, CHUNK = 1024 };

typedef double vf64 __attribute__((vector_size(2 * SIMD_BYTES), aligned(8)));

INLINE vf32 combine(kern_function function, vf32 a, vf32 b) {
  return function == KERN_FUNCTION_ADD       ? f_add(a, b)
         : function == KERN_FUNCTION_MINIMUM ? f_smaller(a, b)
                                             : f_larger(a, b);
}

/* The first `bytes` of `count` vectors, which lie `stride` floats apart. */
INLINE vf32 combine_run(kern_function function, const float *x, size_t count, size_t stride, size_t bytes) {
  vf32 y = load_first(x, bytes);
  for (size_t k = 1; k < count; k++) y = combine(function, y, load_first(x + k * stride, bytes));
  return y;
}

INLINE float reduce_row(kern_function function, const float *x, size_t count) {
  const bool is_sum = function == KERN_FUNCTION_ADD;
  const size_t whole = count / LANES, rest = count % LANES;
  vf32 y = f_splat(is_sum ? 0 : x[0]);
  vf64 totals = {0};
  for (size_t v = 0; v < whole; v += RUN) {
    const vf32 run = combine_run(function, x + v * LANES, min_size(whole - v, RUN), LANES, SIMD_BYTES);
    if (is_sum)
      totals += __builtin_convertvector(run, vf64);
    else
      y = combine(function, y, run);
  }
  lane_mask places;
  UNROLLED (i, LANES) places[i] = (int32_t)i;
  if (rest)
    y = f_select(places < (int32_t)rest,
                 combine(function, y, load_first(x + whole * LANES, rest * sizeof *x)), y);
  double sum = 0;
  vf32 extreme = y;
  for (size_t i = 0; i < min_size(count, LANES); i++)
    if (is_sum)
      sum += totals[i] + y[i];
    else
      extreme = combine(function, extreme, f_splat(y[i]));
  return is_sum ? (float)sum : extreme[0];
}

/* Adds the run from element `first` to the vector of outputs from `column`. */
INLINE void add_run(kern_function function, const kern_reduce_args *args, const float *x, float *y,
                    size_t first, size_t column, size_t bytes) {
  const size_t count = min_size(args->count - first, RUN), stride = args->input_stride;
  const vf32 run = combine_run(function, x + first * stride + column, count, stride, bytes);
  y += column;
  if (function != KERN_FUNCTION_ADD) {
    store_first(y, bytes, first ? combine(function, load_first(y, bytes), run) : run);
    return;
  }
  vf64 *total = (vf64 *)args->call.scratch + column / LANES;
  if (first == 0) *total = (vf64){0};
  *total += __builtin_convertvector(run, vf64);
  if (first + count == args->count) store_first(y, bytes, __builtin_convertvector(*total, vf32));
}

INLINE void reduce_columns(kern_function function, const kern_reduce_args *args, const float *x, float *y,
                           size_t length) {
  for (size_t first = 0; first < args->count; first += RUN) {
    size_t i = 0;
    for (; i + LANES <= length; i += LANES) add_run(function, args, x, y, first, i, SIMD_BYTES);
    if (i < length) add_run(function, args, x, y, first, i, (length - i) * sizeof *x);
  }
}

INLINE void reduce_all(kern_function function, const kern_reduce_args *given) {
  const kern_reduce_args args = *given; /* a copy, which stores cannot alias */
  for (size_t row = 0; row < args.rows; row++) {
    const float *x = (const float *)args.input + row * args.input_row_stride;
    float *y = (float *)args.output + row * args.output_row_stride;
    if (args.input_stride == 1)
      *y = reduce_row(function, x, args.count);
    else
      for (size_t i = 0; i < args.length; i += CHUNK)
        reduce_columns(function, &args, x + i, y + i, min_size(args.length - i, CHUNK));
  }
}

static void run(const kern_call *call) {
  const kern_reduce_args *args = (const kern_reduce_args *)call;
  if (call->shape->function == KERN_FUNCTION_ADD)
    reduce_all(KERN_FUNCTION_ADD, args);
  else if (call->shape->function == KERN_FUNCTION_MINIMUM)
    reduce_all(KERN_FUNCTION_MINIMUM, args);
  else
    reduce_all(KERN_FUNCTION_MAXIMUM, args);
}

static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  return function == KERN_FUNCTION_ADD || function == KERN_FUNCTION_MINIMUM ||
         function == KERN_FUNCTION_MAXIMUM;
}

static size_t scratch_size(const kern_shape *shape) {
  return kern_extended(shape)->function == KERN_FUNCTION_ADD ? CHUNK * sizeof(double) : 0;
}

const kern_kernel reduce_f32 = {KERNEL("reduce_f32", REDUCE, RANK_GENERAL),
                                .types = KERN_TYPE_BIT(KERN_TYPE_F32),
                                .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS,
                                .accepts = accepts,
                                .run = run,
                                .scratch_size = scratch_size};
