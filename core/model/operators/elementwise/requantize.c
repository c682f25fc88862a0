#include "model/operators/elementwise/requantize.h"

#include "model/operators/elementwise/map_step.h"
#include "operators/scales.h"

/* The items are elements. */
static void run_requantize(const step *s, const step_args *args) {
  const binding *bound = s->bound;
  const size_t first = args->items.begin;
  bound->kernel->code.requantize(
      &(kern_requantize_args){&bound->shape, bound->constants, args->items.end - first,
                              (const int32_t *)args->inputs[0] + first, args->outputs[0] + first});
}

static kern_status lower(planner *p, const node *n) {
  enum { VECTOR_ELEMENTS = 64 };
  const requantization r = *(const requantization *)n->options;
  tensor *sums = n->inputs[0], *y = output_of(n);
  const kern_scale scale = to_fixed_point(cap_scale(r.scale / y->q.scale), scheme_of(p));
  const float_range bounds = clamp_in(y, r.clamp);
  const kern_shape shape = {KERN_OPERATOR_REQUANTIZE,
                            y->type,
                            .output_channels = 1,
                            .rounding = p->settings->has_fixed_point ? r.rounding : KERN_ROUNDING_FLOAT,
                            .large_scales = scale.shift < 32,
                            .output_zero_point = y->q.zero_point,
                            .output_min = (int32_t)bounds.min,
                            .output_max = (int32_t)bounds.max};
  binding *bound = NULL;
  TRY(binding_create(sizeof *bound, context_of(p), &shape, NULL, &(kern_constants){.scales = &scale},
                     &bound));
  return add_step_with(p, bound,
                       (step_request){.run = run_requantize,
                                      .inputs = OPERANDS(in_items_of(sizeof(int32_t), sums)),
                                      .outputs = OPERANDS(in_items_of(1, y)),
                                      .division = {element_count(y), .grain = VECTOR_ELEMENTS}});
}

static const node_kind requantize_kind = {.options_size = sizeof(requantization),
                                          .flags = TAKES_OPEN_SIZES,
                                          .infer = infer_same_shape,
                                          .lower = lower};

tensor *requantized(formula *f, tensor *sums, requantization r, const tensor *like) {
  return APPLY(f, WITH_OPTIONS(requantize, &r), like, sums);
}
