/* The items are matrices. */
#include "model/operators/attention/rotary.h"

#include "model/operators/broadcast.h"
#include "model/operators/movement/strided_view.h"

enum { X, COSINES, SINES, INPUTS };

static kern_status infer(node *n) {
  const tensor *x = n->inputs[X];
  const sym_int rotated = last_size(n->inputs[COSINES]);
  const extents rows = without_axis(x->shape, x->shape.rank - 1);
  for (size_t i = COSINES; i <= SINES; i++) {
    const tensor *table = n->inputs[i];
    const extents own = without_axis(table->shape, table->shape.rank - 1);
    if (!sym_equal(last_size(table), rotated) || sym_less(last_size(x), rotated) ||
        !broadcasts_to(&own, &rows))
      return REFUSE("its cosines and sines, %s, do not fit its heads, %s", describe_shape(&table->shape).text,
                    describe_shape(&x->shape).text);
  }
  return set_shape(output_of(n), x->shape);
}

typedef struct {
  kern_rotary_args one; /* of a matrix, without its pointers */
  matrix_list lists[INPUTS];
} rotary_step;

static void run_rotary(const step *given, const step_args *args) {
  const rotary_step *s = given->details;
  kern_rotary_args r = s->one;
  r.call = binding_call(given->bound, sizeof r, args->scratch);
  for (size_t matrix = args->items.begin; matrix < args->items.end; matrix++) {
    r.input = (const float *)args->inputs[X] + matrix_offset(&s->lists[X], matrix);
    r.cosines = (const float *)args->inputs[COSINES] + matrix_offset(&s->lists[COSINES], matrix);
    r.sines = (const float *)args->inputs[SINES] + matrix_offset(&s->lists[SINES], matrix);
    r.output = (float *)args->outputs[0] + matrix * r.rows * r.length;
    given->bound->kernel->code.run(&r.call);
  }
}

static kern_status lower(planner *p, const node *n) {
  tensor *y = output_of(n);
  const extents batch = batch_of(y);
  rotary_step s;
  operand inputs[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) {
    inputs[i] = by_strides(n->inputs[i]);
    TRY(list_matrices(p, n->inputs[i], &batch, &s.lists[i]));
  }
  s.one = (kern_rotary_args) {
    .rows = y->shape.dims[batch.rank], last_dim(y), last_dim(n->inputs[COSINES]),
    .input_stride = s.lists[X].row_stride, s.lists[COSINES].row_stride, s.lists[SINES].row_stride,
    last_dim(y), *(const bool *)n->options
  };
  return add_kernel_step(
      p, (kernel_desc){.op = KERN_OPERATOR_ROTARY},
      (step_request){.run = run_rotary,
                     DETAILS(s),
                     .inputs = {inputs, INPUTS},
                     .outputs = OPERANDS(whole(y)),
                     .division = {elements_in(&batch), .work = work_of(element_count(y), 12)}});
}

const node_kind rotary_kind = {.options_size = sizeof(bool),
                               .types = F32_TYPE,
                               .flags = TAKES_OPEN_SIZES,
                               .infer = infer,
                               .lower = lower,
                               .strided_inputs = UINT32_MAX};

tensor *for_both_of_a_pair(formula *f, tensor *table, bool is_interleaved) {
  extents shape = table->shape;
  size_t axis = 0;
  MUST(f, insert_axis(&shape, is_interleaved ? -1 : -2, fixed(1), &axis));
  tensor *column = reshaped(f, table, shape);
  set_size(&shape, axis, fixed(2));
  tensor *twice = filled(f, column, shape);
  shape = table->shape;
  set_size(&shape, shape.rank - 1, sym_multiply(last_size(table), fixed(2)));
  return reshaped(f, twice, shape);
}
