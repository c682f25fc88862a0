/* ARG_REDUCE, of floats and bytes. Elements are compared as floats, and negated for a minimum. Each lane
 * keeps its best element and that one's index. A lane takes a NaN only at the start.
 *
 *   across outputs    for each vector of outputs, for each of their elements
 *   along a row       for each output: for each vector of its elements; then across the lanes
 *
 * In both, the last vector overlaps the one before. */
#include "kernel.h"
#include "simd/widening.h"

#include <math.h>

typedef struct {
  const char *input;
  size_t count, stride;
  kern_type type;
  lane_mask sign; /* the bit that negates, or 0 */
} search;

INLINE float element_at(const search *s, size_t index) {
  return s->type == KERN_TYPE_F32  ? ((const float *)s->input)[index]
         : s->type == KERN_TYPE_S8 ? (float)((const int8_t *)s->input)[index]
                                   : (float)((const uint8_t *)s->input)[index];
}

INLINE vf32 vector_at(const search *s, size_t index) {
  const vf32 x = s->type == KERN_TYPE_F32
                     ? f_load((const float *)s->input + index)
                     : q_to_floats(q_load_lanes(s->input + index, s->type == KERN_TYPE_S8));
  return (vf32)((lane_mask)x ^ s->sign);
}

typedef struct {
  vf32 value;
  lane_mask index;
} leaders;

INLINE void challenge(leaders *best, vf32 x, lane_mask index) {
  const lane_mask wins = x > best->value;
  best->value = f_larger_number(best->value, x);
  best->index = (lane_mask)f_select(wins, (vf32)index, (vf32)best->index);
}

INLINE lane_mask across_outputs(const search *s, size_t first) {
  leaders best = {vector_at(s, first), {0}};
  for (size_t k = 1; k < s->count; k++)
    challenge(&best, vector_at(s, first + k * s->stride), (lane_mask){0} + (int32_t)k);
  return best.index;
}

/* Its indices must be exact as floats. */
enum { LONGEST_ROW = 1 << 24 };
INLINE int32_t along_row(const search *s, size_t first) {
  lane_mask places;
  UNROLLED (i, LANES) places[i] = (int32_t)i;
  leaders best = {f_splat(-INFINITY), {0}};
  for (size_t next = 0; next < s->count; next += LANES) {
    const size_t k = min_size(next, s->count - LANES);
    challenge(&best, vector_at(s, first + k), places + (int32_t)k);
  }
  const vf32 negated =
      f_select(best.value == f_reduce_max(best.value), q_to_floats(-best.index), f_splat(-LONGEST_ROW));
  return isnan(element_at(s, first)) ? 0 : (int32_t)-f_reduce_max(negated);
}

/* A byte and its index fit in one float, whose maximum then tells both. */
enum { LONGEST_KEYED_ROW = 1 << 15 };
INLINE int32_t along_row_of_bytes(const search *s, size_t first) {
  vf32 places, best = f_splat(-INFINITY);
  UNROLLED (i, LANES) places[i] = (float)i;
  for (size_t next = 0; next < s->count; next += LANES) {
    const size_t k = min_size(next, s->count - LANES);
    best = f_max(best, f_madd(f_sub(f_splat(-(float)(int32_t)k), places), vector_at(s, first + k),
                              f_splat(LONGEST_KEYED_ROW)));
  }
  return -(int32_t)f_reduce_max(best) & (LONGEST_KEYED_ROW - 1);
}

INLINE int32_t one_by_one(const search *s, size_t first) {
  const float sign = s->sign[0] ? -1 : 1;
  float best = sign * element_at(s, first);
  int32_t index = 0;
  for (size_t k = 1; k < s->count; k++) {
    const float x = sign * element_at(s, first + k * s->stride);
    index += ((int32_t)k - index) & -(x > best);
    best = x > best ? x : best;
  }
  return index;
}

INLINE void store_index(const kern_reduce_args *args, size_t at, int32_t index) {
  if (args->call.shape->output_type == KERN_TYPE_I64)
    ((int64_t *)args->output)[at] = index;
  else
    ((int32_t *)args->output)[at] = index;
}

INLINE void search_all(const kern_reduce_args *given, kern_type type) {
  const kern_reduce_args args = *given; /* a copy, which stores cannot alias */
  const int32_t sign = args.call.shape->function == KERN_FUNCTION_MINIMUM ? INT32_MIN : 0;
  const search s = {args.input, args.count, args.input_stride, type, (lane_mask){0} + sign};
  const bool has_long_rows = s.stride == 1 && s.count >= LANES && s.count < LONGEST_ROW;
  for (size_t row = 0; row < args.rows; row++) {
    const size_t from = row * args.input_row_stride, to = row * args.output_row_stride;
    for (size_t i = 0; args.length < LANES && i < args.length; i++)
      store_index(&args, to + i,
                  !has_long_rows                                          ? one_by_one(&s, from + i)
                  : type != KERN_TYPE_F32 && s.count <= LONGEST_KEYED_ROW ? along_row_of_bytes(&s, from)
                                                                          : along_row(&s, from));
    for (size_t next = 0; args.length >= LANES && next < args.length; next += LANES) {
      const size_t first = min_size(next, args.length - LANES);
      const lane_mask indices = across_outputs(&s, from + first);
      for (size_t i = 0; i < LANES; i++) store_index(&args, to + first + i, indices[i]);
    }
  }
}

static void run(const kern_call *call) {
  const kern_reduce_args *args = (const kern_reduce_args *)call;
  if (call->shape->base.type == KERN_TYPE_F32)
    search_all(args, KERN_TYPE_F32);
  else if (call->shape->base.type == KERN_TYPE_S8)
    search_all(args, KERN_TYPE_S8);
  else
    search_all(args, KERN_TYPE_U8);
}

const kern_kernel arg_reduce = {KERNEL("arg_reduce", ARG_REDUCE, RANK_GENERAL),
                                .types = KERN_TYPE_BIT(KERN_TYPE_F32) | Q_TYPES,
                                .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS, .run = run};
