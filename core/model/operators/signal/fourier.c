#include "model/operators/signal/fourier.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/movement/views.h"

/* ---- Transforms ---- */

/* The items are rows. */
static void run_fft(const step *s, const step_args *args) {
  const binding *bound = s->bound;
  const size_t first = args->items.begin;
  const kern_fft_args rows = {binding_call(bound, sizeof rows, args->scratch), args->items.end - first,
                              (const void *)(args->inputs[0] + first * s->operands[0].pitch),
                              (void *)(args->outputs[0] + first * first_output(s)->pitch),
                              (const void *)args->inputs[1]};
  bound->kernel->code.run(&rows.call);
}

/* A quarter turn on from each root lies another, which is exact where it should be 0. */
static tensor *roots_of_unity(formula *f, size_t length) {
  float *values = NULL;
  tensor *roots = new_table(f, TYPE_COMPLEX, SHAPE(length), (void *)&values);
  const size_t quarter = length / 4;
  for (size_t k = 0; k < length; k++) {
    const double angle = -2 * M_PI * (double)k / (double)length;
    const bool is_turned = quarter > 0 && k >= quarter;
    values[2 * k] = is_turned ? values[2 * (k - quarter) + 1] : (float)cos(angle);
    values[2 * k + 1] = is_turned ? -values[2 * (k - quarter)] : quarter ? (float)sin(angle) : 0;
  }
  return roots;
}

static kern_status infer_rows(node *n) {
  extents shape = n->inputs[0]->shape;
  const size_t length = pin_size(&shape, shape.rank - 1);
  if (n->inputs[0]->type != TYPE_COMPLEX) shape.dims[shape.rank - 1] = length / 2 + 1;
  return set_shape(output_of(n), shape);
}

static kern_status lower_rows(planner *p, const node *n) {
  tensor *x = n->inputs[0], *roots = n->inputs[1], *y = output_of(n);
  enum { ROWS_IN_A_VECTOR = 16 };
  const size_t length = last_dim(x);
  const kern_extended_shape shape = {
      {.op = KERN_OPERATOR_FFT}, sizeof shape, .length = length, .is_complex = x->type == TYPE_COMPLEX};

  binding *bound = NULL;

  TRY(binding_create(sizeof *bound, context_of(p), &shape.base, NULL, &(kern_constants){0}, &bound));
  return add_step_with(p, bound,
                       (step_request){.run = run_fft,
                                      .inputs = OPERANDS(in_rows(x), whole(roots)),
                                      .outputs = OPERANDS(in_rows(y)),
                                      .division = {element_count(x) / length, ROWS_IN_A_VECTOR,
                                                   .work = work_of(element_count(x), 40)},
                                      .folding_work = element_count(x)});
}

/* The transform of each row. The second input has the roots of unity. */
static const node_kind fft_of_rows_kind = {
    .flags = TAKES_OPEN_SIZES, .infer = infer_rows, .lower = lower_rows};

tensor *transformed(formula *f, tensor *x, size_t length) {
  x = with_size(f, x, x->shape.rank - 1, length);
  return APPLY(f, PLAIN(fft_of_rows), OF_TYPE(TYPE_COMPLEX), x, roots_of_unity(f, length));
}

static kern_status infer_fft(node *n) {
  extents shape = n->inputs[0]->shape;
  TRY(require_integers(n->inputs[1], "lengths", 2));
  if (shape.rank < 2 || output_of(n)->type != TYPE_COMPLEX)
    return REFUSE("its input must have two axes or more, and its output must be COMPLEX64");
  for (size_t i = 0; i < 2; i++) {
    const int64_t length = integer_at(n->inputs[1], i);
    if (length < 1 || length > KERN_MAX_FFT_LENGTH || (length & (length - 1)))
      return REFUSE("its length is %lld; it must be a power of two, up to the limit of %d", (long long)length,
                    KERN_MAX_FFT_LENGTH);
    shape.dims[shape.rank - 2 + i] = (size_t)(i ? length / 2 + 1 : length);
  }
  return set_shape(output_of(n), shape);
}

static tensor *decompose_fft(formula *f, const node *n) {
  tensor *x = n->inputs[0];
  const size_t down = x->shape.rank - 2, height = (size_t)integer_at(n->inputs[1], 0);
  x = sliced(f, x, down, 0, min_size(height, x->shape.dims[down]));
  tensor *y = transformed(f, x, (size_t)integer_at(n->inputs[1], 1));
  if (height > 1)
    y = with_axes_swapped(f, transformed(f, with_axes_swapped(f, y, down, down + 1), height), down, down + 1);
  return y;
}

const node_kind real_fft_kind = {.types = F32_TYPE,
                                 .parameters = PARAMETERS_FROM(1),
                                 .flags = CHANGES_TYPE,
                                 .infer = infer_fft,
                                 .decompose = decompose_fft};

static kern_status infer_of_floats(node *n) {
  extents shape = n->inputs[0]->shape;
  pin_size(&shape, shape.rank - 2), pin_size(&shape, shape.rank - 1);
  size_t *length = &shape.dims[shape.rank - 2];
  if (length[0] > KERN_MAX_FFT_LENGTH)
    return REFUSE("its length is %zu, past the limit of %d", length[0], KERN_MAX_FFT_LENGTH);
  if (length[1] == 1) length[0] = length[0] / 2 + 1, length[1] = 2;
  return set_shape(output_of(n), shape);
}

static tensor *decompose_of_floats(formula *f, const node *n) {
  tensor *x = n->inputs[0];
  x = last_dim(x) == 2 ? APPLY(f, PLAIN(complex_view), OF_TYPE(TYPE_COMPLEX), x)
                       : reshaped(f, x, without_axis(x->shape, x->shape.rank - 1));
  return APPLY(f, PLAIN(complex_view), output_of(n), transformed(f, x, last_dim(x)));
}

const node_kind fft_of_floats_kind = {
    .types = F32_TYPE, .flags = TAKES_OPEN_SIZES, .infer = infer_of_floats, .decompose = decompose_of_floats};

/* ---- Parts ---- */

static kern_status infer_part(node *n) {
  return output_of(n)->type == KERN_TYPE_F32 ? infer_same_shape(n) : REFUSE("its output must be FLOAT32");
}

static tensor *decompose_part(formula *f, const node *n) {
  const complex_part part = *(const complex_part *)n->options;

  tensor *y = output_of(n), *result = NULL;
  tensor *pairs = APPLY(f, PLAIN(complex_view), y, reshaped(f, n->inputs[0], SHAPE(element_count(y))));
  tensor *planes = with_axes_swapped(f, pairs, 0, 1);
  if (part == SQUARED_MAGNITUDE) {
    result = reduced_along(f, KERN_FUNCTION_ADD, times(f, planes, planes), 0);
  } else {
    result = sliced(f, planes, 0, part == IMAGINARY_PART, 1);
    if (part == MAGNITUDE)
      result = binary_of(f, KERN_FUNCTION_HYPOTENUSE, result, sliced(f, planes, 0, 1, 1));
  }
  return reshaped(f, result, y->shape);
}

const node_kind complex_part_kind = {.options_size = sizeof(complex_part),
                                     .types = KERN_TYPE_BIT(TYPE_COMPLEX),
                                     .flags = TAKES_EMPTY | CHANGES_TYPE,
                                     .infer = infer_part,
                                     .decompose = decompose_part};
