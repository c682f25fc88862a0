/* The operators of com.microsoft into which ONNX Runtime's tools fuse a transformer's other layers. They are
 * spelled out again, and kern's own rewrites then fuse what suits its kernels. */
#include "model/formats/onnx/operator.h"
#include "model/operators/movement/gather.h"

/* ---- Biases. They get a node of their own at loading, so that the layer before can take them in ---- */

static void move_bias_in_front(formula *f, node *n, size_t index) {
  tensor *inputs[5];
  if (optional_input(n, index) == NULL) return;
  for (size_t i = 0; i < index; i++) inputs[i] = n->inputs[i];
  inputs[0] = APPLY_NAMED(f, "Add", inputs[0], inputs[0], n->inputs[index]);
  give_inputs(f, n, inputs, index);
}

static void prepare_gelu(formula *f, node *n) { move_bias_in_front(f, n, 1); }

/* ---- Normalizations ---- */

static standardization normalized_rows(formula *f, const node *n, tensor *x, tensor *scales, tensor *shifts,
                                       bool is_rms) {
  NEED(f, x->shape.rank > 0, "its input must have an axis");
  for (size_t i = 0; i < 1 + (size_t)(shifts != NULL); i++) {
    const tensor *list = i ? shifts : scales;
    NEED(f, list->shape.rank == 1 && sym_equal(last_size(list), last_size(x)),
         "its gamma and beta must each be a list of %zu", last_dim(x));
  }
  standardization s =
      standardized(f, x, 1u << (x->shape.rank - 1), float_attribute(n, "epsilon", 1e-12f), is_rms);
  s.y = times(f, s.y, scales);
  if (shifts) s.y = plus(f, s.y, shifts);
  return s;
}

enum { SKIP = 1, SCALES, SHIFTS };
static bool is_simplified(const node *n) { return is_named(n, "SkipSimplifiedLayerNormalization"); }

static void prepare_skip(formula *f, node *n) {
  move_bias_in_front(f, n, is_simplified(n) ? SHIFTS : SHIFTS + 1);
}

static tensor *expand_skip(formula *f, node *n) {
  enum { MEAN = 1, INVERSE_DEVIATION, SUM };
  tensor *sum = plus(f, n->inputs[0], n->inputs[SKIP]);
  NEED(f, has_same_shape(sum, n->inputs[0]), "its skip is larger than its input");
  const standardization s =
      normalized_rows(f, n, sum, n->inputs[SCALES], optional_input(n, SHIFTS), is_simplified(n));
  if (n->output_count > MEAN)
    n->outputs[MEAN] = s.mean ? s.mean : filled(f, number_of(f, 0), s.inverse_deviation->shape);
  if (n->output_count > INVERSE_DEVIATION) n->outputs[INVERSE_DEVIATION] = s.inverse_deviation;
  if (n->output_count > SUM) n->outputs[SUM] = sum;
  return s.y;
}

/* ---- Embeddings. In the quantized operator, each of five inputs has a scale and a zero point ---- */

enum {
  WORD_IDS,
  SEGMENT_IDS,
  WORDS,
  POSITIONS,
  SEGMENTS,
  GAMMA,
  BETA,
  MASK,
  POSITION_IDS,
  FIRST_SCALE = POSITION_IDS,
  FIRST_ZERO_POINT = FIRST_SCALE + 5
};

static bool has_bytes(const node *n) { return is_named(n, "QEmbedLayerNormalization"); }

static tensor *real_values(formula *f, const node *n, size_t input, tensor *x) {
  if (!has_bytes(n)) return x;
  tensor *scale = optional_input(n, FIRST_SCALE + input - WORDS),
         *zero_point = optional_input(n, FIRST_ZERO_POINT + input - WORDS);
  NEED(f, scale && zero_point && element_count(scale) == 1 && element_count(zero_point) == 1,
       "its input %zu must have one scale and one zero point", input);
  return times(f,
               minus(f, cast_to(f, KERN_TYPE_F32, x),
                     cast_to(f, KERN_TYPE_F32, reshaped(f, zero_point, (extents){0}))),
               reshaped(f, scale, (extents){0}));
}

/* A negative index fails the run too. */
static tensor *looked_up(formula *f, const node *n, size_t input, tensor *indices) {
  tensor *table = n->inputs[input];
  MUST(f, require_rank(table, "embeddings", 2));
  return real_values(f, n, input, APPLY(f, PLAIN(gather), table, table, indices));
}

static tensor *count_of_ones(formula *f, tensor *mask) {
  MUST(f, require_rank(mask, "mask", 2));
  tensor *ones = cast_to(f, KERN_TYPE_I32, with_number(f, KERN_FUNCTION_EQUAL, mask, 1));
  return reshaped(f, reduced_along(f, KERN_FUNCTION_ADD, ones, 1), SYM_SHAPE(size_at(&mask->shape, 0)));
}

static tensor *expand_embedding(formula *f, node *n) {
  enum { MASK_INDEX = 1, SUM };
  tensor *ids = n->inputs[WORD_IDS], *positions = has_bytes(n) ? NULL : optional_input(n, POSITION_IDS),
         *mask = optional_input(n, MASK);
  NEED(f,
       n->input_count > BETA && n->inputs[WORDS] && n->inputs[POSITIONS] && n->inputs[GAMMA] &&
           n->inputs[BETA] && !n->inputs[SEGMENT_IDS] == !n->inputs[SEGMENTS],
       "one of its tables is left out");
  MUST(f, require_rank(ids, "input_ids", 2));
  tensor *words = looked_up(f, n, WORDS, ids),
         *sum =
             plus(f, words, looked_up(f, n, POSITIONS, positions ? positions : counting(f, last_size(ids))));
  if (n->inputs[SEGMENTS]) sum = plus(f, sum, looked_up(f, n, SEGMENTS, n->inputs[SEGMENT_IDS]));
  NEED(f, has_same_shape(sum, words), "its indices do not fit each other");
  if (n->output_count > MASK_INDEX)
    n->outputs[MASK_INDEX] =
        mask ? count_of_ones(f, mask) : filled(f, integer_of(f, 0), SYM_SHAPE(size_at(&ids->shape, 0)));
  if (n->output_count > SUM) n->outputs[SUM] = sum;
  tensor *scales = real_values(f, n, GAMMA, n->inputs[GAMMA]);
  return normalized_rows(f, n, sum, scales, real_values(f, n, BETA, n->inputs[BETA]), false).y;
}

/* ---- Products ---- */

/* With transBatch, the first axis goes after those that follow it, but for the last. */
static tensor *factor_as_given(formula *f, const node *n, size_t input) {
  static const char *const swaps[] = {"transA", "transB"}, *const moves[] = {"transBatchA", "transBatchB"};
  tensor *x = n->inputs[input];
  const size_t rank = x->shape.rank;
  size_t order[KERN_MAX_RANK];
  for (size_t i = 0; i < rank; i++) order[i] = i + 2 < rank ? i + 1 : i + 2 == rank ? 0 : i;
  if (integer_attribute(n, moves[input], 0)) {
    NEED(f, rank >= 3, "its %s needs three axes or more", moves[input]);
    x = with_axes_in_order(f, x, order);
  }
  return integer_attribute(n, swaps[input], 0) && rank > 1 ? with_axes_swapped(f, x, rank - 2, rank - 1) : x;
}

static tensor *expand_fused_product(formula *f, node *n) {
  tensor *a = factor_as_given(f, n, 0);
  return multiplied(f, general_product(f, n, a, factor_as_given(f, n, 1)), float_attribute(n, "alpha", 1));
}

/* As a quantizer spells it, so that rewrite/dynamic_layers.c finds it. */
tensor *spell_out_scaled_product(formula *f, scaled_product p) {
  const tensor *real = OF_TYPE(KERN_TYPE_F32);
  tensor *sums =
      APPLY_NAMED(f, "MatMulInteger", OF_TYPE(KERN_TYPE_I32), p.a, p.b, p.a_zero_point, p.b_zero_point);
  tensor *unscaled = APPLY_NAMED(f, "Cast", real, sums),
         *scales = APPLY_NAMED(f, "Mul", real, p.a_scale, p.b_scale);
  tensor *y = APPLY_NAMED(f, "Mul", real, unscaled, scales);
  return p.bias ? APPLY_NAMED(f, "Add", real, y, p.bias) : y;
}

static void prepare_integers(formula *f, node *n) {
  tensor *const *x = n->inputs;
  become(f, n,
         spell_out_scaled_product(f, (scaled_product){x[0], x[1], x[2], x[3], optional_input(n, 4),
                                                      optional_input(n, 5), optional_input(n, 6)}));
}

static void prepare_dynamic(formula *f, node *n) {
  enum { BYTES, SCALE, ZERO_POINT };
  const onnx_options options = {find_row("DynamicQuantizeLinear"), .opset = options_of(n)->opset};
  tensor *a[] = {&(tensor){.type = KERN_TYPE_U8}, &(tensor){.type = KERN_TYPE_F32},
                 &(tensor){.type = KERN_TYPE_U8}};
  apply_for_several(f, (operation){&options.row->kind, 0, &options}, n->inputs, 1, a, COUNT_OF(a));
  become(f, n,
         spell_out_scaled_product(f, (scaled_product){a[BYTES], n->inputs[1], a[SCALE], n->inputs[2],
                                                      a[ZERO_POINT], optional_input(n, 3),
                                                      optional_input(n, 4)}));
}

const operator_row fused_layer_rows[] = {
    {"Gelu", 1, 1, "0", "", expand_gelu, TAKES(F32_TYPE, 0)},
    {"BiasGelu", 2, 2, "0", "", expand_gelu, TAKES(F32_TYPE, 0, .prepare = prepare_gelu)},
    {"FastGelu", 1, 2, "0", "", expand_gelu, TAKES(F32_TYPE, 0, .prepare = prepare_gelu)},
    {"QuickGelu", 1, 1, "0", "alpha:f", expand_swish, TAKES(F32_TYPE, 0)},
    {"SkipLayerNormalization", 3, 5, "0ff0", "epsilon:f", expand_skip,
     TAKES(F32_TYPE, 0, .prepare = prepare_skip)},
    {"SkipSimplifiedLayerNormalization", 3, 4, "0ff0", "epsilon:f", expand_skip,
     TAKES(F32_TYPE, 0, .prepare = prepare_skip)},
    /* That attribute only serves the inference of shapes. */
    {"EmbedLayerNormalization", 1, 9, "2i2", "epsilon:f mask_index_type=0|1", expand_embedding,
     TAKES(INTEGER_TYPES, 0)},
    {"QEmbedLayerNormalization", 1, 18, "fi", "epsilon:f", expand_embedding, TAKES(INTEGER_TYPES, 0)},
    {"FusedMatMul", 2, 2, "0", "alpha:f transA:i transB:i transBatchA:i transBatchB:i", expand_fused_product,
     TAKES(F32_TYPE, 0)},
    {"MatMulIntegerToFloat", 4, 7, "2", "", NULL, TAKES(Q8_TYPES, 0, .prepare = prepare_integers)},
    {"DynamicQuantizeMatMul", 3, 5, "0", "", NULL, TAKES(F32_TYPE, 0, .prepare = prepare_dynamic)},
    {0},
};
