/* KV caches that the caller gives as inputs and as outputs at once. transformer_models.py in tests/runtimes
 * says what the model computes. */
#include "support/runs.h"

#include <stdlib.h>
#include <string.h>

enum { CACHES = 3, HEADS = 2, DEPTH = 16, ROOM = 64, UNUSED = 7 };
typedef float cache[HEADS * ROOM * DEPTH];

static void *give_cache(void *caches, size_t index, const kern_tensor *form, size_t bytes) {
  (void)form;
  assert_true(index == 0 || bytes <= sizeof(cache));
  return index == 0 ? NULL : ((cache *)caches)[index - 1];
}

static kern_status decode(kern_runner *runner, size_t past, size_t tokens, int32_t last, cache *from,
                          cache *to, kern_tensor *outputs) {
  const size_t *roomy = (size_t[]){1, HEADS, ROOM, DEPTH};
  const kern_tensor inputs[] = {
      {KERN_TYPE_F32, 3, (size_t[]){1, tokens, (size_t)HEADS * DEPTH}, test_pixels() + 37 * past},
      {KERN_TYPE_F32, 4, (size_t[]){1, HEADS, past, DEPTH}, from[0]},
      {KERN_TYPE_F32, 4, roomy, from[1]},
      {KERN_TYPE_F32, 4, roomy, from[2]},
      {KERN_TYPE_I32, 1, (size_t[]){1}, &last},
      {KERN_TYPE_I32, 0, NULL, &(int32_t){(int32_t)(past + tokens)}}};
  return kern_runner_run_with(
      runner, inputs, outputs,
      &(kern_run_options){sizeof(kern_run_options), .place_output = give_cache, .argument = to});
}

/* A copy would have zeros after the rows in use. */
static void check_cache_with_room(const float *shared, const float *copied, size_t rows) {
  for (size_t i = 0; i < COUNT_OF((cache){0}); i++)
    assert_true(i / DEPTH % ROOM < rows ? shared[i] == copied[i] : shared[i] == UNUSED && copied[i] == 0);
}

static void decode_both_ways(kern_context *ctx) {
  static cache shared[CACHES], apart[2][CACHES];
  kern_model *model = load_model(MODEL_FIXTURE_FOLDER "/decoder-f32", ctx, 0);
  kern_runner *first = make_runner(model), *second = make_runner(model);
  kern_tensor got[1 + CACHES], expected[1 + CACHES];
  for (size_t i = 0; i < COUNT_OF(shared[0]); i++) shared[1][i] = shared[2][i] = UNUSED;
  size_t past = 0;
  for (size_t turn = 0, tokens = 20; turn < 12; turn++, past += tokens, tokens = turn == 5 ? 3 : 1) {
    const int32_t last = (int32_t)(past + tokens - 1);
    cache *copied = apart[!(turn % 2)];
    ASSERT_OK(decode(first, past, tokens, last, shared, shared, got));
    ASSERT_OK(decode(second, past, tokens, last, apart[turn % 2], copied, expected));
    assert_memory_equal(got[0].data, expected[0].data, tokens * HEADS * DEPTH * sizeof(float));
    assert_memory_equal(shared[0], copied[0], (past + tokens) * HEADS * DEPTH * sizeof(float));
    for (size_t i = 1; i < CACHES; i++) check_cache_with_room(shared[i], copied[i], past + tokens);
  }

  memcpy(apart[0], shared, sizeof shared);
  ASSERT_REFUSED(decode(first, past, 1, ROOM, shared, shared, got), "seqlens_k");
  assert_memory_equal(apart[0], shared, sizeof shared);
  kern_runner_destroy(first);
  kern_runner_destroy(second);
  kern_model_destroy(model);
}

TEST(a_cache_grows_in_place) { decode_both_ways(NULL); }

TEST(so_it_does_when_threads_share_all_that_they_can) {
  kern_context *ctx = make_context(&(kern_context_options){sizeof(kern_context_options), .threads = 3});
  setenv("KERN_CHAIN_BYTES", "1", true);
  decode_both_ways(ctx);
  unsetenv("KERN_CHAIN_BYTES");
  kern_context_destroy(ctx);
}

RUN_TESTS(CASE(a_cache_grows_in_place), CASE(so_it_does_when_threads_share_all_that_they_can))
