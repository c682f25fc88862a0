/* One query at a time, with a running maximum. The scratch holds its output's sums. */
#include "scalar/scalar.h"

#include <math.h>

static size_t offset_of(kern_by_query list, size_t head, size_t row) {
  return head * list.head_stride + row * list.row_stride;
}
static float *floats_of(kern_by_query list, size_t head, size_t row) {
  return (float *)list.first + offset_of(list, head, row);
}

static float score_of(const kern_attention_args *a, size_t head, size_t row, size_t key) {
  const float *query = floats_of(a->queries, head, row);
  double sum = 0;
  for (size_t i = 0; i < a->call.shape->base.input_channels; i++)
    sum += (double)query[i] * a->keys[key * a->key_stride + i];
  float score = (float)(a->cap != 0 ? a->cap * tanh(sum * a->scale / a->cap) : sum * a->scale);
  for (size_t i = 0; i < a->term_count; i++)
    score = with_score_term(score, &a->terms[i], offset_of(a->terms[i].values, head, row) + key);
  return score;
}

static void attend(const kern_attention_args *a, size_t head, size_t row) {
  const size_t depth = a->call.shape->base.output_channels;
  const uint32_t *span =
      a->spans.first ? (const uint32_t *)a->spans.first + offset_of(a->spans, head, row) : NULL;
  double *sums = a->call.scratch, largest = a->sinks ? a->sinks[head] : -INFINITY,
         total = largest == -INFINITY ? 0 : exp(0 * largest);
  for (size_t i = 0; i < depth; i++) sums[i] = 0;
  for (size_t key = span ? span[0] : 0; key < (span ? span[1] : a->key_count); key++) {
    const float score = score_of(a, head, row, key);
    if (a->scores.first) floats_of(a->scores, head, row)[key] = score;
    if (score == -INFINITY) continue;
    const double kept = score > largest ? exp(largest - score) : 1;
    largest = fmax(largest, score);
    const double weight = exp(score - largest);
    total = total * kept + weight;
    for (size_t i = 0; i < depth; i++)
      sums[i] = sums[i] * kept + weight * a->values[key * a->value_stride + i];
  }
  for (size_t i = 0; i < depth; i++)
    floats_of(a->output, head, row)[i] = total > 0 ? (float)(sums[i] / total)
                                         : (total == 0 ? a->zeroes_empty : a->zeroes_nan) ? 0
                                                                                          : NAN;
}

static void run(const kern_call *call) {
  const kern_attention_args *a = (const kern_attention_args *)call;
  for (size_t head = 0; head < a->heads; head++)
    for (size_t row = 0; row < a->rows; row++) attend(a, head, row);
}

static size_t scratch_size(const kern_shape *s) { return s->output_channels * sizeof(double); }

const kern_kernel scalar_attention = {
    sizeof(kern_kernel),         "attention", KERN_OPERATOR_ATTENTION, F32_TYPE, .run = run,
    .scratch_size = scratch_size};
