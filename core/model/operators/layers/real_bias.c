/* A quantized sum starts from the bias, in units of the input's scale times the channel's. A nearly dead
 * channel has so small a unit that its bias may not fit 32 bits. It then gets a larger unit, and its weights
 * are rounded to that. They are so small beside the bias that the output does not notice. */
#include "model/operators/layers/layer_weights.h"

#include "scalar/scalar.h"

/* How far from its bias the channel's sum can get. */
static double reach_of_sum(const tensor *weights, const layer_weights *w, size_t output) {
  double reach = 0;
  for (size_t k = 0; k < w->depth; k++)
    reach +=
        fabs((double)byte_at(w->weights, weight_index(w, output, k), weights->type) - weights->q.zero_point);
  return reach * UINT8_MAX;
}

static void divide_weights(const tensor *weights, const layer_weights *w, size_t output, double divisor) {
  for (size_t k = 0; k < w->depth; k++) {
    const size_t at = weight_index(w, output, k);
    const int32_t steps = byte_at(w->weights, at, weights->type) - weights->q.zero_point;
    ((uint8_t *)w->weights)[at] = (uint8_t)((int32_t)nearbyint(steps / divisor) + weights->q.zero_point);
  }
}

kern_status quantize_bias(arena *memory, const tensor *weights, layer_weights *w, double *units) {
  const double roomy = 0x1p30;
  const float *reals = w->bias;
  const void *given = w->weights;
  int32_t *bias = NULL;
  TRY(ARENA_NEW(memory, bias, w->outputs));
  for (size_t c = 0; c < w->outputs; c++) {
    const double real = isnan(reals[c]) ? 0 : fmaxf(-FLT_MAX, fminf(reals[c], FLT_MAX)),
                 size = fabs(real) / units[c];
    if (size > roomy && size + reach_of_sum(weights, w, c) >= INT32_MAX) {
      if (w->weights == given) TRY(arena_copy(memory, given, w->outputs * w->depth, (void *)&w->weights));
      divide_weights(weights, w, c, size / roomy);
      units[c] *= size / roomy;
    }
    bias[c] = (int32_t)nearbyint(real / units[c]);
  }
  w->bias = bias;
  return KERN_OK;
}
