/* ONNX asks for nodes in an order in which they can run. But tools that edit graphs often leave them
 * otherwise, and ONNX Runtime takes any order. This sorts them, depth first, and leaves a sound order as it
 * is. A cycle is left for the reader to find. */
#include "model/formats/onnx/reader.h"

#include <stdlib.h>

typedef struct {
  message name;
  size_t node;
} name_use;

typedef struct {
  name_use *items;
  size_t count;
} name_list;

static int compare_uses(const void *a, const void *b) {
  return compare_texts(((const name_use *)a)->name, ((const name_use *)b)->name);
}

static void sort_names(const name_list *list) {
  if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_uses);
}

static const name_use *find_use(const name_list *sorted, const name_use *wanted) {
  return sorted->count ? bsearch(wanted, sorted->items, sorted->count, sizeof *wanted, compare_uses) : NULL;
}

static kern_status note_name(arena *memory, name_list *list, message name, size_t node_index) {
  if (name.size == 0) return KERN_OK;
  TRY(ARENA_APPEND(memory, list->items, list->count));
  list->items[list->count - 1] = (name_use){name, node_index};
  return KERN_OK;
}

/* All that the graphs inside a node read, and all that they define. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static kern_status list_inner_names(arena *memory, message node_message, size_t depth, name_list *read,
                                    name_list *defined) {
  FOR_EACH_FIELD (a, node_message, NODE_ATTRIBUTE) {
    const message g = child_of(a.contents, ATTRIBUTE_GRAPH);
    if (g.bytes == NULL || depth > KERN_MAX_NESTING) continue;
    FOR_EACH_FIELD (c, g, GRAPH_INPUT) TRY(note_name(memory, defined, child_of(c.contents, VALUE_NAME), 0));
    FOR_EACH_FIELD (c, g, GRAPH_INITIALIZER)
      TRY(note_name(memory, defined, child_of(c.contents, TENSOR_NAME), 0));
    FOR_EACH_FIELD (c, g, GRAPH_OUTPUT) TRY(note_name(memory, read, child_of(c.contents, VALUE_NAME), 0));
    FOR_EACH_FIELD (inner, g, GRAPH_NODE) {
      FOR_EACH_FIELD (c, inner.contents, NODE_INPUT) TRY(note_name(memory, read, c.contents, 0));
      FOR_EACH_FIELD (c, inner.contents, NODE_OUTPUT) TRY(note_name(memory, defined, c.contents, 0));
      TRY(list_inner_names(memory, inner.contents, depth + 1, read, defined));
    }
  }
  return KERN_OK;
}

/* Adds what the node reads from the graph that it lies in. */
static kern_status list_reads(arena *memory, message node_message, name_list *all) {
  name_list read = {0}, defined = {0};
  FOR_EACH_FIELD (c, node_message, NODE_INPUT) TRY(note_name(memory, all, c.contents, 0));
  TRY(list_inner_names(memory, node_message, 0, &read, &defined));
  sort_names(&defined);
  for (size_t i = 0; i < read.count; i++)
    if (find_use(&defined, &read.items[i]) == NULL) TRY(note_name(memory, all, read.items[i].name, 0));
  return KERN_OK;
}

typedef struct visit {
  listed_node node;
  size_t next_read, end_of_reads;
  bool is_started;
  struct visit *waiting; /* the one that needs it */
} visit;

kern_status list_nodes_in_order(arena *memory, message m, uint32_t field, listed_node **sorted,
                                size_t *count) {
  name_list reads = {0}, writes = {0};
  visit *visits = NULL;
  const size_t total = count_fields(m, field);
  TRY(ARENA_NEW(memory, visits, total));
  TRY(ARENA_NEW(memory, *sorted, total));
  size_t index = 0;
  FOR_EACH_FIELD (c, m, field) {
    visits[index] = (visit){{c.contents, index}, .next_read = reads.count};
    TRY(list_reads(memory, c.contents, &reads));
    FOR_EACH_FIELD (output, c.contents, NODE_OUTPUT) TRY(note_name(memory, &writes, output.contents, index));
    visits[index++].end_of_reads = reads.count;
  }
  sort_names(&writes);
  *count = 0;
  for (size_t i = 0; i < total; i++)
    for (visit *v = visits[i].is_started ? NULL : &visits[i]; v;) {
      v->is_started = true;
      if (v->next_read == v->end_of_reads) {
        (*sorted)[(*count)++] = v->node;
        v = v->waiting;
        continue;
      }
      const name_use *writer = find_use(&writes, &reads.items[v->next_read++]);
      if (writer == NULL || visits[writer->node].is_started) continue;
      visits[writer->node].waiting = v;
      v = &visits[writer->node];
    }
  return KERN_OK;
}
