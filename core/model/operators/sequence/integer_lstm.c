/* An LSTM of bytes. Its sums come from the kernels of dynamic-range layers, with all scales 1. Floats hold
 * them exactly up to 2^24, by when a gate with any usual scale has long saturated. */
#include "model/operators/sequence/lstm.h"

#include "model/operators/layers/fully_connected.h"

tensor *integer_sums(formula *f, tensor *x, tensor *weights, tensor *bias) {
  const fully_connected_options options = {.epilogue.clamp = {-0x1p30f, 0x1p30f}};
  tensor *inputs[LAYER_INPUTS] = {with_scale(f, x, (quantization){1, x->q.zero_point}), weights,
                                  bias ? cast_to(f, KERN_TYPE_F32, bias) : NULL};
  return apply(f, WITH_OPTIONS(fully_connected, &options), OF_TYPE(KERN_TYPE_F32), inputs, LAYER_INPUTS);
}

/* The items are the batch's rows. */
static void run_cells(const step *s, const step_args *args) {
  const lstm_options *o = s->details;
  const binding *bound = s->bound;
  const size_t cells = first_output(s)->pitch;
  for (size_t first = args->items.begin * cells; first < args->items.end * cells; first += cells) {
    const kern_integer_lstm_args row = {
        binding_call(bound, sizeof row, args->scratch),
        cells,
        {(const float *)args->inputs[0] + 4 * first, (const float *)args->inputs[1] + 4 * first},
        o->integers.scales,
        o->integers.cell_bits,
        (int32_t)o->cell_clamp.min,
        (int32_t)o->cell_clamp.max,
        (const int32_t *)args->inputs[2] + first,
        (int32_t *)args->outputs[1] + first,
        (int8_t *)args->outputs[0] + first};
    bound->kernel->code.run(&row.call);
  }
}

void take_integer_turn(formula *f, const node *n, tensor *input_sums, tensor **states) {
  const lstm_options *o = n->options;
  tensor *sums = integer_sums(f, states[0], n->inputs[LSTM_RECURRENT_WEIGHTS], NULL), *old = states[1];
  for (size_t k = 0; k < 2; k++) states[k] = new_temporary(f, states[k], states[k]->shape);
  const kern_extended_shape shape = {{KERN_OPERATOR_INTEGER_LSTM, KERN_TYPE_S8,
                                      .output_zero_point = o->integers.zero_point, .output_min = INT8_MIN,
                                      .output_max = INT8_MAX},
                                     sizeof shape,
                                     .output_type = KERN_TYPE_S8};
  binding *bound = NULL;
  MUST(f, binding_create(sizeof *bound, context_of(f->planner), &shape.base, NULL, &(kern_constants){0},
                         &bound));
  MUST(f, add_step_with(f->planner, bound,
                        (step_request){.run = run_cells,
                                       DETAILS(*o),
                                       .inputs = OPERANDS(in_rows(input_sums), in_rows(sums), in_rows(old)),
                                       .outputs = OPERANDS(in_rows(states[0]), in_rows(states[1])),
                                       .division.items = old->shape.dims[0]}));
}
