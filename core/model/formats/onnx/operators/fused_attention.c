/* The operators of attention in com.microsoft, as ONNX Runtime's kernels for CPUs have them. */
#include "model/formats/onnx/operators/heads.h"
#include "model/operators/attention/kv_cache.h"

/* For the rows of `x`, counting from the first element of `given`. */
static tensor *positions_from(formula *f, const tensor *x, tensor *given) {
  NEED(f, is_integer(given) && !has_no_elements(given), "its position_ids must be integers");
  tensor *first = sliced(f, flattened(f, given), 0, 0, 1);
  return reshaped(f, places_of_queries(f, x, first), SYM_SHAPE(fixed(1), row_count(x)));
}

/* ---- What Attention, QAttention and MultiHeadAttention share ---- */

/* A list has the end of each sequence, and then perhaps the start of each. Any other mask is 0 for padding.
 */
static tensor *visible_keys(formula *f, tensor *mask, const attention_request *r) {
  const sym_int batch = size_at(&r->queries->shape, 0), keys = row_count(r->keys);
  NEED(f, is_integer(mask) && mask->shape.rank > 0, "its mask must be of integers");
  if (mask->shape.rank > 3) LACK(f, "attention with a mask of four axes");
  if (mask->shape.rank > 1) {
    tensor *is_visible = with_number(f, KERN_FUNCTION_GREATER, mask, 0);
    return reshaped(f, is_visible,
                    SYM_SHAPE(size_at(&mask->shape, 0), fixed(1),
                              mask->shape.rank == 3 ? row_count(mask) : fixed(1), last_size(mask)));
  }
  const bool has_starts = sym_equal(last_size(mask), sym_multiply(batch, fixed(2)));
  if (sym_equal(last_size(mask), sym_offset(sym_multiply(batch, fixed(3)), 2)))
    LACK(f, "attention with a mask of 3 * batch + 2 entries");
  tensor *places = cast_to(f, KERN_TYPE_I32, counting(f, keys)),
         *ends = has_starts ? sym_sliced(f, mask, 0, fixed(0), batch) : mask;
  tensor *is_before_end =
      binary_of(f, KERN_FUNCTION_LESS, places, for_each_of_batch(f, ends, r->queries, "mask"));
  if (!has_starts) return is_before_end;
  tensor *starts = for_each_of_batch(f, sym_sliced(f, mask, 0, batch, batch), r->queries, "mask");
  return both_of(f, is_before_end, binary_of(f, KERN_FUNCTION_GREATER_EQUAL, places, starts));
}

/* The mask and the bias may be NULL. */
static tensor *attend(formula *f, const node *n, attention_request r, tensor *mask, tensor *bias,
                      sym_int past_rows) {
  const float fill = float_attribute(n, "mask_filter_value", -10000);
  r.options.scale = scale_for(n, r.queries);
  if (bias) add_score_term(&r, bias, (mask_form){0});
  if (mask) add_score_term(&r, visible_keys(f, mask, &r), (mask_form){.fill = fill});
  if (choice_of(n, "unidirectional") && row_count(r.queries).value > 1)
    r.ends = places_of_queries(f, r.queries, sym_integer_of(f, sym_offset(past_rows, 1)));
  return merged_heads(f, grouped_attention(f, r, NULL));
}

/* ---- Attention and QAttention. Their projection becomes a layer, so that it is packed at loading ---- */

enum { PROJECTED_MASK = 1, PROJECTED_PAST, PROJECTED_BIAS };

static tensor *half_of_past(formula *f, tensor *past, size_t index) {
  return reshaped(f, sliced(f, past, 0, index, 1), without_axis(past->shape, 0));
}

static tensor *expand_projected(formula *f, node *n) {
  tensor *all = n->inputs[0], *past = optional_input(n, PROJECTED_PAST), *parts[3];
  const attribute *sizes = find_attribute(n, "qkv_hidden_sizes");
  MUST(f, require_rank(all, "input", 3));
  NEED(f, sizes == NULL || sizes->count == 3, "its qkv_hidden_sizes must be three sizes");
  NEED(f, past == NULL || (past->shape.rank == 5 && sym_is(size_at(&past->shape, 0), 2)),
       "its past must be 2 x batch x heads x rows x depth");
  size_t first = 0;
  for (size_t i = 0, width = pin_size(&all->shape, 2); i < 3; i++) {
    const size_t count = sizes ? to_dimension(sizes->integers[i]) : width / 3;
    NEED(f, count <= width - first && (i < 2 || first + count == width),
         "its weights' %zu columns are not those of its queries, keys and values", width);
    parts[i] = split_heads(f, sliced(f, all, 2, first, count), head_count(f, n, "num_heads"), "projection");
    first += count;
  }
  attention_request r = {parts[0], parts[1], .values = parts[2]};
  if (past || n->output_count > 1) {
    tensor *both = concatenated(f, (tensor *[]){with_rank(f, r.keys, 5), with_rank(f, r.values, 5)}, 2, 0),
           *present = after_past(f, past, both);
    r.keys = half_of_past(f, present, 0), r.values = half_of_past(f, present, 1);
    if (n->output_count > 1) n->outputs[1] = present;
  }
  return attend(f, n, r, optional_input(n, PROJECTED_MASK), optional_input(n, PROJECTED_BIAS),
                past ? row_count(past) : fixed(0));
}

static void become_projected(formula *f, node *n, tensor *projection, tensor *mask, tensor *past,
                             tensor *bias) {
  static const operator_row row = {"Attention", .expand = expand_projected, TAKES(F32_TYPE, 0)};
  onnx_options options = *options_of(n);
  options.row = &row;
  MUST(f, replace_node(f->graph, n,
                       &(node){&row.kind, .options = &options, n->origin, 4,
                               .inputs = (tensor *[]){projection, mask, past, bias}}));
}

static void prepare_attention(formula *f, node *n) {
  enum { WEIGHTS = 1, BIAS, MASK, PAST, ATTENTION_BIAS };
  tensor *y = APPLY_NAMED(f, "MatMul", n->inputs[0], n->inputs[0], n->inputs[WEIGHTS]);
  if (optional_input(n, BIAS)) y = APPLY_NAMED(f, "Add", y, y, n->inputs[BIAS]);
  become_projected(f, n, y, optional_input(n, MASK), optional_input(n, PAST),
                   optional_input(n, ATTENTION_BIAS));
}

static void prepare_quantized(formula *f, node *n) {
  enum { WEIGHTS = 1, BIAS, SCALE, WEIGHT_SCALE, MASK, ZERO_POINT, WEIGHT_ZERO_POINT, PAST };
  tensor *const *x = n->inputs;
  tensor *y = spell_out_scaled_product(f, (scaled_product){x[0], x[WEIGHTS], x[SCALE], x[WEIGHT_SCALE],
                                                           optional_input(n, ZERO_POINT),
                                                           optional_input(n, WEIGHT_ZERO_POINT), x[BIAS]});
  become_projected(f, n, y, optional_input(n, MASK), optional_input(n, PAST), NULL);
}

/* ---- MultiHeadAttention ---- */

/* Keys and values that have their heads already have their bias too. */
static tensor *expand_multi_head(formula *f, node *n) {
  enum { BIAS = 3, MASK, ATTENTION_BIAS, PAST_KEYS, PAST_VALUES };
  static const char *const names[] = {"queries", "keys", "values"};
  if (!optional_input(n, 1) || !optional_input(n, 2))
    LACK(f, "MultiHeadAttention with packed queries, keys or values");
  tensor *bias = optional_input(n, BIAS), *past = optional_input(n, PAST_KEYS), *parts[3];
  NEED(f, !past == !optional_input(n, PAST_VALUES), "it must have both past_key and past_value, or neither");
  const size_t heads = head_count(f, n, "num_heads");
  size_t first = 0;
  for (size_t i = 0; i < 3; i++) {
    tensor *x = n->inputs[i];
    const bool has_heads = i > 0 && x->shape.rank == 4;
    const size_t width = (size_t)pinned(last_size(x)) * (has_heads ? heads : 1);
    NEED(f, bias == NULL || (bias->shape.rank == 1 && first + width <= pin_size(&bias->shape, 0)),
         "its bias is too short");
    if (bias && !has_heads) x = plus(f, x, sliced(f, bias, 0, first, width));
    parts[i] = has_heads ? x : split_heads(f, x, heads, names[i]);
    first += width;
  }
  attention_request r = {parts[0], .keys = after_past(f, past, parts[1])};
  r.values = after_past(f, optional_input(n, PAST_VALUES), parts[2]);
  for (size_t i = 1; i < n->output_count; i++) n->outputs[i] = i == 1 ? r.keys : r.values;
  return attend(f, n, r, optional_input(n, MASK), optional_input(n, ATTENTION_BIAS),
                past ? row_count(past) : fixed(0));
}

/* ---- GroupQueryAttention ---- */

enum {
  KEYS = 1,
  VALUES,
  PAST_KEYS,
  PAST_VALUES,
  LAST_PLACES,
  TOTAL_LENGTH,
  COSINES,
  SINES,
  POSITIONS,
  ATTENTION_BIAS,
  SINKS
};

static attention_request read_groups(formula *f, const node *n) {
  const size_t heads = head_count(f, n, "num_heads"), groups = head_count(f, n, "kv_num_heads");
  NEED(f, !n->inputs[KEYS] == !n->inputs[VALUES] && !n->inputs[PAST_KEYS] == !n->inputs[PAST_VALUES],
       "it must have both keys and values, or neither");
  attention_request r = {
      .queries = split_heads(f, n->inputs[0], heads + (n->inputs[KEYS] ? 0 : 2 * groups), "queries")};
  r.keys = n->inputs[KEYS] ? split_heads(f, n->inputs[KEYS], groups, "keys")
                           : sliced(f, r.queries, 1, heads, groups);
  r.values = n->inputs[KEYS] ? split_heads(f, n->inputs[VALUES], groups, "values")
                             : sliced(f, r.queries, 1, heads + groups, groups);
  r.queries = sliced(f, r.queries, 1, 0, heads);
  NEED(f, has_same_shape(r.keys, r.values) && sym_equal(row_count(r.keys), row_count(r.queries)),
       "its queries, keys and values must have as many rows");
  return r;
}

/* How many rows each sequence has in the cache. A first prompt has none, and may end in padding. */
static tensor *past_lengths(formula *f, const node *n, const tensor *queries, sym_int total) {
  static const char *const what = "seqlens_k + 1, less the number of new tokens,";
  const sym_int rows = row_count(queries),
                past = n->inputs[PAST_KEYS] ? row_count(n->inputs[PAST_KEYS]) : fixed(0);
  tensor *last = for_each_of_batch(f, n->inputs[LAST_PLACES], queries, "seqlens_k");
  NEED(f, !sym_less(total, rows), "its total_sequence_length is less than the number of new tokens");
  if (sym_equal(total, rows)) return filled(f, integer_of(f, 0), last->shape);
  tensor *lengths = minus(f, last, cast_to(f, KERN_TYPE_I32, sym_integer_of(f, sym_offset(rows, -1))));
  return APPLY(f, WITH_OPTIONS(within, &what), lengths, lengths,
               sym_integer_of(f, sym_apply(KERN_FUNCTION_MINIMUM, past, sym_subtract(total, rows))));
}

/* Of a first prompt's positions, only the very first counts. */
static tensor *positions_in_groups(formula *f, const node *n, const tensor *queries, tensor *places,
                                   sym_int total) {
  tensor *given = optional_input(n, POSITIONS);
  if (given == NULL) return reshaped(f, places, SYM_SHAPE(size_at(&places->shape, 0), row_count(places)));
  return sym_equal(total, row_count(queries)) ? positions_from(f, queries, given) : given;
}

static void rotate_groups(formula *f, const node *n, tensor *positions, attention_request *r) {
  NEED(f, optional_input(n, COSINES) && optional_input(n, SINES), "do_rotary needs cos_cache and sin_cache");
  tensor *cosines = angles_at(f, n->inputs[COSINES], positions),
         *sines = angles_at(f, n->inputs[SINES], positions);
  r->queries = rotated_heads(f, r->queries, cosines, sines, choice_of(n, "rotary_interleaved"));
  r->keys = rotated_heads(f, r->keys, cosines, sines, choice_of(n, "rotary_interleaved"));
}

static tensor *cached(formula *f, tensor *past, tensor *x, sym_int capacity, tensor *lengths) {
  if (past == NULL) past = sliced(f, x, 2, 0, 0);
  NEED(f, past->type == KERN_TYPE_F32, "its past must be of floats");
  return APPLY(f, PLAIN(append), past, past, x, sym_integer_of(f, capacity), lengths);
}

static void limit_groups(formula *f, const node *n, tensor *places, attention_request *r) {
  const int64_t window = integer_attribute(n, "local_window_size", -1);
  const bool is_bidirectional = choice_of(n, "causal");
  NEED(f, window == -1 || (window > 0 && window <= INT32_MAX && !is_bidirectional),
       "its local_window_size is %lld", (long long)window);
  tensor *last = for_each_of_batch(f, n->inputs[LAST_PLACES], r->queries, "seqlens_k");
  r->ends =
      plus(f, is_bidirectional ? last : binary_of(f, KERN_FUNCTION_MINIMUM, places, last), integer_of(f, 1));
  if (window > 0) r->begins = minus(f, r->ends, integer_of(f, (int32_t)window));
}

/* A cache may be longer than what is in use, so that one buffer can serve all the tokens. */
static tensor *expand_groups(formula *f, node *n) {
  NEED(f, n->input_count > TOTAL_LENGTH && n->inputs[LAST_PLACES] && n->inputs[TOTAL_LENGTH],
       "it needs seqlens_k and total_sequence_length");
  attention_request r = read_groups(f, n);
  tensor *past = n->inputs[PAST_KEYS];
  if (past) MUST(f, require_rank(past, "past_key", 4));
  NEED(f, past == NULL || has_same_shape(past, n->inputs[PAST_VALUES]),
       "its past_key and past_value must have the same shape");
  const sym_int total = one_sym_int(f, n->inputs[TOTAL_LENGTH], "total_sequence_length"),
                capacity = past ? sym_apply(KERN_FUNCTION_MAXIMUM, total, row_count(past)) : total;
  tensor *lengths = past_lengths(f, n, r.queries, total), *places = places_of_queries(f, r.queries, lengths);
  if (choice_of(n, "do_rotary")) rotate_groups(f, n, positions_in_groups(f, n, r.queries, places, total), &r);
  r.keys = cached(f, past, r.keys, capacity, lengths);
  r.values = cached(f, n->inputs[PAST_VALUES], r.values, capacity, lengths);
  for (size_t i = 1; i < n->output_count; i++) n->outputs[i] = i == 1 ? r.keys : r.values;

  r.keys = sym_sliced(f, r.keys, 2, fixed(0), total), r.values = sym_sliced(f, r.values, 2, fixed(0), total);
  r.options = (attention_options){scale_for(n, r.queries), fmaxf(float_attribute(n, "softcap", 0), 0),
                                  .zeroes_empty = true};
  limit_groups(f, n, places, &r);
  if (optional_input(n, ATTENTION_BIAS)) add_score_term(&r, n->inputs[ATTENTION_BIAS], (mask_form){0});
  if (optional_input(n, SINKS) || integer_attribute(n, "smooth_softmax", 0) == 1)
    r.sinks = along_axis(f, optional_input(n, SINKS) ? n->inputs[SINKS] : number_of(f, 0), 1, 4);
  return merged_heads(f, grouped_attention(f, r, NULL));
}

/* ---- RotaryEmbedding ---- */

/* One position is that of the first row. Without a count of heads, the tables tell their depth. */
static tensor *expand_rotary(formula *f, node *n) {
  enum { GIVEN_POSITIONS = 1, COSINE_TABLE, SINE_TABLE };
  tensor *x = n->inputs[0], *positions = n->inputs[GIVEN_POSITIONS];
  const int64_t given = integer_attribute(n, "rotary_embedding_dim", 0),
                pairs = pinned(last_size(n->inputs[COSINE_TABLE]));
  const bool has_merged_heads = x->shape.rank != 4;
  if (float_attribute(n, "scale", 1) != 1) LACK(f, "RotaryEmbedding with a scale");
  NEED(f, pairs > 0 && given % 2 == 0 && given >= 0 && given <= 2 * pairs,
       "its rotary_embedding_dim does not fit its tables");
  if (has_merged_heads)
    x = split_heads(
        f, x, given ? head_count(f, n, "num_heads") : max_size(1, (size_t)(pinned(last_size(x)) / 2 / pairs)),
        "input");
  NEED(f, given || sym_is(last_size(x), 2 * pairs), "its heads do not fit its tables");
  if (element_count(positions) == 1) positions = positions_from(f, x, positions);
  tensor *tables[2];
  for (size_t i = 0; i < 2; i++) {
    tables[i] = angles_at(f, n->inputs[COSINE_TABLE + i], positions);
    if (given) tables[i] = sliced(f, tables[i], tables[i]->shape.rank - 1, 0, (size_t)given / 2);
  }
  tensor *y = rotated_heads(f, x, tables[0], tables[1], choice_of(n, "interleaved"));
  return has_merged_heads ? merged_heads(f, y) : y;
}

#define OF_ATTENTION "num_heads:i scale:f mask_filter_value:f unidirectional=0|1"
#define OF_PROJECTIONS OF_ATTENTION " do_rotary=0 past_present_share_buffer=0"

const operator_row fused_attention_rows[] = {
    /* The depth of the rotation counts only with do_rotary. */
    {"Attention", 2, 6, "00", OF_PROJECTIONS " qkv_hidden_sizes:I rotary_embedding_dim:i", NULL,
     TAKES(F32_TYPE, 0, .prepare = prepare_attention), .lacking_inputs = "past_sequence_length"},
    {"QAttention", 5, 9, "22", OF_PROJECTIONS, NULL, TAKES(Q8_TYPES, 0, .prepare = prepare_quantized)},
    {"MultiHeadAttention", 1, 8, "000", OF_ATTENTION, expand_multi_head, TAKES(F32_TYPE, 0),
     .lacking_inputs = "past_sequence_length cache_indirection"},
    {"GroupQueryAttention", 1, 12, "000",
     "num_heads:i kv_num_heads:i scale:f softcap:f local_window_size:i causal=1|0 smooth_softmax:i "
     "do_rotary=0|1 q_norm_epsilon:f k_norm_epsilon:f qk_norm_epsilon:f "
     "rotary_interleaved=0|1 qk_output=0 sliding_window_cache=0 k_quant_type=NONE v_quant_type=NONE",
     expand_groups, TAKES(F32_TYPE, INPUT(TOTAL_LENGTH)),
     .lacking_inputs = "k_scale v_scale q_norm_weight k_norm_weight query_seqlens"},
    {"RotaryEmbedding", 4, 4, "0",
     "interleaved=0|1 num_heads:i rotary_embedding_dim:i is_packed_batching=0 scale:f", expand_rotary,
     TAKES(F32_TYPE, 0)},
    {0},
};
