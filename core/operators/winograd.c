#include "operators/winograd.h"

#include "base/sizes.h"
#include "operators/weight_facts.h"

#include <stdlib.h>
#include <string.h>

/* The loops below take whole runs, which the compiler turns into vector code. */
enum { RUN = 16 };

typedef struct {
  size_t positive, negative, huge;
} weight_counts;

/* The transforms add some weights up, so those near the largest float count as huge, as does NaN. */
static weight_counts count_weights(const float *weights, size_t count) {
  const int32_t limit = 0x7B800000; /* the bits of 2^120 */
  int32_t positive[RUN] = {0}, negative[RUN] = {0}, huge[RUN] = {0};
  for (size_t done = 0; done < count; done += RUN) {
    int32_t bits[RUN] = {0};
    if (count - done >= RUN)
      memcpy(bits, weights + done, sizeof bits);
    else
      memcpy(bits, weights + done, (count - done) * sizeof *bits);
    for (size_t i = 0; i < RUN; i++) {
      positive[i] += bits[i] > 0;
      negative[i] += (bits[i] < 0) & (bits[i] != INT32_MIN);
      huge[i] += (bits[i] & INT32_MAX) >= limit;
    }
  }
  weight_counts all = {0};
  for (size_t i = 0; i < RUN; i++)
    all.positive += (size_t)positive[i], all.negative += (size_t)negative[i], all.huge += (size_t)huge[i];
  return all;
}

/* The method's error goes by the largest input nearby, so it could make the silence after a filter of one
 * sign negative, or blur what a sparse one selects. Trained weights are neither, though a channel may have
 * none. */
static bool suit_floats(const float *weights, size_t channels, size_t depth, bool is_forced) {
  for (size_t c = 0; c < channels; c++) {
    const weight_counts n = count_weights(weights + c * depth, depth);
    const bool is_like_trained =
        n.positive + n.negative == 0 || min_size(n.positive, n.negative) >= least_of_each_sign(depth);
    if (n.huge > 0 || !(is_like_trained || is_forced)) return false;
  }
  return true;
}

static size_t largest_magnitude(const kern_shape *s, const uint8_t *weights, size_t depth) {
  const uint8_t flip = s->type == KERN_TYPE_S8 ? 0x80 : 0, zero = (uint8_t)(s->weight_zero_point + flip);
  uint64_t largest = 0;
  for (size_t c = 0; c < s->output_channels; c++, weights += depth) {
    uint64_t sum = 0;
    size_t k = 0;
    for (; k + RUN <= depth; k += RUN) {
      int run = 0;
      for (size_t i = 0; i < RUN; i++) run += abs((uint8_t)(weights[k + i] ^ flip) - zero);
      sum += (unsigned)run;
    }
    for (; k < depth; k++) sum += (unsigned)abs((weights[k] ^ flip) - zero);
    largest = sum > largest ? sum : largest;
  }
  return largest > SIZE_MAX ? SIZE_MAX : (size_t)largest;
}

static kernel_choice winning_kernel(const kernel_table *table, const kern_shape *direct,
                                    const kern_shape *shape, const char *forced_kernel) {
  if (forced_kernel)
    return (kernel_choice){named_kernel_for(table, shape, forced_kernel), "The descriptor names it."};
  const kernel_choice chosen = choose_kernel(table, shape);
  const bool loses = chosen.kernel && chosen.kernel != table->preferred &&
                     (choose_kernel(table, direct).kernel == table->preferred ||
                      chosen.kernel->code.priority <= choose_by_rule(table, direct).kernel->code.priority);
  return loses ? (kernel_choice){0} : chosen;
}

kernel_choice choose_winograd(const kernel_table *table, const kern_shape *direct, const void *weights,
                              const char *forced_kernel, kern_extended_shape *transformed) {
  const kernel_choice none = {0};
  const size_t depth = (size_t)direct->kernel_height * direct->kernel_width * direct->input_channels;
  if (!has_winograd_window(direct)) return none;
  const kern_shape *shape = &transformed->base;
  /* Large weights can only rule a kernel out, so they are not read unless one would win. */
  kernel_choice chosen = winning_kernel(table, direct, shape, forced_kernel);
  if (chosen.kernel && weights && is_quantized_type(shape->type)) {
    transformed->weight_magnitude = largest_magnitude(shape, weights, depth);
    chosen = winning_kernel(table, direct, shape, forced_kernel);
  }
  const bool is_safe = chosen.kernel == NULL || weights == NULL || is_quantized_type(shape->type) ||
                       suit_floats(weights, shape->output_channels, depth, forced_kernel);
  return is_safe ? chosen : none;
}
