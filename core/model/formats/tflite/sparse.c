/* Makes a sparse constant dense. The file goes through levels: the axes in some order, and then the axes
 * within a block, for those that are cut into blocks. A level has either all of its indices, or for each
 * place in the levels before it a segment of a list of them. */
#include "model/formats/tflite/reader.h"

#include <string.h>

enum { SPARSITY_ORDER, SPARSITY_BLOCKED_AXES, SPARSITY_LEVELS };
enum { LEVEL_IS_SPARSE, LEVEL_SIZE, LEVEL_SEGMENTS, LEVEL_INDICES = 4 }; /* a union takes two fields */

typedef struct {
  size_t size, stride; /* in the dense tensor, in elements */
  bool is_sparse;
  flat_vector segments, indices;
} level;

typedef struct {
  level levels[2 * KERN_MAX_RANK];
  size_t count, element_size;
  flat_vector stored;
  char *dense;
} expansion;

/* The union's members hold integers of 4, 2 and 1 bytes. */
static flat_vector list_in(flat_table from, unsigned field) {
  const int64_t member = flat_integer(from, field, 1, 0);
  return flat_list(flat_child(from, field + 1), 0, member == 2 ? 2 : member == 3 ? 1 : 4);
}

static size_t entry_of(flat_vector list, size_t index) {
  return (size_t)flat_unsigned(list.file, list.at + index * list.element_size, list.element_size);
}

static bool describe_levels(flat_table sparsity, const extents *shape, expansion *e) {
  const flat_vector order = flat_list(sparsity, SPARSITY_ORDER, 4),
                    levels = flat_list(sparsity, SPARSITY_LEVELS, 4),
                    blocked = flat_list(sparsity, SPARSITY_BLOCKED_AXES, 4);
  e->count = order.count;
  if (blocked.count > shape->rank || e->count != shape->rank + blocked.count || levels.count != e->count)
    return false;
  level axes[2 * KERN_MAX_RANK]; /* the tensor's, and then those within a block */
  for (size_t i = 0; i < shape->rank; i++)
    axes[i] = (level){shape->dims[i], .stride = (size_t)stride_of(shape, i)};
  uint32_t seen = 0;
  for (size_t i = e->count; i-- > 0;) { /* the blocks' axes come last, and so are known first */
    const flat_table table = flat_table_at(levels, i);
    const size_t axis = entry_of(order, i), size = (uint32_t)flat_integer(table, LEVEL_SIZE, 4, 0);
    if (axis >= e->count || seen >> axis & 1 || (axis < shape->rank) != (i < shape->rank)) return false;
    seen |= 1u << axis;
    if (axis >= shape->rank) {
      const size_t outer = entry_of(blocked, axis - shape->rank);
      if (outer >= shape->rank || size == 0 || axes[outer].size % size != 0) return false;
      axes[axis] = (level){size, .stride = axes[outer].stride};
      axes[outer].size /= size, axes[outer].stride *= size;
    }
    e->levels[i] =
        (level){axes[axis].size, axes[axis].stride, flat_integer(table, LEVEL_IS_SPARSE, 1, 0) != 0,
                list_in(table, LEVEL_SEGMENTS), list_in(table, LEVEL_INDICES)};
  }
  return true;
}

/* `place` counts through what the levels before this one hold, and `offset` is in the dense tensor. */
// NOLINTNEXTLINE(misc-no-recursion): it is as deep as there are levels
static bool expand(const expansion *e, size_t depth, uint64_t place, size_t offset) {
  if (depth == e->count) {
    if (place >= e->stored.count / e->element_size) return false;
    memcpy(e->dense + offset * e->element_size,
           e->stored.file->bytes + e->stored.at + place * e->element_size, e->element_size);
    return true;
  }
  const level *l = &e->levels[depth];
  if (l->is_sparse && place + 1 >= l->segments.count) return false;
  const uint64_t first = l->is_sparse ? entry_of(l->segments, (size_t)place) : place * l->size,
                 end = l->is_sparse ? entry_of(l->segments, (size_t)place + 1) : first + l->size;
  if (end - first > l->size || (l->is_sparse && end > l->indices.count)) return false;
  for (uint64_t i = first; i < end; i++) {
    const size_t index = l->is_sparse ? entry_of(l->indices, (size_t)i) : (size_t)(i - first);
    if (index >= l->size || !expand(e, depth + 1, i, offset + index * l->stride)) return false;
  }
  return true;
}

kern_status make_dense(flat_table sparsity, flat_vector stored, size_t element_size, graph *g, tensor *t) {
  expansion e = {.element_size = element_size, .stored = stored};
  TRY(arena_allocate(g->constants, element_count(t), element_size, (void *)&e.dense));
  t->data = e.dense;
  if (has_no_elements(t) || (describe_levels(sparsity, &t->shape, &e) && expand(&e, 0, 0, 0))) return KERN_OK;
  return REFUSE("tensor \"%s\" is sparse, but its indices do not fit its shape and its values", t->name);
}
