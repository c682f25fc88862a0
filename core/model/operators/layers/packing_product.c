/* Which layers become products, and how their weights are described to one. */
#include "model/operators/layers/packing_state.h"
#include "operators/product.h"
#include "operators/weight_facts.h"
#include "scalar/scalar.h"

static bool has_outputs_last(const layer *l) { return l->request->arrangement != NULL; }

static kern_product_weights float_weights(const layer *l, const void *data, bool outputs_last) {
  return (kern_product_weights){{.weights = data},
                                .column_stride = outputs_last ? 1 : l->depth,
                                .depth_stride = outputs_last ? l->channels : 1};
}

bool can_be_product(const layer *l) {
  return l->groups * l->merged == 1 && !l->request->is_depthwise && !l->request->pixels_together;
}

static kern_precision precision_for(const planner *p, const layer *l) {
  if (p->settings->is_exact || p->is_folding) return KERN_PRECISION_EXACT;
  if (l->block_scales) return l->request->allows_8_bits ? KERN_PRECISION_8_BITS : KERN_PRECISION_FLOAT;
  if (l->weights->type != KERN_TYPE_F32 || !allows_16_bits(p, &l->request->node->origin))
    return KERN_PRECISION_FLOAT;
  const kern_product_weights weights = float_weights(l, l->weights->data, has_outputs_last(l));
  return look_trained(&weights, l->depth, l->channels) ? KERN_PRECISION_16_BITS : KERN_PRECISION_FLOAT;
}

/* All programs share a packing, so an open size leaves the rows unknown, unless the fixed sizes alone make
 * them many. */
static size_t typical_rows_of(const planner *p, const layer *l) {
  enum { MANY_ROWS = 32 };
  const extents *shape = &l->y->shape;
  if (shape->rank == 0) return 0;
  size_t rows = 1;
  for (size_t axis = 0; axis + 1 < shape->rank; axis++) rows *= shape->symbols[axis] ? 1 : shape->dims[axis];
  return p->settings->has_fixed_sizes || rows >= MANY_ROWS ? rows : 0;
}

static product_desc describe_product(const planner *p, const layer *l, const kern_conv_desc *d) {
  return (product_desc){d,
                        l->request->rounds_as_double,
                        l->form == DYNAMIC_LAYER ? KERN_TYPE_S8 : d->type,
                        l->form == DYNAMIC_LAYER ? l->weights->type : d->type,
                        l->precision,
                        .typical_rows = typical_rows_of(p, l)};
}

kern_status offer_floats_to_product(const planner *p, layer *l) {
  l->precision = precision_for(p, l);
  if (l->block_scales) return l->form = PRODUCT_LAYER, KERN_OK;
  kern_conv_desc d = l->group_desc;
  d.activation = &(kern_activation_desc){sizeof(kern_activation_desc), .kind = l->epilogue->activation};
  const product_desc desc = describe_product(p, l, &d);
  const table_kernel *kernel = NULL;
  TRY(product_kernel_for(context_of(p), &desc, &kernel));
  if (kernel) l->form = PRODUCT_LAYER, l->has_custom_product = kernel->code.priority >= KERN_LEVEL_CUSTOM;
  if (kernel == NULL || !has_own_order(kernel)) l->precision = min_size(l->precision, KERN_PRECISION_FLOAT);
  return KERN_OK;
}

/* ---- Weights in blocks ---- */

/* Element (column, k) of the weights, or of a list that has `length` for each column. */
static size_t place_in(const layer *l, const tensor *t, size_t column, size_t k) {
  if (element_count(t) == 1) return 0;
  return has_outputs_last(l) ? k * l->channels + column : column * (element_count(t) / l->channels) + k;
}

static kern_status list_by_column(layer *l, const tensor *t, size_t blocks, float lift, const float **list) {
  float *values = NULL;
  TRY(ARENA_NEW(&l->copies, values, l->channels * blocks));
  for (size_t column = 0; column < l->channels; column++)
    for (size_t block = 0; block < blocks; block++) {
      const size_t at = place_in(l, t, column, block);
      values[column * blocks + block] = t->type == KERN_TYPE_F32
                                            ? ((const float *)t->data)[at]
                                            : (float)small_integer_at(t->data, at, t->type) + lift;
    }
  *list = values;
  return KERN_OK;
}

/* Each column's weights side by side from a whole byte, and nibbles unsigned. */
static kern_status arrange_integers(layer *l, kern_product_weights *w) {
  enum { SIDE = 64 };
  const tensor *t = l->weights;
  const size_t per_byte = 8 / element_types[t->type].bits;
  *w = (kern_product_weights){
      {.weights = t->data}, .column_stride = element_count(t) / l->channels, .depth_stride = 1};
  if (!has_outputs_last(l) && t->type != KERN_TYPE_S4 && w->column_stride % per_byte == 0) return KERN_OK;
  const size_t pitch = divide_up(l->depth, per_byte);
  uint8_t *bytes = NULL;
  TRY(ARENA_NEW(&l->copies, bytes, l->channels * pitch));
  for (size_t top = 0; top < l->depth; top += SIDE)
    for (size_t column = 0; column < l->channels; column++)
      for (size_t k = top; k < min_size(top + SIDE, l->depth); k++) {
        const int32_t value = small_integer_at(t->data, place_in(l, t, column, k), t->type);
        if (per_byte == 1)
          bytes[column * pitch + k] = (uint8_t)value;
        else
          bytes[column * pitch + k / 2] |= (uint8_t)((value - lowest_of(t->type)) << k % 2 * 4);
      }
  w->base.weights = bytes, w->column_stride = pitch * per_byte;
  return KERN_OK;
}

static kern_status describe_blocks(layer *l, product_desc *d) {
  const tensor *zero_points = l->request->node->inputs[BLOCK_ZERO_POINTS_INPUT];
  const size_t blocks = divide_up(l->depth, l->request->block_size);
  const bool lifts = l->weights->type == KERN_TYPE_S4;
  d->weight_type = lifts ? KERN_TYPE_U4 : l->weights->type;
  d->block_size = l->request->block_size;
  d->zero_point_count = l->channels * blocks;
  TRY(arrange_integers(l, &d->weights));
  TRY(list_by_column(l, l->block_scales, blocks, 0, &d->weights.scales));
  const tensor zero = {.type = KERN_TYPE_U8, .data = ""};
  return list_by_column(l, zero_points ? zero_points : &zero, blocks, lifts ? 8 : 0, &d->weights.zero_points);
}

/* ---- Any weights ---- */

static kern_status describe_dynamic(layer *l, product_desc *d) {
  const scale_list *given = &l->weights->scales;
  float *lists = NULL;
  TRY(ARENA_NEW(&l->copies, lists, 2 * l->channels));
  for (size_t c = 0; c < l->channels; c++) {
    lists[c] = given->values[c % given->count];
    lists[l->channels + c] = (float)given->zero_points[c % given->count];
  }
  d->weights.scales = lists, d->weights.zero_points = lists + l->channels, d->zero_point_count = l->channels;
  return KERN_OK;
}

kern_status try_product(const planner *p, layer *l, const kern_conv_desc *layer_desc, owned_operator *made) {
  kern_conv_desc without_zeros = *layer_desc; /* those of a dynamic layer come with its rows and weights */
  without_zeros.input_zero_point = without_zeros.weight_zero_point = 0;
  product_desc d = describe_product(p, l, l->form == DYNAMIC_LAYER ? &without_zeros : layer_desc);
  d.weights = float_weights(l, layer_desc->weights, l->stays_transposed);
  if (l->block_scales) TRY(describe_blocks(l, &d));
  if (l->form == DYNAMIC_LAYER) TRY(describe_dynamic(l, &d));
  if (l->form != PRODUCT_LAYER) {
    const table_kernel *kernel = NULL;
    TRY(product_kernel_for(context_of(p), &d, &kernel));
    if (kernel == NULL) return KERN_OK;
  }
  product *op = NULL;
  TRY(product_create(context_of(p), &d, &op));
  *made = (owned_operator){op, product_destroy};
  l->form = PRODUCT_LAYER;
  return KERN_OK;
}
