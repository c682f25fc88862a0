/* The factors and shifts that rewrites have given a float layer go into its weights and its bias. */
#include "model/operators/layers/layer_weights.h"

/* A list's value for each of `count` places, of which every `run` neighbours are one channel. */
static kern_status spread_list(arena *memory, const tensor *list, float fallback, size_t count, size_t run,
                               float **values) {
  TRY(ARENA_NEW(memory, *values, count));
  const size_t channels = list ? element_count(list) : 1;
  for (size_t i = 0; i < count; i++)
    (*values)[i] = list ? ((const float *)list->data)[i / run % channels] : fallback;
  return KERN_OK;
}

/* In fours, which compilers turn into vectors. */
static void multiply_row(const float *restrict row, const float *restrict factors, float factor, size_t count,
                         float *restrict result) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4)
    for (size_t k = 0; k < 4; k++) result[i + k] = row[i + k] * factors[i + k] * factor;
  for (; i < count; i++) result[i] = row[i] * factors[i] * factor;
}

kern_status apply_scale_shift(arena *memory, const node *n, layer_weights *w) {
  if (!has_scale_shift(n)) return KERN_OK;
  const float *given = w->weights, *given_bias = w->bias;
  const size_t columns = w->is_depthwise ? w->outputs : w->depth, rows = w->outputs * w->depth / columns,
               multiplier = w->is_depthwise ? w->outputs / last_dim(n->inputs[0]) : 1;
  float *output_factors = NULL, *factors = NULL, *shifts = NULL, *bias = NULL, *weights = NULL;
  TRY(spread_list(memory, n->inputs[OUTPUT_FACTORS_INPUT], 1, w->outputs, 1, &output_factors));
  TRY(spread_list(memory, n->inputs[INPUT_FACTORS_INPUT], 1, columns, multiplier, &factors));
  TRY(spread_list(memory, n->inputs[INPUT_SHIFTS_INPUT], 0, columns, multiplier, &shifts));
  TRY(ARENA_NEW(memory, bias, w->outputs));
  TRY(ARENA_NEW(memory, weights, rows * columns));
  for (size_t c = 0; c < w->outputs; c++) {
    double shifted = 0;
    for (size_t k = 0; n->inputs[INPUT_SHIFTS_INPUT] && k < w->depth; k++)
      shifted += (double)given[weight_index(w, c, k)] * shifts[w->is_depthwise ? c : k];
    bias[c] = (float)(shifted * output_factors[c] + (given_bias ? given_bias[c] : 0));
    if (w->is_depthwise) factors[c] *= output_factors[c];
  }
  for (size_t row = 0; row < rows; row++)
    multiply_row(given + row * columns, factors, w->is_depthwise ? 1 : output_factors[row], columns,
                 weights + row * columns);
  w->weights = weights;
  w->bias = bias;
  return KERN_OK;
}
