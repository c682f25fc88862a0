#include "model/operators/signal/audio.h"

#include "base/validate.h"
#include "model/operators/signal/fourier.h"
#include "model/operators/signal/frames.h"

/* ---- Spectrograms ---- */

static size_t transform_length(const spectrogram_options *o) { return power_of_two_from((size_t)o->frame); }

static kern_status infer_spectrogram(node *n) {
  const spectrogram_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 2));
  TRY(check_range("its window's size", (uint64_t)o->frame, 2, KERN_MAX_FFT_LENGTH));
  TRY(check_range("its stride", (uint64_t)o->hop, 1, KERN_MAX_TENSOR_ELEMENTS));
  const size_t *from = n->inputs[0]->shape.dims, frame = (size_t)o->frame;
  const size_t frames = from[0] < frame ? 0 : (from[0] - frame) / (size_t)o->hop + 1;
  return set_shape(output_of(n), SHAPE(from[1], frames, transform_length(o) / 2 + 1));
}

static tensor *decompose_spectrogram(formula *f, const node *n) {
  const spectrogram_options *o = n->options;

  tensor *x = n->inputs[0], *y = output_of(n);
  const size_t channels = y->shape.dims[0], count = y->shape.dims[1], length = (size_t)o->frame;
  const size_t framing[] = {length, (size_t)o->hop};
  tensor *signals = reshaped(f, with_axes_swapped(f, x, 0, 1), SHAPE(channels, 1, x->shape.dims[0], 1));
  float *weights = NULL;
  tensor *window = new_table(f, KERN_TYPE_F32, SHAPE(length), (void *)&weights);

  for (size_t i = 0; i < length; i++)
    weights[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)length));
  tensor *frames = APPLY(f, WITH_OPTIONS(windowed_frames, framing), x, signals, window);
  tensor *spectra = transformed(f, reshaped(f, frames, SHAPE(channels, count, length)), transform_length(o));
  const complex_part part = o->is_squared ? SQUARED_MAGNITUDE : MAGNITUDE;
  return APPLY(f, WITH_OPTIONS(complex_part, &part), y, spectra);
}

const node_kind spectrogram_kind = {.options_size = sizeof(spectrogram_options),
                                    .types = F32_TYPE,
                                    .flags = TAKES_EMPTY,
                                    .infer = infer_spectrogram,
                                    .decompose = decompose_spectrogram};

/* ---- Cepstra ---- */

static double hertz_per_bin(const node *n) {
  return (double)integer_at(n->inputs[1], 0) / 2 / (double)(last_dim(n->inputs[0]) - 1);
}

static kern_status infer_mfcc(node *n) {
  const mfcc_options *o = n->options;
  TRY(require_rank(n->inputs[0], "input", 3));
  TRY(require_integers(n->inputs[1], "sample rate", 1));
  TRY(check_range("its number of bands", (uint64_t)o->bands, 1, 1024));
  TRY(check_range("its number of coefficients", (uint64_t)o->coefficients, 1, (size_t)o->bands));
  extents shape = n->inputs[0]->shape;
  if (shape.dims[2] < 2 || !(o->lowest >= 0 && o->lowest < o->highest) || hertz_per_bin(n) <= 0 ||
      o->highest / hertz_per_bin(n) >= (double)shape.dims[2])
    return REFUSE("a spectrum of %zu frequencies, at a sample rate of %lld, does not hold %g to %g Hz",
                  shape.dims[2], (long long)integer_at(n->inputs[1], 0), o->lowest, o->highest);
  shape.dims[2] = (size_t)o->coefficients;
  return set_shape(output_of(n), shape);
}

/* But for a factor, which cancels. */
static double mels(double hertz) { return log1p(hertz / 700); }

/* The bands are triangles that lie evenly in mels, each from the peak before to the peak after. */
static void fill_bands(const node *n, float *weights) {
  const mfcc_options *o = n->options;
  const size_t bins = last_dim(n->inputs[0]), bands = (size_t)o->bands;
  const double hertz = hertz_per_bin(n), spacing = (mels(o->highest) - mels(o->lowest)) / (double)(bands + 1);
  for (size_t bin = (size_t)(o->lowest / hertz + 1.5); bin <= (size_t)(o->highest / hertz); bin++) {
    const double place = (mels((double)bin * hertz) - mels(o->lowest)) / spacing - 1;
    for (size_t band = 0; band < bands; band++)
      weights[band * bins + bin] = (float)fmax(0, 1 - fabs(place - (double)band));
  }
}

static void fill_cosines(size_t coefficients, size_t bands, float *weights) {
  for (size_t i = 0; i < coefficients; i++)
    for (size_t band = 0; band < bands; band++)
      weights[i * bands + band] =
          (float)(sqrt(2 / (double)bands) * cos(M_PI * (double)i * ((double)band + 0.5) / (double)bands));
}

static tensor *decompose_mfcc(formula *f, const node *n) {
  const float least_energy = 1e-12f;
  const size_t count = (size_t)((const mfcc_options *)n->options)->bands;

  tensor *x = n->inputs[0], *y = output_of(n);
  float *band_weights = NULL, *cosine_weights = NULL;
  tensor *bands = new_table(f, KERN_TYPE_F32, SHAPE(count, last_dim(x)), (void *)&band_weights),
         *cosines = new_table(f, KERN_TYPE_F32, SHAPE(last_dim(y), count), (void *)&cosine_weights);

  fill_bands(n, band_weights);
  fill_cosines(last_dim(y), count, cosine_weights);
  tensor *energies = fully_connected_of(f, unary_of(f, KERN_FUNCTION_SQUARE_ROOT, x), bands, NULL, NULL);
  energies =
      unary_of(f, KERN_FUNCTION_LOGARITHM, clamped(f, energies, (float_range){least_energy, INFINITY}));
  return fully_connected_of(f, energies, cosines, NULL, NULL);
}

const node_kind mfcc_kind = {.options_size = sizeof(mfcc_options),
                             .types = F32_TYPE,
                             .parameters = PARAMETERS_FROM(1),
                             .flags = TAKES_EMPTY,
                             .infer = infer_mfcc,
                             .decompose = decompose_mfcc};
