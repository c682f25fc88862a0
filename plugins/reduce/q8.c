/* REDUCE on quantized bytes and on truth values, in the loops of loops.h. Bytes are flipped so that they are
 * unsigned, and for a minimum so that it becomes a maximum. A sum's scale is packed for every lane. The
 * scratch holds a chunk's totals, as four vectors for each one of bytes. */
#include "reduce/loops.h"
#include "simd/widening.h"

enum { RUN = 32, CHUNK = 2048 };

typedef struct {
  bool is_sum, is_truth;
  uint8_t flip;
  uint32_t excess; /* of a sum of flipped bytes over the true one */
  const q_scale *scale;
  kern_rounding rounding;
  bool large_scale;
  q_bounds bounds;
} reduction;

static reduction reduction_of(const kern_reduce_args *args) {
  const kern_shape *s = &args->call.shape->base;
  const kern_function function = args->call.shape->function;
  const uint8_t sign = s->type == KERN_TYPE_S8 ? 0x80 : 0;
  const kern_shape unsigned_bytes = {.output_max = UINT8_MAX};
  return (reduction){function == KERN_FUNCTION_ADD,
                     s->type == KERN_TYPE_BOOL,
                     function == KERN_FUNCTION_MINIMUM ? (uint8_t)~sign : sign,
                     (uint32_t)args->count * (uint32_t)(s->input_zero_point + sign),
                     args->call.constants,
                     s->rounding,
                     s->large_scales,
                     q_bounds_of(function == KERN_FUNCTION_ADD ? s : &unsigned_bytes)};
}

/* To outputs, in the order of q_narrow. */
NOINLINE vu8 finish(const reduction *r, const vi32 totals[4]) {
  vi32 y[4];
  UNROLLED (i, 4)
    y[i] = r->is_sum ? q_rescale((vi32)((vu32)totals[i] - r->excess), r->scale, r->rounding, r->large_scale)
                     : totals[i];
  const vu8 bytes = q_narrow(y[0], y[1], y[2], y[3], &r->bounds) ^ (uint8_t)(r->is_sum ? 0 : r->flip);
  return r->is_truth ? (vu8)(bytes != 0) & 1 : bytes;
}

/* ---- Along rows ---- */

/* Of lanes. A maximum's have only their lowest byte. */
INLINE vf32 combine(kern_function function, vf32 a, vf32 b) {
  return function == KERN_FUNCTION_ADD ? (vf32)((vu32)a + (vu32)b) : (vf32)q_larger_bytes((vu8)a, (vu8)b);
}

INLINE vu32 add_vector(bool is_sum, vu32 total, vu8 bytes) {
  return is_sum ? q_add_bytes(total, bytes) : (vu32)q_larger_bytes((vu8)total, bytes);
}

INLINE vf32 reduce_row(bool is_sum, uint8_t flip, const row_tail *tail, const char *x, const char *end) {
  vu32 y = {0};
  for (size_t v = 0; v < tail->whole; v++)
    y = add_vector(is_sum, y, SIMD_LOAD(vu8, x + v * SIMD_BYTES) ^ flip);
  if (tail->rest) y = add_vector(is_sum, y, (vu8)load_tail(tail, x, end, (vf32)((vu8){0} + flip)) ^ flip);
  if (is_sum) return (vf32)y;
  y = add_vector(false, y, (vu8)(y >> 16));
  return (vf32)(add_vector(false, y, (vu8)(y >> 8)) & 0xFF);
}

INLINE void reduce_rows(bool is_sum, const reduction *r, const kern_reduce_args *args) {
  const row_tail tail = tail_of(args->count);
  const uint8_t flip = r->flip;
  for (size_t first = 0; first < args->rows; first += SIMD_BYTES) {
    const size_t rows = min_size(args->rows - first, SIMD_BYTES);
    vi32 totals[4] = {{0}};
    for (size_t done = 0; done < rows; done += 4) {
      vf32 each[4] = {{0}};
      UNROLLED_UP_TO (i, rows - done, 4) {
        const char *x = (const char *)args->input + (first + done + i) * args->input_row_stride;
        each[i] = reduce_row(is_sum, flip, &tail, x, dense_end(args, x, 1));
      }
      const vf32 four = combine_four(combine, is_sum ? KERN_FUNCTION_ADD : KERN_FUNCTION_MAXIMUM, each);
      memcpy((int32_t *)totals + done, &four, PIECE);
    }
    const vu8 bytes = q_in_order(finish(r, totals));
    uint8_t *y = (uint8_t *)args->output + first * args->output_row_stride;
    if (args->output_row_stride == 1)
      store_first(y, rows, (vf32)bytes);
    else
      for (size_t i = 0; i < rows; i++) y[i * args->output_row_stride] = bytes[i];
  }
}

/* ---- Down columns ---- */

INLINE void add_run(bool is_sum, uint8_t flip, const char *x, size_t count, size_t stride, size_t bytes,
                    vi32 totals[4]) {
  q_word_sums words = {{{0}}};
  vu8 most = {0};
  for (size_t k = 0; k < count; k++) {
    const vu8 value = (vu8)load_first(x + k * stride, bytes) ^ flip;
    if (is_sum)
      q_add_to_words(&words, value);
    else
      most = q_larger_bytes(most, value);
  }
  if (!is_sum) q_add_to_words(&words, most);
  UNROLLED (i, 4)
    totals[i] = (vi32)combine(is_sum ? KERN_FUNCTION_ADD : KERN_FUNCTION_MAXIMUM, (vf32)totals[i],
                              (vf32)q_part_of_words(&words, i));
}

INLINE void reduce_columns(bool is_sum, const reduction *r, const kern_reduce_args *args, const char *x,
                           const char *end, uint8_t *y, size_t length) {
  const size_t stride = args->input_stride, vectors = divide_up(length, SIMD_BYTES);
  vi32 *totals = args->call.scratch;
  for (size_t v = 0; v < vectors; v++) {
    UNROLLED (i, 4) totals[4 * v + i] = (vi32){0};
    OPAQUE(totals); /* or it becomes a call to memset */
  }
  for (size_t first = 0; first < args->count; first += RUN) {
    const size_t count = min_size(args->count - first, RUN);
    const char *from = x + first * stride;
    if (length < SIMD_BYTES && end - (from + (count - 1) * stride) < SIMD_BYTES)
      add_run(is_sum, r->flip, from, count, stride, length, totals);
    else
      for (size_t v = 0; v < vectors; v++)
        add_run(is_sum, r->flip, from + bundle_start(v, SIMD_BYTES, length), count, stride, SIMD_BYTES,
                totals + 4 * v);
  }
  for (size_t v = 0; v < vectors; v++)
    store_first(y + bundle_start(v, SIMD_BYTES, length), min_size(length, SIMD_BYTES),
                (vf32)finish(r, totals + 4 * v));
}

INLINE void reduce_all(bool is_sum, const reduction *r, const kern_reduce_args *given) {
  const kern_reduce_args args = *given; /* a copy, which stores cannot alias */
  if (args.input_stride == 1) {
    reduce_rows(is_sum, r, &args);
    return;
  }
  for (size_t row = 0; row < args.rows; row++) {
    const char *x = (const char *)args.input + row * args.input_row_stride;
    uint8_t *y = (uint8_t *)args.output + row * args.output_row_stride;
    for (size_t i = 0; i < args.length; i += CHUNK)
      reduce_columns(is_sum, r, &args, x + i, dense_end(&args, x, 1), y + i,
                     min_size(args.length - i, CHUNK));
  }
}

static void run(const kern_call *call) {
  const kern_reduce_args *args = (const kern_reduce_args *)call;
  const reduction r = reduction_of(args);
  if (r.is_sum)
    reduce_all(true, &r, args);
  else
    reduce_all(false, &r, args);
}

static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  return function == KERN_FUNCTION_ADD || function == KERN_FUNCTION_MINIMUM ||
         function == KERN_FUNCTION_MAXIMUM;
}

static size_t scratch_size(const kern_shape *shape) { return (void)shape, CHUNK * sizeof(int32_t); }

const kern_kernel reduce_q8 = {KERNEL("reduce_q8", REDUCE, RANK_GENERAL),
                               .types = Q_TYPES | KERN_TYPE_BIT(KERN_TYPE_BOOL),
                               .accepts = accepts,
                               .packed_size = q_one_scale_size,
                               .pack = q_pack_one_scale,
                               .run = run,
                               .scratch_size = scratch_size};
