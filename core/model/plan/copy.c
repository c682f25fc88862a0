#include "model/plan/copy.h"

#include <string.h>

copy_pattern box_pattern(const extents *box, const extents *from, const size_t *from_corner,
                         const extents *to, const size_t *to_corner) {
  copy_pattern pattern = {.rank = box->rank};
  for (size_t i = 0; i < box->rank; i++) {
    pattern.axes[i] = (copy_axis){box->dims[i], stride_of(from, i), stride_of(to, i)};
    if (from_corner) pattern.from_offset += from_corner[i] * (size_t)stride_of(from, i);
    if (to_corner) pattern.to_offset += to_corner[i] * (size_t)stride_of(to, i);
  }
  return pattern;
}

void fill_in_order(copy_pattern *pattern) {
  size_t stride = 1;
  for (size_t i = pattern->rank; i-- > 0; stride *= pattern->axes[i].count)
    pattern->axes[i].to = (ptrdiff_t)stride;
}

/* The pattern in bytes, innermost axis first, with as few axes as will do. The items go along the
 * outermost. */
typedef struct {
  copy_pattern pattern;
  size_t run_bytes; /* that are contiguous on both sides */
} copy_step;

static inline void copy_runs(copy_axis axis, const char *from, char *to, size_t bytes) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++) memcpy(to + i * axis.to, from + i * axis.from, bytes);
}

/* Three planes of bytes become pixels, as when a model from PyTorch starts. Two pixels make six bytes of a
 * 64-bit word, whose store the next one overwrites in part. Returns how many pixels it did. */
static size_t interleave_colours(const char *from, ptrdiff_t plane, size_t pixels, char *to) {
  enum { AT_ONCE = 16 };
  typedef uint8_t bytes __attribute__((vector_size(AT_ONCE)));
  typedef uint16_t halves __attribute__((vector_size(2 * AT_ONCE)));
  typedef uint32_t words __attribute__((vector_size(4 * AT_ONCE)));
  typedef uint64_t pairs __attribute__((vector_size(4 * AT_ONCE)));
  size_t done = 0;
  for (; __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && done + AT_ONCE < pixels; done += AT_ONCE) {
    halves colours[3];
    _Pragma("GCC unroll 3") for (ptrdiff_t c = 0; c < 3; c++) {
      bytes loaded;
      memcpy(&loaded, from + c * plane + done, sizeof loaded);
      colours[c] = __builtin_convertvector(loaded, halves);
    }
    const pairs spaced = (pairs)(__builtin_convertvector(colours[0] | colours[1] << 8, words) |
                                 __builtin_convertvector(colours[2], words) << 16);
    const pairs packed = (spaced & UINT32_MAX) | spaced >> 32 << 24;
    _Pragma("GCC unroll 8") for (size_t i = 0; i < AT_ONCE / 2; i++) {
      const uint64_t pair = packed[i];
      memcpy(to + 3 * done + 6 * i, &pair, sizeof pair);
    }
  }
  return done;
}

/* Where the innermost axis is too short for a loop of its own, the next one takes its place. */
static void copy_plane(copy_axis outer, copy_axis inner, const char *from, char *to, size_t run_bytes) {
  enum { SHORT_AXIS = 4 };
  if (run_bytes == 1 && inner.count == 3 && inner.to == 1 && outer.from == 1 && outer.to == 3) {
    const size_t done = interleave_colours(from, inner.from, outer.count, to);
    from += done, to += 3 * done, outer.count -= done;
  }
  const copy_axis across = inner.count <= SHORT_AXIS ? inner : outer,
                  along = inner.count <= SHORT_AXIS ? outer : inner;
  for (ptrdiff_t i = 0; i < (ptrdiff_t)across.count; i++)
    WITH_COMMON_SIZE(bytes, run_bytes, copy_runs(along, from + i * across.from, to + i * across.to, bytes));
}

// NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are axes
static void copy_axes(const copy_step *s, size_t level, copy_axis axis, const char *from, char *to) {
  const copy_axis inner = level ? s->pattern.axes[level - 1] : (copy_axis){.count = 1};
  if (level <= 1)
    copy_plane(axis, inner, from, to, s->run_bytes);
  else
    for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++)
      copy_axes(s, level - 1, inner, from + i * axis.from, to + i * axis.to);
}

static void run_copy(const step *given, const step_args *args) {
  const copy_step *s = given->details;
  const ptrdiff_t first = (ptrdiff_t)args->items.begin;
  copy_axis outer = s->pattern.axes[s->pattern.rank - 1];
  outer.count = args->items.end - args->items.begin;
  copy_axes(s, s->pattern.rank - 1, outer, args->inputs[0] + s->pattern.from_offset + first * outer.from,
            args->outputs[0] + s->pattern.to_offset + first * outer.to);
}

static copy_step simplify(const copy_pattern *given, size_t element) {
  copy_step s = {{0, given->from_offset * element, given->to_offset * element, {{.count = 1}}}, element};
  copy_axis *axes = s.pattern.axes;
  size_t rank = 0;
  for (size_t i = given->rank; i-- > 0;) {
    const size_t count = given->axes[i].count;
    if (count == 0) return (copy_step){{1, .axes = {{.count = 1}}}, 0};
    if (count == 1) continue;
    const copy_axis axis = {count, given->axes[i].from * (ptrdiff_t)element,
                            given->axes[i].to * (ptrdiff_t)element};
    copy_axis *inner = &axes[rank - (rank > 0)];
    if (rank == 0 && axis.from == (ptrdiff_t)s.run_bytes && axis.to == axis.from)
      s.run_bytes *= count;
    else if (rank > 0 && axis.from == inner->from * (int64_t)inner->count &&
             axis.to == inner->to * (int64_t)inner->count)
      inner->count *= count;
    else
      axes[rank++] = axis;
  }
  s.pattern.rank = max_size(rank, 1);
  return s;
}

/* It is itemwise if the outermost axis cuts the tensor into equal stretches, and each item stays in its
 * own. */
static operand copy_operand(const copy_step *s, tensor *t, bool is_source) {
  int64_t lowest = (int64_t)(is_source ? s->pattern.from_offset : s->pattern.to_offset), highest = lowest;
  for (size_t i = 0;; i++) {
    const copy_axis *axis = &s->pattern.axes[i];
    const int64_t stride = is_source ? axis->from : axis->to;
    if (i + 1 < s->pattern.rank) {
      *(stride < 0 ? &lowest : &highest) += stride * (int64_t)(axis->count - 1);
      continue;
    }
    const bool is_itemwise = lowest >= 0 && highest + (int64_t)s->run_bytes <= stride &&
                             stride * (int64_t)axis->count == (int64_t)byte_count(t);
    return is_itemwise ? in_items_of((size_t)stride, t) : whole(t);
  }
}

static kern_status add_copy_step(planner *p, const copy_step *s, tensor *from, tensor *to, part_place part) {
  return add_step(p, (step_request){.name = "copy",
                                    .run = run_copy,
                                    DETAILS(*s),
                                    .inputs = OPERANDS(copy_operand(s, from, true)),
                                    .outputs = OPERANDS(copy_operand(s, to, false)),
                                    .division = {.items = s->pattern.axes[s->pattern.rank - 1].count},
                                    .part = part});
}

kern_status add_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  const copy_step s = simplify(&pattern, element_size(to));
  return add_copy_step(p, &s, from, to, (part_place){0});
}

kern_status add_part(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  const copy_step s = simplify(&pattern, element_size(to));
  const part_place part = {s.pattern.rank == 1, s.pattern.to_offset, s.run_bytes,
                           (size_t)s.pattern.axes[0].to};
  return add_copy_step(p, &s, from, to, part);
}

/* The items are elements. */
static void run_clearing(const step *s, const step_args *args) {
  const size_t size = first_output(s)->pitch;
  memset(args->outputs[0] + args->items.begin * size, *(const int32_t *)s->details,
         (args->items.end - args->items.begin) * size);
}

kern_status add_clearing(planner *p, tensor *t) {
  return add_step(p, (step_request){.name = "clear",
                                    .run = run_clearing,
                                    DETAILS(t->q.zero_point),
                                    .outputs = OPERANDS(in_items_of(element_size(t), t)),
                                    .division = {.items = element_count(t)}});
}
