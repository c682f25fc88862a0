/* Results and exceptions under the caller's floating-point mode. */
#include "support/support.h"

#include <fenv.h>
#include <math.h>

/* Where the hardware cannot trap, the flag still tells. */
static int run_with_traps(const void *i) {
  feclearexcept(FE_INVALID);
  feenableexcept(FE_INVALID);
  return instance_run(i) != KERN_OK || fetestexcept(FE_INVALID);
}

static void assert_raises_nothing(kern_context *ctx, void *p) {
  instance i;
  ASSERT_OK(instance_create(p, ctx, &i));
  if (status_in_child(run_with_traps, &i) != 0) FAIL_TEST("%s raised an invalid operation", i.kernel->name);
  instance_destroy(&i);
}

static void on_every_isa(problem *p) {
  for_each_isa(assert_raises_nothing, p);
  problem_destroy(p);
}

TEST(rmax_takes_infinities) {
  problem p = {.op = KERN_OPERATOR_RMAX, .n = 999};
  prepare(&p);
  for (size_t i = 0; i < p.n; i++)
    ((float *)p.input.data)[i] = i % 3 == 0 ? 0 : i % 3 == 1 ? INFINITY : -INFINITY;
  on_every_isa(&p);
}

TEST(requantize_takes_products_past_32_bits) {
  for (kern_requantize_scheme scheme = KERN_REQUANTIZE_FP32; scheme <= KERN_REQUANTIZE_TFLITE; scheme++) {
    problem p = {.op = KERN_OPERATOR_REQUANTIZE,
                 .n = 99,
                 .requantize = {.scheme = scheme, .type = KERN_TYPE_S8, .scale = 2}};
    prepare(&p);
    for (size_t i = 0; i < p.n; i++) ((int32_t *)p.input.data)[i] = i % 2 ? INT32_MIN : INT32_MAX;
    on_every_isa(&p);
  }
}

/* With positive weights no output is NaN, but a vector's spare lanes multiply infinity by zero. */
TEST(convolutions_take_infinities) {
  problem all[] = {
      square_layer(KERN_TYPE_F32, 9, 3, 9, 1),
      {.op = KERN_OPERATOR_POINTWISE, .n = 5, .pointwise = {.input_channels = 5, .output_channels = 3}}};
  for (problem *p = all; p < all + COUNT_OF(all); p++) {
    prepare(p);
    for (size_t i = 0; i < p->input.bytes / sizeof(float); i++) ((float *)p->input.data)[i] = INFINITY;
    for (size_t i = 0; i < p->weights.bytes / sizeof(float); i++) ((float *)p->weights.data)[i] = 1;
    on_every_isa(p);
  }
}

TEST(flush_to_zero_gives_one_result_on_every_path) {
#ifdef __x86_64__
  problem p = square_layer(KERN_TYPE_F32, 8, 64, 3, 2);
  prepare(&p);
  for (size_t i = 0; i < p.input.bytes / sizeof(float); i++) ((float *)p.input.data)[i] = 0x1p-126f;
  for (size_t i = 0; i < p.weights.bytes / sizeof(float); i++) ((float *)p.weights.data)[i] = 1;
  for (size_t i = 0; i < p.layer.channels; i++) ((float *)p.bias.data)[i] = 0x1p-127f;
  const unsigned usual = __builtin_ia32_stmxcsr(), flush_to_zero = 1 << 15;
  const kern_kernel_info *kernel = NULL;
  for (size_t k = 0; (kernel = kern_any_kernel_at(NULL, k)) != NULL; k++) {
    instance i;
    p.layer.kernel = kernel->name;
    if (instance_create(&p, NULL, &i) != KERN_OK) continue;
    __builtin_ia32_ldmxcsr(usual | flush_to_zero);
    const kern_status status = instance_run(&i);
    __builtin_ia32_ldmxcsr(usual);
    ASSERT_OK(status);
    /* The first tap is on the padding, and adding its zero flushes the bias. */
    if (*(float *)p.output.data != 0x1p-124f) FAIL_TEST("%s gives %a", kernel->name, *(float *)p.output.data);
    ASSERT_OK(instance_run(&i));
    assert_true(*(float *)p.output.data == 0x1.2p-124f);
    instance_destroy(&i);
  }
  problem_destroy(&p);
#else
  skip();
#endif
}

RUN_TESTS(CASE(rmax_takes_infinities), CASE(requantize_takes_products_past_32_bits),
          CASE(convolutions_take_infinities), CASE(flush_to_zero_gives_one_result_on_every_path))
