/* Which layers take Winograd's method, and for which size of image. */
#include "model/operators/layers/packing_state.h"
#include "operators/conv.h"

/* Each method has a packing of its own, and each change of method takes another program. So all the sizes of
 * a range count as one, on an open axis. */
enum { LARGE_SIDE = 56, LONG_SIGNAL = 256 };

static size_t typical_side(sym_int side, bool is_signal) {
  enum { SMALL_SIDE = 7 };
  if (side.symbol == NULL) return (size_t)side.value;
  for (size_t typical = SMALL_SIDE; typical < (is_signal ? 2 * SMALL_SIDE : LARGE_SIDE); typical *= 2)
    if (sym_is_below(side, (int64_t)(typical * 3 / 2))) return typical;
  return is_signal ? LONG_SIGNAL : LARGE_SIDE;
}

/* The side of an input that gives so many outputs at stride 1. */
static size_t input_side(size_t outputs, size_t taps, size_t dilation, size_t pad) {
  return max_size(outputs + (taps - 1) * dilation, 2 * pad + 1) - 2 * pad;
}

static const void *method_for(const planner *p, layer *l, size_t height, size_t width) {
  kern_conv_desc *d = &l->group_desc;
  d->typical_height = input_side(height, d->kernel_height, d->dilation_height, d->pad_top);
  d->typical_width = input_side(width, d->kernel_width, d->dilation_width, d->pad_left);
  return conv_method(context_of(p), *d, l->precision);
}

/* The choice goes by the output's size, so that it is the same whether or not the padding is the layer's. A
 * layer that keeps direct sums even when it is large needs no guards. */
void allow_winograd(const planner *p, layer *l) {
  kern_conv_desc *d = &l->group_desc;
  if ((d->kernel_height < 3 && d->kernel_width < 3) || (p->settings->is_exact && !is_quantized(l->y))) return;
  const sym_int height = size_at(&l->y->shape, 1), width = size_at(&l->y->shape, 2);
  const bool is_signal = height.value == 1 || width.value == 1;
  const size_t large = is_signal ? LONG_SIGNAL : LARGE_SIDE;
  d->winograd = true;
  l->method = method_for(p, l, height.symbol ? large : (size_t)height.value,
                         width.symbol ? large : (size_t)width.value);
  if (l->method && (height.symbol || width.symbol))
    l->method = method_for(p, l, typical_side(height, is_signal), typical_side(width, is_signal));
  if (l->method) l->form = DENSE_LAYER;
}
