/* ATTENTION in floats. */
#include "attention/blocks.h"
#include "attention/few_queries.h"

static void prepare_queries(const key_block *k, const bundle *b, size_t index) {
  (void)k, (void)b, (void)index;
}
static void prepare_block(const key_block *k) { (void)k; }

static void find_scores(const key_block *k, const bundle *b, size_t index, key_span keys) {
  (void)index;
  score_in_floats(b, from_key(k, k->keys, keys.begin), keys.end - keys.begin, k->scores);
}

static void add_values(const key_block *k, const bundle *b, key_span keys, const line kept) {
  add_values_in_floats(b, from_key(k, k->values, keys.begin), keys.end - keys.begin, k->scores, kept);
}

static void run(const kern_call *call) {
  const kern_attention_args *a = (const kern_attention_args *)call;
  (has_few_queries(a) ? attend_with_few : attend_in_blocks)(a);
}

static size_t scratch_size(const kern_shape *s) { return max_size(scratch_of_blocks(s), scratch_for_few(s)); }

const kern_kernel attention = {KERNEL("attention", ATTENTION, RANK_GENERAL), .types = F32_TYPE,
                               .flags = SIMD_ARITHMETIC, .run = run, .scratch_size = scratch_size};
