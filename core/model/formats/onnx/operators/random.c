/* Random numbers. With a seed they follow from that and from the number of the draw. */
#include "model/operators/movement/random.h"
#include "model/formats/onnx/operator.h"

#include <string.h>

/* The second input has the shape as its values if it was an attribute, and otherwise as its own. */
static tensor *noise_of(formula *f, const node *n, uint64_t stream) {
  if (output_of(n)->type != KERN_TYPE_F32) LACK(f, "random numbers other than FLOAT32");
  extents shape = n->inputs[1]->shape;
  if (is_parameter(n->kind, 1)) MUST(f, read_shape(n->inputs[1], &shape));
  const attribute *given = find_attribute(n, "seed");
  uint32_t bits = 0;
  if (given) memcpy(&bits, given->floats, sizeof bits);
  const uint64_t seed = given ? UINT64_C(1) << 32 | bits : options_of(n)->seed;
  const random_uniform_options options = {stream << 33 ^ seed, .is_repeatable = seed != 0};
  return APPLY(f, WITH_OPTIONS(random_uniform, &options), output_of(n), n->inputs[0],
               list_of_sizes(f, &shape));
}

static tensor *expand_uniform(formula *f, node *n) {
  const float low = float_attribute(n, "low", 0);
  return plus(f, multiplied(f, noise_of(f, n, 0), float_attribute(n, "high", 1) - low), number_of(f, low));
}

/* By the method of Box and Muller. */
static tensor *expand_normal(formula *f, node *n) {
  tensor *radius = unary_of(f, KERN_FUNCTION_SQUARE_ROOT,
                            multiplied(f, unary_of(f, KERN_FUNCTION_LOGARITHM, noise_of(f, n, 0)), -2));
  tensor *y = times(f, radius,
                    unary_of(f, KERN_FUNCTION_COSINE, multiplied(f, noise_of(f, n, 1), (float)(2 * M_PI))));
  return plus(f, multiplied(f, y, float_attribute(n, "scale", 1)),
              number_of(f, float_attribute(n, "mean", 0)));
}

const operator_row random_rows[] = {
    {"RandomUniform", 1, 1, "f", "dtype=1 high:f low:f seed:f shape:I>0", expand_uniform,
     TAKES(ANY_TYPE, INPUT(1)), .traits = DRAWS},
    {"RandomNormal", 1, 1, "f", "dtype=1 mean:f scale:f seed:f shape:I>0", expand_normal,
     TAKES(ANY_TYPE, INPUT(1)), .traits = DRAWS},
    {"RandomUniformLike", 1, 1, "a", "dtype:i high:f low:f seed:f", expand_uniform, TAKES(ANY_TYPE, 0),
     .traits = DRAWS},
    {"RandomNormalLike", 1, 1, "a", "dtype:i mean:f scale:f seed:f", expand_normal, TAKES(ANY_TYPE, 0),
     .traits = DRAWS},
    {0},
};
