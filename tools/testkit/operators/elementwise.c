/* These operators have no public function, so their kit calls the kernel itself. Input a is the problem's
 * `input` and b its `weights`; `layer` holds the type, the clamp, the zero points and the strides. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/names.h"

#include <math.h>

static bool has_two_inputs(const problem *p) { return p->op <= KERN_OPERATOR_PRELU; }
static bool reads_floats(const problem *p) {
  return p->layer.type == KERN_TYPE_F32 || p->op == KERN_OPERATOR_QUANTIZE;
}
static bool writes_floats(const problem *p) {
  return p->layer.type == KERN_TYPE_F32 || p->op == KERN_OPERATOR_DEQUANTIZE;
}
static int32_t sign_of_b(const problem *p) { return p->op == KERN_OPERATOR_ADD ? 1 : -1; }
static size_t a_stride(const problem *p) { return or_default(p->layer.input_pixel_stride, p->n); }
static size_t b_stride(const problem *p) { return p->op == KERN_OPERATOR_SOFTMAX ? 1 : p->hop; }

enum { BYTE_VALUES = 256, SWEEP_EVERY = 10 };

/* A sweep has every pair of bytes: a is the number of the row, and b that of the column. */
static bool is_sweep(const problem *p) { return p->batch == BYTE_VALUES && p->n == BYTE_VALUES; }

static void draw(problem *p, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  rng *r = request->r;
  *p = (problem){.op = p->op, .n = request->index % 150 + 1, .layer = {.type = request->type}};
  p->batch = random_between(r, 1, 4) + (request->is_large ? 100000 / p->n : 0);
  if (has_two_inputs(p) && d->type != KERN_TYPE_F32 && request->index % SWEEP_EVERY == 0)
    p->batch = p->n = BYTE_VALUES;
  p->shift = p->op == KERN_OPERATOR_SOFTMAX && one_in(r, 2); /* whether it may take other steps */
  if (p->op == KERN_OPERATOR_SOFTMAX && one_in(r, 4))        /* many short rows */
    p->n = random_between(r, 1, 15), p->batch = random_between(r, 4, 40);
  p->hop = one_in(r, 3) ? 0 : p->n + random_below(r, 3);
  p->in_place = reads_floats(p) == writes_floats(p) && one_in(r, 3);
  d->input_pixel_stride = draw_pixel_stride(p->n, r);
  d->output_pixel_stride = p->in_place ? d->input_pixel_stride : draw_pixel_stride(p->n, r);
  if (d->type == KERN_TYPE_F32) {
    draw_clamp(&d->clamp, &d->min, &d->max, r);
    return;
  }
  d->input_zero_point = draw_in_type(d->type, r);
  d->weight_zero_point = draw_in_type(d->type, r);
  draw_requantize(&p->requantize, d->type, KERN_ELEMENTWISE_SCALES, r);
}

static kern_shape shape(const problem *p) {
  kern_shape s = {.op = p->op,
                  .type = p->layer.type,
                  .output_channels = KERN_ELEMENTWISE_SCALES,
                  .rounding = p->shift ? KERN_ROUNDING_ONCE : KERN_ROUNDING_FLOAT};
  add_arithmetic_to_shape(&p->layer, &p->requantize, &s);
  return s;
}

static layout output_layout(const problem *p) {
  return (layout){p->batch, p->n, or_default(p->layer.output_pixel_stride, p->n),
                  writes_floats(p) ? sizeof(float) : 1, writes_floats(p)};
}

static void allocate(problem *p, placement place) {
  const size_t element = reads_floats(p) ? sizeof(float) : 1;
  p->input = tensor_create(p->batch, p->n, a_stride(p), element, place);
  if (has_two_inputs(p)) p->weights = tensor_create(p->hop ? p->batch : 1, p->n, p->hop, element, place);
  if (p->op == KERN_OPERATOR_LOOKUP) p->weights = buffer_create(256, place);
  if (p->op == KERN_OPERATOR_SOFTMAX) p->weights = buffer_create(p->batch * sizeof(float), place);
}

static void fill_with_every_pair(const problem *p) {
  for (size_t row = 0; row < BYTE_VALUES; row++)
    for (size_t i = 0; i < BYTE_VALUES; i++) {
      ((uint8_t *)p->input.data)[row * a_stride(p) + i] = (uint8_t)row;
      ((uint8_t *)p->weights.data)[row * p->hop + i] = (uint8_t)i;
    }
}

/* The two terms of an integer sum have up to 27 bits, and an error in their last ones shows only beside a
 * tie. So the last scale puts the sum of one of the problem's pairs on a tie. */
static double scale_with_a_tie(const problem *p, rng *r) {
  const kern_dwconv_desc *d = &p->layer;
  const size_t row = random_below(r, p->batch), i = random_below(r, p->n);
  const int32_t a = (int32_t)element_at(p->input.data, d->type, row * a_stride(p) + i) - d->input_zero_point,
                b = (int32_t)element_at(p->weights.data, d->type, row * p->hop + i) - d->weight_zero_point;
  const double *scales = p->scales.data;
  const int64_t sum = reference_sum_of_terms(a, b, sign_of_b(p), scales, p->requantize.scheme);
  return (random_below(r, 60) + 0.5) / fmax(1, fabs((double)sum));
}

/* In floats, each term has a scale of any size. In integers, those two are at most 0.5. */
static void adjust_scales_of_sum(problem *p, rng *r) {
  double *scales = p->scales.data;
  const bool is_float = p->requantize.scheme == KERN_REQUANTIZE_FP32;
  for (size_t i = 0; i < 2; i++) {
    const double below_half =
        one_in(r, 4) ? exp2(12.0 * random_unit(r) - 13.01) : 0.25 + 0.24 * random_unit(r);
    scales[i] = is_float ? draw_scale(0.7, r) : one_in(r, 3) ? 0.5 : below_half;
  }
  if (!is_float && !one_in(r, 4))
    scales[2] = one_in(r, 4) ? 0x1p-19 * (1 + 0.9 * random_unit(r)) : scale_with_a_tie(p, r);
}

static void adjust_scales(problem *p, rng *r) {
  double *scales = p->scales.data;
  if (p->op == KERN_OPERATOR_QUANTIZE || p->op == KERN_OPERATOR_DEQUANTIZE)
    scales[0] = one_in(r, 2) ? 0x1p-6 : 0.02 + 0.01 * random_unit(r);
  if (p->op == KERN_OPERATOR_PRELU && one_in(r, 2)) scales[0] = 1 + 0.9 * random_unit(r);
  if (p->op == KERN_OPERATOR_ADD || p->op == KERN_OPERATOR_SUBTRACT) adjust_scales_of_sum(p, r);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  if (!reads_floats(p)) fill_bytes(&p->input, r);
  if (is_sweep(p)) fill_with_every_pair(p);
  if (p->scales.data) adjust_scales(p, r);
  if (!reads_floats(p)) return;
  static const float ranges[] = {1e-3f, 1, 4, 4, 30, 300};
  float *a = p->input.data;
  const float range = RANDOM_ITEM(r, ranges);
  for (size_t i = 0; i < p->input.bytes / sizeof *a; i++) /* multiples of 2^-7 are ties for QUANTIZE */
    a[i] = one_in(r, 4) ? roundf(random_unit(r) * range * 128) / 128 : random_unit(r) * range;
  if (for_checking && p->op != KERN_OPERATOR_SOFTMAX && one_in(r, 3)) scatter_non_finite(&p->input, r);
  for (size_t row = 0; p->op == KERN_OPERATOR_SOFTMAX && row < p->batch; row++) {
    float *max = (float *)p->weights.data + row;
    *max = -INFINITY;
    for (size_t i = 0; i < p->n; i++) *max = fmaxf(*max, a[row * a_stride(p) + i]);
  }
}

static expectation exactly(float value) { return (expectation){.value = value}; }
static expectation nearly(double value) {
  return (expectation){.value = value, .tolerance = fmin(0x1p-21, fabs(value) * 0x1p-16) + 1e-34};
}

static expectation expect_f32(const problem *p, size_t row, float a, float b) {
  const kern_shape s = shape(p);
  switch (p->op) {
  case KERN_OPERATOR_ADD:
    return exactly((float)clamp_double((float)(a + b), s.min, s.max));
  case KERN_OPERATOR_SUBTRACT:
    return exactly((float)clamp_double((float)(a - b), s.min, s.max));
  case KERN_OPERATOR_MULTIPLY:
    return exactly((float)clamp_double((float)(a * b), s.min, s.max));
  case KERN_OPERATOR_PRELU:
    return exactly(a < 0 ? a * b : a);
  case KERN_OPERATOR_HARD_SWISH:
    return exactly(reference_hard_swish(a));
  case KERN_OPERATOR_LOGISTIC:
    return nearly(1 / (1 + exp(-(double)a)));
  case KERN_OPERATOR_SWISH: {
    const expectation gate = nearly(1 / (1 + exp(-(double)a)));
    return (expectation){.value = a * gate.value,
                         .tolerance = isfinite(a) ? 2 * fabsf(a) * gate.tolerance : 0};
  }
  case KERN_OPERATOR_TANH:
    return nearly(tanh((double)a));
  default:
    break;
  }
  const double max = ((const float *)p->weights.data)[row];
  double sum = 0;
  for (size_t i = 0; i < p->n; i++) sum += exp(((const float *)p->input.data)[row * a_stride(p) + i] - max);
  const double value = exp(a - max) / sum;
  return (expectation){.value = value, .tolerance = value * 0x1p-16 + 1e-34};
}

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)order;
  const kern_type type = p->layer.type;
  const double a = element_at(p->input.data, reads_floats(p) ? KERN_TYPE_F32 : type, row * a_stride(p) + i);
  const double b = has_two_inputs(p) ? element_at(p->weights.data, type, row * p->hop + i) : 0;
  if (type == KERN_TYPE_F32) return expect_f32(p, row, (float)a, (float)b);
  if (p->op == KERN_OPERATOR_LOOKUP)
    return exactly((float)element_at(p->weights.data, type, (uint8_t)(int32_t)a));
  const double *scales = p->scales.data;
  const kern_shape s = shape(p);
  const kern_requantize_scheme scheme = p->requantize.scheme;
  double y = 0;
  if (p->op == KERN_OPERATOR_QUANTIZE) {
    const float steps = (float)a / (float)scales[0];
    y = isnan(steps) ? 0 : roundf(steps);
  } else {
    const int32_t first = (int32_t)a - s.input_zero_point, second = (int32_t)b - s.weight_zero_point;
    if (p->op == KERN_OPERATOR_DEQUANTIZE) return exactly((float)first * (float)scales[0]);
    if (p->op == KERN_OPERATOR_MULTIPLY)
      y = (double)reference_rescale(first * second, scales[0], scheme);
    else if (p->op == KERN_OPERATOR_PRELU)
      y = (double)reference_rescale(first < 0 ? first * second : first, scales[first < 0], scheme);
    else
      y = (double)reference_sum(first, second, sign_of_b(p), scales, scheme);
  }
  return exactly((float)clamp_double(y + s.output_zero_point, s.output_min, s.output_max));
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%s/%zux%zu", type_name(p->layer.type), p->batch, p->n);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const direct_kernel *k = i->op;
  const kern_elementwise_args args = {sizeof args,
                                      &k->shape,
                                      k->constants,
                                      p->batch,
                                      p->n,
                                      p->in_place ? p->output.data : p->input.data,
                                      p->weights.data,
                                      p->output.data,
                                      a_stride(p),
                                      b_stride(p),
                                      output_layout(p).stride};
  kern_kernel_code(i->kernel)->elementwise(&args);
  return KERN_OK;
}

#define FLOATS KERN_TYPE_BIT(KERN_TYPE_F32)
#define KIT(name, id, types) DIRECT_KIT(name, id, types, describe, describe)

KIT(add, ADD, EVERY_TYPE);
KIT(subtract, SUBTRACT, EVERY_TYPE);
KIT(multiply, MULTIPLY, EVERY_TYPE);
KIT(prelu, PRELU, EVERY_TYPE);
KIT(hard_swish, HARD_SWISH, FLOATS);
KIT(logistic, LOGISTIC, FLOATS);
KIT(swish, SWISH, FLOATS);
KIT(tanh, TANH, FLOATS);
KIT(softmax, SOFTMAX, FLOATS);
KIT(lookup, LOOKUP, EVERY_TYPE & ~FLOATS);
KIT(quantize, QUANTIZE, EVERY_TYPE & ~FLOATS);
KIT(dequantize, DEQUANTIZE, EVERY_TYPE & ~FLOATS);
