/* ARG_REDUCE, of floats and bytes. Elements are compared as floats, and negated for a minimum. Each lane
 * keeps its best element and that one's index. A lane takes a NaN only at the start.
 *
 *   across outputs    for each vector of outputs, for each of their elements
 *   along a row       for each output: for each vector of its elements; then across the lanes
 *
 * In both, the last vector overlaps the one before. With masks, a lone one may be short. */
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

/* With masks, there may be fewer elements than lanes. */
INLINE vf32 elements_at(const search *s, size_t index, size_t count) {
  if (!HAS_MASKS || count >= LANES) return vector_at(s, index);
  const size_t size = s->type == KERN_TYPE_F32 ? sizeof(float) : 1;
  const vf32 copy = load_first(s->input + index * size, count * size);
  return vector_at(&(search){(const char *)&copy, .type = s->type, .sign = s->sign}, 0);
}

INLINE vf32 row_vector_at(const search *s, size_t index, lane_mask places) {
  const vf32 x = elements_at(s, index, s->count);
  return HAS_MASKS && s->count < LANES ? f_select(places < (int32_t)s->count, x, f_splat(-INFINITY)) : x;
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

INLINE lane_mask across_outputs(const search *s, size_t first, size_t outputs) {
  leaders best = {elements_at(s, first, outputs), {0}};
  for (size_t k = 1; k < s->count; k++)
    challenge(&best, elements_at(s, first + k * s->stride, outputs), (lane_mask){0} + (int32_t)k);
  return best.index;
}

/* A shorter row is quicker one by one, and a longer one's indices would not be exact as floats. */
enum { SHORTEST_ROW = 5, LONGEST_ROW = 1 << 24 };
INLINE int32_t along_row(const search *s, size_t first) {
  const lane_mask places = lane_places();
  leaders best = {f_splat(-INFINITY), {0}};
  for (size_t next = 0; next < s->count; next += LANES) {
    const size_t k = bundle_start(next / LANES, LANES, s->count);
    challenge(&best, row_vector_at(s, first + k, places), places + (int32_t)k);
  }
  const vf32 negated =
      f_select(best.value == f_reduce_max(best.value), q_to_floats(-best.index), f_splat(-LONGEST_ROW));
  return isnan(element_at(s, first)) ? 0 : (int32_t)-f_reduce_max(negated);
}

/* A byte and its index fit in one float, whose maximum then tells both. */
enum { LONGEST_KEYED_ROW = 1 << 15 };
INLINE int32_t along_row_of_bytes(const search *s, size_t first) {
  const lane_mask places = lane_places();
  vf32 best = f_splat(-INFINITY);
  for (size_t next = 0; next < s->count; next += LANES) {
    const size_t k = bundle_start(next / LANES, LANES, s->count);
    best = f_max(best, f_madd(q_to_floats(-(int32_t)k - places), row_vector_at(s, first + k, places),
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
  const bool has_long_rows =
      s.stride == 1 && s.count >= (HAS_MASKS ? SHORTEST_ROW : LANES) && s.count < LONGEST_ROW;
  const bool goes_across = args.length >= (HAS_MASKS ? 2 : LANES);
  for (size_t row = 0; row < args.rows; row++) {
    const size_t from = row * args.input_row_stride, to = row * args.output_row_stride;
    for (size_t i = 0; !goes_across && i < args.length; i++)
      store_index(&args, to + i,
                  !has_long_rows                                          ? one_by_one(&s, from + i)
                  : type != KERN_TYPE_F32 && s.count <= LONGEST_KEYED_ROW ? along_row_of_bytes(&s, from)
                                                                          : along_row(&s, from));
    for (size_t next = 0; goes_across && next < args.length; next += LANES) {
      const size_t first = bundle_start(next / LANES, LANES, args.length);
      const lane_mask indices = across_outputs(&s, from + first, args.length);
      for (size_t i = 0; i < min_size(args.length, LANES); i++)
        store_index(&args, to + first + i, indices[i]);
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

const kern_kernel arg_reduce = {KERNEL("arg_reduce", ARG_REDUCE, RANK_GENERAL), .types = F32_TYPE | Q_TYPES,
                                .flags = UNFUSED_ARITHMETIC, .run = run};
