/* The items are the output's rows, through all its matrices. */
#include "model/operators/layers/matmul.h"

#include "model/operators/broadcast.h"
#include "model/operators/elementwise/requantize.h"

/* An input as the product reads it. Strides are in elements. */
typedef struct {
  extents batch;
  size_t rows, columns, row_stride, column_stride;
} matrices;

static matrices matrices_of(const node *n, size_t input) {
  extents batch = n->inputs[input]->shape;
  batch.rank -= 2;
  const size_t rows = batch.dims[batch.rank], columns = batch.dims[batch.rank + 1];
  return ((const matmul_options *)n->options)->is_transposed[input]
             ? (matrices){batch, columns, rows, 1, columns}
             : (matrices){batch, rows, columns, columns, 1};
}

enum { ROWS, COLUMNS };
static sym_int side_of(const node *n, size_t input, size_t side) {
  const extents *shape = &n->inputs[input]->shape;
  return size_at(shape,
                 shape->rank - 2 + (side ^ ((const matmul_options *)n->options)->is_transposed[input]));
}

static kern_status check_types(const node *n) {
  const tensor *a = n->inputs[0], *b = n->inputs[1], *y = output_of(n);
  if (is_quantized(a) ? b->type == a->type && (y->type == a->type || y->type == KERN_TYPE_I32)
                      : (b->type == a->type || is_quantized(b)) && y->type == a->type)
    return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it from %s and %s to %s", type_text(a->type),
              type_text(b->type), type_text(y->type));
}

static kern_status infer(node *n) {
  TRY(check_types(n));
  const extents *first = &n->inputs[0]->shape, *second = &n->inputs[1]->shape;
  extents shape;
  if (first->rank >= 2 && second->rank >= 2) {
    const matrices a = matrices_of(n, 0), b = matrices_of(n, 1);
    if (sym_equal(side_of(n, 0, COLUMNS), side_of(n, 1, ROWS)) &&
        broadcast_together(&a.batch, &b.batch, &shape)) {
      append_size(&shape, side_of(n, 0, ROWS));
      append_size(&shape, side_of(n, 1, COLUMNS));
      return set_shape(output_of(n), shape);
    }
  }
  return REFUSE("its inputs, %s and %s, cannot be multiplied as matrices", describe_shape(first).text,
                describe_shape(second).text);
}

typedef struct {
  kern_matmul_args one; /* of a whole matrix, without its pointers */
  extents batch;
  size_t a_strides[KERN_MAX_RANK], b_strides[KERN_MAX_RANK];
} matmul_step;

/* Vectors go along the output's rows, which one column would leave nearly empty. Its transpose is one row, of
 * the same bytes. */
static kern_matmul_args transposed(kern_matmul_args m) {
  return (kern_matmul_args){m.call,
                            1,
                            m.depth,
                            m.rows,
                            m.b,
                            m.a,
                            m.output,
                            m.b_column_stride,
                            m.b_depth_stride,
                            m.a_depth_stride,
                            m.a_row_stride,
                            m.rows};
}

static void run_matmul(const step *given, const step_args *args) {
  const matmul_step *s = given->details;
  for (size_t item = args->items.begin; item < args->items.end;) {
    kern_matmul_args m = s->one;
    size_t a = item % m.rows * m.a_row_stride, b = 0;
    for (size_t axis = s->batch.rank, rest = item / m.rows; rest > 0; rest /= s->batch.dims[axis]) {
      axis--;
      a += rest % s->batch.dims[axis] * s->a_strides[axis];
      b += rest % s->batch.dims[axis] * s->b_strides[axis];
    }
    m.call = binding_call(given->bound, sizeof m, args->scratch);
    m.rows = min_size(m.rows - item % m.rows, args->items.end - item);
    m.a = (const float *)args->inputs[0] + a;
    m.b = (const float *)args->inputs[1] + b;
    m.output = (float *)args->outputs[0] + item * m.columns;
    item += m.rows;
    if (m.columns == 1) m = transposed(m);
    given->bound->kernel->code.run(&m.call);
  }
}

static kern_status lower(planner *p, const node *n) {
  enum { GOOD_ROWS = 12 };
  tensor *y = output_of(n);
  matrices a = matrices_of(n, 0);
  const matrices b = matrices_of(n, 1);
  const size_t rows = element_count(y) / b.columns;
  const bool reads_own_rows = a.column_stride == 1 && element_count(n->inputs[0]) / a.columns == rows;
  if (reads_own_rows) a.row_stride = a.columns; /* also of one row that is stored as a column */
  matmul_step s = {.batch = y->shape};
  s.batch.rank -= 2;
  if (reads_own_rows && elements_in(&b.batch) == 1) { /* then all are one matrix */
    a.rows = rows;
    s.batch.rank = 0;
  }
  for (size_t axis = 0; axis < s.batch.rank; axis++) {
    s.a_strides[axis] = broadcast_stride(&a.batch, &s.batch, axis) * a.rows * a.columns;
    s.b_strides[axis] = broadcast_stride(&b.batch, &s.batch, axis) * b.rows * b.columns;
  }
  s.one = (kern_matmul_args){.rows = a.rows,
                             .depth = a.columns,
                             .columns = b.columns,
                             .a_row_stride = a.row_stride,
                             .a_depth_stride = a.column_stride,
                             .b_depth_stride = b.row_stride,
                             .b_column_stride = b.column_stride,
                             .output_stride = b.columns};
  const uint64_t multiply_adds = work_of(element_count(y), a.columns),
                 packing = (uint64_t)b.rows * b.columns * element_size(y);
  /* A part of a matrix packs all of b again, so many small ones are kept whole. */
  const size_t grain =
      rows / a.rows >= 2 * context_of(p)->threads.count && a.rows <= 256 ? a.rows : GOOD_ROWS;
  return add_kernel_step(
      p, (kernel_desc){KERN_OPERATOR_MATMUL, .type = y->type, .output_type = y->type},
      (step_request){.run = run_matmul,
                     DETAILS(s),
                     .inputs =
                         OPERANDS(reads_own_rows ? in_items_of(a.columns * element_size(y), n->inputs[0])
                                                 : whole(n->inputs[0]),
                                  whole(n->inputs[1])),
                     .outputs = OPERANDS(in_items_of(b.columns * element_size(y), y)),
                     .division = {rows, grain, .work = multiply_adds + rows / a.rows * packing,
                                  .work_per_call = grain == a.rows ? 0 : 2 * packing},
                     .multiply_adds = multiply_adds});
}

static tensor *matmul_of_floats(formula *f, const matmul_options *o, tensor *a, tensor *b) {
  return APPLY(f, WITH_OPTIONS(matmul, o), a, a, b);
}

/* They are its real values at a scale of 1. */
static tensor *subtract_zero_point(formula *f, tensor *x) {
  return dequantized(f, with_scale(f, x, (quantization){1, x->q.zero_point}));
}

static size_t most_steps(const tensor *x) {
  const size_t below = (size_t)(x->q.zero_point - lowest_of(x->type));
  return max_size(below, UINT8_MAX - below);
}

tensor *matmul_of_whole_numbers(formula *f, const matmul_options *o, tensor *a, tensor *b, size_t largest) {
  const size_t a_axis = a->shape.rank - 1 - o->is_transposed[0],
               b_axis = b->shape.rank - 2 + o->is_transposed[1];
  const sym_int depth = size_at(&a->shape, a_axis), most = fixed((int64_t)((1 << 24) / largest));
  tensor *sums = NULL;
  for (sym_int first = fixed(0); sym_less(first, depth); first = sym_add(first, most)) {
    const sym_int count = sym_clamp(sym_subtract(depth, first), fixed(1), most);
    tensor *left = sym_sliced(f, a, a_axis, first, count), *right = sym_sliced(f, b, b_axis, first, count),
           *piece = cast_to(f, KERN_TYPE_I32, matmul_of_floats(f, o, left, right));
    sums = sums ? plus(f, sums, piece) : piece;
  }
  return sums;
}

static tensor *matmul_of_bytes(formula *f, const matmul_options *o, tensor *a, tensor *b) {
  tensor *left = subtract_zero_point(f, a);
  return matmul_of_whole_numbers(f, o, left, subtract_zero_point(f, b), most_steps(a) * most_steps(b));
}

tensor *matmul_of(formula *f, const matmul_options *o, tensor *a, tensor *b) {
  return is_quantized(a) ? matmul_of_bytes(f, o, a, b) : matmul_of_floats(f, o, a, dequantized(f, b));
}

static tensor *decompose(formula *f, const node *n) {
  tensor *a = n->inputs[0], *b = n->inputs[1], *y = output_of(n);
  if (!is_quantized(b)) return NULL;
  tensor *sums = matmul_of(f, n->options, a, b);
  if (!is_quantized(y)) return sums;
  return requantized(f, sums, (requantization){a->q.scale * b->q.scale, KERN_ROUNDING_TWICE, NO_CLAMP}, y);
}

const node_kind matmul_kind = {.options_size = sizeof(matmul_options),
                               .types = F32_TYPE | Q8_TYPES,
                               .flags =
                                   NEEDS_SCALES | CHANGES_TYPE | MIXES_TYPES | DEQUANTIZES | TAKES_OPEN_SIZES,
                               .infer = infer,
                               .decompose = decompose,
                               .lower = lower};
