#include "model/layers/copy.h"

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

/* The pattern in bytes, innermost axis first, with as few axes as will do. */
typedef struct {
  copy_pattern pattern;
  size_t run_bytes; /* that are contiguous on both sides */
} copy_step;

static inline void copy_runs(copy_axis axis, const char *from, char *to, size_t bytes) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++) memcpy(to + i * axis.to, from + i * axis.from, bytes);
}

// NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are axes
static void copy_axes(const copy_step *s, size_t level, const char *from, char *to) {
  const copy_axis axis = s->pattern.axes[level];
  if (level > 0)
    for (ptrdiff_t i = 0; i < (ptrdiff_t)axis.count; i++)
      copy_axes(s, level - 1, from + i * axis.from, to + i * axis.to);
  else if (s->run_bytes == 1) /* with a constant size, memcpy is one instruction */
    copy_runs(axis, from, to, 1);
  else if (s->run_bytes == sizeof(float))
    copy_runs(axis, from, to, sizeof(float));
  else
    copy_runs(axis, from, to, s->run_bytes);
}

static void run_copy(const void *details, const char *from, const char *unused, char *to) {
  (void)unused;
  const copy_step *s = details;
  if (s->run_bytes)
    copy_axes(s, s->pattern.rank - 1, from + s->pattern.from_offset, to + s->pattern.to_offset);
}

static copy_step simplify(const copy_pattern *given, size_t element) {
  copy_step s = {{0, given->from_offset * element, given->to_offset * element, {{.count = 1}}}, element};
  copy_axis *axes = s.pattern.axes;
  size_t rank = 0;
  for (size_t i = given->rank; i-- > 0;) {
    const size_t count = given->axes[i].count;
    if (count == 0) return (copy_step){.run_bytes = 0};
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
  if (rank > 1 && axes[0].count <= 4) { /* such as an image's colours: too short for the inner loop */
    const copy_axis shorter = axes[0];
    axes[0] = axes[1];
    axes[1] = shorter;
  }
  s.pattern.rank = max_size(rank, 1);
  return s;
}

kern_status add_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to) {
  const copy_step s = simplify(&pattern, element_size(to));
  return add_step(p, (step_request){.name = "copy", .run = run_copy, DETAILS(s), .a = from, .y = to});
}

typedef struct {
  size_t bytes;
  int value;
} clearing_step;

static void run_clearing(const void *details, const char *a, const char *b, char *to) {
  (void)a, (void)b;
  const clearing_step *s = details;
  memset(to, s->value, s->bytes);
}

kern_status add_clearing(planner *p, tensor *t) {
  const clearing_step s = {byte_count(t), t->q.zero_point};
  return add_step(p, (step_request){.name = "clear", .run = run_clearing, DETAILS(s), .y = t});
}
