#include "model/operators/movement/nonzero.h"

#include "model/plan/planner.h"

#include <string.h>

static kern_status infer(node *n) {
  const tensor *x = n->inputs[0];
  const sym_int room = has_no_elements(x) ? fixed(1) : total_size(&x->shape);
  TRY(set_shape(n->outputs[0], SYM_SHAPE(fixed((int64_t)x->shape.rank), room)));
  return set_shape(n->outputs[1], SHAPE(1));
}

static void run_nonzero(const step *s, const step_args *args) {
  const extents *shape = s->details;
  const size_t all = elements_in(shape), room = max_size(all, 1);
  int64_t *places = (void *)args->outputs[0], count = 0;
  size_t place[KERN_MAX_RANK] = {0};
  memset(places, 0, shape->rank * room * sizeof *places);
  for (size_t i = 0; i < all; i++) {
    for (size_t axis = 0; args->inputs[0][i] && axis < shape->rank; axis++)
      places[axis * room + (size_t)count] = (int64_t)place[axis];
    count += args->inputs[0][i] != 0;
    for (size_t axis = shape->rank; axis-- > 0 && ++place[axis] == shape->dims[axis];) place[axis] = 0;
  }
  memcpy(args->outputs[1], &count, sizeof count);
}

static kern_status lower(planner *p, const node *n) {
  return add_step(p, (step_request){.name = "nonzero",
                                    .run = run_nonzero,
                                    DETAILS(n->inputs[0]->shape),
                                    .inputs = OPERANDS(whole(n->inputs[0])),
                                    .outputs = OPERANDS(whole(n->outputs[0]), whole(n->outputs[1])),
                                    .division.items = 1});
}

const node_kind nonzero_kind = {.types = BOOL_TYPE,
                                .flags = TAKES_EMPTY | CHANGES_TYPE | TAKES_OPEN_SIZES,
                                .infer = infer,
                                .lower = lower};
