/* 8-bit values go through floats. */
#include "model/operators/reduce/softmax.h"

#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/convert.h"
#include "operators/rmax.h"

#include <math.h>

typedef struct {

  size_t length;
} softmax_step;

/* The kernel adds in floats, which drift over a long row. Dividing by the sum of its results undoes that. */
enum { LONGEST_ACCURATE_ROW = 2048 };

static void renormalize(float *y, size_t length) {
  enum { LANES = 8 };
  double partial[LANES] = {0}, sum = 0;
  const size_t whole_lanes = length / LANES * LANES;
  for (size_t i = 0; i < whole_lanes; i += LANES)
    _Pragma("GCC unroll 8") for (size_t k = 0; k < LANES; k++) partial[k] += y[i + k];
  for (size_t i = whole_lanes; i < length; i++) sum += y[i];
  for (size_t k = 0; k < LANES; k++) sum += partial[k];
  const float factor = (float)(1 / sum);
  for (size_t i = 0; i < whole_lanes; i += LANES)
    for (size_t k = 0; k < LANES; k++) y[i + k] *= factor;
  for (size_t i = whole_lanes; i < length; i++) y[i] *= factor;
}

void softmax_rows(const binding *bound, size_t count, size_t length, const float *x, float *y) {
  enum { ROWS_AT_ONCE = 32, NEAR_FLOATS = 2048 /* which stay in L1 */ };
  const size_t most = min_size(divide_up(NEAR_FLOATS, length), ROWS_AT_ONCE);
  for (size_t first = 0; first < count; first += most) {
    const size_t rows = min_size(count - first, most);
    float maxima[ROWS_AT_ONCE];
    rmax_rows(bound->ctx, rows, length, x + first * length, length, maxima);
    elementwise_run(bound, &(kern_map_args){.rows = rows,
                                            .length = length,
                                            .a = x + first * length,
                                            .b = maxima,
                                            .output = y + first * length,
                                            .a_stride = length,
                                            .b_stride = 1,
                                            .output_stride = length});
    for (size_t row = first; length > LONGEST_ACCURATE_ROW && row < first + rows; row++)
      renormalize(y + row * length, length);
  }
}

/* The items of both steps are rows. */
static void run_softmax(const step *given, const step_args *args) {
  const softmax_step *s = given->details;
  const size_t first = args->items.begin * s->length;
  softmax_rows(given->bound, args->items.end - args->items.begin, s->length,
               (const float *)args->inputs[0] + first, (float *)args->outputs[0] + first);
}

static kern_status new_floats(planner *p, const tensor *like, tensor **made) {
  return new_tensor(p->graph, &(tensor){.name = like->name, .type = KERN_TYPE_F32}, like->shape, made);
}

typedef struct {
  const kern_context *ctx;
  size_t length;
} maxima_step;

static void run_maxima(const step *given, const step_args *args) {
  const maxima_step *s = given->details;
  const size_t first = args->items.begin;
  rmax_rows(s->ctx, args->items.end - first, s->length, (const float *)args->inputs[0] + first * s->length,
            s->length, (float *)args->outputs[0] + first);
}

static kern_status add_maxima(planner *p, tensor *x, tensor **maxima) {
  extents shape = x->shape;
  if (shape.rank) shape.dims[shape.rank - 1] = 1;
  TRY(new_tensor(p->graph, x, shape, maxima));
  const maxima_step s = {context_of(p), last_dim(x)};
  return add_step(p, (step_request){.kernel = kern_rmax_kernel(context_of(p)),
                                    .run = run_maxima,
                                    DETAILS(s),
                                    .inputs = OPERANDS(in_rows(x)),
                                    .outputs = OPERANDS(in_items_of(sizeof(float), *maxima)),
                                    .division = {element_count(*maxima), .work = byte_count(x)}});
}

static kern_status multiply_by(planner *p, float factor, tensor **x) {
  tensor *given = *x;
  TRY(new_floats(p, given, x));
  return add_binary_with_number(p, KERN_FUNCTION_MULTIPLY, NO_CLAMP, given, factor, *x);
}

/* Only the differences within a row matter. Scaling large values first would round those away, or
 * overflow. */
static kern_status apply_beta(planner *p, float beta, tensor **x) {
  if (beta < 0) TRY(multiply_by(p, -1, x));
  tensor *given = *x, *maxima = NULL;
  TRY(add_maxima(p, given, &maxima));
  TRY(new_floats(p, given, x));
  TRY(add_binary(p, KERN_FUNCTION_SUBTRACT, NO_CLAMP, given, maxima, *x));
  return multiply_by(p, fabsf(beta), x);
}

static kern_status lower(planner *p, const node *n) {
  const float beta = *(const float *)n->options;
  tensor *x = n->inputs[0], *y = output_of(n);
  if (is_quantized(x)) {
    TRY(new_floats(p, output_of(n), &x));
    TRY(new_floats(p, output_of(n), &y));
    TRY(add_conversion(p, n->inputs[0], x));
  }
  if (beta != 1) TRY(apply_beta(p, beta, &x));

  const kernel_desc desc = {KERN_OPERATOR_SOFTMAX, .may_round_otherwise = y == output_of(n) &&
                                                                          !p->settings->is_exact &&
                                                                          !p->needs_same_bits};

  const softmax_step s = {last_dim(x)};
  TRY(add_kernel_step(
      p, desc,
      (step_request){.run = run_softmax,
                     DETAILS(s),
                     .inputs = OPERANDS(in_rows(x)),
                     .outputs = OPERANDS(in_rows(y)),
                     .division = {element_count(x) / s.length, .work = work_of(element_count(x), 48)}}));
  return y == output_of(n) ? KERN_OK : add_conversion(p, y, output_of(n));
}

const node_kind softmax_kind = {.options_size = sizeof(float),
                                .types = F32_TYPE | Q8_TYPES,
                                .flags = NEEDS_SCALES | TAKES_OPEN_SIZES,
                                .infer = infer_same_shape,
                                .lower = lower};
