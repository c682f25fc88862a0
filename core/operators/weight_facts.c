#include "operators/weight_facts.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

bool are_7_bit(const int8_t *weights, size_t count) {
  enum { RUN = 64 }; /* which the compiler turns into vector code */
  uint8_t largest = 0;
  size_t done = 0;
  for (; done + RUN <= count && largest <= 128; done += RUN)
    for (size_t i = 0; i < RUN; i++) {
      const uint8_t shifted = (uint8_t)(weights[done + i] + 64);
      largest = shifted > largest ? shifted : largest;
    }
  while (largest <= 128 && done < count) largest = (uint8_t)(weights[done++] + 64);
  return largest <= 128;
}

typedef float floats __attribute__((vector_size(16)));
typedef int32_t words __attribute__((vector_size(16)));
typedef int16_t shorts __attribute__((vector_size(16)));

size_t count_small_quads(const uint8_t *column, size_t depth, kern_type type, int32_t zero_point) {
  const int16_t flip = type == KERN_TYPE_S8 ? 0x80 : 0, centre = (int16_t)(zero_point + flip);
  words large = {0};
  for (size_t done = 0; done < depth; done += sizeof(shorts)) {
    shorts bytes;
    if (depth - done >= sizeof bytes)
      memcpy(&bytes, column + done, sizeof bytes);
    else
      memcpy(memset(&bytes, (uint8_t)zero_point, sizeof bytes), column + done, depth - done);
    const shorts even = ((bytes & 255) ^ flip) - centre, odd = ((bytes >> 8 & 255) ^ flip) - centre,
                 pairs = (even & (even > 0)) + (odd & (odd > 0));
    const words positive = (words)pairs, negative = (words)(pairs - even - odd);
    large -= ((positive & 0xFFFF) + (positive >> 16) > KERN_SMALL_QUAD_SUM) |
             ((negative & 0xFFFF) + (negative >> 16) > KERN_SMALL_QUAD_SUM);
  }
  return divide_up(depth, 4) - (size_t)(large[0] + large[1] + large[2] + large[3]);
}

/* Of four weights from `first`. Past the last they are 0. Without SSE, a vector cannot be returned. */
static inline void load_magnitudes(const float *weights, size_t first, size_t count, floats *sizes) {
  words bits = {0};
  if (count - first >= 4)
    memcpy(&bits, weights + first, sizeof bits);
  else
    memcpy(&bits, weights + first, (count - first) * sizeof *weights);
  *sizes = (floats)(bits & INT32_MAX);
}

static int32_t any_lane(const words *w) { return (*w)[0] | (*w)[1] | (*w)[2] | (*w)[3]; }

/* A float16 has 13 bits fewer, and is a multiple of 2^-24. Each step is exact, even with the x87's extra
 * digits. */
uint32_t narrow_types_of(const float *weights, size_t count) {
  enum { RUN = 1024, BEYOND_F16 = 0x1FFF, BEYOND_BF16 = 0xFFFF };
  words bits = {0}, out_of_range = {0};
  for (size_t done = 0; done < count; done += RUN) {
    for (size_t i = done; i < min_size(done + RUN, count); i += 4) {
      floats size;
      load_magnitudes(weights, i, count, &size);
      const floats steps = (floats)((words)size & (size < 1)) * 0x1p24f;
      bits |= (words)size;
      out_of_range |=
          (size > 65504) | (__builtin_convertvector(__builtin_convertvector(steps, words), floats) != steps);
    }
    if (any_lane(&bits) & BEYOND_F16) return 0;
  }
  return (any_lane(&bits) & BEYOND_BF16 ? 0 : KERN_PRODUCT_WEIGHTS_FIT_BF16) |
         (any_lane(&out_of_range) ? 0 : KERN_PRODUCT_WEIGHTS_FIT_F16);
}

bool are_of_usual_size(const float *weights, size_t count) {
  words is_large = {0}, is_too_large = {0};
  for (size_t i = 0; i < count; i += 4) {
    floats size;
    load_magnitudes(weights, i, count, &size);
    is_large |= size >= 0x1p-24f;
    is_too_large |= ~(size <= 0x1p24f);
  }
  return any_lane(&is_large) && !any_lane(&is_too_large);
}

/* A band-pass filter's weights add up to nearly nothing. Of trained columns, about one in a hundred does. */
bool look_trained(const kern_product_weights *w, size_t depth, size_t columns) {
  enum {
    SAMPLES = 32,
    MOST_PEAK = 24 /* times the RMS. A larger weight would leave the others too few bits */
  };
  const size_t samples = min_size(columns, SAMPLES);
  size_t alive = 0, trained = 0;
  for (size_t i = 0; i < samples; i++) {
    const float *column = (const float *)w->base.weights + i * columns / samples * w->column_stride;
    size_t positive = 0, negative = 0;
    double sum = 0, squares = 0, largest = 0;
    for (size_t k = 0; k < depth; k++) {
      const double weight = column[k * w->depth_stride];
      positive += weight > 0, negative += weight < 0;
      sum += weight, squares += weight * weight, largest = fabs(weight) > largest ? fabs(weight) : largest;
    }
    alive += positive + negative > 0;
    trained += min_size(positive, negative) >= least_of_each_sign(depth) &&
               fabs(sum) > 0.01 * sqrt(squares) && largest <= MOST_PEAK * sqrt(squares / (double)depth);
  }
  return trained > 0 && 4 * trained >= 3 * alive;
}
