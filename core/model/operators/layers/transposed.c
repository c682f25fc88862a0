#include "model/operators/layers/transposed.h"

#include "base/memory.h"
#include "base/validate.h"
#include "model/operators/formula.h"
#include "model/operators/layers/transposed_step.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PHASES = 4096 };

/* A side that does not fit becomes what MediaPipe's own kernel makes it. */
static void fit_loose_shape(const node *n, const window *w, extents *shape) {
  const size_t *from = n->inputs[0]->shape.dims, *weights = n->inputs[WEIGHTS_INPUT]->shape.dims;
  shape->dims[0] = from[0], shape->dims[3] = weights[0];
  for (size_t axis = 0; axis < 2; axis++) {
    const int64_t stride = w->stride[axis], last = (int64_t)from[1 + axis] - 1,
                  taps = (int64_t)weights[1 + axis];
    const int64_t least = stride * last + (w->is_same ? 1 : taps), side = (int64_t)shape->dims[1 + axis];
    if (stride < 1 || (side >= least && side < least + stride)) continue;
    shape->dims[1 + axis] = to_dimension(least + (!w->is_same            ? 0
                                                  : last % stride < taps ? last % stride
                                                                         : taps - 1));
  }
}

static kern_status infer(node *n) {
  convolution_options *o = n->options;
  window *w = &o->window;
  const tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT], *size = n->inputs[OUTPUT_SHAPE_INPUT];
  TRY(require_rank(x, "input", 4));
  TRY(require_rank(weights, "weights", 4));
  TRY(require_integers(size, "output shape", 4));
  extents shape = {.rank = 4};
  for (size_t axis = 0; axis < 4; axis++) set_size(&shape, axis, sym_at(size, axis));
  if (!o->has_own_padding) pin_shape(&shape), pin_shape(&n->inputs[0]->shape);
  pin_size(&shape, 3), pin_size(&n->inputs[0]->shape, 3);
  if (o->has_loose_shape) fit_loose_shape(n, w, &shape);
  o->is_depthwise = last_dim(weights) != last_dim(x);
  if (o->is_depthwise &&
      (last_dim(weights) != 1 || last_dim(x) == 0 || weights->shape.dims[0] % last_dim(x) != 0))
    return refuse_weights(n);
  if (!sym_equal(size_at(&shape, 0), size_at(&x->shape, 0)) || shape.dims[3] != weights->shape.dims[0])
    return REFUSE("its output shape, %s, does not fit its input and its weights",
                  describe_shape(&shape).text);
  TRY(check_weights(n, 0));
  TRY(set_shape(output_of(n), shape));
  for (size_t axis = 0; axis < 2; axis++) {
    const int64_t side = (int64_t)shape.dims[1 + axis], stride = w->stride[axis];
    w->taps[axis] = (int64_t)weights->shape.dims[1 + axis];
    TRY(check_range("its window's side", (uint64_t)w->taps[axis], 1, KERN_MAX_KERNEL_SIDE));
    TRY(check_range("its stride", (uint64_t)stride, 1, MOST_PHASES));
    TRY(check_range("its dilation", (uint64_t)w->dilation[axis], 1, KERN_MAX_STEP));
    const int64_t windows = (side + stride - (w->is_same ? 1 : w->taps[axis])) / stride;
    const int64_t excess = (windows - 1) * stride + w->taps[axis] - side;
    if (!o->has_own_padding) w->before[axis] = excess > 0 ? excess / 2 : 0;
  }
  return check_range("the product of its strides", (uint64_t)(w->stride[0] * w->stride[1]), 1, MOST_PHASES);
}

/* ---- Packing ---- */

/* A phase takes its taps backwards. `pixels` neighbouring phases may be taken as one. */
static copy_pattern arrangement_of(const tensor *weights, const convolution_options *o,
                                   const phase_axis axes[2], size_t pixels) {
  const extents *shape = &weights->shape;
  const copy_axis outputs = {shape->dims[0], stride_of(shape, 0), 0};
  copy_pattern pattern = {0};
  pattern.axes[pattern.rank++] = (copy_axis){pixels, stride_of(shape, 2), 0};
  if (!o->is_depthwise) pattern.axes[pattern.rank++] = outputs;
  for (size_t axis = 0; axis < 2; axis++) {
    const ptrdiff_t stride = stride_of(shape, 1 + axis);
    pattern.from_offset += (size_t)axes[axis].last_tap * (size_t)stride;
    pattern.axes[pattern.rank++] =
        (copy_axis){(size_t)axes[axis].taps, -stride * (ptrdiff_t)axes[axis].tap_step, 0};
  }
  pattern.axes[pattern.rank++] = o->is_depthwise ? outputs : (copy_axis){shape->dims[3], 1, 0};
  return pattern;
}

/* The guards hold for all sizes of an output that grows with its input, unless the phase has no taps. */
static window window_of_phase(const node *n, const phase_axis axes[2]) {
  const window *whole = &convolution_of(n)->window;
  window w = {.stride = {1, 1}};
  for (size_t axis = 0; axis < 2; axis++) {
    const phase_axis *a = &axes[axis];
    const int64_t stride = whole->stride[axis];
    const sym_int count =
        sym_divide(sym_offset(size_at(&output_of(n)->shape, 1 + axis), stride - 1 - a->first), fixed(stride));
    if (a->is_empty) pinned(count);
    const int64_t beyond = a->start + reach_of_phase(a) - 1 +
                           pinned(sym_subtract(count, size_at(&n->inputs[0]->shape, 1 + axis)));
    w.taps[axis] = a->taps;
    w.dilation[axis] = a->dilation;
    w.before[axis] = a->start < 0 ? -a->start : 0;
    w.after[axis] = beyond > 0 ? beyond : 0;
  }
  return w;
}

static bool can_join_phases(const convolution_options *o) {
  return !o->is_depthwise && o->window.dilation[1] == 1;
}

/* If the window, the padding and the output are whole strides wide, a row's phases all read the same input
 * pixels. Together they fill vectors better. */
static size_t pixels_together(const node *n) {
  const convolution_options *o = n->options;
  const int64_t stride = o->window.stride[1];
  const bool are_whole = can_join_phases(o) && o->window.taps[1] % stride == 0 &&
                         o->window.before[1] % stride == 0 &&
                         sym_is(sym_remainder(size_at(&output_of(n)->shape, 2), fixed(stride)), 0);
  return are_whole ? (size_t)stride : 1;
}

/* A layer with few outputs gains so much from that, that it pays to compute a wider output and cut it.
 * Returns NULL for any other. The window cannot be widened too, since its taps of 0 would turn an infinity
 * into NaN. */
static tensor *in_whole_strides(formula *f, const node *n) {
  enum { FEW_OUTPUTS = 8 };
  convolution_options o = *convolution_of(n);
  tensor *y = output_of(n), *inputs[TRANSPOSED_INPUTS];
  const int64_t stride = o.window.stride[1], skipped = o.window.before[1] % stride;

  if (!can_join_phases(&o) || stride == 1 || last_dim(y) > FEW_OUTPUTS || o.window.taps[1] % stride != 0 ||
      pixels_together(n) > 1)
    return NULL;
  extents shape = y->shape;
  const sym_int width = size_at(&shape, 2);
  set_size(&shape, 2,
           sym_multiply(sym_divide(sym_offset(width, skipped + stride - 1), fixed(stride)), fixed(stride)));
  o.window.before[1] -= skipped, o.has_own_padding = true, o.has_loose_shape = false;
  memcpy((void *)inputs, (void *)n->inputs, sizeof inputs);
  inputs[OUTPUT_SHAPE_INPUT] = list_of_sizes(f, &shape);
  return sym_sliced(f, apply(f, WITH_OPTIONS(transposed, &o), y, inputs, TRANSPOSED_INPUTS), 2,
                    fixed(skipped), width);
}

static size_t phases_along(const node *n, size_t axis) {
  const sym_int side = size_at(&output_of(n)->shape, 1 + axis);
  const int64_t stride = convolution_of(n)->window.stride[axis];
  return (size_t)(sym_is_below(side, stride) ? pinned(side) : stride);
}

static tensor *decompose(formula *f, const node *n) {
  enum { PHASE_BYTES = 2048 /* of an operator, besides its weights */ };
  const convolution_options *given = n->options;
  planner *p = f->planner;
  tensor *x = n->inputs[0], *weights = n->inputs[WEIGHTS_INPUT], *y = output_of(n);
  tensor *cut = in_whole_strides(f, n);
  if (cut) return cut;
  const size_t together = pixels_together(n);
  packed_transposed_options o = {given->window, phases_along(n, 0), phases_along(n, 1) / together, together,
                                 .weight_count = element_count(weights)};
  MUST(f, arena_charge(p->scratch, (uint64_t)o.down * o.across * PHASE_BYTES));
  o.phases = (const packed_layer **)allocate(o.down * o.across, sizeof(packed_layer *), "a layer");
  MUST(f, o.phases ? keep_in_store(p->store, NO_KEY, (owned_operator){(void *)o.phases, free})
                   : KERN_ERROR_MEMORY);
  for (size_t i = 0; i < o.down * o.across; i++) {
    phase_axis axes[2];
    find_phase_axes(&o, i, y, axes);
    const window w = window_of_phase(n, axes);
    const copy_pattern arrangement = arrangement_of(weights, given, axes, together);
    MUST(f, pack_layer(p,
                       &(layer_request){n, last_dim(x), last_dim(y), &w, given->is_depthwise,
                                        .arrangement = &arrangement, .pixels_together = together},
                       &o.phases[i]));
  }
  return APPLY(f, WITH_OPTIONS(packed_transposed, &o), y, x, list_of_sizes(f, &y->shape));
}

const node_kind transposed_kind = {.options_size = sizeof(convolution_options),
                                   .types = F32_TYPE | Q8_TYPES,
                                   .parameters = LAYER_PARAMETERS | 1u << OUTPUT_SHAPE_INPUT,
                                   .flags = NEEDS_SCALES | HAS_WEIGHTS | CLAMPS | TAKES_OPEN_SIZES,
                                   .infer = infer,
                                   .decompose = decompose};
