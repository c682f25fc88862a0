/* Comparisons of F32 and I32, and casts. Whatever its type, a bundle of
 * elements is loaded as four vectors of 32-bit lanes, and stored from four.
 *
 *   for each row, for each bundle. The last overlaps the one before, and a short row goes through the stack
 */
#include "kernel.h"
#include "simd/widening.h"

enum { BUNDLE = SIMD_BYTES };

typedef int64_t wide_lanes __attribute__((vector_size(2 * SIMD_BYTES)));

INLINE size_t size_of(kern_type type) {
  return type == KERN_TYPE_I64 ? 8 : type == KERN_TYPE_F32 || type == KERN_TYPE_I32 ? 4 : 1;
}

/* Floats keep their bits, and an int64_t its low ones. */
INLINE void load_bundle(const char *from, kern_type type, vi32 x[4]) {
  if (type == KERN_TYPE_I64) {
    UNROLLED (i, 4) x[i] = __builtin_convertvector(SIMD_LOAD(wide_lanes, from + 2 * i * SIMD_BYTES), vi32);
  } else if (size_of(type) == 4) {
    UNROLLED (i, 4) x[i] = SIMD_LOAD(vi32, from + i * SIMD_BYTES);
  } else {
    const q_decoder decode = q_decoder_of(type, 0);
    const vu8 bytes = SIMD_LOAD(vu8, from);
    q_decode(&decode, q_for_decoding(type == KERN_TYPE_BOOL ? (vu8)(bytes != 0) & 1 : bytes), x);
  }
}

/* Lanes that become bytes must be from 0 to 255. */
INLINE void store_bundle(char *to, size_t size, const vi32 y[4]) {
  if (size == 8) {
    UNROLLED (i, 4) {
      const wide_lanes wide = __builtin_convertvector(y[i], wide_lanes);
      memcpy(to + i * sizeof wide, &wide, sizeof wide);
    }
  } else if (size == 4) {
    UNROLLED (i, 4) store_first(to + i * SIMD_BYTES, SIMD_BYTES, (vf32)y[i]);
  } else {
    const q_bounds bounds = q_bounds_of(&(kern_shape){.output_max = UINT8_MAX});
    store_first(to, BUNDLE, (vf32)q_in_order(q_narrow(y[0], y[1], y[2], y[3], &bounds)));
  }
}

typedef struct {
  kern_function function;
  kern_type type, output_type;
} task;

/* A conversion of what is out of range would be undefined, so that never reaches it. */
INLINE vi32 truncated(vf32 x) {
  const vf32 within =
      f_clamp(f_select(f_is_nan(x), f_splat(0), x), f_splat(-0x1p31f), f_splat(0x1.fffffep30f));
  return __builtin_convertvector(within, vi32) | ((x >= 0x1p31f) & INT32_MAX);
}

INLINE void cast(task t, vi32 x[4]) {
  const bool is_float = t.type == KERN_TYPE_F32;
  if (t.output_type == KERN_TYPE_BOOL) {
    UNROLLED (i, 4) x[i] = (is_float ? (vf32)x[i] != 0 : x[i] != 0) & 1;
    return;
  }
  if (is_float && t.output_type != KERN_TYPE_F32)
    UNROLLED (i, 4) x[i] = truncated((vf32)x[i]);
  if (!is_float && t.output_type == KERN_TYPE_F32)
    UNROLLED (i, 4) x[i] = (vi32)q_to_floats(x[i]);
  if (size_of(t.output_type) == 1)
    UNROLLED (i, 4) x[i] &= UINT8_MAX;
}

/* The result takes the place of a. */
INLINE void decide(task t, vi32 a[4], const vi32 b[4]) {
#define DECISION(id, relation)                                                                               \
  case KERN_FUNCTION_##id:                                                                                   \
    if (t.type == KERN_TYPE_F32)                                                                             \
      UNROLLED (i, 4) a[i] = ((vf32)a[i] relation(vf32) b[i]) & 1;                                           \
    else                                                                                                     \
      UNROLLED (i, 4) a[i] = (a[i] relation b[i]) & 1;                                                       \
    break;
  switch (t.function) {
    DECISION(EQUAL, ==)
    DECISION(NOT_EQUAL, !=)
    DECISION(LESS, <)
    DECISION(LESS_EQUAL, <=)
    DECISION(GREATER, >)
    DECISION(GREATER_EQUAL, >=)
  default:
    break;
  }
}

/* An input whose step is 0 is one bundle, which serves for all. There are at least BUNDLE elements. */

INLINE void map_bundles(task t, const char *a, size_t a_step, const char *b, size_t b_step, char *y,
                        size_t length, bool is_binary) {
  for (size_t next = 0; next < length; next += BUNDLE) {
    const size_t first = min_size(next, length - BUNDLE);
    vi32 x[4], other[4];
    load_bundle(a + first * a_step, t.type, x);
    if (is_binary) {
      load_bundle(b + first * b_step, t.type, other);
      decide(t, x, other);

    } else {
      cast(t, x);
    }
    store_bundle(y + first * size_of(t.output_type), is_binary ? 1 : size_of(t.output_type), x);
  }
}

/* Floats, and the bytes of a picture, get loops without branches on the type. */
static void unary_loop(task t, const char *a, size_t a_step, const char *b, size_t b_step, char *y,
                       size_t length) {
  if (t.type == KERN_TYPE_U8 && t.output_type == KERN_TYPE_F32)
    map_bundles((task){KERN_FUNCTION_CAST, KERN_TYPE_U8, KERN_TYPE_F32}, a, a_step, b, b_step, y, length,
                false);
  else
    map_bundles(t, a, a_step, b, b_step, y, length, false);
}

static void binary_loop(task t, const char *a, size_t a_step, const char *b, size_t b_step, char *y,
                        size_t length) {
  if (t.type == KERN_TYPE_F32)
    map_bundles((task){t.function, KERN_TYPE_F32, KERN_TYPE_BOOL}, a, a_step, b, b_step, y, length, true);
  else
    map_bundles((task){t.function, KERN_TYPE_I32, KERN_TYPE_BOOL}, a, a_step, b, b_step, y, length, true);
}

/* The row itself, or a bundle in `room` that holds its one element throughout, or all of a short row. */
INLINE const char *whole_bundles(const char *row, size_t step, size_t length, size_t size, char *room) {
  if (step && length >= BUNDLE) return row;
  if (step) return memcpy(room, row, length * size);

  UNROLLED (i, 4) ((vi32 *)room)[i] = (vi32){0} + SIMD_LOAD(int32_t, row);
  return room;
}

static void run(const kern_call *call) {
  const kern_map_args *args = (const kern_map_args *)call;
  const task t = {call->shape->function, call->shape->base.type, call->shape->output_type};
  const bool is_binary = call->shape->base.op == KERN_OPERATOR_BINARY;
  const size_t size = size_of(t.type), output_size = size_of(t.output_type), length = args->length;
  const size_t a_step = is_binary ? args->a_step : 1;
  _Alignas(SIMD_BYTES) char rooms[3][BUNDLE * sizeof(int64_t)] = {{0}};
  for (size_t row = 0; row < args->rows; row++) {
    const char *a =
        whole_bundles((const char *)args->a + row * args->a_stride * size, a_step, length, size, rooms[0]);
    const char *b = is_binary ? whole_bundles((const char *)args->b + row * args->b_stride * size,
                                              args->b_step, length, size, rooms[1])
                              : a;
    char *y = (char *)args->output + row * args->output_stride * output_size;
    (is_binary ? binary_loop : unary_loop)(t, a, a_step * size, b, is_binary ? args->b_step * size : 0,
                                           length < BUNDLE ? rooms[2] : y, max_size(length, BUNDLE));
    if (length < BUNDLE) memcpy(y, rooms[2], length * output_size);
  }
}

/* Lanes are too narrow where an int64_t's high bits count. */
static bool accepts(const kern_shape *shape) {
  const kern_function function = kern_extended(shape)->function;
  const kern_type output = kern_extended(shape)->output_type;
  if (function == KERN_FUNCTION_CAST)
    return shape->type == KERN_TYPE_I64
               ? output == KERN_TYPE_I32 || output == KERN_TYPE_S8 || output == KERN_TYPE_U8
               : shape->type != KERN_TYPE_F32 || output != KERN_TYPE_I64;
  return function >= KERN_FUNCTION_EQUAL && function <= KERN_FUNCTION_GREATER_EQUAL;
}

#define LANE_TYPES (F32_TYPE | KERN_TYPE_BIT(KERN_TYPE_I32))

const kern_kernel unary_mixed = {KERNEL("unary_mixed", UNARY, RANK_GENERAL),
                                 .types = LANE_TYPES | Q_TYPES | KERN_TYPE_BIT(KERN_TYPE_I64) |
                                          KERN_TYPE_BIT(KERN_TYPE_BOOL),
                                 .flags = UNFUSED_ARITHMETIC, .accepts = accepts, .run = run};
const kern_kernel binary_mixed = {KERNEL("binary_mixed", BINARY, RANK_GENERAL), .types = LANE_TYPES,
                                  .flags = UNFUSED_ARITHMETIC, .accepts = accepts, .run = run};
