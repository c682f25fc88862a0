#include "model/plan/copy.h"

#include "operators/elementwise.h"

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
  size_t run_bytes; /* that are contiguous on both sides */
  /* NULL, or the TRANSPOSE kernel. One of these axes is then dense in the input, and the other in the output.
   */
  const binding *transpose;
  size_t dense_source, dense_target;
  copy_pattern pattern; /* a step keeps only the axes that are used */
} copy_step;

void copy_in_parts(char *to, const char *from, size_t bytes) {
  size_t part = LONGEST_PLAIN_COPY;
  __asm__("" : "+r"(part)); /* a compiler that knew it would use `rep movs` too */
  for (; bytes > part; to += part, from += part, bytes -= part) memcpy(to, from, part);
  memcpy(to, from, bytes);
}

typedef uint32_t four_words __attribute__((vector_size(16)));

/* These three go into a dense output, and return how many elements they have done. */
static inline size_t repeat_element(size_t count, const char *from, char *to, size_t bytes) {
  if (bytes == 1) return memset(to, *from, count), count;
  if (bytes != sizeof(uint32_t)) return 0;
  uint32_t element = 0;
  memcpy(&element, from, sizeof element);
  const four_words four = (four_words){0} + element;
#pragma GCC unroll 2
  for (size_t i = 0; i < count / 4; i++) memcpy(to + i * sizeof four, &four, sizeof four);
  return count / 4 * 4;
}

static inline size_t reverse_elements(size_t count, const char *last, char *to, size_t bytes) {
  if (bytes == 1) {
    uint64_t eight = 0;
    for (size_t i = 0; i < count / 8; i++) {
      memcpy(&eight, last + 1 - (i + 1) * 8, 8);
      memcpy(to + i * 8, &(uint64_t){__builtin_bswap64(eight)}, 8);
    }
    return count / 8 * 8;
  }
  if (bytes != sizeof(uint32_t)) return 0;
  four_words four;
  for (size_t i = 0; i < count / 4; i++) {
    memcpy(&four, last + bytes - (i + 1) * sizeof four, sizeof four);
    four = (four_words){four[3], four[2], four[1], four[0]};
    memcpy(to + i * sizeof four, &four, sizeof four);
  }
  return count / 4 * 4;
}

/* It leaves at least one, since it reads the word after each. */
static inline size_t take_alternate_elements(size_t count, const char *from, char *to, size_t bytes) {
  if (bytes != sizeof(uint32_t) || count == 0) return 0;
  for (size_t i = 0; i < (count - 1) / 4; i++) {
    four_words low, high;
    memcpy(&low, from + 2 * i * sizeof low, sizeof low);
    memcpy(&high, from + (2 * i + 1) * sizeof low, sizeof high);
    low = (four_words){low[0], low[2], high[0], high[2]};
    memcpy(to + i * sizeof low, &low, sizeof low);
  }
  return (count - 1) / 4 * 4;
}

static inline void copy_runs(copy_axis axis, const char *from, char *to, size_t bytes) {
  const size_t done = axis.to != (ptrdiff_t)bytes ? 0
                      : axis.from == 0            ? repeat_element(axis.count, from, to, bytes)
                      : axis.from == -axis.to     ? reverse_elements(axis.count, from, to, bytes)
                      : axis.from == 2 * axis.to  ? take_alternate_elements(axis.count, from, to, bytes)
                                                  : 0;

  /* A loop of one small move runs at half the speed wherever its code crosses a cache line. */
#pragma GCC unroll 4
  for (ptrdiff_t i = (ptrdiff_t)done; i < (ptrdiff_t)axis.count; i++)
    memcpy(to + i * axis.to, from + i * axis.from, bytes);
}

static void copy_long_runs(copy_axis axis, const char *from, char *to, size_t bytes) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++)
    copy_in_parts(to + i * axis.to, from + i * axis.from, bytes);
}

/* Where the innermost axis is too short for a loop of its own, the next one takes its place. */
static void copy_plane(copy_axis outer, copy_axis inner, const char *from, char *to, size_t run_bytes) {
  enum { SHORT_AXIS = 4 };
  const copy_axis across = inner.count <= SHORT_AXIS ? inner : outer,
                  along = inner.count <= SHORT_AXIS ? outer : inner;
  for (ptrdiff_t i = 0; i < (ptrdiff_t)across.count; i++)
    if (run_bytes > LONGEST_PLAIN_COPY)
      copy_long_runs(along, from + i * across.from, to + i * across.to, run_bytes);
    else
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

/* The kernel takes the first three of the axes. */
// NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are axes
static void transpose_axes(const copy_step *s, const copy_axis *axes, size_t count, const char *from,
                           char *to, void *scratch) {
  const copy_axis outer = axes[count - 1];
  for (ptrdiff_t i = 0; count > 3 && i < (ptrdiff_t)outer.count; i++)
    transpose_axes(s, axes, count - 1, from + i * outer.from, to + i * outer.to, scratch);
  if (count > 3) return;
  const kern_transpose_args args = {binding_call(s->transpose, sizeof args, scratch),
                                    s->run_bytes,
                                    outer.count,
                                    axes[0].count,
                                    axes[1].count,
                                    from,
                                    to,
                                    (size_t)axes[0].from,
                                    (size_t)axes[1].to,
                                    (size_t)outer.from,
                                    (size_t)outer.to};
  s->transpose->kernel->code.run(&args.call);
}

static void run_copy(const step *given, const step_args *args) {
  const copy_step *s = given->details;
  const size_t rank = s->pattern.rank;
  copy_axis outer = s->pattern.axes[rank - 1];
  outer.count = args->items.end - args->items.begin;
  const char *from = args->inputs[0] + s->pattern.from_offset + (ptrdiff_t)args->items.begin * outer.from;
  char *to = args->outputs[0] + s->pattern.to_offset + (ptrdiff_t)args->items.begin * outer.to;
  if (s->transpose == NULL) {
    copy_axes(s, rank - 1, outer, from, to);
    return;
  }
  copy_axis axes[COUNT_OF(s->pattern.axes)];
  axes[2] = (copy_axis){.count = 1};
  for (size_t i = 0, others = 2; i < rank; i++)
    axes[i == s->dense_target   ? 0
         : i == s->dense_source ? 1
                                : others++] = i + 1 < rank ? s->pattern.axes[i] : outer;
  transpose_axes(s, axes, max_size(rank, 3), from, to, args->scratch);
}

/* The axis that is dense in the input, if the copy transposes planes that are large enough for vectors. Else
 * 0. */
static size_t find_transposition(const copy_step *s) {
  enum { LEAST_ELEMENTS = 32 };
  const copy_axis *axes = s->pattern.axes;
  const ptrdiff_t size = (ptrdiff_t)s->run_bytes;
  if (size > 8 || (size & (size - 1)) || axes[0].to != size) return 0;
  size_t found = 0;
  for (size_t i = 0; i < s->pattern.rank; i++) {
    if (axes[i].from <= 0 || axes[i].to <= 0) return 0;
    if (axes[i].from == size) found = i;
  }
  return (uint64_t)axes[0].count * axes[found].count >= LEAST_ELEMENTS ? found : 0;
}

static copy_step simplify(const copy_pattern *given, size_t element) {
  copy_step s = {element,
                 .pattern = {0, given->from_offset * element, given->to_offset * element, {{.count = 1}}}};
  copy_axis *axes = s.pattern.axes;
  size_t rank = 0;
  for (size_t i = given->rank; i-- > 0;) {
    const size_t count = given->axes[i].count;
    if (count == 0) return (copy_step){.pattern = {1, .axes = {{.count = 1}}}};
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

static part_place slice_of(const copy_step *s, const tensor *to) {
  const copy_axis *axis = s->pattern.axes;
  const bool fills_output = s->pattern.rank == 1 && axis->count * s->run_bytes == byte_count(to),
             is_in_order = axis->count == 1 || (axis->to == (ptrdiff_t)s->run_bytes && axis->from > axis->to);
  return (part_place){fills_output && is_in_order, s->pattern.from_offset, s->run_bytes, (size_t)axis->from};
}

static kern_status add_copy_step(planner *p, copy_step s, tensor *from, tensor *to, part_place part) {
  enum { VECTOR_BYTES = 64, MANY_TIMES = 16 };
  const binding *bound = NULL;
  s.dense_source = find_transposition(&s);
  if (s.dense_source) TRY(find_kernel(p, (kernel_desc){.op = KERN_OPERATOR_TRANSPOSE}, &bound));
  s.transpose = bound;
  const bool cuts_planes = bound && s.dense_source + 1 == s.pattern.rank;
  /* Many pixels that get their few channels first are cut between the pixels, and so can end a chain. */
  copy_axis *axes = s.pattern.axes;
  if (bound && s.pattern.rank == 2 && axes[0].count / MANY_TIMES >= axes[1].count &&
      byte_count(to) > machine_of(p)->l2_bytes) {
    const copy_axis pixels = axes[0];
    axes[0] = axes[1], axes[1] = pixels, s.dense_source = 0, s.dense_target = 1;
  }
  return add_step(p, (step_request){.name = bound ? NULL : "copy",
                                    .bound = bound,
                                    .run = run_copy,
                                    .details = &s,
                                    .details_size = offsetof(copy_step, pattern.axes) +
                                                    s.pattern.rank * sizeof(copy_axis),
                                    .inputs = OPERANDS(copy_operand(&s, from, true)),
                                    .outputs = OPERANDS(copy_operand(&s, to, false)),
                                    .division = {s.pattern.axes[s.pattern.rank - 1].count,
                                                 .grain = cuts_planes ? VECTOR_BYTES / s.run_bytes : 1},
                                    .part = part,
                                    .slice = slice_of(&s, to)});
}

kern_status add_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  return add_copy_step(p, simplify(&pattern, element_size(to)), from, to, (part_place){0});
}

kern_status fold_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  const bool was_folding = p->is_folding;
  p->is_folding = true;
  const kern_status status = add_copy(p, pattern, from, to);
  p->is_folding = was_folding;
  return status;
}

kern_status add_part(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  const copy_step s = simplify(&pattern, element_size(to));
  const part_place part = {s.pattern.rank == 1, s.pattern.to_offset, s.run_bytes,
                           (size_t)s.pattern.axes[0].to};
  return add_copy_step(p, s, from, to, part);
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
