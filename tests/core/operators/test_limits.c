/* The limits that the header states are reachable. */
#include "support/support.h"

#include <pthread.h>

static void right_by_default(problem p) {
  prepare(&p);
  assert_right(&p, NULL);
  problem_destroy(&p);
}

TEST(a_million_channels_work) {
  const uint32_t taps = is_quick_run() ? 1 : 3;
  right_by_default(square_layer(KERN_TYPE_F32, 1, 1 << 20, taps, 1));
  right_by_default(square_layer(KERN_TYPE_S8, 1, 1 << 20, taps, 1));
  right_by_default(dense_layer(KERN_TYPE_F32, 1, 1 << 20, 1, 1, 1));
  right_by_default(dense_layer(KERN_TYPE_S8, 1, 1, 1 << 20, 1, 1));
}

TEST(a_kernel_of_1024_taps_a_side_works) {
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++)
    right_by_default(square_layer(type, 1, 1, 1024, 1));
}

TEST(a_tensor_past_4_gib_works) {
  if (SIZE_MAX <= UINT32_MAX) {
    skip();
    return;
  }
  for (uint32_t taps = 3; taps <= 9; taps += 6) {
    problem dense = square_layer(KERN_TYPE_S8, 4, 64, taps, 1);
    prepare(&dense);
    assert_right(&dense, NULL);
    /* Pixels lie half a GiB apart, so that few pages are ever touched. */
    const size_t stride = (size_t)1 << 29, pixels = 16;
    buffer input = buffer_create(pixels * stride, PLACE_AFTER_GUARD),
           output = buffer_create(pixels * stride, PLACE_AFTER_GUARD);
    for (size_t i = 0; i < pixels; i++)
      memcpy((char *)input.data + i * stride, (char *)dense.input.data + i * 64, 64);
    dense.layer.input_pixel_stride = dense.layer.output_pixel_stride = stride;
    kern_dwconv *op = NULL;
    ASSERT_OK(kern_dwconv_create(NULL, &dense.layer, &op));
    ASSERT_OK(kern_dwconv_run(op, 1, 4, 4, input.data, output.data));
    for (size_t i = 0; i < pixels; i++)
      assert_memory_equal((char *)output.data + i * stride, (char *)dense.output.data + i * 64, 64);
    kern_dwconv_destroy(op);
    buffer_destroy(&input);
    buffer_destroy(&output);
    problem_destroy(&dense);
  }
}

enum { STACK_BYTES = 1 << 20, PAINT = 0x5A };

static void *run_on_thread(void *argument) {
  if (argument) instance_run(argument);
  return NULL;
}

static size_t stack_used(instance *i) {
  buffer stack = buffer_create(STACK_BYTES, PLACE_AFTER_GUARD);
  memset(stack.data, PAINT, STACK_BYTES);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data, STACK_BYTES);
  assert_int_equal(pthread_create(&thread, &attributes, run_on_thread, i), 0);
  pthread_join(thread, NULL);
  size_t untouched = 0;
  while (((const uint8_t *)stack.data)[untouched] == PAINT) untouched++;
  buffer_destroy(&stack);
  return STACK_BYTES - untouched;
}

static void measure_stack(kern_context *ctx, void *argument) {
  instance i;
  ASSERT_OK(instance_create(argument, ctx, &i));
  assert_in_range(stack_used(&i) - stack_used(NULL), 1, KERN_MAX_STACK_BYTES);
  instance_destroy(&i);
}

TEST(running_stays_within_the_stated_stack) {
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
    problem deepest[] = {
        with_activation(square_layer(type, 20, 16, 9, 1), KERN_ACTIVATION_PRELU),
        with_activation(with_residual(dense_layer(type, 5, 999, 16, 3, 1), true), KERN_ACTIVATION_PRELU)};
    deepest[0].layer.multiplier = 3;
    for (size_t i = 0; i < COUNT_OF(deepest); i++) {
      prepare(&deepest[i]);
      for_each_isa(measure_stack, &deepest[i]);
      problem_destroy(&deepest[i]);
    }
  }
}

RUN_TESTS(CASE(a_million_channels_work), CASE(a_kernel_of_1024_taps_a_side_works),
          CASE(a_tensor_past_4_gib_works), CASE(running_stays_within_the_stated_stack))
