/* UNARY between floats and float16. The last vector of a row overlaps the one before. */
#include "simd/halves.h"
#include "kernel.h"

#if HAS_HALVES /* 32-bit Arm compiles this file, but does not list its kernel */
INLINE void convert_vector(const char *from, char *to, kern_type type) {
  if (type == KERN_TYPE_F16)
    f_store((float *)to, f_load_halves(from));
  else
    f_store_halves(to, f_load((const float *)from));
}

INLINE void convert_rows(const kern_map_args *args, kern_type type) {
  const size_t from_size = type == KERN_TYPE_F32 ? 4 : 2, to_size = type == KERN_TYPE_F32 ? 2 : 4,
               length = args->length;
  for (size_t row = 0; row < args->rows; row++) {
    const char *from = (const char *)args->a + row * args->a_stride * from_size;
    char *to = (char *)args->output + row * args->output_stride * to_size;
    if (length < LANES) {
      vf32 given = load_first(from, length * from_size), converted = {0};
      convert_vector((const char *)&given, (char *)&converted, type);
      store_first(to, length * to_size, converted);
    }
    for (size_t next = 0; length >= LANES && next < length; next += LANES) {
      const size_t first = min_size(next, length - LANES);
      convert_vector(from + first * from_size, to + first * to_size, type);
    }
  }
}

static void run(const kern_call *call) {
  const kern_map_args *args = (const kern_map_args *)call;
  if (call->shape->base.type == KERN_TYPE_F16)
    convert_rows(args, KERN_TYPE_F16);
  else
    convert_rows(args, KERN_TYPE_F32);
}

static bool accepts(const kern_shape *shape) {
  const kern_extended_shape *s = kern_extended(shape);
  return shape->type == KERN_TYPE_F32
             ? s->function == KERN_FUNCTION_NEAREST_HALF && s->output_type == KERN_TYPE_F16
             : s->function == KERN_FUNCTION_CAST;
}

const kern_kernel unary_halves = {KERNEL("unary_halves", UNARY, RANK_GENERAL),
                                  .types = KERN_TYPE_BIT(KERN_TYPE_F16) | F32_TYPE, .accepts = accepts,
                                  .run = run};
#endif
