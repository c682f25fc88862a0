#include "model/operators/movement/update.h"

#include "model/operators/elementwise/map_step.h"
#include "model/plan/copy.h"

enum { WHOLE, BOX, CORNER };

static kern_status infer(node *n) {
  const bool replaces_item = ((const update_options *)n->options)->replaces_item;
  const tensor *x = n->inputs[WHOLE], *box = n->inputs[BOX], *corner = n->inputs[CORNER];
  bool fits = box->type == x->type && box->shape.rank == x->shape.rank && x->shape.rank >= replaces_item &&
              is_integer(corner) && element_count(corner) == (replaces_item ? 1 : x->shape.rank);
  for (size_t i = 0; fits && i < x->shape.rank; i++)
    fits = replaces_item && i > 0 ? box->shape.dims[i] == x->shape.dims[i]
                                  : box->shape.dims[i] <= x->shape.dims[i];
  if (fits) return infer_same_shape(n);
  return REFUSE("it cannot put %s %s into %s %s, at a place of %s %s", describe_shape(&box->shape).text,
                type_text(box->type), describe_shape(&x->shape).text, type_text(x->type),
                describe_shape(&corner->shape).text, type_text(corner->type));
}

/* The axes from `outer` on are copied in one run. */
typedef struct {
  extents whole, box;
  kern_type corner_type;
  size_t corner_count, element_size, outer;
} update_step;

static void check_item(const step *given, const step_args *args) {
  const update_step *s = given->details;
  const int64_t index = integer_in(args->inputs[0], s->corner_type, 0);
  if ((uint64_t)index >= s->whole.dims[0])
    fail_check(given, args, "it replaces item %lld of %zu", (long long)index, s->whole.dims[0]);
}

static void run_update(const step *given, const step_args *args) {
  const update_step *s = given->details;
  char *first = args->outputs[0];
  if (first != args->inputs[WHOLE])
    copy_in_parts(first, args->inputs[WHOLE], elements_in(&s->whole) * s->element_size);
  for (size_t i = 0; i < s->corner_count; i++) {
    const int64_t wanted = integer_in(args->inputs[CORNER], s->corner_type, i),
                  most = (int64_t)(s->whole.dims[i] - s->box.dims[i]);
    first += (size_t)(wanted < 0      ? 0
                      : wanted > most ? most
                                      : wanted) *
             (size_t)stride_of(&s->whole, i) * s->element_size;
  }
  const size_t runs = elements_between(&s->box, 0, s->outer),
               bytes = elements_between(&s->box, s->outer, s->box.rank) * s->element_size;
  for (size_t run = 0; run < runs; run++) {
    size_t offset = 0;
    for (size_t i = s->outer, rest = run; i-- > 0; rest /= s->box.dims[i])
      offset += rest % s->box.dims[i] * (size_t)stride_of(&s->whole, i);
    copy_in_parts(first + offset * s->element_size, args->inputs[BOX] + run * bytes, bytes);
  }
}

static kern_status lower(planner *p, const node *n) {
  tensor *x = n->inputs[WHOLE], *box = n->inputs[BOX], *corner = n->inputs[CORNER];
  if (has_no_elements(box)) return share_storage(p, output_of(n), x);
  update_step s = {x->shape, box->shape, corner->type, element_count(corner), element_size(x), 0};
  for (size_t i = 0; i < x->shape.rank; i++)
    if (box->shape.dims[i] < x->shape.dims[i]) s.outer = i;
  if (((const update_options *)n->options)->replaces_item)
    TRY(add_check(p, corner, (step_request){.run = check_item, DETAILS(s)}));
  return add_step(p, (step_request){.name = "update",
                                    .run = run_update,
                                    DETAILS(s),
                                    .inputs = OPERANDS(whole(x), whole(box), whole(corner)),
                                    .outputs = OPERANDS(whole(output_of(n))),
                                    .division.items = 1,
                                    .can_run_in_place = true});
}

const node_kind update_kind = {.options_size = sizeof(update_options),
                               .types = MOVABLE_TYPES,
                               .flags = TAKES_EMPTY | MIXES_TYPES,
                               .infer = infer,
                               .lower = lower};
