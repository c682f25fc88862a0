/* Many audio models compute their spectrum as a convolution with a windowed Fourier basis. That becomes
 * frames, a window and an FFT. The outputs may be the cosines, the sines, or all of the first and then all of
 * the second. */
#include "model/operators/layers/convolution.h"
#include "model/operators/signal/fourier.h"
#include "model/operators/signal/frames.h"
#include "model/rewrite/rewrite.h"

enum { SHORTEST = 64, COSINES = 0, SINES, BOTH, BOTH_WITH_POSITIVE_SINES, ARRANGEMENTS };

static const window *window_of(const node *n) { return &convolution_of(n)->window; }
static size_t length_of(const node *n) { return (size_t)(window_of(n)->taps[0] * window_of(n)->taps[1]); }

static bool could_be_transform(const node *n) {
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT];
  const window *w = window_of(n);
  const size_t length = length_of(n), outputs = last_dim(output_of(n)), along = w->taps[1] > 1;
  return weights->type == KERN_TYPE_F32 && !convolution_of(n)->is_depthwise && last_dim(x) == 1 &&
         x->shape.dims[2 - along] == 1 && output_of(n)->shape.dims[2 - along] == 1 &&
         w->before[!along] == 0 && w->taps[!along] == 1 && w->dilation[along] == 1 && length >= SHORTEST &&
         (length & (length - 1)) == 0 && (outputs == length / 2 + 1 || outputs == length + 2);
}

typedef struct {
  const float *weights, *cosines; /* the second has those of a whole turn */
  size_t length, outputs, arrangement;
} basis;

static float wave_at(const basis *b, size_t output, size_t tap) {
  const size_t bins = b->length / 2 + 1, bin = output - (output >= bins ? bins : 0);
  const size_t quarters = output < bins ? b->arrangement == SINES : b->arrangement == BOTH ? 1 : 3;
  return b->cosines[(bin * tap + quarters * b->length / 4) & (b->length - 1)];
}

/* Each tap's weight is read from the first wave that is large there. */
static void read_window(const basis *b, float *taper) {
  for (size_t tap = 0; tap < b->length; tap++) {
    size_t output = 0;
    while (output < b->outputs && fabsf(wave_at(b, output, tap)) < 0.7f) output++;
    taper[tap] = output < b->outputs ? b->weights[output * b->length + tap] / wave_at(b, output, tap) : 0;
  }
}

static bool has_window(const basis *b, const float *taper) {
  float largest = 0;
  for (size_t tap = 0; tap < b->length; tap++) largest = fmaxf(largest, fabsf(taper[tap]));
  for (size_t output = 0; output < b->outputs; output++)
    for (size_t tap = 0; tap < b->length; tap++)
      if (!(fabsf(b->weights[output * b->length + tap] - taper[tap] * wave_at(b, output, tap)) <=
            0x1p-20f * largest))
        return false;
  return isfinite(largest);
}

/* Converters often give a layer a bias of zeros. */
static bool adds_bias(const node *n) {
  const tensor *bias = n->inputs[BIAS_INPUT];
  for (size_t i = 0; bias && i < element_count(bias); i++)
    if (bias->data == NULL || ((const float *)bias->data)[i] != 0) return true;
  return false;
}

static tensor *spectrum_of(formula *f, const node *n, const basis *b, tensor *taper) {
  const window *w = window_of(n);
  const size_t along = w->taps[1] > 1;
  extents *from = &n->inputs[0]->shape;
  if (w->is_same) pin_shape(from);
  tensor *x =
      reshaped(f, n->inputs[0], SYM_SHAPE(size_at(from, 0), fixed(1), size_at(from, 1 + along), fixed(1)));
  x = padded(f, x, 2, (size_t)w->before[along], (size_t)w->after[along], NULL);
  const size_t framing[] = {b->length, (size_t)w->stride[along]};
  x = times(f, APPLY(f, WITH_OPTIONS(frames, framing), x, x), taper);
  x = APPLY(
      f, PLAIN(fft_of_floats), x,
      reshaped(f, x,
               SYM_SHAPE(size_between(&output_of(n)->shape, 0, 3), fixed((int64_t)b->length), fixed(1))));
  if (b->arrangement == BOTH_WITH_POSITIVE_SINES)
    x = times(f, x, constant_of(f, x, SHAPE(2), (float[]){1, -1}));
  x = b->arrangement >= BOTH ? with_axes_swapped(f, x, 1, 2) : sliced(f, x, 2, b->arrangement == SINES, 1);
  x = reshaped(f, x, output_of(n)->shape);
  if (adds_bias(n)) x = plus(f, x, reshaped(f, n->inputs[BIAS_INPUT], SHAPE(b->outputs)));
  return clamped(f, x, *clamp_of(n));
}

/* `known` is the last window of this length that was found, or NULL. */
static kern_status try_transform(planner *p, node *n, bool takes_sines, tensor **known) {
  START_FORMULA(f, formula_in_front_of(p, n));
  const size_t outputs = last_dim(output_of(n)), length = length_of(n);
  float *cosines = NULL, *values = NULL;
  tensor *taper = new_table(f, KERN_TYPE_F32, SHAPE(length), (void *)&values);
  TRY(ARENA_NEW(p->scratch, cosines, length));
  for (size_t i = 0; i < length; i++) cosines[i] = (float)cos(2 * M_PI * (double)i / (double)length);
  for (size_t arrangement = 0; arrangement < ARRANGEMENTS; arrangement++) {
    const basis b = {n->inputs[WEIGHTS_INPUT]->data, cosines, length, outputs, arrangement};
    if ((arrangement >= BOTH) != (outputs > length) || (arrangement == SINES) != takes_sines) continue;
    if (*known == NULL || !has_window(&b, (*known)->data)) {
      read_window(&b, values);
      if (!has_window(&b, values)) continue;
      *known = taper;
    }
    return replace_with_view(f, n, spectrum_of(f, n, &b, *known));
  }
  return KERN_OK;
}

/* Cosines and sines are often two convolutions. Given one window, their FFTs are duplicates and become one.
 * The sines come second, since they are all 0 at two taps and so cannot tell the whole window. */
kern_status convert_to_fft(planner *p) {
  tensor *windows[64] = {NULL}; /* by the logarithm of their length */
  for (int takes_sines = 0; takes_sines < 2; takes_sines++)
    for (node *n = p->graph->first; n; n = n->next)
      if (n->kind == &convolution_kind && could_be_transform(n))
        TRY(blame(n->origin, try_transform(p, n, takes_sines, &windows[__builtin_ctzll(length_of(n))])));
  return KERN_OK;
}
