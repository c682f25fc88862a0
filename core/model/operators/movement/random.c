#include "model/operators/movement/random.h"

#include "base/hash.h"
#include "machine/system.h"
#include "model/plan/planner.h"

static kern_status infer(node *n) {
  extents shape;
  TRY(read_shape(n->inputs[1], &shape));
  return set_shape(output_of(n), shape);
}

/* SplitMix64's output for that state, by Steele, Lea and Flood. */
static uint64_t mixed(uint64_t x) {
  x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
  return x ^ x >> 31;
}

/* The items are elements. */
static void run_noise(const step *s, const step_args *args) {
  const uint64_t draw = (uint64_t)integer_in(args->inputs[0], KERN_TYPE_I64, 0),
                 start = mixed(mixed(*(const uint64_t *)s->details) + draw);
  for (size_t i = args->items.begin; i < args->items.end; i++)
    ((float *)args->outputs[0])[i] =
        (float)(int32_t)(mixed(start + (i + 1) * GOLDEN_RATIO) >> 40 | 1) * 0x1p-24f;
}

static void run_entropy(const step *s, const step_args *args) {
  (void)s;
  uint64_t bits = (uint64_t)integer_in(args->inputs[0], KERN_TYPE_I64, 0);
  draw_random_bits(&bits);
  set_integer(args->outputs[0], KERN_TYPE_I64, 0, (int64_t)bits);
}

/* It is a step of its own, so that all threads get the same bits. */
static kern_status add_entropy(planner *p, tensor **draw) {
  tensor *count = *draw;
  TRY(new_tensor(p->graph, count, count->shape, draw));
  return add_step(p, (step_request){.name = "entropy",
                                    .run = run_entropy,
                                    .inputs = OPERANDS(whole(count)),
                                    .outputs = OPERANDS(whole(*draw)),
                                    .division.items = 1});
}

static kern_status lower(planner *p, const node *n) {
  const random_uniform_options *o = n->options;
  tensor *y = output_of(n), *draw = n->inputs[0];
  if (!o->is_repeatable) TRY(add_entropy(p, &draw));
  return add_step(p, (step_request){.name = "random",
                                    .run = run_noise,
                                    DETAILS(o->seed),
                                    .inputs = OPERANDS(whole(draw)),
                                    .outputs = OPERANDS(in_items_of(sizeof(float), y)),
                                    .division = {element_count(y), .work = work_of(element_count(y), 48)}});
}

const node_kind random_uniform_kind = {.options_size = sizeof(random_uniform_options),
                                       .types = KERN_TYPE_BIT(KERN_TYPE_I64),
                                       .parameters = PARAMETERS_FROM(1),
                                       .flags = TAKES_EMPTY | CHANGES_TYPE | TAKES_OPEN_SIZES,
                                       .infer = infer,
                                       .lower = lower};
