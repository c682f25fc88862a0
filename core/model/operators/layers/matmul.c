/* The items are the output's rows, through all its matrices; or the columns of one matrix with few rows. */
#include "model/operators/layers/matmul.h"

#include "model/operators/broadcast.h"
#include "model/operators/elementwise/requantize.h"
#include "operators/product.h"
#include "operators/thread_split.h"
#include "scalar/scalar.h"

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
  if (is_quantized(a)
          ? is_quantized(b) && (y->type == KERN_TYPE_I32 || (b->type == a->type && y->type == a->type))
          : (b->type == a->type || (is_quantized(b) && a->type == KERN_TYPE_F32)) && y->type == a->type)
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

/* ---- The kernel ---- */

static kern_status create_kernel(kern_context *ctx, const kern_extended_shape *shape, binding **made) {
  const kern_type type = shape->base.type;
  const kern_extended_shape former = {
      {KERN_OPERATOR_MATMUL, .type = type}, sizeof former, .output_type = type};
  const bool is_product =
      is_quantized_type(type) ||
      (type == KERN_TYPE_F32 &&
       takes_over(&ctx->table, choose_kernel(&ctx->table, &shape->base).kernel, &former.base));
  return binding_create(sizeof **made, ctx, is_product ? &shape->base : &former.base, NULL,
                        &(kern_product_weights){0}.base, made);
}

/* Its sizes are rounded up, so that a few kernels serve all the plans. */
static kern_status find_product(planner *p, const node *n, size_t rows, size_t depth, const binding **found) {
  enum { LEAST_DEPTH = 256, MANY_ROWS = 1024, SCRATCH_PER_INPUT = 64 };
  if (depth > MOST_WORKSPACE_BYTES / SCRATCH_PER_INPUT)
    return REFUSE("its depth, %zu, would need too much memory", depth);
  const struct {
    size_t op, types[2], rows, depth, precision;
  } details = {KERN_OPERATOR_PRODUCT,
               {n->inputs[0]->type, n->inputs[1]->type},
               power_of_two_from(min_size(rows, MANY_ROWS)),
               power_of_two_from(max_size(depth, LEAST_DEPTH)),
               p->settings->is_exact || p->is_folding ? KERN_PRECISION_EXACT : KERN_PRECISION_FLOAT};
  const operator_key key = {NULL, &details, sizeof details};
  if ((*found = find_packed(p->store, key)) != NULL) return KERN_OK;
  kern_extended_shape shape =
      product_shape(n->inputs[0]->type, n->inputs[1]->type, output_of(n)->type, details.depth, 0);
  shape.product_flags = KERN_PRODUCT_WEIGHTS_VARY;
  shape.precision = (kern_precision)details.precision;
  shape.typical_rows = details.rows;
  binding *made = NULL;
  TRY(create_kernel(context_of(p), &shape, &made));
  *found = made;
  return keep_in_store(p->store, key, owned_binding(made));
}

/* ---- The step ---- */

enum { ZERO_POINTS = 2 }; /* the first of the two inputs that may give them */

typedef struct {
  kern_matmul_args one; /* of a whole matrix, without its pointers. The rows of a are dense */
  size_t column_step;   /* of the items, if those are the columns of the only matrix; else 0 */
  int32_t zero_points[2];
  extents batch;
  size_t a_strides[KERN_MAX_RANK], b_strides[KERN_MAX_RANK];
} matmul_step;

/* Vectors go along the output's rows, which one column would leave nearly empty. Its transpose is one row, of
 * the same bytes. */
static kern_matmul_args transposed(kern_matmul_args m) {
  return (kern_matmul_args){m.call,  1, m.depth, m.rows,         m.b,   m.a, m.output,
                            m.depth, 1, 1,       m.a_row_stride, m.rows};
}

static void multiply(const binding *bound, kern_matmul_args m, const int32_t zero_points[2]) {
  if (m.columns == 1 && m.b_depth_stride == 1 && bound->shape.type == KERN_TYPE_F32) m = transposed(m);
  if (bound->shape.op == KERN_OPERATOR_MATMUL) {
    bound->kernel->code.run(&m.call);
    return;
  }
  const float weight_zero_point = (float)zero_points[1];
  const kern_product_weights weights = {{.weights = m.b},
                                        sizeof weights,
                                        m.b_column_stride,
                                        m.b_depth_stride,
                                        .zero_points = &weight_zero_point};
  const kern_product_args args = {{sizeof args, m.call.shape, &weights, m.call.scratch},
                                  m.rows,
                                  m.depth,
                                  0,
                                  m.columns,
                                  m.a,
                                  m.output,
                                  m.a_row_stride,
                                  m.output_stride,
                                  .scales = &(kern_row_scale){1, zero_points[0]}};
  bound->kernel->code.run(&args.call);
}

/* Those rows, through all the matrices. */
static void multiply_rows(const step *given, const step_args *args, span rows, span columns,
                          const int32_t zero_points[2]) {
  const matmul_step *s = given->details;
  const size_t size = type_size(given->bound->shape.type);
  for (size_t item = rows.begin; item < rows.end;) {
    kern_matmul_args m = s->one;
    size_t a = item % m.rows * m.a_row_stride, b = columns.begin * m.b_column_stride;
    for (size_t axis = s->batch.rank, rest = item / m.rows; rest > 0; rest /= s->batch.dims[axis]) {
      axis--;
      a += rest % s->batch.dims[axis] * s->a_strides[axis];
      b += rest % s->batch.dims[axis] * s->b_strides[axis];
    }
    m.call = binding_call(given->bound, sizeof m, args->scratch);
    m.rows = min_size(m.rows - item % m.rows, rows.end - item);
    m.columns = columns.end - columns.begin;
    m.a = args->inputs[0] + a * size;
    m.b = args->inputs[1] + b * size;
    m.output = args->outputs[0] + (item * m.output_stride + columns.begin) * max_size(size, sizeof(int32_t));
    item += m.rows;
    multiply(given->bound, m, zero_points);
  }
}

static void run_matmul(const step *given, const step_args *args) {
  const matmul_step *s = given->details;
  const binding *bound = given->bound;
  const kern_type types[] = {bound->shape.type, bound->extended.weight_type};
  int32_t zero_points[2];
  for (size_t i = 0; i < 2; i++)
    zero_points[i] = args->inputs[ZERO_POINTS + i] ? byte_at(args->inputs[ZERO_POINTS + i], 0, types[i])
                                                   : s->zero_points[i];
  const span items = args->items, all_rows = {0, s->one.rows}, all_columns = {0, s->one.columns},
             own_columns = {items.begin * s->column_step,
                            min_size(items.end * s->column_step, s->one.columns)};
  enter_kernel(bound);
  multiply_rows(given, args, s->column_step ? all_rows : items, s->column_step ? own_columns : all_columns,
                zero_points);
  leave_kernel(bound);
}

static matmul_step describe_matrices(const node *n, bool reads_own_rows) {
  matrices a = matrices_of(n, 0);
  const matrices b = matrices_of(n, 1);
  matmul_step s = {.zero_points = {n->inputs[0]->q.zero_point, n->inputs[1]->q.zero_point},
                   .batch = output_of(n)->shape};
  s.batch.rank -= 2;
  if (reads_own_rows && elements_in(&b.batch) == 1) { /* then all are one matrix */
    a.rows *= elements_in(&s.batch);
    s.batch.rank = 0;
  }
  for (size_t axis = 0; axis < s.batch.rank; axis++) {
    s.a_strides[axis] = broadcast_stride(&a.batch, &s.batch, axis) * a.rows * a.columns;
    s.b_strides[axis] = broadcast_stride(&b.batch, &s.batch, axis) * b.rows * b.columns;
  }
  s.one = (kern_matmul_args){.rows = a.rows,
                             .depth = a.columns,
                             .columns = b.columns,
                             .a_row_stride = a.columns,
                             .a_depth_stride = 1,
                             .b_depth_stride = b.row_stride,
                             .b_column_stride = b.column_stride,
                             .output_stride = b.columns};
  return s;
}

/* A part of a matrix reads all of b again, so many small ones are kept whole. */
static step_division divide_matrices(const planner *p, const matmul_step *s) {
  enum { GOOD_ROWS = 12 };
  const kern_matmul_args *m = &s->one;
  const size_t count = elements_in(&s->batch), rows = count * m->rows;
  const uint64_t reading = (uint64_t)m->depth * m->columns * sizeof(float),
                 work = work_of(rows * m->columns, m->depth) + count * reading;
  if (s->column_step) return (step_division){divide_up(m->columns, s->column_step), .work = work};
  const size_t grain = count >= 2 * context_of(p)->threads.count && m->rows <= 256 ? m->rows : GOOD_ROWS;
  return (step_division){rows, grain, .work = work, .work_per_call = grain == m->rows ? 0 : 2 * reading};
}

static kern_status lower(planner *p, const node *n) {
  tensor *a = n->inputs[0], *y = output_of(n);
  const size_t columns = last_dim(y), rows = element_count(y) / columns, depth = last_dim(a);
  const bool reads_own_rows = element_count(a) / depth == rows;
  matmul_step s = describe_matrices(n, reads_own_rows);
  const binding *bound = NULL;
  TRY(find_product(p, n, s.one.rows, depth, &bound));
  if (s.one.rows == rows && splits_channels(direct_size(rows, columns), threads_of(p)))
    s.column_step = column_step_of(bound);
  return add_step(
      p, (step_request){.name = "matmul",
                        .bound = bound,
                        .run = run_matmul,
                        DETAILS(s),
                        .inputs = OPERANDS(reads_own_rows && !s.column_step ? in_rows(a) : whole(a),
                                           whole(n->inputs[1]), whole(optional_input(n, ZERO_POINTS)),
                                           whole(optional_input(n, ZERO_POINTS + 1))),
                        .outputs = OPERANDS(s.column_step ? whole(y) : in_rows(y)),
                        .division = divide_matrices(p, &s),
                        .multiply_adds = work_of(element_count(y), depth)});
}

/* ---- The nodes ---- */

/* A kernel reads the first input by rows, and the second either way only if it is of floats. */
tensor *matmul_of(formula *f, const matmul_options *o, tensor *a, tensor *b) {
  const matmul_options rest = {{false, o->is_transposed[1] && !is_quantized(a)}};
  if (o->is_transposed[0]) a = with_axes_swapped(f, a, a->shape.rank - 2, a->shape.rank - 1);
  if (!is_quantized(a)) return APPLY(f, WITH_OPTIONS(matmul, &rest), a, a, dequantized(f, b));
  if (o->is_transposed[1]) b = with_axes_swapped(f, b, b->shape.rank - 2, b->shape.rank - 1);
  return APPLY(f, WITH_OPTIONS(integer_matmul, &rest), OF_TYPE(KERN_TYPE_I32), a, b);
}

static tensor *decompose(formula *f, const node *n) {
  const matmul_options *o = n->options;
  tensor *a = n->inputs[0], *b = n->inputs[1], *y = output_of(n);
  if (!is_quantized(b) && !o->is_transposed[0]) return NULL;
  tensor *sums = matmul_of(f, o, a, b);
  if (!is_quantized(y)) return sums;
  return requantized(f, sums, (requantization){a->q.scale * b->q.scale, KERN_ROUNDING_TWICE, NO_CLAMP}, y);
}

const node_kind matmul_kind = {.options_size = sizeof(matmul_options),
                               .types = REAL_TYPES | INTEGER_TYPES | Q8_TYPES,
                               .flags =
                                   NEEDS_SCALES | CHANGES_TYPE | MIXES_TYPES | DEQUANTIZES | TAKES_OPEN_SIZES,
                               .infer = infer,
                               .decompose = decompose,
                               .lower = lower};

const node_kind integer_matmul_kind = {.options_size = sizeof(matmul_options),
                                       .types = Q8_TYPES,
                                       .flags = CHANGES_TYPE | MIXES_TYPES | TAKES_OPEN_SIZES,
                                       .infer = infer,
                                       .lower = lower};
