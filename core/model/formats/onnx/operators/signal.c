/* Fourier transforms and their windows. The last axis holds the one part of a real value, or the two of a
 * complex one. */
#include "model/formats/onnx/operator.h"
#include "model/operators/signal/fourier.h"
#include "model/operators/signal/frames.h"

enum { LONGEST_BY_PRODUCT = 4096 };

typedef struct {
  size_t length;
  bool is_inverse;
  bool is_halved; /* the spectrum has only the values up to half the length, and the signal is real */
} transform;

/* With a matrix of all the sines and cosines. */
static tensor *by_product(formula *f, tensor *x, transform t) {
  if (t.length > LONGEST_BY_PRODUCT)
    LACK(f, "transforms of more than 4096 values that are not a power of two, or are inverse and onesided");
  extents shape = x->shape;
  const size_t axis = shape.rank - 2, inputs = pin_size(&shape, axis), parts = pin_size(&shape, axis + 1);
  const bool gives_reals = t.is_halved && t.is_inverse;
  const size_t outputs = shape.dims[axis] = t.is_halved && !t.is_inverse ? t.length / 2 + 1 : t.length,
               output_parts = shape.dims[axis + 1] = gives_reals ? 1 : 2;
  float *weight = NULL;
  tensor *matrix =
      new_table(f, KERN_TYPE_F32, SHAPE(outputs * output_parts, inputs * parts), (void *)&weight);
  for (size_t row = 0; row < outputs * output_parts; row++)
    for (size_t i = 0; i < inputs; i++) {
      const double turn = 2 * M_PI * (double)(row / output_parts * i % t.length) / (double)t.length,
                   angle = t.is_inverse ? turn : -turn;
      const double size =
          !t.is_inverse ? 1 : (gives_reals && i > 0 && 2 * i != t.length ? 2 : 1) / (double)t.length;
      const bool is_imaginary = row % output_parts;
      *weight++ = (float)(size * (is_imaginary ? sin(angle) : cos(angle)));
      if (parts == 2) *weight++ = (float)(size * (is_imaginary ? cos(angle) : -sin(angle)));
    }
  return reshaped(f, fully_connected_of(f, as_matrix(f, x, axis), matrix, NULL, NULL), shape);
}

/* Along the last axis but one. Swapping the parts before and after a transform makes it the inverse. */
static tensor *transform_of(formula *f, tensor *x, transform t) {
  const size_t last = x->shape.rank - 1;
  NEED(f, t.length > 0, "its length must be positive");
  NEED(f, t.is_halved ? last_dim(x) == 1u + t.is_inverse : last_dim(x) == 1 || last_dim(x) == 2,
       "its input cannot have values of %zu parts", last_dim(x));
  pin_size(&x->shape, last);
  x = with_size(f, x, last - 1, t.is_halved && t.is_inverse ? t.length / 2 + 1 : t.length);
  if (t.length < 2 || t.length & (t.length - 1) || (t.is_halved && t.is_inverse)) return by_product(f, x, t);
  if (!t.is_halved) x = with_size(f, x, last, 2);
  tensor *y = APPLY(f, PLAIN(fft_of_floats), x, t.is_inverse ? reversed(f, x, last) : x);
  return t.is_inverse ? multiplied(f, reversed(f, y, last), 1 / (float)t.length) : y;
}

static tensor *expand_transform(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const int64_t given = optional_input(n, 2)        ? one_integer(f, n->inputs[2], "axis")
                        : options_of(n)->opset < 20 ? 1
                                                    : -2;
  const size_t axis = axis_among(f, given, x->shape.rank), size = pin_size(&x->shape, axis);
  NEED(f, axis + 1 < x->shape.rank && size > 0, "its axis is the last one, or empty");
  transform t = {size, choice_of(n, "inverse"), choice_of(n, "onesided")};
  if (t.is_inverse && t.is_halved) t.length = 2 * (size - 1);
  if (optional_input(n, 1)) t.length = to_dimension(one_integer(f, n->inputs[1], "dft_length"));
  const size_t rows = x->shape.rank - 2;
  return with_axes_swapped(f, transform_of(f, with_axes_swapped(f, x, axis, rows), t), axis, rows);
}

static tensor *expand_short_time(formula *f, node *n) {
  tensor *x = n->inputs[0], *weights = optional_input(n, 2);
  if (x->shape.rank == 2)
    x = reshaped(f, x, SYM_SHAPE(size_at(&x->shape, 0), size_at(&x->shape, 1), fixed(1)));
  MUST(f, require_rank(x, "signal", 3));
  const sym_int batch = size_at(&x->shape, 0), samples = size_at(&x->shape, 1);
  const int64_t hop = one_integer(f, n->inputs[1], "frame_step");
  const int64_t length = optional_input(n, 3) ? one_integer(f, n->inputs[3], "frame_length")
                                              : pinned(weights ? total_size(&weights->shape) : samples);
  NEED(f, hop > 0 && length > 0 && !sym_is_below(samples, length),
       "its frames do not fit its signal of %lld samples", (long long)samples.value);
  NEED(f, weights == NULL || sym_is(total_size(&weights->shape), length),
       "its window is not as long as a frame");
  const size_t parts = pin_size(&x->shape, 2);
  NEED(f, parts == 1 || parts == 2, "its input cannot have values of %zu parts", parts);

  const size_t framing[] = {to_dimension(length) * parts, to_dimension(hop) * parts};
  x = reshaped(f, x, SYM_SHAPE(batch, fixed(1), size_between(&x->shape, 1, 3), fixed(1)));
  if (weights) weights = filled(f, along_axis(f, weights, 0, 2), SHAPE((size_t)length, parts));
  x = weights ? APPLY(f, WITH_OPTIONS(windowed_frames, framing), x, x, weights)
              : APPLY(f, WITH_OPTIONS(frames, framing), x, x);
  x = reshaped(f, x, SYM_SHAPE(batch, size_at(&x->shape, 2), fixed(length), fixed((int64_t)parts)));
  return transform_of(f, x, (transform){(size_t)length, .is_halved = choice_of(n, "onesided") == 0});
}

static tensor *cosine_window(formula *f, const node *n, double constant, double first, double second) {
  const size_t count = to_dimension(one_integer(f, n->inputs[0], "size"));
  const double period = (double)count - (integer_attribute(n, "periodic", 1) ? 0 : 1);
  double *values = NULL;
  tensor *y = new_table(f, KERN_TYPE_F64, SHAPE(count), (void *)&values);
  for (size_t i = 0; i < count; i++) {
    const double angle = 2 * M_PI * (double)i / period;
    values[i] = constant - first * cos(angle) + second * cos(2 * angle);
  }
  return cast_to(f, output_of(n)->type, y);
}

static tensor *expand_hann(formula *f, node *n) { return cosine_window(f, n, 0.5, 0.5, 0); }
static tensor *expand_hamming(formula *f, node *n) { return cosine_window(f, n, 25.0 / 46, 21.0 / 46, 0); }
static tensor *expand_blackman(formula *f, node *n) { return cosine_window(f, n, 0.42, 0.5, 0.08); }

static double mels_of(double hertz) { return 2595 * log10(1 + hertz / 700); }

/* Each band is a triangle, from the bin of the peak before to that of the peak after. */
static tensor *expand_mel_weights(formula *f, node *n) {
  const size_t bands = to_dimension(one_integer(f, n->inputs[0], "num_mel_bins")),
               length = to_dimension(one_integer(f, n->inputs[1], "dft_length")), bins = length / 2 + 1;
  const double rate = (double)one_integer(f, n->inputs[2], "sample_rate"),
               lowest = one_float(f, cast_to(f, KERN_TYPE_F32, n->inputs[3]), "lower_edge_hertz"),
               highest = one_float(f, cast_to(f, KERN_TYPE_F32, n->inputs[4]), "upper_edge_hertz"),
               spacing = (mels_of(highest) - mels_of(lowest)) / ((double)bands + 2);
  NEED(f,
       rate > 0 && lowest >= 0 && lowest <= highest && ((double)length + 1) * highest / rate < (double)bins,
       "a spectrum at a sample rate of %g does not hold %g to %g Hz", rate, lowest, highest);
  double *weights = NULL;
  tensor *y = new_table(f, KERN_TYPE_F64, SHAPE(bins, bands), (void *)&weights);
  for (size_t band = 0; band < bands; band++) {
    size_t peaks[3];
    for (size_t i = 0; i < 3; i++) {
      const double hertz = 700 * (pow(10, (mels_of(lowest) + spacing * (double)(band + i)) / 2595) - 1);
      peaks[i] = min_size((size_t)(((double)length + 1) * hertz / rate), bins - 1);
    }
    for (size_t bin = peaks[0]; bin < peaks[1]; bin++)
      weights[bin * bands + band] = (double)(bin - peaks[0]) / (double)(peaks[1] - peaks[0]);
    weights[peaks[1] * bands + band] = 1;
    for (size_t bin = peaks[1]; bin < peaks[2]; bin++)
      weights[bin * bands + band] = (double)(peaks[2] - bin) / (double)(peaks[2] - peaks[1]);
  }
  return cast_to(f, output_of(n)->type, y);
}

#define WINDOW(name, expand)                                                                                 \
  { name, 1, 1, "d", "output_datatype:i periodic:i", expand, TAKES(INTEGER_TYPES, INPUT(0)) }

const operator_row signal_rows[] = {
    {"DFT", 1, 3, "0", "axis:i>2 inverse=0|1 onesided=0|1", expand_transform,
     TAKES(F32_TYPE, PARAMETERS_FROM(1))},
    {"STFT", 2, 4, "0", "onesided=1|0", expand_short_time, TAKES(F32_TYPE, INPUT(1) | INPUT(3))},
    {"MelWeightMatrix", 5, 5, "d", "output_datatype:i", expand_mel_weights,
     TAKES(INTEGER_TYPES, PARAMETERS_FROM(0))},
    WINDOW("HannWindow", expand_hann),
    WINDOW("HammingWindow", expand_hamming),
    WINDOW("BlackmanWindow", expand_blackman),
    {0},
};
