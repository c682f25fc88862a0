#include "model/formats/onnx/operator.h"

#include "model/operators/elementwise/convert.h"
#include "model/operators/movement/gather.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/reduce/reduce.h"

#include <string.h>
#include <strings.h>

static const operator_row *find_row_in(const operator_row *const *tables, const char *name) {
  for (; *tables; tables++)
    for (const operator_row *row = *tables; row->name; row++)
      if (row->name[0] == name[0] && strcmp(row->name, name) == 0) return row;
  return NULL;
}

const operator_row *find_row(const char *name) {
  static const operator_row *const tables[] = {
      elementwise_rows,  shape_rows,     indexing_rows, reduction_rows, normalization_rows, convolution_rows,
      pool_rows,         product_rows,   resize_rows,   grid_rows,      recurrent_rows,     signal_rows,
      quantization_rows, selection_rows, random_rows,   attention_rows, transposed_rows,    einsum_rows,
      sequence_rows,     qlinear_rows,   NULL};
  return find_row_in(tables, name);
}

const operator_row *find_microsoft_row(const char *name) {
  static const operator_row *const tables[] = {blocks_rows,
                                               fused_attention_rows,
                                               fused_layer_rows,
                                               fused_activation_rows,
                                               microsoft_qlinear_rows,
                                               microsoft_recurrent_rows,
                                               NULL};
  return find_row_in(tables, name);
}

bool is_named(const node *n, const char *name) {
  return n && n->kind->expand && strcmp(options_of(n)->row->name, name) == 0;
}

void expand_operator(formula *f, node *n) {
  const operator_row *row = options_of(n)->row;
  const kern_type type = output_of(n)->type;
  const bool widens = row->traits & WIDENS && is_narrow(n->inputs[0]) && n->inputs[0]->q.scale == 0;
  for (size_t i = 0; widens && i < n->input_count; i++)
    if (n->inputs[i] && is_narrow(n->inputs[i])) n->inputs[i] = cast_to(f, KERN_TYPE_I32, n->inputs[i]);
  if (widens && is_narrow(output_of(n)))
    n->outputs[0] = new_temporary(f, OF_TYPE(KERN_TYPE_I32), (extents){0});
  tensor *y = row->expand(f, n);
  n->outputs[0] = y = widens ? cast_to(f, type, y) : y;
  NEED(f, y->type == type, "its inputs' types give %s, and not %s", type_text(y->type), type_text(type));
}

/* ---- Attributes ---- */

const attribute *find_attribute(const node *n, const char *name) {
  const onnx_options *o = n->options;
  for (size_t i = 0; i < o->attribute_count; i++)
    if (strcmp(o->attributes[i].name, name) == 0) return &o->attributes[i];
  return NULL;
}

int64_t integer_attribute(const node *n, const char *name, int64_t fallback) {
  const attribute *a = find_attribute(n, name);
  return a ? a->integers[0] : fallback;
}

float float_attribute(const node *n, const char *name, float fallback) {
  const attribute *a = find_attribute(n, name);
  return a ? a->floats[0] : fallback;
}

size_t choice_of(const node *n, const char *name) {
  const attribute *a = find_attribute(n, name);
  return a ? a->choice : 0;
}

activation_choice activation_named(formula *f, const char *name) {
  static const struct {
    char name[20];
    activation_choice defaults;
  } known[] = {{"Sigmoid", {.form = SIGMOID}},
               {"Tanh", {.form = TANH}},
               {"Relu", {.form = RELU}},
               {"Softsign", {.form = SOFTSIGN}},
               {"Softplus", {.form = SOFTPLUS}},
               {"LeakyRelu", {LEAKY, 0.01f, 0}},
               {"ThresholdedRelu", {THRESHOLDED_RELU, 1, 0}},
               {"Elu", {ELU, 1, 0}},
               {"Affine", {AFFINE, 1, 0}},
               {"ScaledTanh", {SCALED_TANH, 1, 1}},
               {"HardSigmoid", {HARD_SIGMOID, 0.2f, 0.5f}},
               {"Selu", {SELU, 1.67326319f, 1.05070102f}},
               {"ParametricSoftplus", {PARAMETRIC_SOFTPLUS, 1, 1}},
               {"Clip", {CLIPPED, -FLT_MAX, FLT_MAX}}};
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (strcasecmp(known[i].name, name) == 0) return known[i].defaults;
  abandon(f, FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks the activation %.60s", name));
}

/* ---- For `prepare` ---- */

tensor *apply_row(formula *f, const operator_row *row, const node *n, size_t variant, const tensor *like,
                  tensor *const *inputs, size_t count) {
  onnx_options options = *options_of(n);
  options.row = row, options.variant = variant;
  return apply(f, (operation){&row->kind, 0, &options}, like, inputs, count);
}

enum { ANY_OPSET = 17 };

tensor *apply_named(formula *f, const char *name, const tensor *like, tensor *const *inputs, size_t count) {
  const onnx_options options = {find_row(name), .opset = ANY_OPSET};
  return apply(f, (operation){&options.row->kind, 0, &options}, like, inputs, count);
}

tensor *apply_along(formula *f, const operator_row *row, int64_t axis, size_t variant, const tensor *like,
                    tensor *const *inputs, size_t count) {
  struct {
    attribute attribute;
    int64_t value;
  } *kept = NULL;
  MUST(f, ARENA_NEW(f->graph->memory, kept, 1));
  kept->value = axis, kept->attribute = (attribute){"axis", 1, .integers = &kept->value};
  return apply(
      f, (operation){&row->kind, 0, &(onnx_options){row, ANY_OPSET, &kept->attribute, 1, .variant = variant}},
      like, inputs, count);
}

void become(formula *f, node *n, const tensor *result) {
  node *last = result->producer;
  MUST(f, replace_node(f->graph, n, last));
  remove_node(f->graph, last);
}

void give_inputs(formula *f, node *n, tensor *const *inputs, size_t count) {
  node changed = *n;
  changed.inputs = (tensor **)inputs, changed.input_count = count;
  MUST(f, replace_node(f->graph, n, &changed));
}

/* ---- For `expand` ---- */

size_t axis_among(formula *f, int64_t given, size_t rank) {
  size_t axis = 0;
  MUST(f, resolve_axis(given, rank, &axis));
  return axis;
}

sym_int one_sym_int(formula *f, const tensor *t, const char *what) {
  MUST(f, require_integers(t, what, 1));
  return sym_at(t, 0);
}

float one_float(formula *f, const tensor *t, const char *what) {
  NEED(f, t->type == KERN_TYPE_F32 && has_values(t) && element_count(t) == 1, "its %s must be one FLOAT32",
       what);
  return t->data ? *(const float *)t->data : (float)pinned(t->symbolic[0]);
}

size_t listed_axes(formula *f, const tensor *t, size_t rank, size_t axes[KERN_MAX_RANK]) {
  const size_t count = t ? min_size(element_count(t), rank) : rank;
  uint32_t seen = 0;
  if (t) MUST(f, require_integers(t, "axes", count));
  for (size_t i = 0; i < count; i++) {
    axes[i] = t ? axis_among(f, integer_at(t, i), rank) : i;
    NEED(f, !(seen >> axes[i] & 1), "it lists axis %zu twice", axes[i]);
    seen |= 1u << axes[i];
  }
  return count;
}

uint32_t bits_of_axes(formula *f, const tensor *t, size_t rank) {
  size_t axes[KERN_MAX_RANK];
  uint32_t bits = 0;
  for (size_t i = listed_axes(f, t, rank, axes); i-- > 0;) bits |= 1u << axes[i];
  return bits;
}

tensor *number_like(formula *f, const tensor *x, double value) {
  if (x->type == KERN_TYPE_F64) return constant_of(f, x, (extents){0}, &value);
  return cast_to(f, x->type,
                 x->type == KERN_TYPE_F32 ? number_of(f, (float)value) : integer_of(f, (int32_t)value));
}

tensor *with_number(formula *f, kern_function function, tensor *x, double value) {
  return binary_of(f, function, x, number_like(f, x, value));
}

tensor *saturated(formula *f, kern_type type, tensor *x) {
  if (is_narrow(OF_TYPE(type)))
    x = clamped(f, x, (float_range){(float)lowest_of(type), (float)highest_of(type)});
  return cast_to(f, type, x);
}

tensor *rescaled_like(formula *f, tensor *x, const tensor *like) {
  return has_same_scale(x, like) ? x : APPLY(f, PLAIN(convert), like, x);
}

tensor *checked_indices(formula *f, tensor *indices, sym_int count) {
  tensor *all = counting(f, count);
  return APPLY(f, PLAIN(gather), all, all, indices);
}

tensor *with_axis_moved(formula *f, tensor *x, size_t from, size_t to) {
  size_t order[KERN_MAX_RANK];
  for (size_t i = 0; i < KERN_MAX_RANK; i++)
    order[i] = i == to ? from : i + (i >= from && i < to) - (i > to && i <= from);
  return with_axes_in_order(f, x, order);
}

tensor *reversed(formula *f, tensor *x, size_t axis) {
  return APPLY(f, PLAIN(reverse), x, x, list_of(f, &axis, 1));
}

tensor *reduced(formula *f, kern_function function, tensor *x, uint32_t axes) {
  const reduce_options options = {.keeps_axes = true};
  size_t list[KERN_MAX_RANK], count = 0;
  for (size_t i = 0; i < x->shape.rank; i++)
    if (axes >> i & 1) list[count++] = i;
  if (count == 0) return x;
  if (function == MEAN_FUNCTION && (x->type == KERN_TYPE_F64 || has_no_elements(x))) {
    tensor *sums =
        APPLY(f, ((operation){&reduce_kind, KERN_FUNCTION_ADD, &options}), x, x, list_of(f, list, count));
    sym_int each = fixed(1);
    for (size_t i = 0; i < count; i++) each = sym_multiply(each, size_at(&x->shape, list[i]));
    return over(f, sums, cast_to(f, x->type, sym_integer_of(f, each)));
  }
  return APPLY(f, ((operation){function == MEAN_FUNCTION ? &mean_kind : &reduce_kind, function, &options}), x,
               x, list_of(f, list, count));
}
