/* REDUCE and ARG_REDUCE: `batch` rows of `n` outputs, each of `height` elements. The strides are in
 * `layer`. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/functions.h"
#include "testkit/names.h"

static bool has_bytes(const problem *p) {
  return p->layer.type == KERN_TYPE_S8 || p->layer.type == KERN_TYPE_U8;
}

static void draw_quantized(problem *p, kern_type type, rng *r) {
  static const kern_function functions[] = {KERN_FUNCTION_ADD, KERN_FUNCTION_ADD, KERN_FUNCTION_MINIMUM,
                                            KERN_FUNCTION_MAXIMUM};
  p->function = RANDOM_ITEM(r, functions);
  p->layer.type = p->output_type = type;
  p->layer.input_zero_point = draw_in_type(type, r);
  draw_requantize(&p->requantize, type, 1, r);
}

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  *p = (problem){.op = p->op, .layer.type = request->type};
  if (has_bytes(p))
    draw_quantized(p, request->type, r);
  else if (p->op == KERN_OPERATOR_REDUCE)
    draw_function(p, request);
  if (p->op == KERN_OPERATOR_ARG_REDUCE) {
    p->function = one_in(r, 2) ? KERN_FUNCTION_MINIMUM : KERN_FUNCTION_MAXIMUM;
    p->output_type = one_in(r, 2) ? KERN_TYPE_I32 : KERN_TYPE_I64;
  }
  const bool is_along_rows = one_in(r, 2), is_wide = !is_along_rows && one_in(r, 10);
  p->batch = random_between(r, 1, is_along_rows && !request->is_large ? 70 : 3);
  p->n = is_along_rows ? 1 : is_wide ? random_between(r, 1000, 2100) : 1 + request->index % 70;
  p->height = random_between(r, 1,
                             is_wide                         ? 20
                             : request->is_large             ? 9999
                             : is_along_rows && one_in(r, 2) ? 600
                                                             : 70);
  if (p->function == KERN_FUNCTION_MULTIPLY)
    p->height = random_between(r, 1, p->layer.type == KERN_TYPE_I64 ? 2 : 9);
  p->layer.input_pixel_stride = is_along_rows ? 1 : p->n + random_below(r, 3);
  p->layer.output_pixel_stride = p->n + random_below(r, 3);
}

static kern_shape shape(const problem *p) {
  kern_shape s = {p->op, p->layer.type, .output_channels = 1, .input_zero_point = p->layer.input_zero_point};
  if (has_bytes(p)) add_requantize_to_shape(&p->requantize, &s);
  return s;
}

static layout output_layout(const problem *p) {
  return (layout){p->batch, p->n, p->layer.output_pixel_stride, size_of_type(p->output_type),
                  p->output_type == KERN_TYPE_F32};
}

static size_t row_stride(const problem *p) { return p->height * p->layer.input_pixel_stride; }

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch * p->height, p->n, p->layer.input_pixel_stride,
                           size_of_type(p->layer.type), place);
}

/* Among many elements, a NaN would hide all other faults. */
static void adjust(problem *p, bool for_checking, rng *r) {
  fill_operand(&p->input, p->layer.type,
               for_checking && p->function != KERN_FUNCTION_MULTIPLY && one_in(r, 4), r);
  if (has_bytes(p) && one_in(r, 5)) scatter_extremes(&p->input, 1, p->layer.type == KERN_TYPE_S8, r);
  if (has_bytes(p) && !one_in(r, 4))
    *(double *)p->scales.data = (1 + 0.9 * random_unit(r)) / (double)p->height;
}

static double input_at(const problem *p, size_t row, size_t k, size_t i) {
  const double x =
      element_at(p->input.data, p->layer.type, row * row_stride(p) + k * p->layer.input_pixel_stride + i);
  return p->layer.type == KERN_TYPE_BOOL ? x != 0 : x;
}

static size_t first_extreme(const problem *p, size_t row, size_t i) {
  const double sign = p->function == KERN_FUNCTION_MAXIMUM ? 1 : -1;
  size_t best = 0;
  for (size_t k = 1; k < p->height; k++)
    if (sign * input_at(p, row, k, i) > sign * input_at(p, row, best, i)) best = k;
  return best;
}

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)order;
  if (p->op == KERN_OPERATOR_ARG_REDUCE) return (expectation){.value = (double)first_extreme(p, row, i)};
  const bool is_rounded = p->layer.type == KERN_TYPE_F32 &&
                          (p->function == KERN_FUNCTION_ADD || p->function == KERN_FUNCTION_MULTIPLY);
  const bool sums_bytes = has_bytes(p) && p->function == KERN_FUNCTION_ADD;
  const bool wraps = p->layer.type == KERN_TYPE_I32 && p->function == KERN_FUNCTION_MULTIPLY;
  double y = 0, magnitude = 0;
  for (size_t k = 0; k < p->height; k++) {
    const double x = input_at(p, row, k, i);
    magnitude += fabs(x);
    y = k == 0       ? x
        : wraps      ? (int32_t)((uint32_t)(int32_t)y * (uint32_t)(int32_t)x)
        : sums_bytes ? y + x
        : is_rounded ? (p->function == KERN_FUNCTION_ADD ? y + x : y * x)
                     : expect_function(p, y, x).value;
  }
  if (sums_bytes) y = requantized(p, (int32_t)y - (int32_t)p->height * p->layer.input_zero_point, 0);
  const double error =
      p->function == KERN_FUNCTION_ADD ? 0x1p-19 * magnitude : 0x1p-23 * (double)p->height * fabs(y);
  return (expectation){.value = y, .tolerance = is_rounded && isfinite(y) ? error : 0};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%s/%s/%zux%zux%zu/stride%zu", function_name(p->function), type_name(p->layer.type), p->batch,
          p->height, p->n, p->layer.input_pixel_stride);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const kern_reduce_args args = {direct_call(i, sizeof args),
                                 p->batch,
                                 p->height,
                                 p->n,
                                 p->input.data,
                                 p->output.data,
                                 row_stride(p),
                                 p->layer.input_pixel_stride,
                                 p->layer.output_pixel_stride};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(reduce, REDUCE, UNSCALED_TYPES | EVERY_TYPE, describe, describe);
DIRECT_KIT(arg_reduce, ARG_REDUCE, UNSCALED_TYPES | EVERY_TYPE, describe, describe);
