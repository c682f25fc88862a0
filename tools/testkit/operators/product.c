/* PRODUCT: `height` rows, a depth of the layer's channels, and `outputs` columns. The layer has the clamp and
 * the strides, and its type is that of 8-bit outputs, or else F32. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/problem.h"

#include <string.h>

typedef enum { FLOATS, VARYING_FLOATS, BLOCKS, DYNAMIC, STATIC, VARYING_BYTES } form;

static bool has(const problem *p, kern_product_flag flag) { return p->product.flags & flag; }
static size_t depth_of(const problem *p) { return p->layer.channels; }
static size_t blocks_of(const problem *p) {
  return (depth_of(p) - 1) / or_default(p->product.block_size, depth_of(p)) + 1;
}
static size_t quads_of(const problem *p) { return p->outputs * ((depth_of(p) + 3) / 4); }
static bool has_scale_lists(const problem *p) {
  return p->product.weight_type != KERN_TYPE_F32 && p->output_type == KERN_TYPE_F32;
}

/* ---- Drawing ---- */

static kern_type draw_bytes(rng *r) { return one_in(r, 2) ? KERN_TYPE_S8 : KERN_TYPE_U8; }

static void draw_form(problem *p, form drawn, rng *r) {
  static const uint32_t narrow[] = {0, 0, KERN_PRODUCT_WEIGHTS_FIT_F16, KERN_PRODUCT_WEIGHTS_FIT_BF16};
  static const size_t blocks[] = {0, 8, 16, 24, 32, 32, 64, 128};
  product_form *f = &p->product;
  if (drawn == FLOATS)
    f->flags = RANDOM_ITEM(r, narrow),
    f->precision = (kern_precision)random_below(r, KERN_PRECISION_16_BITS + 1);
  if (drawn == VARYING_FLOATS || drawn == VARYING_BYTES) f->flags = KERN_PRODUCT_WEIGHTS_VARY;
  if (drawn == VARYING_FLOATS) f->precision = (kern_precision)random_below(r, KERN_PRECISION_FLOAT + 1);
  if (drawn >= BLOCKS) f->weight_type = drawn == STATIC ? f->input_type : draw_bytes(r);
  if ((drawn == BLOCKS || drawn == DYNAMIC) && one_in(r, 2)) f->flags = KERN_PRODUCT_ZERO_POINTS_DIFFER;
  if (drawn == BLOCKS) {
    f->weight_type = one_in(r, 2) ? KERN_TYPE_U4 : f->weight_type;
    f->block_size = RANDOM_ITEM(r, blocks);
    f->precision = one_in(r, 2) ? KERN_PRECISION_8_BITS : KERN_PRECISION_EXACT;
    f->flags |= f->weight_type != KERN_TYPE_S8 && one_in(r, 3) ? KERN_PRODUCT_ZERO_POINTS_HAVE_FRACTIONS : 0;
  }
  if ((drawn == DYNAMIC || drawn == STATIC) && one_in(r, 2))
    f->small_quads = quads_of(p) - random_below(r, quads_of(p) / (one_in(r, 2) ? 32 : 3) + 1);
  p->transposes_b = drawn == VARYING_BYTES || (drawn <= VARYING_FLOATS && one_in(r, 2));
  p->output_type = drawn == STATIC ? f->input_type : drawn == VARYING_BYTES ? KERN_TYPE_I32 : KERN_TYPE_F32;
  if (drawn != STATIC) return;
  p->layer.type = f->input_type;
  p->layer.input_zero_point = draw_in_type(f->input_type, r),
  p->layer.weight_zero_point = draw_in_type(f->input_type, r);
  draw_requantize(&p->requantize, f->input_type, p->outputs, r);
}

static void draw_epilogue(problem *p, rng *r) {
  p->product.flags |= KERN_PRODUCT_HAS_EPILOGUE;
  p->activation.kind = one_in(r, 3) ? (kern_activation)random_between(r, 1, 2) : KERN_ACTIVATION_NONE;
  if (p->activation.kind == KERN_ACTIVATION_NONE)
    draw_clamp(&p->layer.clamp, &p->layer.min, &p->layer.max, r);
  p->has_residual = one_in(r, 2);
  p->residual_pixel_stride = draw_pixel_stride(p->outputs, r);
  p->product.missing_residuals = one_in(r, 3) ? random_below(r, p->outputs) : 0;
}

/* Some are deep enough to be done in parts, and some have rows for several blocks. */
static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  const bool is_deep = one_in(r, 25), is_tall = !is_deep && one_in(r, 15);
  *p = (problem){p->op, .product.input_type = request->type, .width = 1, .hop = random_below(r, 256),
                 .repeats_a = one_in(r, 2)};
  p->height = is_tall        ? random_between(r, 70, 300)
              : one_in(r, 2) ? random_between(r, 1, 8)
                             : random_between(r, 9, 30);
  p->layer.channels =
      is_deep ? random_between(r, 1300, 4400) : draw_channels(request) + (one_in(r, 3) ? 96 : 0);
  p->outputs =
      draw_channels(request) + (one_in(r, 3) && !is_deep && !is_tall ? 64 * random_between(r, 1, 4) : 0);
  p->layer.input_pixel_stride = draw_pixel_stride(depth_of(p), r);
  p->layer.output_pixel_stride = draw_pixel_stride(p->outputs, r);
  const form drawn = request->type == KERN_TYPE_F32  ? (form)random_between(r, FLOATS, BLOCKS)
                     : request->type == KERN_TYPE_S8 ? (form)random_between(r, DYNAMIC, VARYING_BYTES)
                                                     : (form)random_between(r, STATIC, VARYING_BYTES);
  draw_form(p, drawn, r);
  if (p->output_type == KERN_TYPE_F32 && drawn != VARYING_FLOATS && !one_in(r, 4)) draw_epilogue(p, r);
}

static kern_shape shape(const problem *p) {
  kern_shape s = {p->op,
                  p->product.input_type,
                  depth_of(p),
                  has(p, KERN_PRODUCT_WEIGHTS_VARY) ? 0 : p->outputs,
                  .kernel_height = 1,
                  .kernel_width = 1,
                  .stride_height = 1,
                  .stride_width = 1,
                  .dilation_height = 1,
                  .dilation_width = 1};
  add_arithmetic_to_shape(&p->layer, &p->requantize, &s);
  return s;
}

static layout output_layout(const problem *p) {
  return (layout){p->height, p->outputs, or_default(p->layer.output_pixel_stride, p->outputs),
                  size_of_type(p->output_type), p->output_type == KERN_TYPE_F32};
}

/* ---- Its data. With `transposes_b`, the weights are depth x columns ---- */

static size_t weight_stride(const problem *p) {
  const size_t length = p->transposes_b ? p->outputs : depth_of(p);
  return length + (has(p, KERN_PRODUCT_WEIGHTS_VARY)        ? p->hop % 3
                   : p->product.weight_type == KERN_TYPE_U4 ? length % 2
                                                            : 0);
}

static size_t weight_index(const problem *p, size_t column, size_t k) {
  return p->transposes_b ? k * weight_stride(p) + column : column * weight_stride(p) + k;
}

static void allocate(problem *p, placement place) {
  const size_t weights = weight_index(p, p->outputs - 1, depth_of(p) - 1) + 1,
               list_bytes = p->outputs * sizeof(float);
  const kern_type type = p->product.weight_type;
  p->input = tensor_create(p->height, depth_of(p), p->layer.input_pixel_stride,
                           size_of_type(p->product.input_type), place);
  p->weights = buffer_create(type == KERN_TYPE_U4 ? (weights + 1) / 2 : weights * size_of_type(type), place);
  if (!has(p, KERN_PRODUCT_WEIGHTS_VARY)) p->bias = buffer_create(list_bytes, place);
  if (p->activation.kind == KERN_ACTIVATION_PRELU) p->slopes = buffer_create(list_bytes, place);
  if (p->has_residual)
    p->residual = tensor_create(p->height, p->outputs, p->residual_pixel_stride, sizeof(float), place);
  if (has_scale_lists(p)) p->block_scales = buffer_create(list_bytes * blocks_of(p), place);
  if (type != KERN_TYPE_F32)
    p->zero_points = buffer_create(has_scale_lists(p) ? list_bytes * blocks_of(p) : sizeof(float), place);
  p->layer.bias = p->bias.data;
}

static void fill_lists(const problem *p, rng *r) {
  float *scales = p->block_scales.data, *zero_points = p->zero_points.data;
  const bool has_nibbles = p->product.weight_type == KERN_TYPE_U4;
  for (size_t i = 0; i < p->block_scales.bytes / sizeof(float); i++)
    scales[i] = (has_nibbles ? 0.1f : 0.006f) * (1 + 0.25f * random_unit(r)) * (one_in(r, 4) ? -1.0f : 1.0f);
  for (size_t i = 0; i < p->zero_points.bytes / sizeof(float); i++) {
    const float whole =
        (float)(has_nibbles ? (int32_t)random_below(r, 16) : draw_in_type(p->product.weight_type, r));
    zero_points[i] = i > 0 && !has(p, KERN_PRODUCT_ZERO_POINTS_DIFFER) ? zero_points[0]
                     : has(p, KERN_PRODUCT_ZERO_POINTS_HAVE_FRACTIONS) ? whole + random_unit(r)
                                                                       : whole;
  }
}

static void narrow_weights(const problem *p, bool has_tiny_ones, rng *r) {
  float *weights = p->weights.data;
  for (size_t i = 0; i < p->weights.bytes / sizeof(float); i++) {
    const double weight = weights[i] * (has_tiny_ones && one_in(r, 8) ? 0x1p-16 : 1);
    weights[i] = (float)(has(p, KERN_PRODUCT_WEIGHTS_FIT_F16)
                             ? rounded_to_half(weight)
                             : weight - remainder(weight, exp2(fmax(logb(weight), -99) - 7)));
  }
}

/* Rounded inputs may be of any size, and zero. Any others may be NaN or infinite too. */
static void make_hard_rows(const problem *p, rng *r) {
  static const float factors[] = {0, 1e-22f, 1e-3f, 1e21f, NAN};
  const bool is_rounded = p->product.precision >= KERN_PRECISION_16_BITS;
  if (!is_rounded) scatter_non_finite(&p->input, r);
  float *row = (float *)p->input.data +
               random_below(r, p->height) * or_default(p->layer.input_pixel_stride, depth_of(p));
  const float factor = RANDOM_ITEM(r, factors);
  for (size_t k = 0; is_rounded && k < depth_of(p); k++)
    row[k] *= isnan(factor) && k != p->hop % depth_of(p) ? 1 : factor;
}

/* Many end up at the limit. Then as many as may be large get any weights again. */
static void shrink_quads(const problem *p, rng *r) {
  uint8_t *bytes = p->weights.data;
  for (size_t column = 0; column < p->outputs; column++) {
    const double zero_point = p->layer.type == KERN_TYPE_F32 ? ((const float *)p->zero_points.data)[column]
                                                             : (double)p->layer.weight_zero_point;
    double room[2] = {0};
    for (size_t k = 0; k < depth_of(p); k++) {
      if (k % 4 == 0) room[0] = room[1] = KERN_SMALL_QUAD_SUM;
      const size_t i = weight_index(p, column, k);
      const double weight =
          clamp_double(element_at(bytes, p->product.weight_type, i) - zero_point, -room[1], room[0]);
      room[weight < 0] -= fabs(weight);
      bytes[i] = (uint8_t)(int32_t)(weight + zero_point);
    }
  }
  for (size_t left = quads_of(p) - p->product.small_quads; left > 0; left--) {
    const size_t column = random_below(r, p->outputs), first = random_below(r, depth_of(p)) / 4 * 4;
    for (size_t k = first; k < first + 4 && k < depth_of(p); k++)
      bytes[weight_index(p, column, k)] = (uint8_t)random_below(r, 256);
  }
}

static void adjust(problem *p, bool for_checking, rng *r) {
  const product_form *f = &p->product;
  (f->input_type == KERN_TYPE_F32 ? fill_floats : fill_bytes)(&p->input, r);
  (f->weight_type == KERN_TYPE_F32 ? fill_floats : fill_bytes)(&p->weights, r);
  fill_lists(p, r);
  if (has(p, KERN_PRODUCT_WEIGHTS_FIT_F16 | KERN_PRODUCT_WEIGHTS_FIT_BF16))
    narrow_weights(p, for_checking, r);
  if (for_checking && f->input_type == KERN_TYPE_F32 && one_in(r, 3)) make_hard_rows(p, r);
  if (for_checking && f->input_type != KERN_TYPE_F32 && one_in(r, 5)) {
    scatter_extremes(&p->input, 1, f->input_type == KERN_TYPE_S8, r);
    scatter_extremes(&p->weights, 1, f->weight_type == KERN_TYPE_S8, r);
  }
  if (f->small_quads) shrink_quads(p, r);
}

/* With `repeats_a`, one serves all rows. */
static kern_row_scale scale_of_row(const problem *p, size_t row) {
  const size_t number = p->hop + (p->repeats_a ? 0 : 37 * row);
  return (kern_row_scale){1 / (float)(200 + number % 99),
                          (int32_t)(number % 256) - (p->product.input_type == KERN_TYPE_S8 ? 128 : 0)};
}

/* ---- The reference ---- */

/* Less its zero point, and under floats also times its scale. */
static double weight_at(const problem *p, size_t column, size_t k) {
  const kern_type type = p->product.weight_type;
  const size_t index = weight_index(p, column, k);
  if (type == KERN_TYPE_F32) return ((const float *)p->weights.data)[index];
  const double stored = type == KERN_TYPE_U4
                            ? ((const uint8_t *)p->weights.data)[index / 2] >> (index % 2 ? 4 : 0) & 15
                            : element_at(p->weights.data, type, index);
  if (p->layer.type != KERN_TYPE_F32) return stored - p->layer.weight_zero_point;
  const size_t block =
      has_scale_lists(p) ? column * blocks_of(p) + k / or_default(p->product.block_size, depth_of(p)) : 0;
  const float steps = (float)(stored - ((const float *)p->zero_points.data)[block]);
  return p->product.input_type == KERN_TYPE_F32
             ? (float)(steps * ((const float *)p->block_scales.data)[block])
             : steps;
}

/* What kern_precision allows a kernel that has its own order. */
static double rounding_error(const problem *p, const float *x, size_t column) {
  double inputs = 0, weights = 0, terms = 0, largest = 0;
  for (size_t k = 0; k < depth_of(p); k++) {
    const double w = weight_at(p, column, k);
    inputs += (double)x[k] * x[k], weights += w * w, terms += x[k] * w * x[k] * w,
        largest = fmax(largest, fabsf(x[k]));
  }
  return p->product.precision == KERN_PRECISION_16_BITS
             ? 0x1p-13 * sqrt(inputs * weights) + 0x1p-9 * sqrt(terms)
             : 0x1p-6 * largest * sqrt(weights);
}

static expectation expect(const problem *p, size_t row, size_t column, float_order order) {
  const kern_type input_type = p->product.input_type;
  const bool is_dynamic = input_type != KERN_TYPE_F32 && p->output_type == KERN_TYPE_F32;
  const size_t first = row * or_default(p->layer.input_pixel_stride, depth_of(p));
  const int32_t zero_point =
      input_type == p->output_type ? p->layer.input_zero_point : scale_of_row(p, row).zero_point;
  product_sum s = is_dynamic ? (product_sum){0} : start_layer_sum(p, column, order);
  for (size_t k = 0; k < depth_of(p); k++)
    add_product(&s, element_at(p->input.data, input_type, first + k) - zero_point, weight_at(p, column, k),
                input_type == KERN_TYPE_F32 ? order : ORDER_ANY);
  if (p->output_type == KERN_TYPE_I32) return (expectation){.value = s.exact};
  if (is_dynamic) {
    const float sum = (float)s.exact,
                scale = scale_of_row(p, row).scale * ((const float *)p->block_scales.data)[column];
    order = order == ORDER_ANY ? order : ORDER_UNFUSED;
    s = start_layer_sum(p, column, order);
    add_product(&s, sum, scale, order);
  }
  problem ending = *p;
  ending.has_residual &= column < p->outputs - p->product.missing_residuals;
  expectation e = finish_layer_sum(&ending, s, row, column, order);
  if (order == ORDER_ANY && p->product.precision >= KERN_PRECISION_16_BITS) /* hard swish is steeper than 1 */
    e.tolerance +=
        (p->activation.kind ? 1.5 : 1) * rounding_error(p, (const float *)p->input.data + first, column);
  return e;
}

static void describe(const problem *p, FILE *to) {
  const product_form *f = &p->product;
  fprintf(to, "%zux%zux%zu/%s_by_%s%s", p->height, depth_of(p), p->outputs, type_name(f->input_type),
          type_name(f->weight_type), p->transposes_b ? "'" : "");
  fprintf(to, ", flags %u, precision %d, blocks of %zu, activation %d", f->flags, (int)f->precision,
          f->block_size, (int)p->activation.kind);
}

/* ---- Running ---- */

static kern_product_weights weights_of(const problem *p) {
  return (kern_product_weights){{p->weights.data, p->bias.data, NULL},
                                sizeof(kern_product_weights),
                                weight_index(p, 1, 0),
                                weight_index(p, 0, 1),
                                p->block_scales.data,
                                p->zero_points.data};
}

static kern_status create(instance *i) { return direct_create_with(i, weights_of(i->problem)); }

static void run_part(const instance *i, kern_product_args a, size_t row, size_t rows) {
  a.rows = rows;
  a.input = (const char *)a.input + row * a.input_stride * size_of_type(i->problem->product.input_type);
  a.output = (char *)a.output + row * a.output_stride * size_of_type(i->problem->output_type);
  a.scales = a.scales ? a.scales + row * a.scale_step : NULL;
  a.residual = a.residual ? a.residual + row * a.residual_stride : NULL;
  if (rows > 0 && a.column_begin < a.column_end) kern_kernel_code(i->kernel)->run(&a.call);
}

static kern_status run(const instance *i) {
  enum { MOST_ROWS = 512 };
  const problem *p = i->problem;
  const kern_kernel *code = kern_kernel_code(i->kernel);
  kern_row_scale scales[MOST_ROWS];
  const bool has_scales = p->product.input_type != p->output_type;
  if (p->height == 0 || p->height > MOST_ROWS) return KERN_ERROR_ARGUMENT;
  for (size_t row = 0; has_scales && row < (p->repeats_a ? 1 : p->height); row++)
    scales[row] = scale_of_row(p, row);
  kern_product_args a = {direct_call(i, sizeof a),
                         .depth = depth_of(p),
                         .input = p->input.data,
                         .output = p->output.data,
                         .input_stride = or_default(p->layer.input_pixel_stride, depth_of(p)),
                         .output_stride = output_layout(p).stride,
                         .scales = has_scales ? scales : NULL,
                         .scale_step = !p->repeats_a,
                         .residual = p->residual.data,
                         .residual_stride = or_default(p->residual_pixel_stride, p->outputs),
                         .residual_columns = p->outputs - p->product.missing_residuals,
                         .slopes = p->slopes.data};
  const size_t step = or_default(code->column_step, KERN_POINTWISE_CHANNEL_STEP),
               left = i->is_cut ? p->hop % (p->outputs / step + 1) * step : 0,
               top = i->is_cut ? p->hop % p->height : 0;
  if (code->enter) code->enter(&a.call.shape->base);
  for (size_t part = 0; part < 4; part++) {
    a.column_begin = part % 2 ? left : 0, a.column_end = part % 2 ? p->outputs : left;
    run_part(i, a, part / 2 ? top : 0, part / 2 ? p->height - top : top);
  }
  if (code->leave) code->leave();
  return KERN_OK;
}

const operator_kit product_kit = {KERN_OPERATOR_PRODUCT,
                                  "product",
                                  EVERY_TYPE,
                                  .is_called_directly = true,
                                  .can_be_cut = true,
                                  .draw = draw,
                                  .shape = shape,
                                  .output_layout = output_layout,
                                  .allocate = allocate,
                                  .adjust = adjust,
                                  .expect = expect,
                                  .label = describe,
                                  .describe = describe,
                                  .multiply_adds = depth_of,
                                  .create = create,
                                  .run = run,
                                  .destroy = direct_destroy};
