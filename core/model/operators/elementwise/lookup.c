#include "model/operators/elementwise/lookup.h"

#include "model/operators/elementwise/map_step.h"

kern_status add_lookup(planner *p, const uint8_t entries[TABLE_BYTES], tensor *x, tensor *y) {
  tensor *table = NULL;
  TRY(new_constant(p->graph, y, SHAPE(TABLE_BYTES), entries, &table));
  return add_map(p, kernel_of_operator(KERN_OPERATOR_LOOKUP), one_row(y), x, table, y);
}

static kern_status lower(planner *p, const node *n) {
  const uint8_t *table = n->inputs[1]->data;
  size_t same = 0;
  while (same < TABLE_BYTES && table[same] == same) same++;
  return same == TABLE_BYTES ? share_storage(p, output_of(n), n->inputs[0])
                             : add_lookup(p, table, n->inputs[0], output_of(n));
}

const node_kind lookup_kind = {.types = Q8_TYPES,
                               .parameters = PARAMETERS_FROM(1),
                               .flags = CHANGES_TYPE | TAKES_OPEN_SIZES,
                               .infer = infer_same_shape,
                               .lower = lower};
