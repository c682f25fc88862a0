#include "model/operators/sequence/gates.h"

enum { SUMS, STATE, RECURRENT_SUMS };

static void *row_of(const step *s, char *const *addresses, size_t operand_index, size_t row) {
  const bool exists = operand_index < s->operand_count && s->operands[operand_index].pitch;
  return exists ? addresses[operand_index] + row * s->operands[operand_index].pitch : NULL;
}

/* The items are rows. The outputs' addresses follow the inputs'. */
static void run_gates(const step *s, const step_args *args) {
  const binding *bound = s->bound;
  const size_t first = args->items.begin;
  const kern_gates_args rows = {
      binding_call(bound, sizeof rows, args->scratch), args->items.end - first,
      first_output(s)->pitch / sizeof(float),          row_of(s, args->inputs, SUMS, first),
      row_of(s, args->inputs, STATE, first),           row_of(s, args->inputs, RECURRENT_SUMS, first),
      row_of(s, args->inputs, s->input_count, first),  row_of(s, args->inputs, s->input_count + 1, first)};
  bound->kernel->code.run(&rows.call);
}

static tensor *add_gates(formula *f, tensor *sums, tensor *state, tensor *recurrent_sums, tensor *new_cells,
                         float_range cell_clamp) {
  tensor *y = new_temporary(f, state, state->shape);
  const kernel_desc desc = {.op = new_cells ? KERN_OPERATOR_LSTM_GATES : KERN_OPERATOR_GRU_GATES,
                            .min = cell_clamp.min,
                            .max = cell_clamp.max};

  const operand outputs[] = {in_rows(y), in_rows(new_cells)};
  MUST(f, add_kernel_step(
              f->planner, desc,
              (step_request){.run = run_gates,
                             .inputs = OPERANDS(in_rows(sums), in_rows(state), in_rows(recurrent_sums)),
                             .outputs = {outputs, new_cells ? 2 : 1},
                             .division.items = state->shape.dims[0]}));
  return y;
}

tensor *lstm_gates_of(formula *f, tensor *sums, tensor **cells, float_range cell_clamp) {
  tensor *old = *cells;
  *cells = new_temporary(f, old, old->shape);
  return add_gates(f, sums, old, NULL, *cells, cell_clamp);
}

tensor *gru_gates_of(formula *f, tensor *sums, tensor *recurrent_sums, tensor *last_output) {
  return add_gates(f, sums, last_output, recurrent_sums, NULL, NO_CLAMP);
}
