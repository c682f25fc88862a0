/* The operators that become several nodes. */
#include "base/validate.h"
#include "model/formats/tflite/reader.h"
#include "model/operators/elementwise/binary.h"
#include "model/operators/movement/gather.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"
#include "model/operators/signal/fourier.h"

formula formula_of_nodes(const operator_reader *op) {
  return formula_without_shapes(op->subgraph->graph, op->node.origin, output_of(&op->node)->name);
}

/* ---- Arithmetic ---- */

/* A complex value gives its real part. */
kern_status read_cast(operator_reader *op) {
  tensor *x = op->node.inputs[0], *y = output_of(&op->node);
  START_FORMULA(f, formula_of_nodes(op));
  if (x->type == y->type) op->node.kind = &identity_kind;
  if (x->type != y->type && y->type == TYPE_COMPLEX) op->lacking = "CAST to COMPLEX64";
  if (x->type != y->type && x->type == TYPE_COMPLEX)
    x = APPLY(f, PLAIN(complex_part), OF_TYPE(KERN_TYPE_F32), x);
  return emit_on(op, &x, 1, NULL);
}

kern_status read_sum_of_all(operator_reader *op) {
  START_FORMULA(f, formula_of_nodes(op));
  tensor *sum = dequantized(f, op->node.inputs[0]);
  for (size_t i = 1; i < op->node.input_count; i++) sum = plus(f, sum, dequantized(f, op->node.inputs[i]));
  finish(f, sum, output_of(&op->node));
  return KERN_OK;
}

/* ---- Moving data ---- */

/* A table of bytes can give floats. Each row may then have a scale, and is signed whatever its type says. */
kern_status read_embedding_lookup(operator_reader *op) {
  tensor *indices = op->node.inputs[0], *table = op->node.inputs[1], *y = output_of(&op->node);
  if (!is_quantized(table) || is_quantized(y)) return read_swapped(op);
  if (table->data == NULL || table->lacking || table->scales.count == 0 || table->shape.rank == 0 ||
      (table->scales.count > 1 && table->scales.axis != 0)) {
    op->lacking =
        "EMBEDDING_LOOKUP of bytes, unless they are constant and have one scale or one for each row";
    return emit(op, NULL);
  }
  START_FORMULA(f, formula_of_nodes(op));
  tensor *bytes = new_temporary(f, OF_TYPE(KERN_TYPE_S8), table->shape);
  bytes->data = table->data;
  extents column = table->shape;
  for (size_t i = 0; i < column.rank; i++) column.dims[i] = i ? 1 : table->scales.count;
  tensor *scales = constant_of(f, OF_TYPE(KERN_TYPE_F32), column, table->scales.values);
  if (table->scales.count > 1) scales = APPLY(f, PLAIN(gather), scales, scales, indices);
  tensor *rows = cast_to(f, KERN_TYPE_F32, APPLY(f, PLAIN(gather), bytes, bytes, indices));
  finish(f, times(f, rows, scales), y);
  return KERN_OK;
}

static tensor *shape_of(formula *f, tensor *x) { return APPLY(f, PLAIN(shape), OF_TYPE(KERN_TYPE_I32), x); }

kern_status read_zeros_like(operator_reader *op) {
  START_FORMULA(f, formula_of_nodes(op));
  tensor *y = output_of(&op->node),
         *zero = constant_of(f, y, (extents){0}, &(int64_t){(uint8_t)y->q.zero_point}),
         *shape = shape_of(f, op->node.inputs[0]);
  return emit_on(op, (tensor *[]){zero, shape}, 2, NULL);
}

kern_status read_rank(operator_reader *op) {
  START_FORMULA(f, formula_of_nodes(op));
  tensor *list = shape_of(f, shape_of(f, op->node.inputs[0]));
  finish(f, APPLY(f, PLAIN(gather), list, list, integer_of(f, 0)), output_of(&op->node));
  return KERN_OK;
}

/* A node for each output, so that those which nothing reads go away. */
static kern_status emit_pieces(operator_reader *op, tensor *x, tensor *axis, tensor *sizes, bool drops_axis) {
  for (size_t i = 0; i < op->node.output_count; i++) {
    operator_reader piece = *op;
    piece.node.outputs += i, piece.node.output_count = 1;
    TRY(emit_on(&piece, (tensor *[]){x, axis, sizes}, 3,
                &(split_options){i, op->node.output_count, drops_axis}));
  }
  return KERN_OK;
}

kern_status read_split(operator_reader *op) {
  return emit_pieces(op, op->node.inputs[1], op->node.inputs[0], NULL, false);
}

kern_status read_sized_split(operator_reader *op) {
  TRY(check_range("the number of its pieces", op->node.output_count, 1, KERN_MAX_PIECES));
  return emit_pieces(op, op->node.inputs[0], op->node.inputs[2], op->node.inputs[1], false);
}

kern_status read_unpack(operator_reader *op) {
  if (op->node.output_count == 0) return KERN_OK;
  START_FORMULA(f, formula_of_nodes(op));
  tensor *axis = integer_of(f, integer_option(op, 1));
  return emit_pieces(op, op->node.inputs[0], axis, NULL, true);
}

/* The input is dense by now, and takes the output's place. It may be float16, or have many scales, as only a
 * constant can. */
kern_status read_densify(operator_reader *op) {
  if (op->node.inputs[0]->data == NULL) return emit(op, NULL);
  op->subgraph->tensors[flat_integer_at(flat_list(op->table, OPERATOR_OUTPUTS, 4), 0)] = op->node.inputs[0];
  return KERN_OK;
}
