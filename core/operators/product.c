#include "operators/product.h"

#include "base/types.h"
#include "operators/conv.h"
#include "operators/weight_facts.h"

#include <math.h>
#include <stdlib.h>

/* ---- Its shape ---- */

static void set_product_sizes(kern_shape *s, size_t depth) {
  s->op = KERN_OPERATOR_PRODUCT;
  s->input_channels = depth;
  s->kernel_height = s->kernel_width = s->stride_height = s->stride_width = s->dilation_height =
      s->dilation_width = 1;
  s->max_pad_height = s->max_pad_width = 0;
}

kern_extended_shape product_shape(kern_type input, kern_type weights, kern_type output, size_t depth,
                                  size_t columns) {
  kern_extended_shape shape = {{.type = input, .output_channels = columns, .min = -INFINITY, .max = INFINITY},
                               sizeof shape,
                               .output_type = output,
                               .weight_type = weights,
                               .block_size = depth};
  set_product_sizes(&shape.base, depth);
  return shape;
}

static uint32_t zero_point_flags(const product_desc *d) {
  if (d->zero_point_count == 0) return 0;
  const float *zero_points = d->weights.zero_points, lowest = (float)lowest_of(d->weight_type),
              highest = lowest + (float)((1 << element_types[d->weight_type].bits) - 1);
  bool differ = false, are_values = true;
  for (size_t i = 0; i < d->zero_point_count; i++) {
    differ |= zero_points[i] != zero_points[0];
    are_values &= zero_points[i] >= lowest && zero_points[i] <= highest &&
                  zero_points[i] == (float)(int32_t)zero_points[i];
  }
  return (differ ? KERN_PRODUCT_ZERO_POINTS_DIFFER : 0) |
         (are_values ? 0 : KERN_PRODUCT_ZERO_POINTS_HAVE_FRACTIONS);
}

/* It need only be a lower bound, so counting stops once too many are large to be of use. */
static size_t small_quads_of(const product_desc *d, const kern_shape *s) {
  enum { SAMPLE = 1024, QUADS_FOR_EACH_LARGE = 2 };
  size_t small = 0, all = 0;
  for (size_t column = 0; column < s->output_channels; column++) {
    small +=
        count_small_quads((const uint8_t *)d->weights.base.weights + column * d->weights.column_stride,
                          s->input_channels, d->weight_type,
                          d->zero_point_count ? (int32_t)d->weights.zero_points[column % d->zero_point_count]
                                              : s->weight_zero_point);
    all += divide_up(s->input_channels, 4);
    if (all - small > SAMPLE + all / QUADS_FOR_EACH_LARGE) break;
  }
  return small;
}

static void add_weight_facts(const product_desc *d, kern_extended_shape *s) {
  const void *weights = d->weights.base.weights;
  const size_t count = s->base.input_channels * s->base.output_channels;
  s->product_flags |= zero_point_flags(d);
  if (is_quantized_type(d->input_type)) s->small_quads = small_quads_of(d, &s->base);
  if (d->weight_type != KERN_TYPE_F32 || weights == NULL) return;
  s->product_flags |= narrow_types_of(weights, count);
  if (s->precision == KERN_PRECISION_16_BITS && !are_of_usual_size(weights, count))
    s->precision = KERN_PRECISION_FLOAT;
}

typedef struct {
  kern_shape window;
  kern_extended_shape shape;
  kern_scale *scales; /* release with free() */
  const table_kernel *kernel;
} chosen_product;

/* A kernel need not take the epilogue of floats. */
static void choose(const kernel_table *table, const product_desc *d, chosen_product *c) {
  kern_extended_shape whole = c->shape;
  c->shape.base.min = -INFINITY, c->shape.base.max = INFINITY;
  c->kernel = choose_kernel(table, &c->shape.base).kernel;
  if (whole.output_type != KERN_TYPE_F32) return;
  whole.product_flags |= KERN_PRODUCT_HAS_EPILOGUE;
  whole.activation = d->layer->activation->kind;
  const table_kernel *finishing = choose_kernel(table, &whole.base).kernel;
  if (finishing == c->kernel ||
      (c->kernel != table->preferred && finishing->code.priority >= c->kernel->code.priority))
    c->kernel = finishing, c->shape = whole;
}

static kern_status describe(kern_context *ctx, const product_desc *d, chosen_product *c) {
  kern_conv_desc layer = *d->layer;
  geometry unused;
  TRY(conv_describe(&layer, &c->window, &unused, &c->scales));
  if (d->rounds_once && c->scales) c->window.rounding = KERN_ROUNDING_ONCE;
  const size_t depth = taps_of(&c->window) * layer.input_channels;
  c->shape = product_shape(d->input_type, d->weight_type, layer.type, depth, layer.output_channels);
  c->shape.base = c->window;
  c->shape.base.type = d->input_type;
  set_product_sizes(&c->shape.base, depth);
  c->shape.copied_runs = runs_in_patch(&c->window);
  c->shape.precision = d->precision, c->shape.typical_rows = d->typical_rows;
  if (d->block_size) c->shape.block_size = min_size(d->block_size, depth);
  add_weight_facts(d, &c->shape);
  choose(&ctx->table, d, c);
  return KERN_OK;
}

/* ---- Whether it takes a layer ---- */

bool takes_over(const kernel_table *table, const table_kernel *kernel, const kern_shape *former) {
  const table_kernel *keeper = choose_kernel(table, former).kernel;
  const bool knows_product = keeper->code.struct_size > offsetof(kern_kernel, row_step);
  return kernel == table->preferred ||
         (keeper != table->preferred && keeper == choose_by_rule(table, former).kernel && knows_product &&
          kernel->code.priority >= keeper->code.priority);
}

/* Copying patches pays only for a kernel that is faster than floats. */
static bool takes_layer(const kernel_table *table, const product_desc *d, const chosen_product *c) {
  const bool is_dynamic = d->input_type != d->layer->type;
  if (is_dynamic ? d->weight_type != KERN_TYPE_S8 || d->weights.zero_points[0] != 0 ||
                       (c->shape.product_flags & KERN_PRODUCT_ZERO_POINTS_DIFFER)
                 : d->weight_type != d->input_type)
    return true; /* no convolution has such weights */
  if (!is_pointwise(&c->window) && !(has_own_order(c->kernel) && d->precision == KERN_PRECISION_16_BITS))
    return false;
  kern_extended_shape former = {c->window, sizeof former, .output_type = d->layer->type};
  former.has_7_bit_weights =
      is_dynamic &&
      are_7_bit(d->weights.base.weights, c->shape.base.input_channels * c->shape.base.output_channels);
  if (is_dynamic) former.base.op = KERN_OPERATOR_DYNAMIC_CONV, former.base.type = d->input_type;
  return takes_over(table, c->kernel, &former.base);
}

kern_status product_kernel_for(kern_context *ctx, const product_desc *desc, const table_kernel **kernel) {
  chosen_product c = {0};
  TRY(describe(ctx, desc, &c));
  free(c.scales);
  *kernel = takes_layer(&ctx->table, desc, &c) ? c.kernel : NULL;
  return KERN_OK;
}

/* ---- Making one ---- */

/* A clamp is the maximum of each output and itself, which ends with one. */
static kern_status create_float_epilogue(kern_context *ctx, product *op) {
  kernel_desc d = {KERN_OPERATOR_ADD, .type = KERN_TYPE_F32, KERN_TYPE_F32, -INFINITY, INFINITY};
  TRY(kernel_create(ctx, &d, &op->epilogue.add));
  if (op->window.min == -INFINITY && op->window.max == INFINITY) return KERN_OK;
  d.op = KERN_OPERATOR_BINARY, d.function = KERN_FUNCTION_MAXIMUM, d.min = op->window.min,
  d.max = op->window.max;
  return kernel_create(ctx, &d, &op->epilogue.activate);
}

static kern_status create_epilogue(kern_context *ctx, const kern_conv_desc *d, product *op) {
  TRY(epilogue_create(ctx, &op->window, d->requantize, d->residual, d->activation, &op->epilogue));
  op->has_host_epilogue = !(op->bound.extended.product_flags & KERN_PRODUCT_HAS_EPILOGUE);
  return op->has_host_epilogue && d->type == KERN_TYPE_F32 ? create_float_epilogue(ctx, op) : KERN_OK;
}

kern_status product_create(kern_context *ctx, const product_desc *desc, product **made) {
  chosen_product c = {0};
  TRY(describe(ctx, desc, &c));
  kern_product_weights weights = desc->weights;
  weights.struct_size = sizeof weights;
  weights.base.bias = desc->layer->bias, weights.base.scales = c.scales;
  binding *bound = NULL;
  kern_status status = binding_create(sizeof **made, ctx, &c.shape.base, NULL, &weights.base, &bound);
  free(c.scales);
  TRY(status);
  product *op = (product *)bound;
  op->window = c.window;
  if ((status = create_epilogue(ctx, desc->layer, op)) != KERN_OK) return product_destroy(op), status;
  *made = op;
  return KERN_OK;
}

void product_destroy(void *op) {
  epilogue_destroy(&((product *)op)->epilogue);
  binding_destroy(op);
}

/* ---- Running ---- */

static void run_kernel(const binding *bound, const kern_product_args *args) {
  enter_kernel(bound);
  bound->kernel->code.run(&args->call);
  leave_kernel(bound);
}

static void apply_epilogue(const product *op, const kern_product_args *a, const char *residual) {
  const size_t size = type_size(op->window.type), begin = a->column_begin,
               added_end = residual ? min_size(a->column_end, a->residual_columns) : 0;
  char *output = (char *)a->output + begin * size;
  kern_map_args rows = {.rows = a->rows,
                        .a = output,
                        .output = output,
                        .a_stride = a->output_stride,
                        .output_stride = a->output_stride,
                        .a_step = 1,
                        .b_step = 1};
  if (added_end > begin) {
    rows.length = added_end - begin, rows.b = residual + begin * size, rows.b_stride = a->residual_stride;
    elementwise_run(op->epilogue.add, &rows);
  }
  if (op->epilogue.activate == NULL) return;
  rows.length = a->column_end - begin, rows.b = NULL, rows.b_stride = 0;
  if (op->epilogue.activation == KERN_ACTIVATION_PRELU)
    rows.b = (const char *)op->epilogue.operand + begin * size;
  if (op->epilogue.activation == KERN_ACTIVATION_NONE) rows.b = output, rows.b_stride = a->output_stride;
  elementwise_run(op->epilogue.activate, &rows);
}

/* The host's epilogue follows each piece of the output while that is in the cache. */
void product_run(const product *op, kern_product_args *args) {
  const binding *bound = &op->bound;
  args->call = binding_call(bound, sizeof *args, args->call.scratch);
  args->depth = bound->shape.input_channels;
  args->slopes = op->epilogue.operand;
  if (!op->has_host_epilogue || (args->residual == NULL && op->epilogue.activate == NULL)) {
    run_kernel(bound, args);
    return;
  }
  enum { LEAST_ROWS = 24 };
  const size_t size = type_size(op->window.type),
               most = max_size(PIECE_BYTES / size / (args->column_end - args->column_begin), LEAST_ROWS);
  for (size_t row = 0; row < args->rows; row += most) {
    kern_product_args piece = *args;
    piece.rows = min_size(most, args->rows - row);
    piece.input = (const char *)args->input + row * args->input_stride * type_size(bound->shape.type);
    piece.output = (char *)args->output + row * args->output_stride * size;
    piece.scales = args->scales ? args->scales + row * args->scale_step : NULL;
    piece.residual = NULL;
    run_kernel(bound, &piece);
    apply_epilogue(op, &piece,
                   args->residual ? (const char *)args->residual + row * args->residual_stride * size : NULL);
  }
}
