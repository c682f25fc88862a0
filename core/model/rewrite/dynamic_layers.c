/* A quantizer may spell a dynamic-range layer as
 *
 *     bytes, scale, zero_point = dynamic_quantize(x)
 *     y = cast(integer_matmul(bytes, weights, zero_point, weights' zero points)) * (scale * weights' scales)
 *
 * This makes it one layer. */
#include "model/operators/elementwise/convert.h"
#include "model/operators/layers/fully_connected.h"
#include "model/rewrite/rewrite.h"
#include "scalar/scalar.h"

#include <string.h>

typedef struct {
  tensor *x, *weights, *scales, *zero_points; /* the last may be NULL */
} dynamic_product;

static bool is_result(const tensor *t, const node *n, size_t index) {
  return index < n->output_count && t == n->outputs[index];
}

static bool find_product(const node *cast, const node *scaling, dynamic_product *found) {
  if (!has_role(cast, ROLE_CAST) || output_of(cast)->is_float16 || !has_role(scaling, ROLE_MULTIPLY))
    return false;
  const node *product = cast->inputs[0]->producer;
  const node *source = has_role(product, ROLE_INTEGER_MATMUL) ? product->inputs[0]->producer : NULL;
  if (!has_role(source, ROLE_DYNAMIC_QUANTIZE) || !is_result(product->inputs[0], source, 0) ||
      !is_result(optional_input(product, 2), source, 2))
    return false;
  const size_t side = is_result(scaling->inputs[0], source, 1);
  *found = (dynamic_product){source->inputs[0], product->inputs[1], scaling->inputs[side],
                             optional_input(product, 3)};
  return is_result(scaling->inputs[!side], source, 1);
}

/* One constant for all outputs, or one for each. */
static bool is_list_for(const tensor *weights, const tensor *t, kern_type type) {
  return t->data && t->type == type && t->shape.rank <= 1 &&
         (element_count(t) == 1 || element_count(t) == last_dim(weights));
}

static bool is_layer(const dynamic_product *d) {
  const tensor *w = d->weights;
  if (d->x->data || w->data == NULL || !is_quantized(w) || w->shape.rank != 2 || has_no_elements(w) ||
      !is_list_for(w, d->scales, KERN_TYPE_F32) ||
      (d->zero_points && !is_list_for(w, d->zero_points, w->type)))
    return false;
  for (size_t i = 0; i < element_count(d->scales); i++)
    if (!is_usable_scale(((const float *)d->scales->data)[i])) return false;
  return true;
}

/* The byte that becomes 0 in S8. */
static int32_t middle_of(kern_type type) { return lowest_of(type) - INT8_MIN; }

static tensor *as_signed(formula *f, tensor *weights) {
  tensor *scaled = with_scale(f, weights, (quantization){1, middle_of(weights->type)});
  return weights->type == KERN_TYPE_S8
             ? scaled
             : APPLY(f, PLAIN(convert), (&(tensor){.type = KERN_TYPE_S8, .q = {1, 0}}), scaled);
}

/* For each output, the real value of a signed weight of 0. NULL if all are 0. */
static tensor *offsets_of(formula *f, const dynamic_product *d) {
  const size_t outputs = last_dim(d->weights);
  float *offsets = NULL;
  tensor *list = new_table(f, KERN_TYPE_F32, SHAPE(outputs), (void *)&offsets);
  bool has_any = false;
  for (size_t i = 0; i < outputs; i++) {
    const tensor *zeros = d->zero_points;
    const int32_t steps = middle_of(d->weights->type) -
                          (zeros ? byte_at(zeros->data, i % element_count(zeros), zeros->type) : 0);
    offsets[i] = (float)steps * ((const float *)d->scales->data)[i % element_count(d->scales)];
    has_any |= steps != 0;
  }
  return has_any ? list : NULL;
}

/* The weights are inputs x outputs. x is quantized at each run. */
static tensor *dynamic_layer(formula *f, tensor *x, tensor *weights, const tensor *scales) {
  const fully_connected_options options = {
      {.clamp = NO_CLAMP}, .shares_scale = true, .has_outputs_last = true};
  tensor *inputs[LAYER_INPUTS] = {x, with_scales(f, weights, scales, 1)};
  return apply(f, WITH_OPTIONS(fully_connected, &options), x, inputs, LAYER_INPUTS);
}

/* A layer's weights have no zero point. What one adds to an output is its offset times the sum of the row, as
 * that was quantized. */
static tensor *layer_of(formula *f, const dynamic_product *d) {
  const size_t depth = d->weights->shape.dims[0];
  tensor *offsets = offsets_of(f, d), *added = NULL;
  if (offsets) {
    int8_t *values = NULL;
    tensor *ones = new_table(f, KERN_TYPE_S8, SHAPE(depth, 1), (void *)&values);
    memset(values, 1, depth);
    added = times(f, dynamic_layer(f, d->x, ones, number_of(f, 1)), offsets);
  }
  tensor *y = dynamic_layer(f, d->x, as_signed(f, d->weights), d->scales);
  return added ? plus(f, added, y) : y;
}

tensor *fuse_dynamic_layer(formula *f, node *n) {
  dynamic_product d;
  if (!has_role(n, ROLE_MULTIPLY) || n->inputs[0]->type != KERN_TYPE_F32 ||
      n->inputs[1]->type != KERN_TYPE_F32 || f->planner->settings->is_exact)
    return NULL;
  for (size_t i = 0; i < 2; i++)
    if (find_product(n->inputs[i]->producer, n->inputs[!i]->producer, &d) && is_layer(&d))
      return layer_of(f, &d);
  return NULL;
}
