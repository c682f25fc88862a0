/* Both MobileNets against plain loops in double precision. */
#include "support/support.h"

#include "testkit/network.h"

#include <math.h>

static double reference_output(const layer *l, const double *input, size_t y, size_t x, size_t c) {
  double sum = 0;
  if (l->kind == LAYER_POOL) {
    for (size_t i = 0; i < l->side * l->side; i++) sum += input[i * l->inputs + c];
    return sum / (double)(l->side * l->side);
  }
  const size_t taps = l->kind == LAYER_POINTWISE ? 1 : 3;
  for (size_t tap = 0; tap < taps * taps; tap++) {
    const size_t row = y * l->stride + tap / taps - taps / 2, column = x * l->stride + tap % taps - taps / 2;
    if (row >= l->side || column >= l->side) continue;
    const double *pixel = input + (row * l->side + column) * l->inputs;
    if (l->kind == LAYER_DEPTHWISE)
      sum += pixel[c] * l->weights[tap * l->inputs + c];
    else
      for (size_t k = 0; k < l->inputs; k++)
        sum += pixel[k] * l->weights[(c * taps * taps + tap) * l->inputs + k];
  }
  return sum + l->bias[c];
}

/* Every layer gets a buffer of its own, so the plan for reusing buffers is tested too. */
static double *reference_layer(const layer *l, const double *input, const double *residual) {
  const size_t size = l->output_side * l->output_side * l->outputs;
  double *output = checked_calloc(size, sizeof *output);
  size_t alive = 0;
  for (size_t i = 0; i < size; i++) {
    const size_t pixel = i / l->outputs;
    const double sum =
        reference_output(l, input, pixel / l->output_side, pixel % l->output_side, i % l->outputs) +
        (residual ? residual[i] : 0);
    output[i] = l->relu6 ? fmin(6, fmax(0, sum)) : sum;
    alive += output[i] > 0.01 && output[i] < 6;
  }
  assert_true(alive > size / 5); /* neither dead nor saturated */
  return output;
}

static void check_network(int version, size_t layers, double million_multiply_adds) {
  network *net = network_create(version, is_quick_run() ? 32 : IMAGE_SIDE, 3);
  assert_int_equal(net->count, layers);
  double *values[MAX_LAYERS + 1], work = 0;
  const size_t image_size = net->layers[0].side * net->layers[0].side * IMAGE_CHANNELS;
  values[0] = checked_calloc(image_size, sizeof(double));
  for (size_t i = 0; i < image_size; i++) values[0][i] = net->image[i];
  for (size_t i = 0; i < net->count; i++) {
    const layer *l = &net->layers[i];
    /* A residual is the input of the block: expand, depthwise, project. */
    values[i + 1] = reference_layer(l, values[i], l->residual && i >= 2 ? values[i - 2] : NULL);
    work += layer_multiply_adds(l);
  }
  if (!is_quick_run()) assert_true(fabs(work / 1e6 - million_multiply_adds) < 1);

  for (size_t threads = 1; threads <= 2; threads++) {
    kern_context *ctx = make_context(OPTIONS(.threads = threads, .flags = KERN_CONTEXT_SPIN));
    inference run;
    ASSERT_OK(inference_create(net, ctx, PLACE_AFTER_GUARD, &run));
    ASSERT_OK(inference_run(&run));
    for (size_t c = 0; c < CLASSES; c++)
      if (!(fabs(inference_logits(&run)[c] - values[net->count][c]) < 1e-4))
        FAIL_TEST("logit %zu is %g, not %g", c, inference_logits(&run)[c], values[net->count][c]);
    inference_destroy(&run);
    kern_context_destroy(ctx);
  }
  for (size_t i = 0; i <= net->count; i++) free(values[i]);
  network_destroy(net);
}

/* The totals are those that the networks' papers round to. */
TEST(mobilenet_v1_gives_the_reference_logits) { check_network(1, 29, 569); }
TEST(mobilenet_v2_gives_the_reference_logits) { check_network(2, 54, 300); }

RUN_TESTS(CASE(mobilenet_v1_gives_the_reference_logits), CASE(mobilenet_v2_gives_the_reference_logits))
